// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The linked build: what ib_core expects of the addr.o that these sources replace. */
#include <linux/export.h>
#include <rdma/ib_sa.h>

#include "../core_priv.h"
#include "engine.h"
#include "entry.h"
#include "inquiry.h"
#include "nl.h"
#include "route.h"
#include "startup.h"

int rdma_resolve_ip(struct sockaddr *src, const struct sockaddr *dst, struct rdma_dev_addr *addr,
		    unsigned long timeout_ms, rdma_addr_callback_t callback, bool by_gid,
		    void *context)
{
	return ib_addr_core_resolve(src, dst, addr, timeout_ms, callback, by_gid, context);
}
EXPORT_SYMBOL(rdma_resolve_ip);

void rdma_addr_cancel(struct rdma_dev_addr *addr)
{
	ib_addr_cancel(&ib_addr_core_client, addr);
}
EXPORT_SYMBOL(rdma_addr_cancel);

int rdma_translate_ip(const struct sockaddr *local, struct rdma_dev_addr *addr)
{
	return ib_addr_translate(local, addr);
}
EXPORT_SYMBOL(rdma_translate_ip);

void rdma_copy_src_l2_addr(struct rdma_dev_addr *addr, const struct net_device *dev)
{
	ib_addr_set_device(addr, dev);
}
EXPORT_SYMBOL(rdma_copy_src_l2_addr);

static int size_within(const void *sa, size_t room)
{
	size_t size = ib_addr_sockaddr_size(sa);

	return size <= room ? size : 0;
}

int rdma_addr_size(const struct sockaddr *sa)
{
	return ib_addr_sockaddr_size(sa);
}
EXPORT_SYMBOL(rdma_addr_size);

int rdma_addr_size_in6(struct sockaddr_in6 *sa)
{
	return size_within(sa, sizeof(*sa));
}
EXPORT_SYMBOL(rdma_addr_size_in6);

int rdma_addr_size_kss(struct __kernel_sockaddr_storage *sa)
{
	return size_within(sa, sizeof(*sa));
}
EXPORT_SYMBOL(rdma_addr_size_kss);

int rdma_addr_find_l2_eth_by_grh(const union ib_gid *sgid, const union ib_gid *dgid, u8 *dmac,
				 const struct ib_gid_attr *sgid_attr, int *hoplimit)
{
	return ib_addr_core_find_mac(sgid, dgid, dmac, sgid_attr, hoplimit);
}

int ib_nl_handle_ip_res_resp(struct sk_buff *skb, struct nlmsghdr *nlh,
			     struct netlink_ext_ack *extack)
{
	return ib_addr_nl_reply(skb, nlh, extack);
}

/* Check that a RoCE path has a route, and one that its RoCE version can follow. */
int roce_resolve_route_from_path(struct sa_path_rec *path, const struct ib_gid_attr *sgid_attr)
{
	struct rdma_dev_addr addr;
	int err;

	if (path->roce.route_resolved)
		return 0;
	if (!sgid_attr || !rcu_access_pointer(sgid_attr->ndev))
		return -EINVAL;

	err = ib_addr_core_resolve_gids(&path->sgid, &path->dgid, sgid_attr, true, &addr);
	if (!err && addr.network != RDMA_NETWORK_IB && path->rec_type != SA_PATH_REC_TYPE_ROCE_V2)
		err = -EINVAL;
	path->roce.route_resolved = !err;
	return err;
}

/* ib_core calls these two while its netlink socket does not exist. */
int addr_init(void)
{
	int err = ib_addr_start();

	if (err)
		return err;

	err = ib_addr_publish();
	if (err)
		ib_addr_stop();
	return err;
}

void addr_cleanup(void)
{
	ib_addr_inquiry_close();
	ib_addr_close(&ib_addr_core_client);
	ib_addr_stop();
}
