/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ib_core's entry points, for redirect.c or linked.c to put in place. */
#ifndef _IB_ADDR_ENTRY_H
#define _IB_ADDR_ENTRY_H

#include "addr.h"

extern struct rdma_addr_client ib_addr_core_client;

int ib_addr_core_resolve(struct sockaddr *src, const struct sockaddr *dst,
			 struct rdma_dev_addr *addr, unsigned long timeout_ms,
			 rdma_addr_callback_t callback, bool by_gid, void *context);
int ib_addr_core_resolve_gids(const union ib_gid *sgid, const union ib_gid *dgid,
			      const struct ib_gid_attr *sgid_attr, bool route_only,
			      struct rdma_dev_addr *addr);
int ib_addr_core_find_mac(const union ib_gid *sgid, const union ib_gid *dgid, u8 *dmac,
			  const struct ib_gid_attr *sgid_attr, int *hoplimit);

#endif /* _IB_ADDR_ENTRY_H */
