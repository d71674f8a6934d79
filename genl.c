// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The generic netlink family behind ibaddr. docs/ib_addr.yaml is its specification. */
#include <linux/pid_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "genl.h"
#include "history.h"
#include "inquiry.h"
#include "message.h"
#include "owner.h"
#include "rails.h"
#include "stats.h"

enum { GROUP_FAILURES, GROUP_ALL_FAILURES };

/* Who reads, and what of */
struct viewer {
	enum ib_addr_scope scope;
	u64 net_cookie;		/* 0 with IB_ADDR_SCOPE_HOST */
	kuid_t uid;
	struct user_namespace *user_ns;
	struct pid_namespace *pid_ns;
};

static struct genl_family family;

/* A pod may have the capability too, but then in a network namespace of its own. */
static int check_host_admin(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (net_eq(sock_net(request->sk), &init_net) && netlink_capable(request, CAP_NET_ADMIN))
		return 0;

	NL_SET_ERR_MSG(extack, "This needs CAP_NET_ADMIN in the initial network and user namespaces");
	return -EPERM;
}

/* The user is the one who opened the socket, so that no set-UID program can lend its rights. */
static int identify(struct viewer *viewer, const struct sk_buff *request, bool all,
		    struct netlink_ext_ack *extack)
{
	const struct file *file = NETLINK_CB(request).sk->sk_socket->file;
	const struct cred *opener = file->f_cred;
	struct net *net = sock_net(request->sk);
	bool admin = netlink_net_capable(request, CAP_NET_ADMIN) &&
		     file_ns_capable(file, net->user_ns, CAP_NET_ADMIN);

	*viewer = (struct viewer){
		.scope = IB_ADDR_SCOPE_HOST,
		.uid = opener->euid,
		.user_ns = opener->user_ns,
		.pid_ns = task_active_pid_ns(current),
	};
	if (all)
		return check_host_admin(request, extack);

	viewer->net_cookie = ib_addr_net_cookie(net);
	viewer->scope = admin ? IB_ADDR_SCOPE_NET : IB_ADDR_SCOPE_USER;
	return 0;
}

static int identify_dumper(struct viewer *viewer, struct netlink_callback *cb)
{
	return identify(viewer, cb->skb, nlmsg_find_attr(cb->nlh, GENL_HDRLEN, IB_ADDR_A_REQUEST_ALL),
			cb->extack);
}

/* Root in a container has the user ID of the host's, but not its processes. */
static bool may_see(const struct viewer *viewer, const struct ib_addr_record *record)
{
	if (viewer->scope == IB_ADDR_SCOPE_HOST)
		return true;
	return record->net_cookie == viewer->net_cookie &&
	       (viewer->scope == IB_ADDR_SCOPE_NET ||
		(uid_eq(record->caller.uid, viewer->uid) &&
		 ib_addr_caller_pid(&record->caller, viewer->pid_ns)));
}

/* End the message that @header began, unless it was @cut short. Return: 0 or -EMSGSIZE */
static int end_message(struct sk_buff *skb, void *header, bool cut)
{
	if (cut) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

static int put_record(struct sk_buff *skb, void *header, const struct ib_addr_record *record,
		      const struct viewer *viewer)
{
	return end_message(skb, header, !header || ib_addr_message_put(skb, record) ||
			   ib_addr_message_put_place(skb, record, viewer->scope) ||
			   ib_addr_message_put_repeats(skb, record) ||
			   ib_addr_message_put_caller(skb, &record->caller, viewer->user_ns,
						      viewer->pid_ns));
}

/*
 * All listeners get the same message, and some may be in containers. So it does
 * not name the caller: each asks by the ID, and is told what it may know. The
 * host's group gets no more than the ID, since older kernels let anybody join a
 * group before it exists.
 */
static bool put_news(struct sk_buff *skb, unsigned int group, const struct ib_addr_record *failure)
{
	if (group == GROUP_ALL_FAILURES)
		return !nla_put_u64_64bit(skb, IB_ADDR_A_REQUEST_ID, failure->id, IB_ADDR_A_REQUEST_PAD);
	return !ib_addr_message_put(skb, failure) &&
	       !ib_addr_message_put_place(skb, failure, IB_ADDR_SCOPE_NET);
}

static void multicast(struct net *net, unsigned int group, const struct ib_addr_record *failure)
{
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&family, net, group))
		return;

	skb = ib_addr_message_new(GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return;

	header = genlmsg_put(skb, 0, 0, &family, 0, IB_ADDR_CMD_FAILURE_NTF);
	if (end_message(skb, header, !header || !put_news(skb, group, failure)))
		nlmsg_free(skb);
	else
		genlmsg_multicast_netns(&family, net, skb, 0, group, GFP_ATOMIC);
}

