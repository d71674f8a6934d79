/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Causes that take a second look, which only a failure pays for. Under the RCU read lock. */
#ifndef _IB_ADDR_DIAGNOSE_H
#define _IB_ADDR_DIAGNOSE_H

#include "record.h"

void ib_addr_diagnose(struct ib_addr_facts *facts, struct net *net);
enum ib_addr_cause ib_addr_diagnose_lost_gid(struct net *net, int ifindex);

#endif /* _IB_ADDR_DIAGNOSE_H */
