/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Letting ib_core's worker sleep while we load or unload. */
#ifndef _IB_ADDR_HUSH_H
#define _IB_ADDR_HUSH_H

void ib_addr_hush_begin(void);
void ib_addr_hush_end(void);

#endif /* _IB_ADDR_HUSH_H */
