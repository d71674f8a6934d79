/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The types that all files share, and the one account of locks and lifetimes.
 *
 * A query is one question: a destination, and what the caller fixed about the
 * way there. An attempt tries to answer it from the kernel's tables, within one
 * RCU read section. If it cannot, the query waits: the hop that has to answer
 * does the asking, and the query's owner watches its deadline and its routes.
 * Either may wake it for another attempt. A request is a query that the engine
 * drives and ends with a callback. A blocking caller drives one on its own stack.
 *
 * Locks
 *
 * ib_addr_lock covers the hops, the owners, the alarms, the budget and the
 * engine's queues. It disables BH, because the netevent notifier takes it, at
 * times under a neighbour table's lock. So no neighbour is looked up, locked,
 * released or solicited under it, and no callback runs under it. A function
 * marked __must_hold() may drop it for a while, and one named _unlock for good.
 *
 * A hit may be left in the engine's inbox without the lock. Whoever takes the
 * lock to look for a request empties the inbox first.
 *
 * A failure is reported under the RCU read lock alone. The history, the rails and
 * the journal each have a lock of their own, which nests with no other of ours.
 *
 * Lifetimes
 *
 * - One task at a time drives a query, and only that task touches it, apart
 *   from the members marked as locked. While no task drives a request, whoever
 *   holds the lock may end it.
 * - A hop or an owner lives at least as long as a query waits there. Anybody
 *   else may use it only until the lock is dropped, and then finds it anew.
 * - Between attempts nothing holds a route, neighbour, device or namespace.
 *   They are named by number, and so are free to go away. So is all that the
 *   record of a failure names.
 * - The caller's rdma_dev_addr is read by every attempt, written by the last,
 *   and never touched once the callback starts. The caller keeps it alive until
 *   then, with the namespace or GID attribute that it names.
 * - A request stays in the engine's index until its callback has returned, but
 *   the callback may free the rdma_dev_addr, so that pointer is only a key, and
 *   not a unique one.
 */
#ifndef _IB_ADDR_PRIVATE_H
#define _IB_ADDR_PRIVATE_H

#include <linux/ktime.h>
#include <linux/rbtree.h>
#include <rdma/ib.h>
#include <rdma/ib_addr_client.h>
#include <uapi/rdma/ib_addr_netlink.h>

#include "compat.h"
#include "lock.h"

#define IB_ADDR_FOREVER		U32_MAX
/* An IPoIB address is flags and a QP number, then the GID. */
#define IB_ADDR_GID_OFFSET	4

union ib_addr_sockaddr {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
};

/* The arguments of an entry point. */
struct ib_addr_call {
	const struct sockaddr *src;
	const struct sockaddr *dst;
	struct rdma_dev_addr *addr;
	unsigned long timeout_ms;
	enum ib_addr_origin origin;
	bool by_gid;		/* addr->sgid_attr gives namespace and device */
	bool route_only;
	bool in_cm_id;		/* addr is part of a struct rdma_cm_id */
};

enum ib_addr_protocol {
	IB_ADDR_ARP,
	IB_ADDR_ND,
	IB_ADDR_LS,
};

/* Whose queries somebody is shown */
enum ib_addr_scope {
	IB_ADDR_SCOPE_USER,	/* those of one user in one namespace */
	IB_ADDR_SCOPE_NET,
	IB_ADDR_SCOPE_HOST,
};

/* Who has to answer. Throughout, an IPv4 address is kept IPv4-mapped. */
struct ib_addr_hop_id {
	u64 net_cookie;
	struct in6_addr addr;
	int ifindex;
	enum ib_addr_protocol protocol;
};

struct ib_addr_query {
	/* The question. The last attempt fills in the source. */
	union ib_addr_sockaddr src;
	struct in6_addr dst;
	struct rdma_dev_addr *addr;
	struct net *net;	/* that of @addr */
	u32 timeout_ms;
	pid_t pid;
	kuid_t uid;		/* invalid for the kernel's own */
	u8 origin;
	u8 by_gid:1;
	u8 route_only:1;
	u8 in_cm_id:1;
	u8 blocking:1;
	u32 owner_hash;

