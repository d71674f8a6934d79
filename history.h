/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The host's latest failures, whatever has become of their namespaces. */
#ifndef _IB_ADDR_HISTORY_H
#define _IB_ADDR_HISTORY_H

#include "record.h"

/* Failures that are no longer on record */
struct ib_addr_loss {
	u64 net_cookie;
	u64 count;
};

void ib_addr_history_init(void);
void ib_addr_history_exit(void);
struct ib_addr_loss ib_addr_history_add(struct ib_addr_record *failure);
u64 ib_addr_history_last_id(void);
bool ib_addr_history_read(u64 id, struct ib_addr_record *failure);

#endif /* _IB_ADDR_HISTORY_H */
