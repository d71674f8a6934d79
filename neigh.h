/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From next hop to link-layer address, by the kernel's neighbour tables. */
#ifndef _IB_ADDR_NEIGH_H
#define _IB_ADDR_NEIGH_H

#include "hop.h"

int ib_addr_neigh_resolve(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
bool ib_addr_neigh_confirm_ahead(const struct ib_addr_hop_id *id, const struct in6_addr *src,
				 enum ib_addr_probe_kind kind, ktime_t now, u64 trip_ns,
				 struct ib_addr_yield *yield);

#endif /* _IB_ADDR_NEIGH_H */
