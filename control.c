// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The generic netlink family behind ibaddr. docs/ib_addr.yaml is its specification. */
#include <linux/if_arp.h>
#include <linux/pid_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "addr.h"

/* A resolve on behalf of a socket, which gets the result as a notification */
struct inquiry {
	struct rdma_dev_addr addr;
	struct ib_addr_record record;
	struct sock *sk;
	u32 portid;
	u32 seq;
	int nud_state;
};

static struct genl_family family;
static struct rdma_addr_client inquiries;

static int put_ip(struct sk_buff *skb, int type, bool ipv4, const struct in6_addr *ip)
{
	return ipv4 ? nla_put_in_addr(skb, type, ip->s6_addr32[3]) : nla_put_in6_addr(skb, type, ip);
}

/* A zero source or next hop is an unknown one. A zero destination is the caller's mistake. */
static int put_known_ip(struct sk_buff *skb, int type, bool ipv4, const struct in6_addr *ip)
{
	if (ipv4 ? !ip->s6_addr32[3] : ipv6_addr_any(ip))
		return 0;
	return put_ip(skb, type, ipv4, ip);
}

static int put_process(struct sk_buff *skb, const struct ib_addr_record *record,
		       struct pid_namespace *viewer)
{
	pid_t pid = record->pid;

	if (pid && viewer != &init_pid_ns) {
		rcu_read_lock();
		pid = pid_nr_ns(find_pid_ns(pid, &init_pid_ns), viewer);
		rcu_read_unlock();
	}
	return (pid && nla_put_u32(skb, IB_ADDR_A_REQUEST_PID, pid)) ||
	       (*record->comm && nla_put_string(skb, IB_ADDR_A_REQUEST_COMM, record->comm));
}

static int put_way(struct sk_buff *skb, const struct ib_addr_record *record)
{
	const struct ib_addr_hop *hop = &record->hop;
	bool ipv4 = record->family == AF_INET && hop->protocol != IB_ADDR_ND;

	return (hop->ifindex && nla_put_u32(skb, IB_ADDR_A_REQUEST_IFINDEX, hop->ifindex)) ||
	       (*record->ifname && nla_put_string(skb, IB_ADDR_A_REQUEST_IFNAME, record->ifname)) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_VIA, record->via) ||
	       (record->via > IB_ADDR_VIA_LOCAL &&
		put_known_ip(skb, IB_ADDR_A_REQUEST_NEXT_HOP, ipv4, &hop->addr));
}

/* Return: the header of the message, for genlmsg_end(), or NULL if it does not fit. */
static void *put_record(struct sk_buff *skb, u32 portid, u32 seq, int flags, u8 cmd,
			const struct ib_addr_record *record, struct pid_namespace *viewer)
{
	void *header = genlmsg_put(skb, portid, seq, &family, flags, cmd);
	bool ipv4 = record->family == AF_INET;

	if (!header)
		return NULL;

	if (put_ip(skb, IB_ADDR_A_REQUEST_DST, ipv4, &record->dst) ||
	    put_known_ip(skb, IB_ADDR_A_REQUEST_SRC, ipv4, &record->src) ||
	    put_way(skb, record) || put_process(skb, record, viewer) ||
	    nla_put_u32(skb, IB_ADDR_A_REQUEST_TIMEOUT_MS, record->timeout_ms) ||
	    nla_put_u32(skb, IB_ADDR_A_REQUEST_ORIGIN, record->origin) ||
	    nla_put_u32(skb, IB_ADDR_A_REQUEST_CAUSE, record->cause) ||
	    nla_put_u32(skb, IB_ADDR_A_REQUEST_ERROR, record->error) ||
	    nla_put_u64_64bit(skb, IB_ADDR_A_REQUEST_TIME_NS, record->time_ns,
			      IB_ADDR_A_REQUEST_PAD) ||
	    nla_put_u64_64bit(skb, IB_ADDR_A_REQUEST_WAITED_NS, record->waited_ns,
			      IB_ADDR_A_REQUEST_PAD)) {
		genlmsg_cancel(skb, header);
		return NULL;
	}
	return header;
}

/* Room for a record and a result, whatever attributes they have */
static struct sk_buff *new_message(gfp_t gfp)
{
	return genlmsg_new(IB_ADDR_A_REQUEST_MAX * nla_total_size(sizeof(struct in6_addr)) +
			   IB_DEVICE_NAME_MAX, gfp);
}

