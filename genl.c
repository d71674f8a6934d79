// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The generic netlink family behind ibaddr. docs/ib_addr.yaml is its specification. */
#include <linux/pid_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "genl.h"
#include "inquiry.h"
#include "message.h"
#include "owner.h"
#include "stats.h"

static struct genl_family family;

/* Return: whether the message fitted */
static bool put_record(struct sk_buff *skb, u32 portid, u32 seq, int flags, u8 cmd,
		       const struct ib_addr_record *record, struct pid_namespace *viewer)
{
	void *header = genlmsg_put(skb, portid, seq, &family, flags, cmd);

	if (!header || ib_addr_message_put(skb, record, viewer)) {
		genlmsg_cancel(skb, header);
		return false;
	}
	genlmsg_end(skb, header);
	return true;
}

void ib_addr_genl_notify(struct net *net, const struct ib_addr_record *failure)
{
	struct sk_buff *skb;

	/* The last devices of a dying namespace can outlive its netlink socket. */
	if (!maybe_get_net(net))
		return;
	if (!genl_has_listeners(&family, net, 0))
		goto put_net;

	skb = ib_addr_message_new(GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		goto put_net;

	if (put_record(skb, 0, 0, 0, IB_ADDR_CMD_FAILURE_NTF, failure, &init_pid_ns))
		genlmsg_multicast_netns(&family, net, skb, 0, 0, GFP_ATOMIC);
	else
		nlmsg_free(skb);
put_net:
	put_net(net);
}

static bool dump_record(struct sk_buff *skb, struct netlink_callback *cb,
			const struct ib_addr_record *record)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	return put_record(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, NLM_F_MULTI,
			  request->cmd, record, task_active_pid_ns(current));
}

static int dump_failures(struct sk_buff *skb, struct netlink_callback *cb)
{
	unsigned long cursor = cb->args[0];
	struct ib_addr_record failure;

	while (ib_addr_stats_next_failure(sock_net(skb->sk), &cursor, &failure)) {
		if (!dump_record(skb, cb, &failure))
			return skb->len;
		cb->args[0] = cursor;
	}
	/* End now, or a trickle of new failures would keep a slow reader here for ever. */
	return 0;
}

/* The lock is held for one request at a time, so no dump holds up the engine. */
static int dump_pending(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct ib_addr_cursor *saved = (struct ib_addr_cursor *)cb->ctx, cursor = *saved;
	struct net *net = sock_net(skb->sk);
	const struct ib_addr_query *query;
	struct ib_addr_record record;

	BUILD_BUG_ON(sizeof(*saved) > sizeof(cb->ctx));
	cursor.owner.net_cookie = ib_addr_net_cookie(net);

	for (;;) {
		spin_lock_bh(&ib_addr_lock);
		query = ib_addr_owners_next_locked(&cursor);
		if (query)
			ib_addr_record_waiter_locked(&record, query);
		spin_unlock_bh(&ib_addr_lock);
		if (!query)
			break;

		ib_addr_record_names(&record, net);
		if (!dump_record(skb, cb, &record))
			break;
		*saved = cursor;
	}
	return skb->len;
}

static int get_stats(struct sk_buff *request, struct genl_info *info)
{
	u64 pending = ib_addr_owners_count(ib_addr_net_cookie(genl_info_net(info)));
	struct ib_addr_counters sum;
	struct sk_buff *skb;
	void *header;

	skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;

	ib_addr_stats_sum(genl_info_net(info), &sum);
	header = genlmsg_put_reply(skb, info, &family, 0, IB_ADDR_CMD_STATS_GET);
	if (!header ||
	    nla_put(skb, IB_ADDR_A_STATS_OUTCOMES, sizeof(sum.outcomes), sum.outcomes) ||
	    nla_put(skb, IB_ADDR_A_STATS_CAUSES, sizeof(sum.causes), sum.causes) ||
	    nla_put(skb, IB_ADDR_A_STATS_LATENCY, sizeof(sum.latency), sum.latency) ||
	    nla_put_u64_64bit(skb, IB_ADDR_A_STATS_LATENCY_SUM_NS, sum.latency_sum_ns,
			      IB_ADDR_A_STATS_PAD) ||
	    nla_put_u64_64bit(skb, IB_ADDR_A_STATS_PENDING, pending, IB_ADDR_A_STATS_PAD) ||
	    nla_put_u64_64bit(skb, IB_ADDR_A_STATS_PROBES, sum.probes, IB_ADDR_A_STATS_PAD)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static struct netlink_range_validation timeout_range = {
	.max = IB_ADDR_MAX_TIMEOUT_MS,
};

static const struct nla_policy resolve_policy[] = {
	[IB_ADDR_A_REQUEST_DST] = { .type = NLA_BINARY, .len = sizeof(struct in6_addr) },
	[IB_ADDR_A_REQUEST_SRC] = { .type = NLA_BINARY, .len = sizeof(struct in6_addr) },
	[IB_ADDR_A_REQUEST_IFINDEX] = { .type = NLA_U32 },
	[IB_ADDR_A_REQUEST_TIMEOUT_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &timeout_range),
};

static const struct genl_ops ops[] = {
	{
		.cmd = IB_ADDR_CMD_RESOLVE,
		.flags = GENL_ADMIN_PERM,
		.doit = ib_addr_inquiry_start,
		.policy = resolve_policy,
		.maxattr = ARRAY_SIZE(resolve_policy) - 1,
	}, {
		.cmd = IB_ADDR_CMD_PENDING_GET,
		.flags = GENL_UNS_ADMIN_PERM,
		.dumpit = dump_pending,
	}, {
		.cmd = IB_ADDR_CMD_FAILURE_GET,
		.flags = GENL_UNS_ADMIN_PERM,
		.dumpit = dump_failures,
	}, {
		.cmd = IB_ADDR_CMD_STATS_GET,
		.doit = get_stats,
	},
};

static const struct genl_multicast_group groups[] = {
	{ .name = IB_ADDR_MCGRP_FAILURES, .flags = IB_ADDR_MCAST_NET_ADMIN },
};

static struct genl_family family = {
	.name = IB_ADDR_FAMILY_NAME,
	.version = IB_ADDR_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int ib_addr_genl_init(void)
{
	int err = ib_addr_inquiry_init(&family);

	if (err)
		return err;

	err = genl_register_family(&family);
	if (err)
		ib_addr_inquiry_exit();
	return err;
}

/* After ib_addr_inquiry_close(), which needs the family to tell the sockets */
void ib_addr_genl_exit(void)
{
	genl_unregister_family(&family);
	ib_addr_inquiry_exit();
}
