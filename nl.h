/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Peers behind an IB router, whose GIDs user space knows. */
#ifndef _IB_ADDR_NL_H
#define _IB_ADDR_NL_H

#include <linux/netlink.h>

#include "addr.h"

void ib_addr_nl_init(void);
int ib_addr_nl_resolve(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
bool ib_addr_nl_issued(u32 seq);
int ib_addr_nl_reply(struct sk_buff *skb, struct nlmsghdr *nlh, struct netlink_ext_ack *extack);

#endif /* _IB_ADDR_NL_H */
