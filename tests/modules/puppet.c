// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * /dev/ib_addr_puppet: IPv4 requests whose callbacks stay until they are told to
 * return, so that a test can lay out a race step by step. tests/vm/test_corners.py
 * is the other end.
 *
 * Write one struct order. A read gives the numbers of the calls whose callbacks
 * have begun, a byte each, in that order.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <rdma/ib_addr.h>

#define NR_CALLS	8
#define TIMEOUT_MS	60000

enum { OP_SUBMIT, OP_RESUBMIT, OP_RETURN, OP_CANCEL };

/* With OP_RESUBMIT, the callback of @call submits the next call, on its own handle. */
struct order {
	u32 op;
	u32 call;
	u32 handle;
	__be32 dst;
};

struct call {
	struct session *session;
	__be32 resubmit;
	bool may_return;
};

struct session {
	struct rdma_dev_addr handles[NR_CALLS];
	struct call calls[NR_CALLS];
	wait_queue_head_t told;
	u8 begun[2 * NR_CALLS];		/* under told.lock */
	int nr_begun;
};

static void resolved(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context);

static int submit(struct call *call, struct rdma_dev_addr *addr, __be32 ip)
{
	struct sockaddr_in dst = { .sin_family = AF_INET, .sin_addr.s_addr = ip };

	addr->bound_dev_if = 0;
	return rdma_resolve_ip(NULL, (struct sockaddr *)&dst, addr, TIMEOUT_MS, resolved, false, call);
}

static void resolved(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context)
{
	struct call *call = context;
	struct session *session = call->session;

	spin_lock_irq(&session->told.lock);
	if (!WARN_ON(session->nr_begun == sizeof(session->begun)))
		session->begun[session->nr_begun++] = call - session->calls;
	spin_unlock_irq(&session->told.lock);

	wait_event_idle(session->told, READ_ONCE(call->resubmit) || READ_ONCE(call->may_return));
	if (READ_ONCE(call->resubmit))
		WARN_ON(submit(call + 1, addr, call->resubmit));
	wait_event_idle(session->told, READ_ONCE(call->may_return));
}

static ssize_t puppet_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct session *session = file->private_data;
	struct order order;
	struct call *call;
	int err;

	err = copy_struct_from_user(&order, sizeof(order), buf, len);
	if (err)
		return err;
	if (order.call >= NR_CALLS - (order.op == OP_RESUBMIT) || order.handle >= NR_CALLS)
		return -EINVAL;

	call = &session->calls[order.call];
	if (order.op == OP_SUBMIT)
		err = submit(call, &session->handles[order.handle], order.dst);
	else if (order.op == OP_RESUBMIT)
		WRITE_ONCE(call->resubmit, order.dst);
	else if (order.op == OP_RETURN)
		WRITE_ONCE(call->may_return, true);
	else
		rdma_addr_cancel(&session->handles[order.handle]);

	wake_up_all(&session->told);
	return err ?: (ssize_t)len;
}

static ssize_t puppet_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct session *session = file->private_data;

	spin_lock_irq(&session->told.lock);
	len = min_t(size_t, len, session->nr_begun);
	spin_unlock_irq(&session->told.lock);

	return copy_to_user(buf, session->begun, len) ? -EFAULT : (ssize_t)len;
}

static int puppet_open(struct inode *inode, struct file *file)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL);
	int i;

	if (!session)
		return -ENOMEM;

	init_waitqueue_head(&session->told);
	for (i = 0; i < NR_CALLS; i++) {
		session->handles[i].net = get_net(current->nsproxy->net_ns);
		session->calls[i].session = session;
	}
	file->private_data = session;
	return stream_open(inode, file);
}

static int puppet_release(struct inode *inode, struct file *file)
{
	struct session *session = file->private_data;
	int i, j;

	for (i = 0; i < NR_CALLS; i++)
		WRITE_ONCE(session->calls[i].may_return, true);
	wake_up_all(&session->told);

	for (i = 0; i < NR_CALLS; i++) {
		/* A cancel of ib_core's ends just one of a handle's requests. */
		for (j = 0; j < NR_CALLS; j++)
			rdma_addr_cancel(&session->handles[i]);
		put_net(session->handles[i].net);
	}
	kfree(session);
	return 0;
}

static const struct file_operations puppet_fops = {
	.owner = THIS_MODULE,
	.open = puppet_open,
	.release = puppet_release,
	.write = puppet_write,
	.read = puppet_read,
};

static struct miscdevice puppet_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ib_addr_puppet",
	.fops = &puppet_fops,
};
module_misc_device(puppet_device);

MODULE_DESCRIPTION("Requests to the RDMA address resolver whose callbacks a test steers");
MODULE_LICENSE("Dual BSD/GPL");
