/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink messages that describe a query. */
#ifndef _IB_ADDR_MESSAGE_H
#define _IB_ADDR_MESSAGE_H

#include <net/genetlink.h>

#include "record.h"

struct sk_buff *ib_addr_message_new(gfp_t gfp);
int ib_addr_message_put(struct sk_buff *skb, const struct ib_addr_record *record,
			struct pid_namespace *viewer);

#endif /* _IB_ADDR_MESSAGE_H */
