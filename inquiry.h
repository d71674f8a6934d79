/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Resolving on behalf of a netlink socket. */
#ifndef _IB_ADDR_INQUIRY_H
#define _IB_ADDR_INQUIRY_H

#include <net/genetlink.h>

int ib_addr_inquiry_init(const struct genl_family *genl_family);
void ib_addr_inquiry_close(void);
void ib_addr_inquiry_exit(void);
int ib_addr_inquiry_start(struct sk_buff *request, struct genl_info *info);

#endif /* _IB_ADDR_INQUIRY_H */