void ib_addr_control_notify(struct net *net, const struct ib_addr_record *failure)
{
	struct sk_buff *skb;
	void *header;

	/* The last devices of a dying namespace can outlive its netlink socket. */
	if (!maybe_get_net(net))
		return;
	if (!genl_has_listeners(&family, net, 0))
		goto put_net;

	skb = new_message(GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		goto put_net;

	header = put_record(skb, 0, 0, 0, IB_ADDR_CMD_FAILURE_NTF, failure, &init_pid_ns);
	if (header) {
		genlmsg_end(skb, header);
		genlmsg_multicast_netns(&family, net, skb, 0, 0, GFP_ATOMIC);
	} else {
		nlmsg_free(skb);
	}
put_net:
	put_net(net);
}

static bool dump_record(struct sk_buff *skb, struct netlink_callback *cb,
			const struct ib_addr_record *record)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	void *header = put_record(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, NLM_F_MULTI,
				  request->cmd, record, task_active_pid_ns(current));

	if (header)
		genlmsg_end(skb, header);
	return header;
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
	ktime_t since;

	BUILD_BUG_ON(sizeof(*saved) > sizeof(cb->ctx));
	cursor.hop.net_cookie = net->net_cookie;

	for (;;) {
		spin_lock_bh(&ib_addr_lock);
		query = ib_addr_wait_next_locked(&cursor);
		if (query) {
			ib_addr_record_query(&record, query);
			since = query->since;
		}
		spin_unlock_bh(&ib_addr_lock);
		if (!query)
			break;

		record.waited_ns = ktime_sub(ktime_get(), since);
		ib_addr_record_names(&record, net);
		if (!dump_record(skb, cb, &record))
			break;
		*saved = cursor;
	}
	return skb->len;
}

