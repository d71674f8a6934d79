// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Have the module resolve many peers at once. A result comes whenever it is
 * ready, with its request's sequence number, which is the peer's index plus one.
 */
#include <errno.h>
#include <linux/genetlink.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "peer.h"

/*
 * The kernel drops a result that the socket has no room for, so there is room
 * for all that are in flight. It is a limit, and takes no memory by itself.
 */
#define ROOM_PER_RESULT	4096

#define REQUESTS_PER_SEND	64
#define MAX_REQUEST_SIZE	128
#define LOOPBACK_IFINDEX	1

struct batch {
	struct netlink nl;
	const struct options *options;
	struct peers *wave;
	size_t started;
	size_t ended;
};

static int read_family(const struct nlmsghdr *nlh, void *family)
{
	*(uint16_t *)family = mnl_attr_get_u16(kernel_attr(nlh, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID));
	return MNL_CB_OK;
}

/* Send the module a command without attributes. Return: 0 or an errno, ENOENT without a module */
static int try_command(uint8_t cmd, uint16_t flags, mnl_cb_t reply, void *data)
{
	alignas(struct nlmsghdr) char buffer[64] = {};
	struct nlmsghdr *nlh = netlink_put(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	uint16_t family;

	mnl_attr_put_strz(nlh, CTRL_ATTR_FAMILY_NAME, IB_ADDR_FAMILY_NAME);
	return kernel_ask(NETLINK_GENERIC, nlh, read_family, &family) ?:
	       kernel_ask(NETLINK_GENERIC, netlink_put(buffer, family, cmd, flags), reply, data);
}

/* Return: 0 if batch_resolve() will work, or the errno for netlink_die() */
int batch_refusal(void)
{
	/* The kernel checks the permission before it misses the destination. */
	int err = try_command(IB_ADDR_CMD_RESOLVE, 0, NULL, NULL);

	return err == EINVAL ? 0 : err;
}

static bool has_ended(const struct peer *peer)
{
	return peer->verdict != PASSED || peer->result;
}

static size_t put_request(const struct batch *batch, const struct peer *peer, void *buffer)
{
	struct nlmsghdr *nlh = netlink_put(buffer, batch->nl.family, IB_ADDR_CMD_RESOLVE, 0);
	const struct options *options = batch->options;
	unsigned int ifindex = peer->rail ? peer->rail->link->ifindex : options->ifindex;
	const struct address *src = peer_source(peer, options);

	nlh->nlmsg_seq = peer - batch->wave->list + 1;
	mnl_attr_put(nlh, IB_ADDR_A_REQUEST_DST, peer->dst.len, peer->dst.bytes);
	mnl_attr_put_u32(nlh, IB_ADDR_A_REQUEST_TIMEOUT_MS, options->timeout_ms);
	if (src)
		mnl_attr_put(nlh, IB_ADDR_A_REQUEST_SRC, src->len, src->bytes);
	if (ifindex)
		mnl_attr_put_u32(nlh, IB_ADDR_A_REQUEST_IFINDEX, ifindex);
	return nlh->nlmsg_len;
}

static bool may_start(const struct batch *batch)
{
	return batch->started < batch->wave->count;
}

static void start_some(struct batch *batch)
{
	alignas(struct nlmsghdr) char buffer[REQUESTS_PER_SEND * MAX_REQUEST_SIZE];
	size_t len = 0;

	for (int i = 0; i < REQUESTS_PER_SEND && may_start(batch); i++) {
		const struct peer *peer = &batch->wave->list[batch->started++];

		if (has_ended(peer))
			batch->ended++;
		else
			len += put_request(batch, peer, buffer + len);
	}
	if (len && mnl_socket_sendto(batch->nl.socket, buffer, len) < 0)
		netlink_die(errno);
}

/* Whether rdma_cm would find no RDMA port. For the loopback device it takes any. */
bool batch_lacks_port(const struct request *result)
{
	return request_number(result, IB_ADDR_A_REQUEST_VIA) &&
	       request_number(result, IB_ADDR_A_REQUEST_IFINDEX) != LOOPBACK_IFINDEX &&
	       !request_number(result, IB_ADDR_A_REQUEST_RDMA_PORT);
}

static void take_record(struct peer *peer, const struct nlmsghdr *nlh, struct request *record)
{
	unsigned int cause;
	int error;

	free(peer->result);
	peer->result = memcpy(must(malloc(nlh->nlmsg_len)), nlh, nlh->nlmsg_len);

	request_parse(peer->result, record);
	cause = request_number(record, IB_ADDR_A_REQUEST_CAUSE);
	error = request_number(record, IB_ADDR_A_REQUEST_ERROR);
	peer->resolved = !error;

	/* Without a cause, it was cut short. */
	if (error)
		peer_end(peer, cause ? FAILED : UNCHECKED, cause_of(cause), error);
}

static void take_result(struct batch *batch, const struct nlmsghdr *nlh)
{
	struct request result;
	struct peer *peer;

	if (!nlh->nlmsg_seq || nlh->nlmsg_seq > batch->started)
		return;
	peer = &batch->wave->list[nlh->nlmsg_seq - 1];
	if (has_ended(peer))
		return;
	batch->ended++;

	if (nlh->nlmsg_type == NLMSG_ERROR) {
		int error = -((const struct nlmsgerr *)mnl_nlmsg_get_payload(nlh))->error;

		if (error == EPERM || error == ENOENT)
			netlink_die(error);
		peer_end(peer, UNCHECKED, &cause_no_result, error);
		return;
	}

	take_record(peer, nlh, &result);
	if (!peer->resolved)
		return;
	if (batch->options->roce_v1 &&
	    request_number(&result, IB_ADDR_A_REQUEST_VIA) == IB_ADDR_VIA_GATEWAY)
		peer_end(peer, FAILED, &cause_roce_v1, 0);
	else if (batch_lacks_port(&result))
		peer_end_portless(peer, batch->options);
}

/* Return: whether anything came within @ms */
static bool receive(struct batch *batch, int ms)
{
	alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];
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
		if (!has_ended(&batch->wave->list[i]))
			peer_end(&batch->wave->list[i], UNCHECKED, &cause_no_result, ENOMSG);
	batch->ended = batch->started;
}

