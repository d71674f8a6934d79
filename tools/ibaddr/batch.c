// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Have the kernel resolve many hosts at once. A result comes whenever it is
 * ready, with its request's sequence number, which is the host's index plus one.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ibaddr.h"

/*
 * The kernel drops a result that the socket has no room for, so there is room
 * for all that are in flight. It is a limit, and takes no memory by itself.
 */
#define MAX_IN_FLIGHT	65536
#define ROOM_PER_RESULT	4096

#define REQUESTS_PER_SEND	64
#define MAX_REQUEST_SIZE	128
/* After a silence this much longer than the timeout, no more results will come. */
#define PATIENCE_MS		3000

struct batch {
	struct netlink nl;
	const struct options *options;
	struct host *hosts;
	size_t count;
	size_t started;
	size_t ended;
};

static bool has_ended(const struct host *host)
{
	return host->lookup_error || host->error || host->result;
}

static size_t put_request(const struct batch *batch, const struct host *host, void *buffer)
{
	struct nlmsghdr *nlh = netlink_put(buffer, batch->nl.family, IB_ADDR_CMD_RESOLVE, 0);
	const struct options *options = batch->options;
	unsigned int ifindex = host->ifindex ?: options->ifindex;

	nlh->nlmsg_seq = host - batch->hosts + 1;
	mnl_attr_put(nlh, IB_ADDR_A_REQUEST_DST, host->dst.len, host->dst.bytes);
	mnl_attr_put_u32(nlh, IB_ADDR_A_REQUEST_TIMEOUT_MS, options->timeout_ms);
	if (options->src.len)
		mnl_attr_put(nlh, IB_ADDR_A_REQUEST_SRC, options->src.len, options->src.bytes);
	if (ifindex)
		mnl_attr_put_u32(nlh, IB_ADDR_A_REQUEST_IFINDEX, ifindex);
	return nlh->nlmsg_len;
}

static bool may_start(const struct batch *batch)
{
	return batch->started < batch->count && batch->started - batch->ended < MAX_IN_FLIGHT;
}

static void start_some(struct batch *batch)
{
	_Alignas(struct nlmsghdr) char buffer[REQUESTS_PER_SEND * MAX_REQUEST_SIZE];
	size_t len = 0;

	for (int i = 0; i < REQUESTS_PER_SEND && may_start(batch); i++) {
		const struct host *host = &batch->hosts[batch->started++];

		if (has_ended(host))
			batch->ended++;
		else
			len += put_request(batch, host, buffer + len);
	}
	if (len && mnl_socket_sendto(batch->nl.socket, buffer, len) < 0)
		netlink_die(errno);
}

static void take_result(struct batch *batch, const struct nlmsghdr *nlh)
{
	struct host *host;

	if (!nlh->nlmsg_seq || nlh->nlmsg_seq > batch->started)
		return;
	host = &batch->hosts[nlh->nlmsg_seq - 1];
	if (has_ended(host))
		return;

	if (nlh->nlmsg_type == NLMSG_ERROR) {
		host->error = -((const struct nlmsgerr *)mnl_nlmsg_get_payload(nlh))->error;
		if (host->error == EPERM || host->error == ENOENT)
			netlink_die(host->error);
	} else {
		host->result = memcpy(must(malloc(nlh->nlmsg_len)), nlh, nlh->nlmsg_len);
	}
	batch->ended++;
}

/* Return: whether anything came within @ms */
static bool receive(struct batch *batch, int ms)
{
	_Alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];
	struct pollfd ready = { .fd = mnl_socket_get_fd(batch->nl.socket), .events = POLLIN };
	int len = poll(&ready, 1, ms);

	if (!len)
		return false;
	if (len > 0)
		len = mnl_socket_recvfrom(batch->nl.socket, buffer, sizeof(buffer));

	/* ENOBUFS does not say whose result was dropped. give_up() finds out. */
	if (len < 0 && errno != ENOBUFS)
		netlink_die(errno);

	for (const struct nlmsghdr *nlh = (void *)buffer; mnl_nlmsg_ok(nlh, len);
	     nlh = mnl_nlmsg_next(nlh, &len))
		take_result(batch, nlh);
	return true;
}

static void give_up(struct batch *batch)
{
	for (size_t i = 0; i < batch->started; i++)
		if (!has_ended(&batch->hosts[i]))
			batch->hosts[i].error = ENOMSG;
	batch->ended = batch->started;
}

/* Look up the names, and resolve all. Each host has ended on return. */
void batch_resolve(struct host *hosts, size_t count, const struct options *options)
{
	struct batch batch = { .options = options, .hosts = hosts, .count = count };
	int room = MIN(count + 16, MAX_IN_FLIGHT) * ROOM_PER_RESULT;

	/* This also tells of a missing module or permission before the slow part. */
	netlink_open(&batch.nl);
	if (setsockopt(mnl_socket_get_fd(batch.nl.socket), SOL_SOCKET, SO_RCVBUFFORCE, &room,
		       sizeof(room)))
		netlink_die(errno);

	lookup_names(hosts, count, options);

	while (batch.ended < count) {
		progress("Resolving", batch.ended, count);
		if (may_start(&batch))
			start_some(&batch);
		else if (!receive(&batch, options->timeout_ms + PATIENCE_MS))
			give_up(&batch);
	}
	progress("Resolving", count, count);
	mnl_socket_close(batch.nl.socket);
}
