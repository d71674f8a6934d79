// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An echo over RDMA, with nothing running on the peer: its ib_cm answers a
 * service look-up (SIDR) also for a port where nobody listens. An answer proves
 * the MAC, both GIDs and the peer's own way back to us.
 *
 * The kernel repeats a look-up only after four seconds, so each repeat here has
 * an id of its own. The earlier ones stay, for an answer that is merely late.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <sys/param.h>

#include "peer.h"

#define DISCARD_PORT	9
#define TRIES		6
#define MIN_GAP_MS	10
#define MAX_GAP_MS	500

/* Each id takes one of the 28,000 local ports. */
#define MAX_PROBES	2048
/* Answers queue up at QP 1, which has room for 512. One that is overdue is not counted on. */
#define MAX_FRESH	64
#define MIN_FRESH_MS	25
#define TICK_MS		10
/* Each tick forgets this part of the slowest answer's time. */
#define DECAY		32

/* Far fewer than the module keeps */
#define FAILURES_PER_DUMP 64

struct probe {
	struct peer *peer;		/* NULL in a free one */
	struct rdma_cm_id *ids[TRIES];
	unsigned int tries;
	bool fresh;
	uint64_t started_ms;
	uint64_t sent_ms;		/* the first look-up, or 0 */
	uint64_t due_ms;
};

struct echo {
	const struct options *options;
	struct peers *wave;
	size_t started;
	size_t fresh;
	unsigned int slowest_ms;
	size_t unexplained;
	size_t nr_free;
	struct probe *free[MAX_PROBES];
	struct probe probes[MAX_PROBES];
};

static struct rdma_event_channel *channel;

static bool has_rdma_device(void)
{
	glob_t found;
	bool any = !glob("/sys/class/infiniband/*", 0, NULL, &found);

	globfree(&found);
	return any;
}

/* Return: false if the host has no RDMA device at all, which is a finding and no obstacle */
static bool open_channel(const struct options *options)
{
	static bool tried;

	if (tried)
		return channel;
	tried = true;

	channel = rdma_create_event_channel();
	if (!channel) {
		if (options->echo && !has_rdma_device())
			return false;
		/* librdmacm's errno is that of its last resort, and misleads. */
		die(EXIT_UNCHECKED, "cannot use rdma_cm; it needs the module rdma_ucm, access to /dev/infiniband, and a device that \"ibv_devices\" lists");
	}
	if (fcntl(channel->fd, F_SETFL, O_NONBLOCK))
		die(EXIT_UNCHECKED, "cannot use rdma_cm: %m");
	return true;
}

/* Where answers are slow because they queue, more look-ups would only slow them further. */
static unsigned int overdue_ms(const struct echo *echo, unsigned int at_least)
{
	return MIN(MAX(2 * echo->slowest_ms, at_least), MAX_GAP_MS);
}

static unsigned int gap_ms(const struct echo *echo)
{
	return overdue_ms(echo, MAX(echo->options->timeout_ms / 8, MIN_GAP_MS));
}

static void age(struct echo *echo, struct probe *probe)
{
	echo->fresh -= probe->fresh;
	probe->fresh = false;
}

static void finish(struct echo *echo, struct probe *probe)
{
	while (probe->tries)
		rdma_destroy_id(probe->ids[--probe->tries]);
	age(echo, probe);
	probe->peer = NULL;
	echo->free[echo->nr_free++] = probe;
}

/* Once a look-up is out, a repeat that cannot be sent is only one more that is lost. */
static void fail(struct echo *echo, struct probe *probe, const struct cause *cause, int error)
{
	if (probe->sent_ms)
		return;
	peer_end(probe->peer, FAILED, cause, error);
	finish(echo, probe);
}

static void fail_to_resolve(struct echo *echo, struct probe *probe, int error)
{
	if (probe->sent_ms)
		return;

	/* rdma_cm looks for the port of an unbound id only after it has the MAC. */
	probe->peer->resolved = error == ENODEV;
	if (error == ENODEV) {
		peer_end_portless(probe->peer, echo->options);
		finish(echo, probe);
		return;
	}

	fail(echo, probe, &cause_no_mac, error);
	if (++echo->unexplained % FAILURES_PER_DUMP == 0)
		batch_explain(echo->wave);
}

static void start_try(struct echo *echo, struct probe *probe)
{
	const struct peer *peer = probe->peer;
	const struct address *src = peer_source(peer, echo->options);
	struct sockaddr_storage from, to;
	struct rdma_cm_id *id;

	if (rdma_create_id(channel, &id, probe, RDMA_PS_UDP))
		die(EXIT_UNCHECKED, "cannot use rdma_cm: %m");
	probe->ids[probe->tries++] = id;

	if (rdma_resolve_addr(id, src ? address_to_socket(src, peer->ifindex, 0, &from) : NULL,
			      address_to_socket(&peer->dst, peer->ifindex, DISCARD_PORT, &to),
			      echo->options->timeout_ms))
		fail_to_resolve(echo, probe, errno);
}

static void take_address(struct echo *echo, struct probe *probe, struct rdma_cm_id *id)
{
	probe->peer->resolved = true;

	if (!echo->options->echo) {
		finish(echo, probe);
	} else if (id->verbs->device->transport_type == IBV_TRANSPORT_IWARP) {
		peer_end(probe->peer, UNCHECKED, &cause_iwarp, 0);
		finish(echo, probe);
	} else if (rdma_resolve_route(id, MAX(echo->options->timeout_ms, MIN_GAP_MS))) {
		fail(echo, probe, &cause_no_path, errno);
	} else if (!probe->sent_ms) {
		probe->due_ms = now_ms() + echo->options->timeout_ms + PATIENCE_MS;
	}
}

