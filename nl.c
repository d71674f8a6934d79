// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From an IP address behind an IB router to its GID, asked of user space on the
 * RDMA netlink LS group.
 */
#include <linux/random.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "addr.h"
#include <trace/events/ib_addr.h>

#define FIRST_RESEND_MS 250

/* One for all the waiters of a hop, freed with the last. Under ib_addr_lock. */
struct ib_addr_question {
	struct rb_node node;
	struct ib_addr_hop hop;
	union ib_gid gid;
	ktime_t resend;
	u32 backoff_ms;
	u32 seq;
	bool answered;
	bool refused;
};

static struct rb_root questions;
static u32 first_seq;
static u64 nr_issued;

#define to_question(ptr) rb_entry_safe(ptr, struct ib_addr_question, node)

/*
 * A reply names no address, only a sequence number. ib_core counts its own up
 * from 1, so ours lie in the top half, and start at random so that a late reply
 * to an earlier load of this module answers nothing.
 */
void ib_addr_nl_init(void)
{
	first_seq = get_random_u32();
}

/* Called from the ftrace handler. */
bool notrace ib_addr_nl_issued(u32 seq)
{
	return seq & IB_ADDR_LS_SEQ_MARK &&
	       ((seq - first_seq) & ~IB_ADDR_LS_SEQ_MARK) < READ_ONCE(nr_issued);
}

static int seq_cmp(const void *seq, const struct rb_node *node)
{
	u32 a = *(const u32 *)seq, b = to_question(node)->seq;

	return (a > b) - (a < b);
}

static int question_cmp(struct rb_node *a, const struct rb_node *b)
{
	return seq_cmp(&to_question(a)->seq, b);
}

static struct ib_addr_question *new_question_locked(const struct ib_addr_hop *hop)
{
	struct ib_addr_question *question = kzalloc(sizeof(*question), GFP_ATOMIC | __GFP_NOWARN);

	if (!question)
		return NULL;

	question->hop = *hop;
	question->backoff_ms = FIRST_RESEND_MS;
	do {
		question->seq = (first_seq + nr_issued) | IB_ADDR_LS_SEQ_MARK;
		WRITE_ONCE(nr_issued, nr_issued + 1);
	} while (rb_find_add(&question->node, &questions, question_cmp));
	return question;
}

void ib_addr_nl_forget_locked(struct ib_addr_question *question)
{
	lockdep_assert_held(&ib_addr_lock);

	rb_erase(&question->node, &questions);
	kfree(question);
}

static int join_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	int err = ib_addr_wait_join_locked(query, attempt);

	if (err || query->shared.question)
		return err;

	query->shared.question = new_question_locked(&attempt->hop);
	if (query->shared.question)
		return 0;

	ib_addr_wait_leave_locked(query);
	return ib_addr_fail(attempt, IB_ADDR_CAUSE_NO_MEMORY, -ENOMEM);
}

