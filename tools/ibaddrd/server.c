// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The socket on the LS group: which messages get a reply, and when. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/ib_addr_netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <time.h>

#include "ibaddrd.h"

#define IP_RESOLVE	RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_IP_RESOLVE)
#define PATH_RESOLVE	RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_RESOLVE)

/* Room for tens of thousands of queries, as when a whole job starts at once */
#define RECEIVE_BUFFER	(32 << 20)
#define OVERRUN_LOG_MS	10000
/* Queries taken by one system call, and replies sent by one */
#define BATCH		64

/*
 * ib_core's resolver asks before it records the request, and discards an answer
 * that comes in between. An answer does not wake it either, so holding one back
 * costs it nothing. ib_addr has neither fault, and marks its sequence numbers.
 */
#define HOLD_MS		20
#define HOLD_SLOTS	4096

union reply {
	struct nlmsghdr header;
	char room[128];
};

static struct {
	struct held_reply {
		union reply reply;
		int64_t due_ms;
	} slots[HOLD_SLOTS];
	unsigned int first;
	unsigned int count;
} held;

static struct {
	char messages[BATCH * sizeof(union reply)];
	size_t len;
} outbox;

static struct mnl_socket *ls_socket;
static enum { COMPANY_UNKNOWN, COMPANY_NONE, COMPANY_SOME } company;
static struct tables tables;
static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

bool server_open(void)
{
	int size = RECEIVE_BUFFER;

	ls_socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	if (!ls_socket) {
		say("cannot open an RDMA netlink socket: %s; is ib_core loaded?", strerror(errno));
		return false;
	}
	/* This needs the same capability as a reply, so do it before anybody counts on us. */
	if (setsockopt(mnl_socket_get_fd(ls_socket), SOL_SOCKET, SO_RCVBUFFORCE, &size,
		       sizeof(size))) {
		say("cannot set up the socket: %s; ibaddrd needs CAP_NET_ADMIN", strerror(errno));
		return false;
	}
	if (mnl_socket_bind(ls_socket, 1 << (RDMA_NL_GROUP_LS - 1), MNL_SOCKET_AUTOPID)) {
		say("cannot join the RDMA netlink LS group: %s", strerror(errno));
		return false;
	}
	return true;
}

/* Serve @other from now on, and leave the tables served so far in it. */
void server_swap_tables(struct tables *other)
{
	struct tables old;

	pthread_mutex_lock(&tables_lock);
	old = tables;
	tables = *other;
	pthread_mutex_unlock(&tables_lock);
	*other = old;
}

/* To the kernel alone: ibacm would answer a reply that it heard on the group. */
static void flush_replies(void)
{
	if (outbox.len && mnl_socket_sendto(ls_socket, outbox.messages, outbox.len) < 0)
		say("cannot reply: %s", strerror(errno));
	outbox.len = 0;
}

static void post_reply(const union reply *reply)
{
	if (outbox.len + sizeof(*reply) > sizeof(outbox.messages))
		flush_replies();
	memcpy(outbox.messages + outbox.len, reply, reply->header.nlmsg_len);
	outbox.len += reply->header.nlmsg_len;
}

static void post_oldest_held(void)
{
	post_reply(&held.slots[held.first].reply);
	held.first = (held.first + 1) % HOLD_SLOTS;
	held.count--;
}

static void hold(const union reply *reply)
{
	if (held.count == HOLD_SLOTS)
		post_oldest_held();
	held.slots[(held.first + held.count++) % HOLD_SLOTS] =
		(struct held_reply){ *reply, now_ms() + HOLD_MS };
}

/* Send what is due. Return when a message is there to be read, or no reply is held any more. */
static void send_replies(void)
{
	struct pollfd input = { .fd = mnl_socket_get_fd(ls_socket), .events = POLLIN };
	int64_t left = 0;

	do {
		while (held.count && (left = held.slots[held.first].due_ms - now_ms()) <= 0)
			post_oldest_held();
		flush_replies();
	} while (held.count && poll(&input, 1, left) <= 0);
}

/* Looking costs more than answering, so one look serves a whole batch of queries. */
static bool others_listen(void)
{
	if (company == COMPANY_UNKNOWN)
		company = ls_group_has_other(mnl_socket_get_portid(ls_socket)) ? COMPANY_SOME :
										 COMPANY_NONE;
	return company == COMPANY_SOME;
}

static void serve(const struct nlmsghdr *query, bool leave_paths)
{
	bool for_address = query->nlmsg_type == IP_RESOLVE;
	union reply reply = {};
	bool refused;

	if (!(query->nlmsg_flags & NLM_F_REQUEST) ||
	    !(for_address || (query->nlmsg_type == PATH_RESOLVE && !leave_paths)))
		return;

	mnl_nlmsg_put_header(&reply);
	reply.header.nlmsg_type = query->nlmsg_type;
	reply.header.nlmsg_seq = query->nlmsg_seq;

	pthread_mutex_lock(&tables_lock);
	if (for_address)
		answer_address(&tables.hosts, query, &reply.header);
	else
		answer_path(&tables.paths, query, &reply.header);
	pthread_mutex_unlock(&tables_lock);

	refused = reply.header.nlmsg_flags & RDMA_NL_LS_F_ERR;
	/*
	 * ib_sa takes the first reply, so a refusal would cut off a responder that
	 * knows the path. With no such responder, silence would only cost a timeout.
	 */
	if (!for_address && refused && others_listen())
		return;

	if (for_address && !refused && !(query->nlmsg_seq & IB_ADDR_LS_SEQ_MARK))
		hold(&reply);
	else
		post_reply(&reply);
}

static void report_overrun(void)
{
	static int64_t quiet_until;

	if (now_ms() < quiet_until)
		return;

	quiet_until = now_ms() + OVERRUN_LOG_MS;
	say("the receive buffer overflowed and queries were lost");
}

/* Returns only on a fault, which it has reported. */
void server_run(bool leave_paths)
{
	static struct {
		union {
			struct nlmsghdr header;
			char room[4096];
		};
		struct sockaddr_nl sender;
		struct iovec vec;
	} queries[BATCH];
	static struct mmsghdr slots[BATCH];

	for (int i = 0; i < BATCH; i++) {
		queries[i].vec = (struct iovec){ queries[i].room, sizeof(queries[i].room) };
		slots[i].msg_hdr = (struct msghdr){
			.msg_name = &queries[i].sender,
			.msg_namelen = sizeof(queries[i].sender),
			.msg_iov = &queries[i].vec,
			.msg_iovlen = 1,
		};
	}

	for (;;) {
		/* libmnl does not tell the sender, and only the kernel's word counts. */
		int count = recvmmsg(mnl_socket_get_fd(ls_socket), slots, BATCH, MSG_WAITFORONE, NULL);

		if (count < 0 && errno == ENOBUFS) {
			report_overrun();
		} else if (count < 0 && errno != EINTR) {
			say("cannot receive: %s", strerror(errno));
			return;
		}
		company = COMPANY_UNKNOWN;
		for (int i = 0; i < count; i++)
			if (!queries[i].sender.nl_pid &&
			    mnl_nlmsg_ok(&queries[i].header, slots[i].msg_len))
				serve(&queries[i].header, leave_paths);
		send_replies();
	}
}
