/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One question, and the attempts to answer it. */
#ifndef _IB_ADDR_QUERY_H
#define _IB_ADDR_QUERY_H

#include "addr.h"

int ib_addr_query_start(struct ib_addr_query *query, const struct ib_addr_call *call);
int ib_addr_query_retry_locked(struct ib_addr_query *query) __must_hold(&ib_addr_lock);
bool ib_addr_query_is_answered_in_crowd_locked(const struct ib_addr_query *query);
void ib_addr_query_cancel_locked(struct ib_addr_query *query);
int ib_addr_refuse(const struct ib_addr_call *call, enum ib_addr_cause cause, int err);

#endif /* _IB_ADDR_QUERY_H */
