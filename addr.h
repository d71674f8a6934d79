/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Private declarations, and the one account of locks and lifetimes.
 *
 * A query is one question: a destination, and what the caller fixed about the
 * way there. An attempt tries to answer it from the kernel's tables, within one
 * RCU read section. If the attempt has to ask somebody, the query joins the
 * waiters for that hop, and is tried again when it is woken or its retry is due.
 * A request is a query that the engine drives and ends with a callback. A
 * blocking caller drives a query on its own stack.
 *
 * Locks
 *
 * ib_addr_lock covers the waiters, the LS questions and the engine's queues. It
 * disables BH, because the netevent notifier takes it, at times under a
 * neighbour table's lock. So no neighbour is looked up, locked, released or
 * solicited under it, and no callback runs under it.
 *
 * Lifetimes
 *
 * - One task at a time drives a query, and only that task touches it, apart
 *   from the members marked as locked. While no task drives a request, whoever
 *   holds the lock may end it.
 * - Between attempts a query holds no route, neighbour, device or namespace,
 *   only a struct ib_addr_hop, so it keeps none of them from going away.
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
#include <linux/netlink.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <rdma/ib.h>
#include <rdma/ib_addr_client.h>
#include <uapi/rdma/ib_addr_netlink.h>

#include "compat.h"

/* No wait goes longer than this without another attempt. */
#define IB_ADDR_RETRY_MS	1000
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
};

enum ib_addr_protocol {
	IB_ADDR_ARP,
	IB_ADDR_ND,
	IB_ADDR_LS,
	IB_ADDR_UNROUTED,	/* it has lost its route, and only the timer wakes it */
};

/* Whom a query waits for. Throughout, an IPv4 address is kept IPv4-mapped. */
struct ib_addr_hop {
	u64 net_cookie;
	struct in6_addr addr;
	int ifindex;
	enum ib_addr_protocol protocol;
};

/* How far the probing of one neighbour has come. */
struct ib_addr_pace {
	u32 due_ms;
	u8 step;
	u8 pacers;		/* waiters that were asked to come back at @due_ms */
	bool confirming;
	bool repeated;
};

/* What the waiters for one hop have in common. The last one's copy counts. */
union ib_addr_shared {
	struct ib_addr_pace pace;
	struct ib_addr_question *question;
};

struct ib_addr_query {
	/* The question. The last attempt fills in the source. */
	union ib_addr_sockaddr src;
	struct in6_addr dst;
	struct rdma_dev_addr *addr;
	u32 timeout_ms;
	pid_t pid;
	u8 origin:4;
	u8 by_gid:1;
	u8 route_only:1;
	u8 blocking:1;

	/* The cause and route of the latest attempt, for dumps */
	u8 cause;
	u8 via;

	/* A hash of the STALE address under confirmation, or 0 */
	u16 stale_hash;

	/* Locked; its driver may read @waiting, @since and @hop unlocked. */
	bool waiting;
	u8 relay:1;		/* it is to pass a wake-up on */
	u8 last:1;		/* of the waiters for its hop */
	u8 pacer:1;		/* it comes back for each step of the probing */
	ktime_t since;		/* when it first had to wait, or 0 */
	struct ib_addr_hop hop;
	u64 rank;		/* its place among those waiters */
	struct rb_node node;
	union ib_addr_shared shared;
	void (*wake)(struct ib_addr_query *query);	/* called under the lock */
};

/* What one attempt found. */
struct ib_addr_attempt {
	/* Valid only during the attempt */
	struct net *net;
	struct net_device *dev;
	struct dst_entry *dst;

	struct ib_addr_hop hop;
	struct in6_addr src;
	u8 lladdr[MAX_ADDR_LEN];
	enum ib_addr_via via;
	enum ib_addr_cause cause;
	int hoplimit;
	int nud_state;		/* -1 if no neighbour was read */
	ktime_t now;		/* 0 until somebody needs it: a hit reads no clock */
	ktime_t retry;		/* with -EINPROGRESS: when to try again */
	u64 waited_ns;
};

