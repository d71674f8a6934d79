/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink family behind ibaddr. */
#ifndef _IB_ADDR_GENL_H
#define _IB_ADDR_GENL_H

#include "record.h"

int ib_addr_genl_init(void);
void ib_addr_genl_exit(void);
void ib_addr_genl_notify(struct net *net, const struct ib_addr_record *failure);

#endif /* _IB_ADDR_GENL_H */
