// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * /dev/ib_fabric: the fabric from user space, for one thread at a time.
 * tests/lib/fabric.py is the other end.
 *
 * Write one struct order. A read gives the number of path-record queries that were
 * sent to the subnet administrator. Closing removes every device and interface.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "fabric.h"

enum { OP_ADD, OP_SET_PORTS, OP_REMOVE };

struct order {
	u32 op;
	u32 nr_ports;
	char name[IB_DEVICE_NAME_MAX];
	struct fabric_port ports[FABRIC_PORTS];
};

static int carry_out(const struct order *order)
{
	struct ib_device *device = fabric_find_device(order->name);
	u32 port_num;

	if (order->op == OP_ADD)
		return PTR_ERR_OR_ZERO(fabric_add_device(order->name, order->ports,
							 order->nr_ports));
	if (!device)
		return -ENODEV;

	if (order->op == OP_REMOVE)
		fabric_remove_device(device);
	else
		rdma_for_each_port(device, port_num)
			fabric_set_port(device, port_num, &order->ports[port_num - 1]);
	return 0;
}

static ssize_t control_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct order order;
	int err;

	err = copy_struct_from_user(&order, sizeof(order), buf, len);
	if (err)
		return err;

	order.name[sizeof(order.name) - 1] = '\0';
	return carry_out(&order) ?: (ssize_t)len;
}

static ssize_t control_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	u32 count = atomic_read(&fabric_sa_path_queries);

	return simple_read_from_buffer(buf, len, pos, &count, sizeof(count));
}

static int control_release(struct inode *inode, struct file *file)
{
	fabric_remove_interfaces();
	fabric_remove_devices();
	atomic_set(&fabric_sa_path_queries, 0);
	return 0;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
	.read = control_read,
	.release = control_release,
};

static struct miscdevice control_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ib_fabric",
	.fops = &control_fops,
};

static int __init fabric_init(void)
{
	int err = fabric_ipoib_init();

	if (err)
		return err;

	err = misc_register(&control_device);
	if (err)
		fabric_ipoib_exit();
	return err;
}
module_init(fabric_init);

static void __exit fabric_exit(void)
{
	misc_deregister(&control_device);
	fabric_remove_devices();
	fabric_ipoib_exit();
}
module_exit(fabric_exit);

MODULE_DESCRIPTION("A simulated InfiniBand fabric for tests");
MODULE_LICENSE("Dual BSD/GPL");
