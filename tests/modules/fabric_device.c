// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The fabric's RDMA devices. They have just enough verbs for ib_mad, ib_sa, ib_cm
 * and rdma_cm to attach, and for ibacm to start. There is no subnet administrator,
 * so every send fails.
 */
#include <linux/module.h>
#include <rdma/ib_sa.h>

#include "fabric.h"

#define ROCE_GIDS 32

struct fabric_device {
	struct ib_device ib;
	struct list_head link;
	struct fabric_port ports[FABRIC_PORTS];
	bool roce;
	u32 caps;
};

struct fabric_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_lock);

/* How many path-record queries were meant for the subnet administrator */
atomic_t fabric_sa_path_queries;

static struct fabric_device *to_fabric(struct ib_device *device)
{
	return container_of(device, struct fabric_device, ib);
}

static struct fabric_port *to_port(struct ib_device *device, u32 port_num)
{
	return &to_fabric(device)->ports[port_num - 1];
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
#if KERNEL_VERSION(5, 19, 0) <= LINUX_VERSION_CODE
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
#else
	attr->device_cap_flags = IB_DEVICE_LOCAL_DMA_LKEY;
#endif
	attr->max_pkeys = FABRIC_PKEYS;
	return 0;
}

static int query_port(struct ib_device *device, fabric_port_t port_num, struct ib_port_attr *attr)
{
	attr->state = to_port(device, port_num)->down ? IB_PORT_DOWN : IB_PORT_ACTIVE;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_EDR;
	attr->gid_tbl_len = to_fabric(device)->roce ? ROCE_GIDS : FABRIC_GIDS;
	attr->pkey_tbl_len = FABRIC_PKEYS;
	attr->sm_lid = 1;
	attr->lid = 1 + port_num;
	return 0;
}

static int get_port_immutable(struct ib_device *device, fabric_port_t port_num,
			      struct ib_port_immutable *immutable)
{
	immutable->pkey_tbl_len = FABRIC_PKEYS;
	immutable->max_mad_size = to_fabric(device)->caps & RDMA_CORE_CAP_IB_MAD ?
				  IB_MGMT_MAD_SIZE : 0;
	immutable->gid_tbl_len = to_fabric(device)->roce ? ROCE_GIDS : FABRIC_GIDS;
	immutable->core_cap_flags = to_fabric(device)->caps;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *device, fabric_port_t port_num)
{
	return to_fabric(device)->roce ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

static int query_gid(struct ib_device *device, fabric_port_t port_num, int index, union ib_gid *gid)
{
	*gid = to_port(device, port_num)->gids[index];
	return 0;
}

static int query_pkey(struct ib_device *device, fabric_port_t port_num, u16 index, u16 *pkey)
{
	*pkey = to_port(device, port_num)->pkeys[index];
	return 0;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	/* Without a DMA device, a DMA address is a pointer. */
	const struct ib_mad_hdr *mad = (void *)(uintptr_t)wr->sg_list[0].addr;

	if (mad->mgmt_class == IB_MGMT_CLASS_SUBN_ADM &&
	    mad->attr_id == cpu_to_be16(IB_SA_ATTR_PATH_REC))
		atomic_inc(&fabric_sa_path_queries);

	*bad = wr;
	return -ECOMM;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	container_of(ah, struct fabric_ah, ib)->attr = *attr->ah_attr;
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = container_of(ah, struct fabric_ah, ib)->attr;
	return 0;
}

/* Nothing ever completes, so the remaining verbs have no state to keep. */
static int modify_port(struct ib_device *device, fabric_port_t port_num, int mask,
		       struct ib_port_modify *change)
{
	return 0;
}

static int accept_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void dealloc_ucontext(struct ib_ucontext *context)
{
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	return 0;
}

#if KERNEL_VERSION(5, 15, 0) <= LINUX_VERSION_CODE
#define CORE_ALLOCATES_QPS
static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	qp->qp_num = 1;
	return attr->qp_type == IB_QPT_GSI ? 0 : -EOPNOTSUPP;
}
#else
static struct ib_qp *create_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr,
			       struct ib_udata *udata)
{
	return kzalloc(sizeof(struct ib_qp), GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}
#endif

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
#ifndef CORE_ALLOCATES_QPS
	kfree(qp);
#endif
	return 0;
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	return 0;
}

#if KERNEL_VERSION(6, 11, 0) <= LINUX_VERSION_CODE
static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *attrs)
#else
static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
#endif
{
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return 0;
}

