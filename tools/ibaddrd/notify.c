// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The readiness message of sd_notify(3), which is too small to need libsystemd. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "ibaddrd.h"

void notify_ready(void)
{
	struct sockaddr_un to = { .sun_family = AF_UNIX };
	const char *name = getenv("NOTIFY_SOCKET");
	static const char ready[] = "READY=1";
	size_t len;
	int fd;

	if (!name)
		return;

	len = strlen(name);
	if (len > sizeof(to.sun_path)) {
		say("cannot report readiness: NOTIFY_SOCKET is too long");
		return;
	}
	memcpy(to.sun_path, name, len);
	/* An abstract address */
	if (*name == '@')
		to.sun_path[0] = '\0';

	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || sendto(fd, ready, strlen(ready), 0, (struct sockaddr *)&to,
			     offsetof(struct sockaddr_un, sun_path) + len) < 0)
		say("cannot report readiness: %s", strerror(errno));
	if (fd >= 0)
		close(fd);
}
