// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: bench_netlink COUNT WINDOW
 * The time of COUNT bare netlink round trips between two threads, WINDOW at once.
 */
#include <linux/netlink.h>
#include <pthread.h>
#include <sys/socket.h>

#include "bench.h"

static int open_socket(unsigned int self, unsigned int other)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_pid = self };
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK), room = 1 << 26;

	MUST(!setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	MUST(!setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)));
	MUST(!bind(fd, (struct sockaddr *)&address, sizeof(address)));
	address.nl_pid = other;
	MUST(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

static void *echo(void *fd)
{
	char message[36];

	while (recv(*(int *)fd, message, sizeof(message), 0) > 0)
		MUST(send(*(int *)fd, message, sizeof(message), 0) > 0);
	return NULL;
}

int main(int argc, char **argv)
{
	int near = open_socket(1, 2), far = open_socket(2, 1);
	char message[36] = {};
	pthread_t thread;
	int count, window;
	double start;

	MUST(argc == 3 && !pthread_create(&thread, NULL, echo, &far));
	count = atoi(argv[1]);
	window = atoi(argv[2]);

	start = now();
	for (int done = 0; done < count; done += window) {
		for (int i = 0; i < window; i++)
			MUST(send(near, message, sizeof(message), 0) > 0);
		for (int i = 0; i < window; i++)
			MUST(recv(near, message, sizeof(message), 0) > 0);
	}
	printf("%.9f\n", now() - start);
	return 0;
}