static int poll_cq(struct ib_cq *cq, int entries, struct ib_wc *wc)
{
	return 0;
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

#if KERNEL_VERSION(6, 17, 0) <= LINUX_VERSION_CODE
static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_dmah *dmah, struct ib_udata *udata)
#else
static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
#endif
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	/* libibverbs opens only what a provider claims, and siw's asks for the least. */
	.driver_id = RDMA_DRIVER_SIW,
	.uverbs_abi_ver = 1,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.modify_port = modify_port,
	.alloc_pd = accept_pd,
	.dealloc_pd = accept_pd,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	.size_ib_ah = sizeof(struct fabric_ah),
	.size_ib_cq = sizeof(struct ib_cq),
	.size_ib_pd = sizeof(struct ib_pd),
#ifdef CORE_ALLOCATES_QPS
	.size_ib_qp = sizeof(struct ib_qp),
#endif
	.size_ib_ucontext = sizeof(struct ib_ucontext),
};

static struct ib_device *add_device(const char *name, const struct fabric_port *ports,
				    u32 nr_ports, u32 caps, struct net_device *ethernet)
{
	struct fabric_device *device;
	int err;

	if (!nr_ports || nr_ports > FABRIC_PORTS)
		return ERR_PTR(-EINVAL);

	device = ib_alloc_device(fabric_device, ib);
	if (!device)
		return ERR_PTR(-ENOMEM);

	memcpy(device->ports, ports, nr_ports * sizeof(*ports));
	device->roce = caps & RDMA_CORE_CAP_PROT_ROCE;
	device->caps = caps;
	device->ib.node_type = RDMA_NODE_IB_CA;
	device->ib.node_guid = ports->gids[0].global.interface_id;
	device->ib.phys_port_cnt = nr_ports;
	device->ib.num_comp_vectors = 1;
	ib_set_device_ops(&device->ib, &device_ops);

	err = ethernet ? ib_device_set_netdev(&device->ib, ethernet, 1) : 0;
	if (!err)
		err = ib_register_device(&device->ib, name, NULL);
	if (err) {
		ib_dealloc_device(&device->ib);
		return ERR_PTR(err);
	}

	mutex_lock(&devices_lock);
	list_add(&device->link, &devices);
	mutex_unlock(&devices_lock);
	return &device->ib;
}

struct ib_device *fabric_add_device(const char *name, const struct fabric_port *ports,
				    u32 nr_ports)
{
	return add_device(name, ports, nr_ports, RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI,
			  NULL);
}
EXPORT_SYMBOL_GPL(fabric_add_device);

/* ib_core fills the GID table for RoCE. Remove the device before @ethernet. */
struct ib_device *fabric_add_ethernet_device(const char *name, struct net_device *ethernet,
					     u32 caps)
{
	struct fabric_port port = { .pkeys = { IB_DEFAULT_PKEY_FULL } };

	memcpy(port.gids, ethernet->dev_addr, ETH_ALEN);
	return add_device(name, &port, 1, caps, ethernet);
}
EXPORT_SYMBOL_GPL(fabric_add_ethernet_device);

static void announce(struct ib_device *device, u32 port_num, enum ib_event_type type)
{
	struct ib_event event = { .device = device, .element.port_num = port_num, .event = type };

	ib_dispatch_event(&event);
	flush_workqueue(ib_wq);
}

void fabric_set_port(struct ib_device *device, u32 port_num, const struct fabric_port *port)
{
	*to_port(device, port_num) = *port;
	announce(device, port_num, IB_EVENT_GID_CHANGE);
	announce(device, port_num, IB_EVENT_PKEY_CHANGE);
	announce(device, port_num, port->down ? IB_EVENT_PORT_ERR : IB_EVENT_PORT_ACTIVE);
}
EXPORT_SYMBOL_GPL(fabric_set_port);

void fabric_remove_device(struct ib_device *device)
{
	mutex_lock(&devices_lock);
	list_del(&to_fabric(device)->link);
	mutex_unlock(&devices_lock);

	ib_unregister_device(device);
	ib_dealloc_device(device);
}
EXPORT_SYMBOL_GPL(fabric_remove_device);

/* A NULL @name finds any device. */
struct ib_device *fabric_find_device(const char *name)
{
	struct ib_device *found = NULL;
	struct fabric_device *device;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, link)
		if (!name || !strcmp(name, dev_name(&device->ib.dev)))
			found = &device->ib;
	mutex_unlock(&devices_lock);
	return found;
}

void fabric_remove_devices(void)
{
	struct ib_device *device;

	while ((device = fabric_find_device(NULL)))
		fabric_remove_device(device);
}