static void take_route(struct echo *echo, struct probe *probe, struct rdma_cm_id *id)
{
	if (rdma_connect(id, &(struct rdma_conn_param){})) {
		fail(echo, probe, &cause_no_path, errno);
	} else if (!probe->sent_ms) {
		probe->sent_ms = now_ms();
		probe->due_ms = probe->sent_ms + gap_ms(echo);
	}
}

static void take_event(struct echo *echo, const struct rdma_cm_event *event)
{
	struct probe *probe = event->id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		take_address(echo, probe, event->id);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		fail_to_resolve(echo, probe, -event->status);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		take_route(echo, probe, event->id);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		fail(echo, probe, &cause_no_path, abs(event->status));
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_ESTABLISHED:
		/* A negative status is an errno of our own side. Any other came from the peer. */
		if (event->status < 0)
			break;
		if (event->id == probe->ids[0])
			echo->slowest_ms = MAX(echo->slowest_ms, now_ms() - probe->started_ms);
		probe->peer->verified = true;
		finish(echo, probe);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		peer_end(probe->peer, FAILED, cause_of(IB_ADDR_CAUSE_DEVICE_GONE), ENODEV);
		finish(echo, probe);
		break;
	default:
		break;
	}
}

static void take_events(struct echo *echo)
{
	struct rdma_cm_event *event;

	/* An id cannot be destroyed before its events are acknowledged. */
	while (!rdma_get_cm_event(channel, &event)) {
		struct rdma_cm_event copy = *event;

		rdma_ack_cm_event(event);
		take_event(echo, &copy);
	}
	if (errno != EAGAIN)
		die(EXIT_UNCHECKED, "cannot read from rdma_cm: %m");
}

static void take_silence(struct echo *echo, struct probe *probe)
{
	if (!probe->sent_ms) {
		peer_end(probe->peer, UNCHECKED, &cause_no_result, ENOMSG);
		finish(echo, probe);
	} else if (probe->tries == TRIES) {
		peer_end(probe->peer, FAILED, &cause_no_echo, ETIMEDOUT);
		finish(echo, probe);
	} else {
		start_try(echo, probe);
		probe->due_ms = now_ms() + gap_ms(echo);
		if (probe->tries == TRIES)
			probe->due_ms = MAX(probe->due_ms, probe->sent_ms + echo->options->timeout_ms);
	}
}

/* Whatever had come by @now has been read, so our own slowness is never taken for silence. */
static void tick(struct echo *echo, uint64_t now)
{
	echo->slowest_ms -= howmany(echo->slowest_ms, DECAY);

	for (struct probe *probe = echo->probes; probe < echo->probes + MAX_PROBES; probe++) {
		if (!probe->peer)
			continue;
		if (now >= probe->started_ms + overdue_ms(echo, MIN_FRESH_MS))
			age(echo, probe);
		if (now >= probe->due_ms)
			take_silence(echo, probe);
	}
}

/* Return: whether rdma_cm can be made to leave by the peer's rail. If not, the peer has ended. */
static bool can_bind(struct peer *peer, const struct options *options)
{
	const struct address *src = peer_source(peer, options);
	unsigned int ifindex;

	if (!peer->rail && !src)
		return true;

	if (src && network_is_ambiguous(src))
		peer_end(peer, UNCHECKED, &cause_ambiguous_source, 0);
	else if (peer->rail && !peer->rail->rdma_device)
		peer_end(peer, options->echo ? FAILED : UNCHECKED, &cause_no_rdma_port, 0);
	else if (!src || !network_owners(src, peer->rail ? peer->ifindex : 0, &ifindex))
		peer_end(peer, FAILED, cause_of(IB_ADDR_CAUSE_NO_SOURCE), EADDRNOTAVAIL);
	return peer->verdict == PASSED;
}

static void start_peer(struct echo *echo, struct peer *peer)
{
	const struct options *options = echo->options;
	struct probe *probe;

	if (peer->verdict != PASSED)
		return;
	if (address_is_loopback(&peer->dst)) {
		peer->resolved = true;
		peer_end(peer, PASSED, options->echo ? &cause_loopback : NULL, 0);
		return;
	}
	if (!open_channel(options)) {
		peer_end_portless(peer, options);
		return;
	}
	if (!can_bind(peer, options))
		return;

	probe = echo->free[--echo->nr_free];
	*probe = (struct probe){ .peer = peer, .fresh = true, .started_ms = now_ms() };
	probe->due_ms = probe->started_ms + options->timeout_ms + PATIENCE_MS;
	echo->fresh++;
	start_try(echo, probe);
}

static bool may_start(const struct echo *echo)
{
	return echo->started < echo->wave->count && echo->nr_free && echo->fresh < MAX_FRESH;
}

/* Resolve, and unless the options say otherwise verify, each peer that has passed so far. */
void echo_run(struct peers *wave, const struct options *options)
{
	const char *what = options->echo ? "Verifying" : "Resolving";
	struct echo *echo = must(calloc(1, sizeof(*echo)));
	uint64_t ticked = now_ms();

	echo->options = options;
	echo->wave = wave;
	for (size_t i = 0; i < MAX_PROBES; i++)
		echo->free[echo->nr_free++] = &echo->probes[i];

	for (;;) {
		uint64_t now;

		while (may_start(echo))
			start_peer(echo, &wave->list[echo->started++]);
		progress(what, echo->started - (MAX_PROBES - echo->nr_free), wave->count);
		if (echo->nr_free == MAX_PROBES)
			break;

		poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, TICK_MS);
		now = now_ms();
		take_events(echo);
		if (now >= ticked + TICK_MS) {
			tick(echo, now);
			ticked = now;
		}
	}

	if (echo->unexplained)
		batch_explain(wave);
	free(echo);
}
