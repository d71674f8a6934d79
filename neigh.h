/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From next hop to link-layer address, by the kernel's neighbour tables. */
#ifndef _IB_ADDR_NEIGH_H
#define _IB_ADDR_NEIGH_H

#include "addr.h"

/* How to confirm an entry that nobody has asked for */
struct ib_addr_advance {
	struct ib_addr_hop_id id;
	struct in6_addr src;
	u64 trip_ns;			/* how long the device's peers take to answer */
	unsigned int in_flight;		/* the most that the budget may be owed */
};

int ib_addr_neigh_resolve(struct ib_addr_query *query, struct ib_addr_attempt *attempt);
bool ib_addr_neigh_confirm_ahead(const struct ib_addr_advance *advance);

#endif /* _IB_ADDR_NEIGH_H */
