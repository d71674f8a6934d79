// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The first step of a ULP: from a peer's IP address to the local RDMA port and the
 * peer's link-layer address.
 *
 *	insmod ib_addr_example.ko peer=192.0.2.7
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/module.h>
#include <rdma/ib_addr_client.h>

static char *peer = "";
module_param(peer, charp, 0444);
MODULE_PARM_DESC(peer, "IPv4 or IPv6 address to resolve");

static unsigned int timeout_ms = 2000;
module_param(timeout_ms, uint, 0444);
MODULE_PARM_DESC(timeout_ms, "How long to wait for the peer");

static struct rdma_addr_client client;
static struct sockaddr_storage dst;

/* It takes the result, so it has to last until the callback. So does its namespace. */
static struct rdma_dev_addr dev_addr = { .net = &init_net };

static void resolved(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context)
{
	struct rdma_addr_port port;
	union ib_gid dgid;

	if (!status)
		status = rdma_addr_find_port(src, addr, &port);
	if (status) {
		pr_info("%pISc: error %d\n", &dst, status);
		return;
	}

	pr_info("%pISc: from %pISc on %s port %u, source GID %pI6c\n", &dst, src,
		dev_name(&port.device->dev), port.port_num, &port.sgid);
	if (addr->dev_type == ARPHRD_INFINIBAND) {
		rdma_addr_get_dgid(addr, &dgid);
		pr_info("%pISc: to GID %pI6c, P_Key %#06x\n", &dst, &dgid, ib_addr_get_pkey(addr));
	} else {
		pr_info("%pISc: to MAC %pM\n", &dst, addr->dst_dev_addr);
	}

	/* The device cannot be unregistered while we hold this. */
	ib_device_put(port.device);
}

static int __init example_init(void)
{
	int err;

	if (!*peer || inet_pton_with_scope(&init_net, AF_UNSPEC, peer, NULL, &dst)) {
		pr_err("peer= must be an IPv4 or IPv6 address\n");
		return -EINVAL;
	}

	rdma_addr_register_client(&client);
	err = rdma_addr_client_resolve(&client, NULL, (struct sockaddr *)&dst, &dev_addr,
				       timeout_ms, resolved, NULL);
	if (err)
		rdma_addr_unregister_client(&client);
	return err;
}
module_init(example_init);

static void __exit example_exit(void)
{
	/* A request that still waits gets -ECANCELED, and its callback is over after this. */
	rdma_addr_unregister_client(&client);
}
module_exit(example_exit);

MODULE_DESCRIPTION("An example client of ib_addr");
MODULE_LICENSE("Dual BSD/GPL");
