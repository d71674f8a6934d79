// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The LS wire format, through a real socket */
#include <linux/if_arp.h>
#include <linux/prandom.h>
#include <rdma/rdma_netlink.h>

#include "lab.h"

#define FAR4		"203.0.113.7"
#define FAR6		"2001:db8:2::7"
#define IP_RESOLVE	RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_IP_RESOLVE)

static unsigned long seed = 1;
module_param(seed, ulong, 0);

struct question {
	struct nlmsghdr header;
	u32 ifindex;
	struct nlattr attr;
	u8 address[16];
};

struct reply {
	struct nlmsghdr header;
	struct nlattr attr;
	union {
		u8 gid[16];
		u8 room[64];
	};
};

static const u8 good_gid[16] = { 0xfe, 0xc0, [7] = 2, [15] = 7 };

static void release_socket(void *sock)
{
	sock_release(sock);
}

static struct socket *listen_to_ls(struct kunit *test)
{
	struct socket *sock = lab_netlink(NETLINK_RDMA, BIT(RDMA_NL_GROUP_LS - 1));

	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_socket, sock), 0);
	return sock;
}

static u32 next_seq(struct kunit *test, struct socket *sock)
{
	struct question question;

	KUNIT_ASSERT_GT(test, lab_receive(sock, &question, sizeof(question), LAB_PATIENCE), 0);
	return question.header.nlmsg_seq;
}

static struct reply good_reply(u32 seq)
{
	struct reply reply = {
		.header = { .nlmsg_len = 36, .nlmsg_type = IP_RESOLVE, .nlmsg_seq = seq },
		.attr = { .nla_len = 20, .nla_type = LS_NLA_TYPE_DGID },
	};

	memcpy(reply.gid, good_gid, sizeof(good_gid));
	return reply;
}

static void send_reply(struct socket *sock, struct reply reply)
{
	lab_send(sock, &reply, reply.header.nlmsg_len);
}

static void expect_good_gid(struct kunit *test, struct lab_request *req)
{
	union ib_gid gid;

	KUNIT_ASSERT_EQ(test, lab_wait(test, req), 0);
	rdma_addr_get_dgid(&req->addr, &gid);
	KUNIT_EXPECT_MEMEQ(test, &gid, good_gid, sizeof(gid));
	KUNIT_EXPECT_EQ(test, req->addr.dev_type, ARPHRD_INFINIBAND);
	KUNIT_EXPECT_EQ(test, req->addr.network, RDMA_NETWORK_IB);
}

static void question_and_reply(struct kunit *test, const char *dst, int len, int type)
{
	struct socket *sock = listen_to_ls(test);
	struct lab_request *req = lab_start(test, dst, LAB_LONG_MS);
	void *address = len == 4 ? (void *)&req->dst.in.sin_addr : &req->dst.in6.sin6_addr;
	struct question question;

	KUNIT_ASSERT_EQ(test, lab_receive(sock, &question, sizeof(question), 0), 24 + len);
	KUNIT_EXPECT_EQ(test, question.header.nlmsg_len, 24 + len);
	KUNIT_EXPECT_EQ(test, question.header.nlmsg_type, IP_RESOLVE);
	KUNIT_EXPECT_EQ(test, question.header.nlmsg_flags, NLM_F_REQUEST);
	KUNIT_EXPECT_GE(test, question.header.nlmsg_seq, BIT(31));
	KUNIT_EXPECT_EQ(test, question.ifindex, lab_ib->ifindex);
	KUNIT_EXPECT_EQ(test, question.attr.nla_type, RDMA_NLA_F_MANDATORY | type);
	KUNIT_EXPECT_EQ(test, question.attr.nla_len, 4 + len);
	KUNIT_EXPECT_MEMEQ(test, question.address, address, len);

	send_reply(sock, good_reply(question.header.nlmsg_seq));
	expect_good_gid(test, req);
}

static void ipv4_on_the_wire(struct kunit *test)
{
	question_and_reply(test, FAR4, 4, LS_NLA_TYPE_IPV4);
}

static void ipv6_on_the_wire(struct kunit *test)
{
	question_and_reply(test, FAR6, 16, LS_NLA_TYPE_IPV6);
}

static void no_listener(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, lab_submit(lab_request(test, FAR4), LAB_LONG_MS), -EADDRNOTAVAIL);
}

static void one_question_is_shared_and_repeated(struct kunit *test)
{
	struct socket *sock = listen_to_ls(test);
	struct lab_request *first = lab_start(test, FAR4, LAB_LONG_MS);
	struct lab_request *second = lab_start(test, FAR4, LAB_LONG_MS);
	u32 seq = next_seq(test, sock);

	rdma_addr_cancel(&first->addr);
	KUNIT_EXPECT_EQ(test, next_seq(test, sock), seq);
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), first->submitted), 250);
	send_reply(sock, good_reply(seq));
	expect_good_gid(test, second);
}

