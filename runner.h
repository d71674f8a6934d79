/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Threads for callbacks that may overlap. */
#ifndef _IB_ADDR_RUNNER_H
#define _IB_ADDR_RUNNER_H

#include "addr.h"

int ib_addr_runner_init(bool (*run_one)(void));
void ib_addr_runner_exit(void);
bool ib_addr_runner_call_locked(void);

#endif /* _IB_ADDR_RUNNER_H */
