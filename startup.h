/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Starting and stopping all the parts. */
#ifndef _IB_ADDR_STARTUP_H
#define _IB_ADDR_STARTUP_H

int ib_addr_start(void);
int ib_addr_publish(void);
void ib_addr_stop(void);

#endif /* _IB_ADDR_STARTUP_H */
