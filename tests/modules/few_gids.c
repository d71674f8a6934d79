// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Give each new rxe device a small GID table. Its own has 1,024 entries, with three
 * sysfs files for each in every namespace, and those are most of a small test's time.
 */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#include "../../compat.h"
#include "fabric.h"

#define NR_GIDS 32

static int (*rxe_query_port)(struct ib_device *device, fabric_port_t port, struct ib_port_attr *attr);

static int query_port(struct ib_device *device, fabric_port_t port, struct ib_port_attr *attr)
{
	int err = rxe_query_port(device, port, attr);

	attr->gid_tbl_len = NR_GIDS;
	return err;
}

static void notrace shrink(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			   struct ib_addr_ftrace_regs *regs)
{
	struct ib_device *device = (struct ib_device *)ib_addr_ftrace_arg(regs, 0);

	if (device->ops.driver_id == RDMA_DRIVER_RXE) {
		rxe_query_port = device->ops.query_port;
		device->ops.query_port = query_port;
	}
}

static struct ftrace_ops ops = { .func = shrink, .flags = IB_ADDR_FTRACE_FLAGS };

static int __init few_gids_init(void)
{
	return ftrace_set_filter_ip(&ops, (unsigned long)ib_register_device, 0, 0) ?:
	       register_ftrace_function(&ops);
}

/* After rdma_rxe, whose devices point here */
static void __exit few_gids_exit(void)
{
	unregister_ftrace_function(&ops);
	ftrace_set_filter(&ops, NULL, 0, 1);
}

module_init(few_gids_init);
module_exit(few_gids_exit);

MODULE_DESCRIPTION("Small GID tables for software RoCE");
MODULE_LICENSE("Dual BSD/GPL");