void ib_addr_genl_notify(struct net *net, const struct ib_addr_record *failure)
{
	multicast(&init_net, GROUP_ALL_FAILURES, failure);

	/* The last devices of a dying namespace can outlive its netlink socket. */
	if (maybe_get_net(net)) {
		multicast(net, GROUP_FAILURES, failure);
		put_net(net);
	}
}

static void *start_part(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family, NLM_F_MULTI,
			   request->cmd);
}

/* It ends at what was the last record when it began, or a storm would keep it going. */
static int dump_failures(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct { u64 done, last; } *ids = (void *)cb->ctx;
	struct ib_addr_record failure;
	struct viewer viewer;
	int err = identify_dumper(&viewer, cb);

	if (err)
		return err;
	if (!ids->last)
		ids->last = ib_addr_history_last_id();

	while (ib_addr_history_read(ids->done + 1, &failure) && failure.id <= ids->last) {
		if (may_see(&viewer, &failure) && put_record(skb, start_part(skb, cb), &failure, &viewer))
			break;
		ids->done = failure.id;
		cond_resched();
	}
	return skb->len;
}

static int send_reply(struct sk_buff *skb, struct genl_info *info, int err)
{
	if (!err)
		return genlmsg_reply(skb, info);

	nlmsg_free(skb);
	return err;
}

static int get_failure(struct sk_buff *request, struct genl_info *info)
{
	struct ib_addr_record failure;
	struct viewer viewer;
	struct sk_buff *skb;
	void *header;
	u64 id;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, IB_ADDR_A_REQUEST_ID))
		return -EINVAL;
	err = identify(&viewer, request, info->attrs[IB_ADDR_A_REQUEST_ALL], info->extack);
	if (err)
		return err;

	id = nla_get_u64(info->attrs[IB_ADDR_A_REQUEST_ID]);
	if (!ib_addr_history_read(id, &failure) || failure.id != id || !may_see(&viewer, &failure))
		return -ESRCH;

	skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;

	header = genlmsg_put_reply(skb, info, &family, 0, IB_ADDR_CMD_FAILURE_GET);
	return send_reply(skb, info, put_record(skb, header, &failure, &viewer));
}

/* The lock is held for one request at a time, so no dump holds up the engine. */
static int dump_pending(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct ib_addr_cursor *saved = (struct ib_addr_cursor *)cb->ctx, cursor = *saved;
	struct ib_addr_record record;
	struct viewer viewer;
	int err = identify_dumper(&viewer, cb);

	BUILD_BUG_ON(sizeof(*saved) > sizeof(cb->ctx));
	if (err)
		return err;

	if (viewer.scope != IB_ADDR_SCOPE_HOST)
		cursor.owner.net_cookie = viewer.net_cookie;
	if (viewer.scope == IB_ADDR_SCOPE_USER)
		cursor.owner.uid = viewer.uid;

	while (ib_addr_record_next_waiter(&record, &cursor, viewer.scope)) {
		if (may_see(&viewer, &record) && put_record(skb, start_part(skb, cb), &record, &viewer))
			break;
		*saved = cursor;
		cond_resched();
	}
	return skb->len;
}

static int put_counter(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, IB_ADDR_A_STATS_PAD);
}

/* Of the host if @net is NULL */
static int put_stats(struct sk_buff *skb, const struct net *net)
{
	u64 pending = net ? ib_addr_owners_count(ib_addr_net_cookie(net), IB_ADDR_SCOPE_NET) :
			    ib_addr_owners_count(0, IB_ADDR_SCOPE_HOST);
	struct ib_addr_counters sum;

	ib_addr_stats_sum(net, &sum);
	return nla_put(skb, IB_ADDR_A_STATS_OUTCOMES, sizeof(sum.outcomes), sum.outcomes) ||
	       nla_put(skb, IB_ADDR_A_STATS_CAUSES, sizeof(sum.causes), sum.causes) ||
	       nla_put(skb, IB_ADDR_A_STATS_LATENCY, sizeof(sum.latency), sum.latency) ||
	       put_counter(skb, IB_ADDR_A_STATS_LATENCY_SUM_NS, sum.latency_sum_ns) ||
	       put_counter(skb, IB_ADDR_A_STATS_PENDING, pending) ||
	       put_counter(skb, IB_ADDR_A_STATS_PROBES, sum.probes) ||
	       put_counter(skb, IB_ADDR_A_STATS_UNCONFIRMED, sum.unconfirmed) ||
	       put_counter(skb, IB_ADDR_A_STATS_CHANGED, sum.changed) ||
	       put_counter(skb, IB_ADDR_A_STATS_LOST, sum.lost);
}

