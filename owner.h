/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The queries that wait, by owner: its limit, their deadlines, and their routes. */
#ifndef _IB_ADDR_OWNER_H
#define _IB_ADDR_OWNER_H

#include <linux/hash.h>
#include <linux/nsproxy.h>

#include "netns.h"

/* Whose query it is. No owner can use up anything for another. */
struct ib_addr_owner_id {
	u64 net_cookie;
	kuid_t uid;
	u32 origin;
	u64 routes_cookie;	/* a GID may be that of a device in another namespace */
};

/* A place among the waiters that stays valid when the lock is dropped */
struct ib_addr_cursor {
	struct ib_addr_owner_id owner;
	ktime_t deadline;
	unsigned long query;
};

struct ib_addr_lane;
struct mem_cgroup;

static inline u32 ib_addr_owner_hash(u64 net_cookie, kuid_t uid)
{
	return hash_64(net_cookie ^ (u64)__kuid_val(uid) << 32, 32);
}

int ib_addr_owner_admit_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
void ib_addr_owner_leave_locked(struct ib_addr_query *query);
void ib_addr_owner_retry_locked(const struct ib_addr_query *query);
unsigned int ib_addr_owner_load_locked(const struct ib_addr_query *query);
struct ib_addr_lane *ib_addr_owner_lane(const struct ib_addr_query *query, bool gateway);
const struct ib_addr_owner_id *ib_addr_owner_id(const struct ib_addr_query *query);
kuid_t ib_addr_owner_uid(const struct ib_addr_query *query);
struct mem_cgroup *ib_addr_owner_memcg(const struct ib_addr_query *query);
u64 ib_addr_owners_count(u64 net_cookie, enum ib_addr_scope scope);
struct ib_addr_query *ib_addr_owners_next_locked(struct ib_addr_cursor *cursor,
						 enum ib_addr_scope scope);
void ib_addr_owners_exit(void);

/*
 * The caller's namespace, where a query that is routed in @net is counted and
 * filed. Verbs name none, so there it is the process's. Under the RCU read lock.
 */
static inline struct net *ib_addr_owner_home(const struct ib_addr_query *query, struct net *net)
{
	if (!query->by_gid)
		return net;
	if (query->owner)
		return ib_addr_find_net(ib_addr_owner_id(query)->net_cookie) ?: &init_net;
	return uid_valid(query->uid) && current->nsproxy ? current->nsproxy->net_ns : net;
}

#endif /* _IB_ADDR_OWNER_H */
