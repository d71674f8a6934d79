// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A record as netlink attributes. docs/ib_addr.yaml describes them. */
#include <linux/pid_namespace.h>

#include "message.h"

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
	const struct ib_addr_hop_id *hop = &record->hop;
	bool ipv4 = record->family == AF_INET && hop->protocol != IB_ADDR_ND;

	return (hop->ifindex && nla_put_u32(skb, IB_ADDR_A_REQUEST_IFINDEX, hop->ifindex)) ||
	       (*record->ifname && nla_put_string(skb, IB_ADDR_A_REQUEST_IFNAME, record->ifname)) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_VIA, record->via) ||
	       (record->via > IB_ADDR_VIA_LOCAL &&
		put_known_ip(skb, IB_ADDR_A_REQUEST_NEXT_HOP, ipv4, &hop->addr));
}

/* Return: 0 or -EMSGSIZE */
int ib_addr_message_put(struct sk_buff *skb, const struct ib_addr_record *record,
			struct pid_namespace *viewer)
{
	bool ipv4 = record->family == AF_INET;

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
			      IB_ADDR_A_REQUEST_PAD))
		return -EMSGSIZE;
	return 0;
}

/* Room for a record and a result, whatever attributes they have */
struct sk_buff *ib_addr_message_new(gfp_t gfp)
{
	return genlmsg_new(IB_ADDR_A_REQUEST_MAX * nla_total_size(sizeof(struct in6_addr)) +
			   IB_DEVICE_NAME_MAX, gfp);
}
