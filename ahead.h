/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _IB_ADDR_AHEAD_H
#define _IB_ADDR_AHEAD_H

#include "addr.h"

int ib_addr_ahead_init(void);
void ib_addr_ahead_exit(void);
void ib_addr_ahead_begin_wait_locked(const struct ib_addr_query *query) __must_hold(&ib_addr_lock);
void ib_addr_ahead_end_wait_locked(const struct ib_addr_query *query,
				   struct ib_addr_attempt *attempt);

#endif /* _IB_ADDR_AHEAD_H */
