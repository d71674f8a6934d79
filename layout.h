/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef _IB_ADDR_LAYOUT_H
#define _IB_ADDR_LAYOUT_H

int ib_addr_check_layout(void);

#endif /* _IB_ADDR_LAYOUT_H */