/* On return, each peer is resolved or has not passed. */
void batch_resolve(struct peers *wave, const struct options *options)
{
	struct batch batch = { .options = options, .wave = wave };
	int room = (wave->count + 16) * ROOM_PER_RESULT;

	netlink_open(&batch.nl);
	if (setsockopt(mnl_socket_get_fd(batch.nl.socket), SOL_SOCKET, SO_RCVBUFFORCE, &room,
		       sizeof(room)))
		netlink_die(errno);

	while (batch.ended < wave->count) {
		progress("Resolving", batch.ended, wave->count);
		if (may_start(&batch))
			start_some(&batch);
		else if (!receive(&batch, options->timeout_ms + PATIENCE_MS))
			give_up(&batch);
	}
	progress("Resolving", wave->count, wave->count);
	mnl_socket_close(batch.nl.socket);
}

struct explaining {
	const struct peers *wave;
	pid_t pid;
};

static int take_failure(const struct nlmsghdr *nlh, void *data)
{
	const struct explaining *explaining = data;
	struct request failure, copy;
	unsigned int ifindex;
	struct address dst;
	struct peer *peer;
	size_t cursor = 0;

	request_parse(nlh, &failure);
	if ((pid_t)request_number(&failure, IB_ADDR_A_REQUEST_PID) != explaining->pid ||
	    !kernel_address(failure.attrs[IB_ADDR_A_REQUEST_DST], &dst))
		return MNL_CB_OK;

	ifindex = request_number(&failure, IB_ADDR_A_REQUEST_IFINDEX);
	while ((peer = peers_find(explaining->wave, ifindex, &dst, &cursor)))
		if (peer->cause == &cause_no_mac)
			take_record(peer, nlh, &copy);
	return MNL_CB_OK;
}

/* rdma_cm gives only an errno. If the module is there, it has the cause on record. */
void batch_explain(struct peers *wave)
{
	struct explaining explaining = { wave, getpid() };

	try_command(IB_ADDR_CMD_FAILURE_GET, NLM_F_DUMP, take_failure, &explaining);
}
