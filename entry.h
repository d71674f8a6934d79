/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ib_core's entry points, for redirect.c or linked.c to put in place. */
#ifndef _IB_ADDR_ENTRY_H
#define _IB_ADDR_ENTRY_H

#include <rdma/rdma_cm.h>

#include "engine.h"

extern struct rdma_addr_client ib_addr_core_client;

/* rdma_resolve_ip() */
static inline int ib_addr_core_resolve(struct sockaddr *src, const struct sockaddr *dst,
				       struct rdma_dev_addr *addr, unsigned long timeout_ms,
				       rdma_addr_callback_t callback, bool by_gid, void *context)
{
	const struct ib_addr_call call = {
		.src = src,
		.dst = dst,
		.addr = addr,
		.timeout_ms = timeout_ms,
		.origin = IB_ADDR_ORIGIN_CM,
		.by_gid = by_gid,
		.in_cm_id = context == container_of(addr, struct rdma_cm_id, route.addr.dev_addr),
	};

	return ib_addr_submit(&ib_addr_core_client, &call, callback, context);
}

int ib_addr_core_resolve_gids(const union ib_gid *sgid, const union ib_gid *dgid,
			      const struct ib_gid_attr *sgid_attr, bool route_only,
			      struct rdma_dev_addr *addr);
int ib_addr_core_find_mac(const union ib_gid *sgid, const union ib_gid *dgid, u8 *dmac,
			  const struct ib_gid_attr *sgid_attr, int *hoplimit);

#endif /* _IB_ADDR_ENTRY_H */
