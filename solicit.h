/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The dealings of a hop with its neighbour entry: probes out, news in. */
#ifndef _IB_ADDR_SOLICIT_H
#define _IB_ADDR_SOLICIT_H

#include <net/neighbour.h>

#include "hop.h"

extern const struct ib_addr_hop_ops ib_addr_solicit_ops;

/* Where the kernel may not broadcast, we send nothing at all. */
static inline bool ib_addr_may_probe(const struct neighbour *n)
{
	return NEIGH_VAR(n->parms, MCAST_PROBES) > 0;
}

int ib_addr_solicit_init(void);
void ib_addr_solicit_exit(void);
void ib_addr_solicit_news(struct neighbour *n);

#endif /* _IB_ADDR_SOLICIT_H */