static int get_stats(struct sk_buff *request, struct genl_info *info)
{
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
	    nla_put_u64_64bit(skb, IB_ADDR_A_STATS_PENDING, sum.pending, IB_ADDR_A_STATS_PAD) ||
	    nla_put_u64_64bit(skb, IB_ADDR_A_STATS_PROBES, sum.probes, IB_ADDR_A_STATS_PAD)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static void inspect_inquiry(void *context, const struct ib_addr_attempt *last, int status)
{
	struct inquiry *inquiry = context;

	ib_addr_record_attempt(&inquiry->record, last, status);
	inquiry->nud_state = last->nud_state;
}

/* The port is worth knowing after a failure too: without one, rdma_cm gives ENODEV. */
static int put_port(struct sk_buff *skb, const struct inquiry *inquiry)
{
	const struct ib_addr_record *record = &inquiry->record;
	struct rdma_dev_addr addr = {
		.net = inquiry->addr.net,
		.bound_dev_if = record->hop.ifindex,
		.network = ib_addr_network(record->via, record->family),
	};
	union ib_addr_sockaddr src = { .sa.sa_family = record->family };
	struct rdma_addr_port port;
	int err;

	ib_addr_set_ip(&src, &record->src);
	if (!record->via || ib_addr_translate(&src.sa, &addr) ||
	    ib_addr_gid_find_port(&src.sa, &addr, &port))
		return 0;

	err = nla_put_string(skb, IB_ADDR_A_REQUEST_RDMA_DEVICE, port.device->name) ?:
	      nla_put_u32(skb, IB_ADDR_A_REQUEST_RDMA_PORT, port.port_num);
	ib_device_put(port.device);
	return err;
}

static int put_result(struct sk_buff *skb, const struct inquiry *inquiry)
{
	const struct rdma_dev_addr *addr = &inquiry->addr;

	if (put_port(skb, inquiry) ||
	    (inquiry->nud_state >= 0 &&
	     nla_put_u32(skb, IB_ADDR_A_REQUEST_NUD_STATE, inquiry->nud_state)))
		return -EMSGSIZE;
	if (inquiry->record.error)
		return 0;

	if (nla_put_u32(skb, IB_ADDR_A_REQUEST_HOPLIMIT, addr->hoplimit))
		return -EMSGSIZE;
	if (addr->dev_type == ARPHRD_INFINIBAND)
		return nla_put(skb, IB_ADDR_A_REQUEST_DGID, sizeof(union ib_gid),
			       addr->dst_dev_addr + IB_ADDR_GID_OFFSET);
	return nla_put(skb, IB_ADDR_A_REQUEST_LLADDR, ETH_ALEN, addr->dst_dev_addr);
}

static void end_inquiry(int status, struct sockaddr *src, struct rdma_dev_addr *addr,
			void *context)
{
	struct inquiry *inquiry = context;
	struct sk_buff *skb = NULL;
	void *header = NULL;

	inquiry->record.error = -status;
	ib_addr_record_names(&inquiry->record, addr->net);

	/* Once the socket is closed, its port may be somebody else's. */
	if (!sock_flag(inquiry->sk, SOCK_DEAD))
		skb = new_message(GFP_KERNEL | __GFP_NOFAIL);
	if (skb)
		header = put_record(skb, inquiry->portid, inquiry->seq, 0, IB_ADDR_CMD_RESOLVE_NTF,
				    &inquiry->record, &init_pid_ns);
	if (header && !put_result(skb, inquiry)) {
		genlmsg_end(skb, header);
		genlmsg_unicast(addr->net, skb, inquiry->portid);
	} else {
		nlmsg_free(skb);
	}

	sock_put(inquiry->sk);
	put_net(addr->net);
	kfree(inquiry);
}

static int get_sockaddr(const struct nlattr *attr, union ib_addr_sockaddr *sa,
			struct netlink_ext_ack *extack)
{
	if (nla_len(attr) == sizeof(struct in_addr)) {
		sa->in.sin_family = AF_INET;
		sa->in.sin_addr.s_addr = nla_get_in_addr(attr);
	} else if (nla_len(attr) == sizeof(struct in6_addr)) {
		sa->in6.sin6_family = AF_INET6;
		sa->in6.sin6_addr = nla_get_in6_addr(attr);
	} else {
		NL_SET_ERR_MSG_ATTR(extack, attr, "An address has 4 or 16 bytes");
		return -EINVAL;
	}
	return 0;
}

static u32 get_u32_or(const struct nlattr *attr, u32 absent)
{
	return attr ? nla_get_u32(attr) : absent;
}

static int start_inquiry(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *src_attr = info->attrs[IB_ADDR_A_REQUEST_SRC];
	union ib_addr_sockaddr src = {}, dst = {};
	struct ib_addr_call call = {
		.src = src_attr ? &src.sa : NULL,
		.dst = &dst.sa,
		.timeout_ms = get_u32_or(info->attrs[IB_ADDR_A_REQUEST_TIMEOUT_MS],
					 IB_ADDR_DEFAULT_TIMEOUT_MS),
		.origin = IB_ADDR_ORIGIN_IBADDR,
	};
	struct inquiry *inquiry;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, IB_ADDR_A_REQUEST_DST) ||
	    get_sockaddr(info->attrs[IB_ADDR_A_REQUEST_DST], &dst, info->extack) ||
	    (src_attr && get_sockaddr(src_attr, &src, info->extack)))
		return -EINVAL;

	inquiry = kmalloc(sizeof(*inquiry), GFP_KERNEL);
	if (!inquiry)
		return -ENOMEM;

	*inquiry = (struct inquiry){
		.addr.net = get_net(genl_info_net(info)),
		.addr.bound_dev_if = get_u32_or(info->attrs[IB_ADDR_A_REQUEST_IFINDEX], 0),
		.record.dst = ib_addr_ip(&dst.sa),
		.record.src = ib_addr_ip(&src.sa),
		.record.family = dst.sa.sa_family,
		.record.timeout_ms = call.timeout_ms,
		.record.origin = call.origin,
		.sk = NETLINK_CB(request).sk,
		.portid = info->snd_portid,
		.seq = info->snd_seq,
		.nud_state = -1,
	};
	sock_hold(inquiry->sk);
	call.addr = &inquiry->addr;

	err = ib_addr_submit(&inquiries, &call, end_inquiry, inquiry);
	if (!err)
		return 0;

	/* Without a cause it never came to an attempt. */
	if (!inquiry->record.cause && err != -ESHUTDOWN)
		inquiry->record.cause = err == -ENOMEM ? IB_ADDR_CAUSE_NO_MEMORY :
							 IB_ADDR_CAUSE_INVALID;
	end_inquiry(err, NULL, &inquiry->addr, inquiry);
	return 0;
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
		/* Not for the owner of a mere user namespace, who could use up max_pending. */
		.cmd = IB_ADDR_CMD_RESOLVE,
		.flags = GENL_ADMIN_PERM,
		.doit = start_inquiry,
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

int ib_addr_control_init(void)
{
	inquiries.inspect = inspect_inquiry;
	return genl_register_family(&family);
}

/* While the family is there to tell their sockets */
void ib_addr_control_close(void)
{
	ib_addr_close(&inquiries);
}

void ib_addr_control_exit(void)
{
	genl_unregister_family(&family);
}
