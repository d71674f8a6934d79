/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Routes and local addresses. All but ib_addr_translate() need the RCU read lock. */
#ifndef _IB_ADDR_ROUTE_H
#define _IB_ADDR_ROUTE_H

#include <linux/netdevice.h>

#include "addr.h"

/* The cause of a wait for the neighbour that a route leads to */
static inline enum ib_addr_cause ib_addr_silence(enum ib_addr_via via)
{
	return via == IB_ADDR_VIA_GATEWAY ? IB_ADDR_CAUSE_GATEWAY_SILENT :
					    IB_ADDR_CAUSE_NEIGHBOUR_SILENT;
}

/* The destination is at @owner, a device of this host, so nobody has to be asked. */
static inline void ib_addr_set_local(struct ib_addr_attempt *attempt,
				     const struct net_device *owner)
{
	attempt->via = IB_ADDR_VIA_LOCAL;
	attempt->nud_state = -1;
	memcpy(attempt->lladdr, owner->dev_addr, sizeof(attempt->lladdr));
}

static inline enum ib_addr_cause ib_addr_link_fault(const struct net_device *dev)
{
	if (!dev)
		return IB_ADDR_CAUSE_DEVICE_GONE;
	if (!netif_running(dev) || !netif_carrier_ok(dev))
		return IB_ADDR_CAUSE_LINK_DOWN;
	return IB_ADDR_CAUSE_NONE;
}

static inline void ib_addr_set_device(struct rdma_dev_addr *addr, const struct net_device *dev)
{
	addr->bound_dev_if = dev->ifindex;
	addr->dev_type = dev->type;
	memcpy(addr->broadcast, dev->broadcast, sizeof(addr->broadcast));
	memcpy(addr->src_dev_addr, dev->dev_addr, sizeof(addr->src_dev_addr));
}

int ib_addr_route(struct ib_addr_query *query, int oif, struct ib_addr_attempt *attempt);
bool ib_addr_dev_has(struct net_device *dev, sa_family_t family, const struct in6_addr *ip);
bool ib_addr_in_subnet(struct net_device *dev, const struct in6_addr *ip);
struct net_device *ib_addr_find_sibling(struct net_device *dev, const struct in6_addr *ip);
int ib_addr_translate(const struct sockaddr *local, struct rdma_dev_addr *addr);

#endif /* _IB_ADDR_ROUTE_H */
