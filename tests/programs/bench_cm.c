// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: bench_cm resolve|serial|destroy COUNT FIRST TIMEOUT_MS
 * Through librdmacm, resolve COUNT consecutive addresses at once. Time it until
 * the last event, or time destroying the ids in scattered order while they wait.
 * "serial" waits for each event before it asks for the next address.
 */
#include <netdb.h>
#include <rdma/rdma_cma.h>

#include "bench.h"

static void next_address(struct sockaddr *sa)
{
	uint32_t *last = sa->sa_family == AF_INET ? &((struct sockaddr_in *)sa)->sin_addr.s_addr :
			 &((struct sockaddr_in6 *)sa)->sin6_addr.s6_addr32[3];

	*last = htobe32(be32toh(*last) + 1);
}

static void await_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event;

	MUST(!rdma_get_cm_event(channel, &event));
	if (event->event != RDMA_CM_EVENT_ADDR_RESOLVED || !event->id->verbs)
		errx(1, "%s, %d", rdma_event_str(event->event), event->status);
	rdma_ack_cm_event(event);
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *dst;
	struct rdma_cm_id **ids;
	long count, i;
	double start;
	int serial;

	MUST(argc == 5 && channel && !getaddrinfo(argv[3], NULL, &hints, &dst));
	serial = !strcmp(argv[1], "serial");
	count = atol(argv[2]);
	ids = calloc(count, sizeof(*ids));
	MUST(ids);

	/* The first id opens the device, which is no part of resolving. */
	MUST(rdma_get_devices(NULL));
	for (i = 0; i < count; i++)
		MUST(!rdma_create_id(channel, &ids[i], NULL, RDMA_PS_TCP));

	start = now();
	for (i = 0; i < count; i++) {
		MUST(!rdma_resolve_addr(ids[i], NULL, dst->ai_addr, atoi(argv[4])));
		next_address(dst->ai_addr);
		if (serial)
			await_event(channel);
	}

	if (!strcmp(argv[1], "destroy")) {
		start = now();
		for (i = 0; i < count; i++)
			MUST(!rdma_destroy_id(ids[i * 7919 % count]));
	} else if (!serial) {
		for (i = 0; i < count; i++)
			await_event(channel);
	}
	printf("%.9f\n", now() - start);
	return 0;
}