static int get_stats(struct sk_buff *request, struct genl_info *info)
{
	struct net *net = info->attrs[IB_ADDR_A_STATS_ALL] ? NULL : genl_info_net(info);
	int err = net ? 0 : check_host_admin(request, info->extack);
	struct sk_buff *skb;
	void *header;

	if (err)
		return err;

	skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;

	header = genlmsg_put_reply(skb, info, &family, 0, IB_ADDR_CMD_STATS_GET);
	return send_reply(skb, info, end_message(skb, header, !header || put_stats(skb, net)));
}

static int put_tally(struct sk_buff *skb, void *header, enum ib_addr_origin origin,
		     const struct ib_addr_tally *tally)
{
	const struct ib_addr_rail *rail = &tally->rail;

	return end_message(skb, header, !header ||
			   ib_addr_message_put_name(skb, IB_ADDR_A_RAIL_IFNAME, rail->ifname) ||
			   ib_addr_message_put_name(skb, IB_ADDR_A_RAIL_RDMA_DEVICE, rail->rdma_device) ||
			   (*rail->rdma_device &&
			    nla_put_u32(skb, IB_ADDR_A_RAIL_RDMA_PORT, rail->port_num)) ||
			   nla_put_u32(skb, IB_ADDR_A_RAIL_ORIGIN, origin) ||
			   nla_put(skb, IB_ADDR_A_RAIL_CAUSES, sizeof(tally->causes), tally->causes));
}

static int dump_rails(struct sk_buff *skb, struct netlink_callback *cb)
{
	int err = check_host_admin(cb->skb, cb->extack);
	struct ib_addr_tally tally;

	if (err)
		return err;

	for (;; cb->args[0]++) {
		enum ib_addr_origin origin = cb->args[0] % __IB_ADDR_ORIGIN_MAX;

		if (!ib_addr_rails_read(cb->args[0] / __IB_ADDR_ORIGIN_MAX, origin, &tally) ||
		    (memchr_inv(tally.causes, 0, sizeof(tally.causes)) &&
		     put_tally(skb, start_part(skb, cb), origin, &tally)))
			return skb->len;
	}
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

static const struct nla_policy pending_policy[] = {
	[IB_ADDR_A_REQUEST_ALL] = { .type = NLA_FLAG },
};

static const struct nla_policy failure_policy[] = {
	[IB_ADDR_A_REQUEST_ID] = { .type = NLA_U64 },
	[IB_ADDR_A_REQUEST_ALL] = { .type = NLA_FLAG },
};

static const struct nla_policy stats_policy[] = {
	[IB_ADDR_A_STATS_ALL] = { .type = NLA_FLAG },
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
		.dumpit = dump_pending,
		.policy = pending_policy,
		.maxattr = ARRAY_SIZE(pending_policy) - 1,
	}, {
		.cmd = IB_ADDR_CMD_FAILURE_GET,
		.doit = get_failure,
		.dumpit = dump_failures,
		.policy = failure_policy,
		.maxattr = ARRAY_SIZE(failure_policy) - 1,
	}, {
		.cmd = IB_ADDR_CMD_STATS_GET,
		.doit = get_stats,
		.policy = stats_policy,
		.maxattr = ARRAY_SIZE(stats_policy) - 1,
	}, {
		.cmd = IB_ADDR_CMD_RAIL_GET,
		.flags = GENL_ADMIN_PERM,
		.dumpit = dump_rails,
	},
};

static const struct genl_multicast_group groups[] = {
	[GROUP_FAILURES] = { .name = IB_ADDR_MCGRP_FAILURES, .flags = IB_ADDR_MCAST_NET_ADMIN },
	[GROUP_ALL_FAILURES] = { .name = IB_ADDR_MCGRP_ALL_FAILURES, .flags = IB_ADDR_MCAST_NET_ADMIN },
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
