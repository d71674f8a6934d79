// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A record as netlink attributes. docs/ib_addr.yaml describes them. */
#include <linux/pid_namespace.h>

#include "message.h"
#include "netns.h"

static int put_ip(struct sk_buff *skb, int type, bool ipv4, const struct in6_addr *ip)
{
	return ipv4 ? nla_put_in_addr(skb, type, ip->s6_addr32[3]) : nla_put_in6_addr(skb, type, ip);
}

/* A zero source or next hop is an unknown one. A zero destination is the caller's mistake. */
static int put_known_ip(struct sk_buff *skb, int type, bool ipv4, const struct in6_addr *ip)
{
	return ib_addr_is_set(ipv4 ? AF_INET : AF_INET6, ip) ? put_ip(skb, type, ipv4, ip) : 0;
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, IB_ADDR_A_REQUEST_PAD);
}

static int put_index(struct sk_buff *skb, int type, int index)
{
	return index < 0 ? 0 : nla_put_u32(skb, type, index);
}

/* An empty name is an unknown one. Like the others here, it returns non-zero if @skb is full. */
int ib_addr_message_put_name(struct sk_buff *skb, int type, const char *name)
{
	return *name ? nla_put_string(skb, type, name) : 0;
}

static int put_way(struct sk_buff *skb, const struct ib_addr_record *record)
{
	const struct ib_addr_facts *facts = &record->facts;
	const struct ib_addr_hop_id *hop = &facts->hop;
	bool ipv4 = facts->family == AF_INET && hop->protocol != IB_ADDR_ND;

	return (hop->ifindex && nla_put_u32(skb, IB_ADDR_A_REQUEST_IFINDEX, hop->ifindex)) ||
	       ib_addr_message_put_name(skb, IB_ADDR_A_REQUEST_IFNAME, record->ifname) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_VIA, facts->via) ||
	       (facts->via > IB_ADDR_VIA_LOCAL &&
		put_known_ip(skb, IB_ADDR_A_REQUEST_NEXT_HOP, ipv4, &hop->addr));
}

static int put_port(struct sk_buff *skb, const struct ib_addr_record *record)
{
	const struct ib_addr_rail *rail = &record->rail;

	return *rail->rdma_device &&
	       (nla_put_string(skb, IB_ADDR_A_REQUEST_RDMA_DEVICE, rail->rdma_device) ||
		nla_put_u32(skb, IB_ADDR_A_REQUEST_RDMA_PORT, rail->port_num) ||
		put_index(skb, IB_ADDR_A_REQUEST_GID_INDEX, record->gid_index) ||
		put_index(skb, IB_ADDR_A_REQUEST_BETTER_GID_INDEX, record->better_gid_index));
}

/* What was asked and found. It says nothing of the caller. */
int ib_addr_message_put(struct sk_buff *skb, const struct ib_addr_record *record)
{
	const struct ib_addr_facts *facts = &record->facts;

	return put_ip(skb, IB_ADDR_A_REQUEST_DST, facts->family == AF_INET, &facts->dst) ||
	       put_known_ip(skb, IB_ADDR_A_REQUEST_SRC, facts->src_family == AF_INET, &facts->src) ||
	       put_way(skb, record) || put_port(skb, record) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_TIMEOUT_MS, facts->timeout_ms) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_ORIGIN, facts->origin) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_CAUSE, facts->cause) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_ERROR, facts->error) ||
	       put_u64(skb, IB_ADDR_A_REQUEST_TIME_NS, record->time_ns) ||
	       put_u64(skb, IB_ADDR_A_REQUEST_WAITED_NS, facts->waited_ns);
}

/* Where it is filed. Only the host is told of its own device below a namespace's. */
int ib_addr_message_put_place(struct sk_buff *skb, const struct ib_addr_record *record,
			      enum ib_addr_scope scope)
{
	bool gone;

	rcu_read_lock();
	gone = !ib_addr_find_net(record->net_cookie);
	rcu_read_unlock();

	return (record->id && put_u64(skb, IB_ADDR_A_REQUEST_ID, record->id)) ||
	       nla_put_u32(skb, IB_ADDR_A_REQUEST_NETNS, record->net_inum) ||
	       (gone && nla_put_flag(skb, IB_ADDR_A_REQUEST_NETNS_GONE)) ||
	       (scope == IB_ADDR_SCOPE_HOST &&
		ib_addr_message_put_name(skb, IB_ADDR_A_REQUEST_HOST_IFNAME, record->rail.ifname));
}

/* As much of the caller as a reader in these namespaces could have seen in /proc */
int ib_addr_message_put_caller(struct sk_buff *skb, const struct ib_addr_caller *caller,
			       struct user_namespace *user_ns, struct pid_namespace *pid_ns)
{
	pid_t pid = ib_addr_caller_pid(caller, pid_ns);

	return (!uid_valid(caller->uid) && nla_put_flag(skb, IB_ADDR_A_REQUEST_KERNEL)) ||
	       (kuid_has_mapping(user_ns, caller->uid) &&
		nla_put_u32(skb, IB_ADDR_A_REQUEST_UID, from_kuid(user_ns, caller->uid))) ||
	       (pid && (nla_put_u32(skb, IB_ADDR_A_REQUEST_PID, pid) ||
			ib_addr_message_put_name(skb, IB_ADDR_A_REQUEST_COMM, caller->comm))) ||
	       (pid_ns == &init_pid_ns &&
		ib_addr_message_put_name(skb, IB_ADDR_A_REQUEST_CGROUP, caller->cgroup));
}

int ib_addr_message_put_repeats(struct sk_buff *skb, const struct ib_addr_record *record)
{
	return record->count && (put_u64(skb, IB_ADDR_A_REQUEST_COUNT, record->count) ||
				 put_u64(skb, IB_ADDR_A_REQUEST_FIRST_TIME_NS, record->first_ns));
}

/* Room for a result or a notification, whatever attributes it has */
struct sk_buff *ib_addr_message_new(gfp_t gfp)
{
	return genlmsg_new(IB_ADDR_A_REQUEST_MAX * nla_total_size(sizeof(struct in6_addr)) +
			   IB_DEVICE_NAME_MAX, gfp);
}
