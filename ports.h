/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The RDMA ports of this host, and their GIDs. */
#ifndef _IB_ADDR_PORTS_H
#define _IB_ADDR_PORTS_H

#include "record.h"

int ib_addr_ports_init(void);
void ib_addr_ports_exit(void);
int ib_addr_gid_select(const struct ib_addr_query *query, struct ib_addr_attempt *attempt);
void ib_addr_gid_set_source(struct rdma_dev_addr *addr, const struct sockaddr_ib *src);
int ib_addr_gid_find_port(const struct sockaddr *src, const struct rdma_dev_addr *addr,
			  struct rdma_addr_port *port);
int ib_addr_gid_suggest(const struct ib_addr_rail *rail, struct net *net, struct net_device *dev,
			const struct in6_addr *dst);
struct net_device *ib_addr_gid_net_dev(struct ib_device *device, u32 port_num, u16 pkey,
				       const union ib_gid *gid, const struct sockaddr *local);

#endif /* _IB_ADDR_PORTS_H */