/* A query as an operator sees it. */
struct ib_addr_record {
	struct ib_addr_hop hop;
	struct in6_addr src;
	struct in6_addr dst;
	u64 time_ns;
	u64 waited_ns;
	u32 timeout_ms;
	pid_t pid;
	int error;
	sa_family_t family;
	u8 origin;
	u8 cause;
	u8 via;
	char comm[TASK_COMM_LEN];
	char ifname[IFNAMSIZ];
};

struct ib_addr_counters {
	u64 outcomes[__IB_ADDR_ORIGIN_MAX][__IB_ADDR_OUTCOME_MAX];
	u64 causes[__IB_ADDR_CAUSE_MAX];
	u64 latency[IB_ADDR_LATENCY_BUCKETS];
	u64 latency_sum_ns;
	u64 pending;
	u64 probes;
};

/* A place among the waiters that stays valid when the lock is dropped. */
struct ib_addr_cursor {
	struct ib_addr_hop hop;
	u64 rank;
};

extern spinlock_t ib_addr_lock;

static inline ktime_t ib_addr_now(struct ib_addr_attempt *attempt)
{
	if (!attempt->now)
		attempt->now = ktime_get();
	return attempt->now;
}

static inline ktime_t ib_addr_deadline(const struct ib_addr_query *query, ktime_t now)
{
	if (query->timeout_ms == IB_ADDR_FOREVER)
		return KTIME_MAX;
	return ktime_add_ms(query->since ?: now, query->timeout_ms);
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

/* redirect.c: labels around its calls to ib_core */
extern const char ib_addr_resolve_from[], ib_addr_resolve_to[];
extern const char ib_addr_cancel_from[], ib_addr_cancel_to[];

/* main.c */
int ib_addr_start(void);
int ib_addr_publish(void);
void ib_addr_stop(void);

/* control.c */
int ib_addr_control_init(void);
void ib_addr_control_close(void);
void ib_addr_control_exit(void);
void ib_addr_control_notify(struct net *net, const struct ib_addr_record *failure);

/* core.c */
extern struct rdma_addr_client ib_addr_core_client;
int ib_addr_core_resolve(struct sockaddr *src, const struct sockaddr *dst,
			 struct rdma_dev_addr *addr, unsigned long timeout_ms,
			 rdma_addr_callback_t callback, bool by_gid, void *context);
int ib_addr_core_resolve_gids(const union ib_gid *sgid, const union ib_gid *dgid,
			      const struct ib_gid_attr *sgid_attr, bool route_only,
			      struct rdma_dev_addr *addr);
int ib_addr_core_find_mac(const union ib_gid *sgid, const union ib_gid *dgid, u8 *dmac,
			  const struct ib_gid_attr *sgid_attr, int *hoplimit);

/* addr.c */
typedef int (*ib_addr_heir_t)(struct sockaddr *src, const struct sockaddr *dst,
			      struct rdma_dev_addr *addr, unsigned long timeout_ms,
			      rdma_addr_callback_t callback, bool by_gid, void *context);

int ib_addr_engine_init(void);
void ib_addr_engine_exit(void);
int ib_addr_submit(struct rdma_addr_client *client, const struct ib_addr_call *call,
		   rdma_addr_callback_t callback, void *context);
void ib_addr_cancel(struct rdma_addr_client *client, const struct rdma_dev_addr *addr);
bool ib_addr_holds(struct rdma_addr_client *client, const struct rdma_dev_addr *addr);
bool ib_addr_abort(struct rdma_addr_client *client, const struct rdma_dev_addr *addr);
void ib_addr_close(struct rdma_addr_client *client);
unsigned int ib_addr_hand_over(struct rdma_addr_client *client, ib_addr_heir_t heir);

/* runner.c */
int ib_addr_runner_init(bool (*run_one)(void));
void ib_addr_runner_exit(void);
void ib_addr_runner_call_locked(void);

/* blocking.c */
int ib_addr_resolve_blocking(const struct ib_addr_call *call, struct sockaddr *src);

/* query.c */
int ib_addr_query_init(struct ib_addr_query *query, const struct ib_addr_call *call);
int ib_addr_query_try(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
void ib_addr_query_cancel_locked(struct ib_addr_query *query);
int ib_addr_refuse(const struct ib_addr_call *call, enum ib_addr_cause cause, int err);

/* route.c; all but ib_addr_translate() need the RCU read lock */
int ib_addr_route(const struct ib_addr_query *query, int oif, struct ib_addr_attempt *attempt);
enum ib_addr_cause ib_addr_link_fault(const struct net_device *dev);
bool ib_addr_dev_has(struct net_device *dev, sa_family_t family, const struct in6_addr *ip);
void ib_addr_set_device(struct rdma_dev_addr *addr, const struct net_device *dev);
int ib_addr_translate(const struct sockaddr *local, struct rdma_dev_addr *addr);

/* neigh.c */
int ib_addr_neigh_init(void);
void ib_addr_neigh_exit(void);
int ib_addr_neigh_resolve(struct ib_addr_query *query, struct ib_addr_attempt *attempt);

/* probe.c */
struct neighbour;
bool ib_addr_probe_source(const struct neighbour *n, const struct ib_addr_attempt *attempt,
			  struct in6_addr *src);
void ib_addr_probe_send(const struct neighbour *n, const struct in6_addr *src, const u8 *lladdr);

/* nl.c */
void ib_addr_nl_init(void);
int ib_addr_nl_resolve(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
void ib_addr_nl_forget_locked(struct ib_addr_question *question);
bool ib_addr_nl_issued(u32 seq);
int ib_addr_nl_reply(struct sk_buff *skb, struct nlmsghdr *nlh, struct netlink_ext_ack *extack);

/* gid.c */
int ib_addr_gid_init(void);
void ib_addr_gid_exit(void);
int ib_addr_gid_select(const struct ib_addr_query *query, struct ib_addr_attempt *attempt);
void ib_addr_gid_set_source(struct rdma_dev_addr *addr, const struct sockaddr_ib *src);
int ib_addr_gid_find_port(const struct sockaddr *src, const struct rdma_dev_addr *addr,
			  struct rdma_addr_port *port);
struct net_device *ib_addr_gid_net_dev(struct ib_device *device, u32 port_num, u16 pkey,
				       const union ib_gid *gid, const struct sockaddr *local);

/* wait.c */
bool ib_addr_hop_equal(const struct ib_addr_hop *a, const struct ib_addr_hop *b);
bool ib_addr_wait_idle(void);
int ib_addr_wait_join_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
bool ib_addr_wait_leave_locked(struct ib_addr_query *query);
union ib_addr_shared *ib_addr_wait_shared_locked(struct ib_addr_query *query);
struct ib_addr_query *ib_addr_wait_next_locked(struct ib_addr_cursor *cursor);
void ib_addr_wait_wake_locked(const struct ib_addr_hop *hop);
void ib_addr_wait_relay_locked(struct ib_addr_query *query);

/* stats.c; a struct net is kept alive by the RCU read lock or by a reference */
typedef void (*ib_addr_listener_t)(struct net *net, const struct ib_addr_record *failure);

int ib_addr_stats_init(ib_addr_listener_t listener);
void ib_addr_stats_exit(void);
struct ib_addr_counters __percpu *ib_addr_counters(const struct net *net);
void ib_addr_stats_sum(const struct net *net, struct ib_addr_counters *sum);
void ib_addr_stats_end(struct net *net, const struct ib_addr_query *query,
		       const struct ib_addr_attempt *last, int err);
bool ib_addr_stats_next_failure(const struct net *net, unsigned long *cursor,
				struct ib_addr_record *failure);
void ib_addr_record_query(struct ib_addr_record *record, const struct ib_addr_query *query);
void ib_addr_record_attempt(struct ib_addr_record *record, const struct ib_addr_attempt *last,
			    int err);
void ib_addr_record_names(struct ib_addr_record *record, struct net *net);

#endif /* _IB_ADDR_PRIVATE_H */