/* A question that is lost, here or in a full socket, is sent again later. */
static void send_question(const struct ib_addr_hop *hop, bool ipv4, u32 seq)
{
	struct rdma_ls_ip_resolve_header *header;
	int len = ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	struct nlmsghdr *nlh;
	struct sk_buff *skb;

	skb = nlmsg_new(sizeof(*header) + nla_total_size(len), GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return;

	header = ibnl_put_msg(skb, &nlh, seq, sizeof(*header), RDMA_NL_LS,
			      RDMA_NL_LS_OP_IP_RESOLVE, NLM_F_REQUEST);
	if (!header ||
	    nla_put(skb, RDMA_NLA_F_MANDATORY | (ipv4 ? LS_NLA_TYPE_IPV4 : LS_NLA_TYPE_IPV6), len,
		    hop->addr.s6_addr + sizeof(hop->addr) - len)) {
		nlmsg_free(skb);
		return;
	}
	header->ifindex = hop->ifindex;
	nlmsg_end(skb, nlh);

	trace_ib_addr_solicit(hop, true);
	rdma_nl_multicast(&init_net, skb, RDMA_NL_GROUP_LS, GFP_ATOMIC);
}

/* Return: 0 with attempt->lladdr, -EINPROGRESS with attempt->retry, or an error. */
int ib_addr_nl_resolve(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	bool heard = rdma_nl_chk_listeners(RDMA_NL_GROUP_LS);
	ktime_t now = ib_addr_now(attempt);
	struct ib_addr_question *question;
	u32 send_seq = 0;
	int err;

	if (!heard && !query->since)
		return ib_addr_fail(attempt, IB_ADDR_CAUSE_NO_RESPONDER, -EADDRNOTAVAIL);

	spin_lock_bh(&ib_addr_lock);
	err = join_locked(query, attempt);
	if (err)
		goto unlock;

	question = query->shared.question;
	if (question->answered) {
		memset(attempt->lladdr, 0, sizeof(attempt->lladdr));
		memcpy(attempt->lladdr + IB_ADDR_GID_OFFSET, &question->gid, sizeof(question->gid));
		goto unlock;
	}

	if (now >= question->resend) {
		send_seq = question->seq;
		question->resend = ktime_add_ms(now, question->backoff_ms);
		question->backoff_ms = min_t(u32, 2 * question->backoff_ms, IB_ADDR_RETRY_MS);
	}
	attempt->retry = question->resend;
	attempt->cause = !heard ? IB_ADDR_CAUSE_NO_RESPONDER :
			 question->refused ? IB_ADDR_CAUSE_RESPONDER_REFUSED :
					     IB_ADDR_CAUSE_RESPONDER_SILENT;
	err = -EINPROGRESS;
unlock:
	spin_unlock_bh(&ib_addr_lock);

	if (send_seq)
		send_question(&attempt->hop, query->src.sa.sa_family == AF_INET, send_seq);
	return err;
}

/* Return: the reply's one unicast GID, or NULL if anything about it is amiss. */
static const struct nlattr *find_gid(const struct nlmsghdr *nlh)
{
	const struct nlattr *attr, *gid = NULL;
	const u8 *raw;
	int rest;

	nlmsg_for_each_attr(attr, nlh, 0, rest) {
		if ((attr->nla_type & RDMA_NLA_TYPE_MASK) == LS_NLA_TYPE_DGID) {
			if (gid || nla_len(attr) != sizeof(union ib_gid))
				return NULL;
			gid = attr;
		} else if (attr->nla_type & RDMA_NLA_F_MANDATORY) {
			return NULL;
		}
	}
	if (!gid || rest > 0)
		return NULL;

	raw = nla_data(gid);
	return raw[0] != 0xff && memchr_inv(raw, 0, sizeof(union ib_gid)) ? gid : NULL;
}

/*
 * ib_core has checked for CAP_NET_ADMIN. Replies that are late or malformed are
 * dropped without a word, so that no responder can flood the log.
 */
int ib_addr_nl_reply(struct sk_buff *skb, struct nlmsghdr *nlh, struct netlink_ext_ack *extack)
{
	bool refusal = nlh->nlmsg_flags & RDMA_NL_LS_F_ERR;
	struct ib_addr_question *question;
	const struct nlattr *gid;

	if (!NETLINK_CB(skb).sk || nlh->nlmsg_flags & NLM_F_REQUEST)
		return -EPERM;

	gid = refusal ? NULL : find_gid(nlh);

	spin_lock_bh(&ib_addr_lock);
	question = to_question(rb_find(&nlh->nlmsg_seq, &questions, seq_cmp));
	if (question && !question->answered) {
		/* ibacm refuses every question, and another responder may yet answer. */
		question->refused |= refusal;
		if (gid) {
			nla_memcpy(&question->gid, gid, sizeof(question->gid));
			question->answered = true;
			ib_addr_wait_wake_locked(&question->hop);
		}
	}
	spin_unlock_bh(&ib_addr_lock);
	return 0;
}
