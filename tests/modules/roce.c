// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * While this is loaded, a net device in the loader's namespace has the simulated
 * RoCE device roce0. Unlike rxe, that can lack v2, and stays when its net device moves.
 */
#include <linux/module.h>
#include <linux/nsproxy.h>

#include "fabric.h"

static int ifindex;
module_param(ifindex, int, 0);

static bool v2;
module_param(v2, bool, 0);

static struct ib_device *device;

static int __init roce_init(void)
{
	u32 caps = RDMA_CORE_PORT_IBA_ROCE | (v2 ? RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP : 0);
	struct net_device *dev = dev_get_by_index(current->nsproxy->net_ns, ifindex);

	if (!dev)
		return -ENODEV;

	device = fabric_add_ethernet_device("roce0", dev, caps);
	dev_put(dev);
	return PTR_ERR_OR_ZERO(device);
}
module_init(roce_init);

static void __exit roce_exit(void)
{
	fabric_remove_device(device);
}
module_exit(roce_exit);

MODULE_DESCRIPTION("A simulated RoCE device for tests");
MODULE_LICENSE("Dual BSD/GPL");
