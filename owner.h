/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The queries that wait, by owner: its limit, their deadlines, and their routes. */
#ifndef _IB_ADDR_OWNER_H
#define _IB_ADDR_OWNER_H

#include "addr.h"

/* Whose query it is. No owner can use up anything for another. */
struct ib_addr_owner_id {
	u64 net_cookie;
	kuid_t uid;
	u32 origin;
};

/* A place among the waiters of a namespace that stays valid when the lock is dropped */
struct ib_addr_cursor {
	struct ib_addr_owner_id owner;
	ktime_t deadline;
	unsigned long query;
};

struct mem_cgroup;

int ib_addr_owner_admit_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
void ib_addr_owner_leave_locked(struct ib_addr_query *query);
void ib_addr_owner_rerouted_locked(const struct ib_addr_query *query);
void ib_addr_owner_retry_locked(const struct ib_addr_query *query);
u64 ib_addr_owner_net_cookie(const struct ib_addr_query *query);
struct mem_cgroup *ib_addr_owner_memcg(const struct ib_addr_query *query);
u64 ib_addr_owners_count(u64 net_cookie);
struct ib_addr_query *ib_addr_owners_next_locked(struct ib_addr_cursor *cursor);
void ib_addr_owners_exit(void);

#endif /* _IB_ADDR_OWNER_H */
