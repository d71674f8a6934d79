/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One question, and the attempts to answer it. */
#ifndef _IB_ADDR_QUERY_H
#define _IB_ADDR_QUERY_H

#include "addr.h"
#include "ahead.h"

int ib_addr_query_start(struct ib_addr_query *query, const struct ib_addr_call *call);
int ib_addr_query_retry_locked(struct ib_addr_query *query) __must_hold(&ib_addr_lock);
void ib_addr_query_cancel_locked(struct ib_addr_query *query);
int ib_addr_refuse(const struct ib_addr_call *call, enum ib_addr_cause cause, int err);

/* Take the lock after ib_addr_query_start(). If the query is blocking, this may sleep first. */
static inline void ib_addr_query_lock(const struct ib_addr_query *query)
	__acquires(&ib_addr_lock)
{
	ib_addr_take_lock();
	if (unlikely(query->had_address))
		ib_addr_ahead_begin_wait_locked(query);
}

#endif /* _IB_ADDR_QUERY_H */