	/* What the latest attempt found, also for dumps */
	int oif;		/* the device that the caller insists on, or 0 */
	int ifindex;
	u8 cause;
	u8 via;
	bool had_address;	/* it waits only to have a cached address confirmed */
	bool by_device;		/* it has gone over to the route with its device fixed */

	/* Locked. Its driver may read all but @node and @link unlocked. */
	ktime_t since;		/* when it first had to wait, or 0 */
	ktime_t deadline;
	struct ib_addr_owner *owner;	/* while it waits */
	struct rb_node node;
	struct ib_addr_hop *hop;	/* while it waits and has a route */
	struct list_head link;
	void (*wake)(struct ib_addr_query *query);	/* called under the lock */
};

/* What one attempt found. */
struct ib_addr_attempt {
	/* Valid only during the attempt */
	struct net *net;
	struct net_device *dev;
	struct dst_entry *dst;

	struct ib_addr_hop_id hop;
	struct in6_addr src;
	u8 lladdr[MAX_ADDR_LEN];
	enum ib_addr_via via;
	enum ib_addr_cause cause;
	int hoplimit;
	int nud_state;		/* -1 if no neighbour was read */
	u32 routes;		/* their generation, from before the look-up */
	bool first;
	bool foreign;		/* the route shows that the destination is not this host */
	bool forks;		/* a rule for the device might name another next hop */
	ktime_t now;		/* 0 until somebody needs it: a hit reads no clock */
	u64 waited_ns;
};

static inline ktime_t ib_addr_now(struct ib_addr_attempt *attempt)
{
	if (!attempt->now)
		attempt->now = ktime_get();
	return attempt->now;
}

static inline int ib_addr_fail(struct ib_addr_attempt *attempt, enum ib_addr_cause cause, int err)
{
	attempt->cause = cause;
	return err;
}

/* The address in a sockaddr; :: for an unknown family. */
static inline struct in6_addr ib_addr_ip(const struct sockaddr *sa)
{
	struct in6_addr ip = {};

	if (sa->sa_family == AF_INET)
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)sa)->sin_addr.s_addr, &ip);
	else if (sa->sa_family == AF_INET6)
		ip = ((const struct sockaddr_in6 *)sa)->sin6_addr;
	else if (sa->sa_family == AF_IB)
		memcpy(&ip, &((const struct sockaddr_ib *)sa)->sib_addr, sizeof(ip));
	return ip;
}

static inline bool ib_addr_is_set(sa_family_t family, const struct in6_addr *ip)
{
	return family == AF_INET ? ip->s6_addr32[3] != 0 : !ipv6_addr_any(ip);
}

static inline bool ib_addr_is_link_local(const struct in6_addr *ip)
{
	if (ipv6_addr_v4mapped(ip))
		return ipv4_is_linklocal_169(ip->s6_addr32[3]);
	return ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL;
}

static inline void ib_addr_set_ip(union ib_addr_sockaddr *sa, const struct in6_addr *ip)
{
	if (sa->sa.sa_family == AF_INET)
		sa->in.sin_addr.s_addr = ip->s6_addr32[3];
	else if (sa->sa.sa_family == AF_INET6)
		sa->in6.sin6_addr = *ip;
	else
		memcpy(&sa->ib.sib_addr, ip, sizeof(*ip));
}

static inline size_t ib_addr_sockaddr_size(const struct sockaddr *sa)
{
	return sa->sa_family == AF_INET ? sizeof(struct sockaddr_in) :
	       sa->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) :
	       sa->sa_family == AF_IB ? sizeof(struct sockaddr_ib) : 0;
}

/* An IP network type tells rdma_cm that only RoCE v2 can get there. */
static inline enum rdma_network_type ib_addr_network(enum ib_addr_via via, sa_family_t family)
{
	if (via != IB_ADDR_VIA_GATEWAY)
		return RDMA_NETWORK_IB;
	return family == AF_INET ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
}

#endif /* _IB_ADDR_PRIVATE_H */
