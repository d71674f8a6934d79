/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _IB_ADDR_BYPASS_H
#define _IB_ADDR_BYPASS_H

#include <rdma/ib_addr.h>

void ib_addr_bypass_cancel(struct rdma_dev_addr *addr);
bool ib_addr_is_bypassing(void);

#endif /* _IB_ADDR_BYPASS_H */
