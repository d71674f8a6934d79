// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From host names to addresses, many at a time, because each may wait for a name server. */
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddr.h"

#define MAX_THREADS 64

struct work {
	struct host *hosts;
	size_t count;
	size_t names;
	int family;
	atomic_size_t next;
	size_t done;		/* under stderr's lock, so that the progress line only rises */
};

/* The first address is the one that an application would connect to. */
static void look_up(struct host *host, int family)
{
	struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_STREAM }, *found;
	char *name = must(strndup(host->name, strcspn(host->name, "%")));
	int err = getaddrinfo(name, NULL, &hints, &found);

	free(name);
	if (err) {
		host->lookup_error = gai_strerror(err);
		return;
	}

	if (found->ai_family == AF_INET) {
		const struct sockaddr_in *in = (void *)found->ai_addr;

		host->dst.len = sizeof(in->sin_addr);
		memcpy(host->dst.bytes, &in->sin_addr, host->dst.len);
	} else {
		const struct sockaddr_in6 *in6 = (void *)found->ai_addr;

		host->dst.len = sizeof(in6->sin6_addr);
		memcpy(host->dst.bytes, &in6->sin6_addr, host->dst.len);
		host->ifindex = host->ifindex ?: in6->sin6_scope_id;
	}
	freeaddrinfo(found);
}

static void *run_lookups(void *data)
{
	struct work *work = data;
	size_t i;

	while ((i = work->next++) < work->count) {
		if (work->hosts[i].dst.len)
			continue;
		look_up(&work->hosts[i], work->family);

		flockfile(stderr);
		progress("Looking up names", ++work->done, work->names);
		funlockfile(stderr);
	}
	return NULL;
}

/* Give each host an address or a lookup_error. */
void lookup_names(struct host *hosts, size_t count, const struct options *options)
{
	struct work work = { .hosts = hosts, .count = count, .family = AF_UNSPEC };
	pthread_t threads[MAX_THREADS];
	size_t started = 0;

	if (options->src.len)
		work.family = options->src.len == sizeof(struct in_addr) ? AF_INET : AF_INET6;
	for (size_t i = 0; i < count; i++)
		work.names += !hosts[i].dst.len;

	/* This thread takes part, so one that cannot be started only costs time. */
	while (started + 1 < work.names && started < MAX_THREADS &&
	       !pthread_create(&threads[started], NULL, run_lookups, &work))
		started++;
	run_lookups(&work);
	while (started)
		pthread_join(threads[--started], NULL);
}