static void mandatory_bit_and_optional_attribute(struct kunit *test)
{
	struct socket *sock = listen_to_ls(test);
	struct lab_request *req = lab_start(test, FAR4, LAB_LONG_MS);
	struct reply reply = good_reply(next_seq(test, sock));

	reply.attr.nla_type |= RDMA_NLA_F_MANDATORY;
	*(struct nlattr *)(reply.room + 16) = (struct nlattr){ .nla_len = 8, .nla_type = 99 };
	reply.header.nlmsg_len += 8;
	send_reply(sock, reply);
	expect_good_gid(test, req);
}

static void second_reply_changes_nothing(struct kunit *test)
{
	struct socket *sock = listen_to_ls(test);
	struct lab_request *req = lab_start(test, FAR4, LAB_LONG_MS);
	struct reply reply = good_reply(next_seq(test, sock));

	lab_start(test, "10.1.0.9", LAB_LONG_MS);
	lab_hold_worker(test);
	send_reply(sock, reply);
	reply.gid[15]++;
	send_reply(sock, reply);
	lab_release_worker();
	expect_good_gid(test, req);
}

/* A reply with a wrong GID and one flaw. Return: how many bytes to send. */
static size_t spoil(struct reply *reply, struct rnd_state *rnd)
{
	struct nlattr *extra = (struct nlattr *)(reply->room + 16);
	u32 n = prandom_u32_state(rnd);

	prandom_bytes_state(rnd, reply->room, sizeof(reply->room));
	reply->gid[0] = 0x20;

	switch (prandom_u32_state(rnd) % 12) {
	case 0:
		return n % 36;
	case 1:
		reply->header.nlmsg_len = n % 36;
		return 36;
	case 2:
		reply->attr.nla_len = 21 + n % 40;
		reply->header.nlmsg_len = 16 + NLA_ALIGN(reply->attr.nla_len);
		break;
	case 3:
		reply->attr.nla_len = n % 20;
		reply->header.nlmsg_len = 16 + NLA_ALIGN(reply->attr.nla_len);
		break;
	case 4:
		reply->attr.nla_len = max_t(u16, n, 21);
		break;
	case 5:
		reply->attr.nla_type ^= 1 + n % (RDMA_NLA_F_MANDATORY - 1);
		break;
	case 6:
		*extra = (struct nlattr){ .nla_len = 20, .nla_type = LS_NLA_TYPE_DGID };
		reply->header.nlmsg_len += 20;
		break;
	case 7:
		*extra = (struct nlattr){ .nla_len = 8, .nla_type = RDMA_NLA_F_MANDATORY | 99 };
		reply->header.nlmsg_len += 8;
		break;
	case 8:
		extra->nla_len = n & 1 ? 3 : 99;
		reply->header.nlmsg_len += 1 + n % 40;
		break;
	case 9:
		reply->header.nlmsg_flags = n & 1 ? RDMA_NL_LS_F_ERR : NLM_F_REQUEST;
		break;
	case 10:
		memset(reply->gid, n & 1 ? 0xff : 0, sizeof(reply->gid));
		break;
	default:
		/* Late: the number of a question that is over */
		reply->header.nlmsg_seq = (reply->header.nlmsg_seq - 1) | BIT(31);
	}
	return reply->header.nlmsg_len;
}

static void flawed_replies_change_nothing(struct kunit *test)
{
	struct socket *sock = listen_to_ls(test);
	struct lab_request *req = lab_start(test, FAR6, LAB_LONG_MS);
	struct rnd_state rnd;
	u32 seq;
	int i;

	rdma_addr_cancel(&req->addr);
	next_seq(test, sock);
	KUNIT_ASSERT_EQ(test, lab_submit(req, LAB_LONG_MS), 0);
	seq = next_seq(test, sock);

	prandom_seed_state(&rnd, seed);
	for (i = 0; i < 1200; i++) {
		struct reply reply = good_reply(seq);

		lab_send(sock, &reply, spoil(&reply, &rnd));
	}
	send_reply(sock, good_reply(seq));
	expect_good_gid(test, req);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ipv4_on_the_wire),
	KUNIT_CASE(ipv6_on_the_wire),
	KUNIT_CASE(no_listener),
	KUNIT_CASE(one_question_is_shared_and_repeated),
	KUNIT_CASE(mandatory_bit_and_optional_attribute),
	KUNIT_CASE(second_reply_changes_nothing),
	KUNIT_CASE(flawed_replies_change_nothing),
	{}
};

LAB_SUITE(nl, cases);
