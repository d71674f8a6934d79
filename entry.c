// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ib_core's resolve entry points, written on the engine. */
#include <linux/etherdevice.h>

#include "blocking.h"
#include "entry.h"

/* What ib_core has always given ibv_modify_qp() and ibv_create_ah() */
#define VERBS_TIMEOUT_MS 1000

/* Owns every request made through rdma_resolve_ip() */
struct rdma_addr_client ib_addr_core_client;

/* Resolve from one RoCE GID to another, by the net device of @sgid_attr. */
int ib_addr_core_resolve_gids(const union ib_gid *sgid, const union ib_gid *dgid,
			      const struct ib_gid_attr *sgid_attr, bool route_only,
			      struct rdma_dev_addr *addr)
{
	union ib_addr_sockaddr src, dst;
	const struct ib_addr_call call = {
		.src = &src.sa,
		.dst = &dst.sa,
		.addr = addr,
		.timeout_ms = VERBS_TIMEOUT_MS,
		.origin = route_only ? IB_ADDR_ORIGIN_CM : IB_ADDR_ORIGIN_VERBS,
		.by_gid = true,
		.route_only = route_only,
	};

	rdma_gid2ip((struct sockaddr *)&src, sgid);
	rdma_gid2ip((struct sockaddr *)&dst, dgid);
	addr->net = &init_net;
	addr->sgid_attr = sgid_attr;
	return ib_addr_resolve_blocking(&call, NULL);
}

/* rdma_addr_find_l2_eth_by_grh() */
int ib_addr_core_find_mac(const union ib_gid *sgid, const union ib_gid *dgid, u8 *dmac,
			  const struct ib_gid_attr *sgid_attr, int *hoplimit)
{
	struct rdma_dev_addr addr;
	int err = ib_addr_core_resolve_gids(sgid, dgid, sgid_attr, false, &addr);

	if (!err) {
		memcpy(dmac, addr.dst_dev_addr, ETH_ALEN);
		*hoplimit = addr.hoplimit;
	}
	return err;
}
