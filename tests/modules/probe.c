// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * /dev/ib_addr_probe: call the stock entry points from user space and see all
 * that they return, whoever serves them. tests/lib/probe.py is the other end.
 *
 * Write an array of struct order, and read one struct report for each callback,
 * refusal or verbs call. A request's memory lasts until the file is closed, so
 * a second callback shows as a second report.
 */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/poll.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <net/arp.h>
#include <net/ndisc.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/rdma_cm.h>

enum { OP_RESOLVE, OP_RESOLVE_BY_GID, OP_CANCEL, OP_CREATE_AH, OP_KERNEL_ID };

struct order {
	u16 op;
	u16 in_worker;		/* call from a workqueue, as ib_cm does */
	u32 id;
	u64 timeout_ms;
	u32 ifindex;
	u32 rdma_ifindex;	/* of the net device under the RDMA device */
	u32 sleep_ms;		/* in the callback */
	u32 has_src;
	struct sockaddr_in6 src;
	struct sockaddr_in6 dst;
};

struct report {
	u64 elapsed_ns;
	u32 id;
	s32 status;
	u32 refused;
	u32 ifindex;
	u32 dev_type;
	u32 network;
	u32 hoplimit;
	struct sockaddr_in6 src;
	u8 src_dev_addr[MAX_ADDR_LEN];
	u8 dst_dev_addr[MAX_ADDR_LEN];
	u8 broadcast[MAX_ADDR_LEN];
};

struct queued_report {
	struct list_head link;
	struct report report;
};

struct session {
	struct xarray handles;
	struct list_head reports;	/* under wait.lock */
	wait_queue_head_t wait;
};

struct handle {
	struct rdma_dev_addr addr;
	struct session *session;
	struct net *net;
	struct rdma_cm_id *cm_id;
	ktime_t start;
	u32 id;
	u32 sleep_ms;
};

static void report(struct handle *handle, int status, bool refused, const void *src)
{
	struct queued_report *queued = kzalloc(sizeof(*queued), GFP_KERNEL | __GFP_NOFAIL);
	const struct rdma_dev_addr *addr = &handle->addr;
	struct session *session = handle->session;
	struct report *out = &queued->report;

	out->elapsed_ns = ktime_get() - handle->start;
	out->id = handle->id;
	out->status = status;
	out->refused = refused;
	out->ifindex = addr->bound_dev_if;
	out->dev_type = addr->dev_type;
	out->network = addr->network;
	out->hoplimit = addr->hoplimit;
	memcpy(&out->src, src, min_t(size_t, rdma_addr_size(src), sizeof(out->src)));
	memcpy(out->src_dev_addr, addr->src_dev_addr, MAX_ADDR_LEN);
	memcpy(out->dst_dev_addr, addr->dst_dev_addr, MAX_ADDR_LEN);
	memcpy(out->broadcast, addr->broadcast, MAX_ADDR_LEN);

	spin_lock_irq(&session->wait.lock);
	list_add_tail(&queued->link, &session->reports);
	wake_up_locked(&session->wait);
	spin_unlock_irq(&session->wait.lock);
}

static void resolved(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context)
{
	struct handle *handle = context;

	if (handle->sleep_ms)
		msleep(handle->sleep_ms);
	report(handle, status, false, src);
}

static const struct ib_gid_attr *find_sgid(struct net *net, struct order *order)
{
	struct net_device *lower = dev_get_by_index(net, order->rdma_ifindex);
	struct net_device *dev = dev_get_by_index(net, order->ifindex);
	const struct ib_gid_attr *attr = ERR_PTR(-ENODEV);
	struct ib_device *device = NULL;
	union ib_gid gid;

	/* A pod's RDMA device, and perhaps even its GID, is on a net device of the host. */
	if (!lower)
		lower = dev_get_by_index(&init_net, order->rdma_ifindex);
	if (!dev)
		dev = dev_get_by_index(&init_net, order->ifindex);
	if (lower && dev)
		device = ib_device_get_by_netdev(lower, RDMA_DRIVER_UNKNOWN);
	if (device) {
		rdma_ip2gid((struct sockaddr *)&order->src, &gid);
		attr = rdma_find_gid(device, &gid, IB_GID_TYPE_ROCE_UDP_ENCAP, dev);
		ib_device_put(device);
	}
	dev_put(dev);
	dev_put(lower);
	return attr;
}

/* The way of ibv_create_ah(), which does not tell the address that it found */
static int create_ah(struct handle *handle, struct order *order)
{
	const struct ib_gid_attr *sgid = handle->addr.sgid_attr;
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = sgid->port_num };
	struct ib_pd *pd = ib_alloc_pd(sgid->device, 0);
	union ib_gid dgid;
	struct ib_ah *ah;

	if (IS_ERR(pd))
		return PTR_ERR(pd);

	rdma_ip2gid((struct sockaddr *)&order->dst, &dgid);
	rdma_ah_set_grh(&attr, &dgid, 0, sgid->index, 1, 0);
	handle->start = ktime_get();
	ah = rdma_create_user_ah(pd, &attr, NULL);

	memcpy(handle->addr.dst_dev_addr, attr.roce.dmac, ETH_ALEN);
	handle->addr.hoplimit = attr.grh.hop_limit;
	report(handle, PTR_ERR_OR_ZERO(ah), false, &order->src);

	if (!IS_ERR(ah))
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_dealloc_pd(pd);
	return 0;
}

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct handle *handle = id->context;

	/* The device waits for the id, which rdma_cm destroys if we return non-zero. */
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return !!xchg(&handle->cm_id, NULL);

	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED ||
	    event->event == RDMA_CM_EVENT_ADDR_ERROR) {
		handle->addr = id->route.addr.dev_addr;
		handle->addr.sgid_attr = NULL;
		report(handle, event->status, false, &id->route.addr.src_addr);
	}
	return 0;
}

/* The way of a ULP, such as nvme-rdma when a process tells it to connect */
static int resolve_kernel_id(struct handle *handle, struct order *order)
{
	struct rdma_cm_id *id;
	int err;

	if (handle->cm_id)
		return -EEXIST;
	id = rdma_create_id(handle->net, cm_event, handle, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	handle->cm_id = id;
	handle->start = ktime_get();
	err = rdma_resolve_addr(id, NULL, (struct sockaddr *)&order->dst, order->timeout_ms);
	if (err)
		report(handle, err, true, &order->src);
	return 0;
}

static struct handle *new_handle(struct session *session, const struct order *order)
{
	struct handle *handle = kzalloc(sizeof(*handle), GFP_KERNEL);

	if (!handle || xa_insert(&session->handles, order->id, handle, GFP_KERNEL)) {
		kfree(handle);
		return NULL;
	}
	handle->session = session;
	handle->id = order->id;
	handle->sleep_ms = order->sleep_ms;
	handle->net = get_net(current->nsproxy->net_ns);
	handle->addr.net = handle->net;
	handle->addr.bound_dev_if = order->ifindex;
	return handle;
}

static int call(struct handle *handle, struct order *order)
{
	int err;

	if (order->op == OP_KERNEL_ID)
		return resolve_kernel_id(handle, order);
	if (order->op == OP_CANCEL) {
		rdma_addr_cancel(&handle->addr);
		return 0;
	}
	if (order->op != OP_RESOLVE) {
		const struct ib_gid_attr *sgid = find_sgid(handle->net, order);

		if (IS_ERR(sgid))
			return PTR_ERR(sgid);
		handle->addr.sgid_attr = sgid;
	}
	if (order->op == OP_CREATE_AH) {
		err = create_ah(handle, order);
		rdma_put_gid_attr(handle->addr.sgid_attr);
		handle->addr.sgid_attr = NULL;
		return err;
	}

	handle->start = ktime_get();
	err = rdma_resolve_ip(order->has_src ? (struct sockaddr *)&order->src : NULL,
			      (struct sockaddr *)&order->dst, &handle->addr, order->timeout_ms,
			      resolved, order->op == OP_RESOLVE_BY_GID, handle);
	if (err)
		report(handle, err, true, &order->src);
	return 0;
}

struct errand {
	struct work_struct work;
	struct handle *handle;
	struct order *order;
	int err;
};

static void run_errand(struct work_struct *work)
{
	struct errand *errand = container_of(work, struct errand, work);

	errand->err = call(errand->handle, errand->order);
}

static int call_in_worker(struct handle *handle, struct order *order)
{
	struct errand errand = { .handle = handle, .order = order };

	INIT_WORK_ONSTACK(&errand.work, run_errand);
	queue_work(system_long_wq, &errand.work);
	flush_work(&errand.work);
	destroy_work_on_stack(&errand.work);
	return errand.err;
}

static int carry_out(struct session *session, struct order *order)
{
	struct handle *handle = xa_load(&session->handles, order->id) ?: new_handle(session, order);

	if (!handle)
		return -ENOMEM;
	return order->in_worker ? call_in_worker(handle, order) : call(handle, order);
}

static ssize_t probe_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct order order;
	size_t done;
	int err;

	for (done = 0; done + sizeof(order) <= len; done += sizeof(order)) {
		if (copy_from_user(&order, buf + done, sizeof(order)))
			return -EFAULT;
		err = carry_out(file->private_data, &order);
		if (err)
			return err;
		cond_resched();
	}
	return done;
}

static struct queued_report *next_report(struct session *session)
{
	struct queued_report *queued;

	spin_lock_irq(&session->wait.lock);
	queued = list_first_entry_or_null(&session->reports, struct queued_report, link);
	if (queued)
		list_del(&queued->link);
	spin_unlock_irq(&session->wait.lock);
	return queued;
}

static ssize_t probe_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct queued_report *queued;
	size_t done = 0;

	while (done + sizeof(queued->report) <= len && (queued = next_report(file->private_data))) {
		bool lost = copy_to_user(buf + done, &queued->report, sizeof(queued->report));

		kfree(queued);
		if (lost)
			return -EFAULT;
		done += sizeof(queued->report);
	}
	return done;
}

static __poll_t probe_poll(struct file *file, poll_table *table)
{
	struct session *session = file->private_data;

	poll_wait(file, &session->wait, table);
	return list_empty(&session->reports) ? 0 : EPOLLIN;
}

static int probe_open(struct inode *inode, struct file *file)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return -ENOMEM;

	xa_init(&session->handles);
	INIT_LIST_HEAD(&session->reports);
	init_waitqueue_head(&session->wait);
	file->private_data = session;
	return stream_open(inode, file);
}

static int probe_release(struct inode *inode, struct file *file)
{
	struct session *session = file->private_data;
	struct queued_report *queued;
	struct handle *handle;
	unsigned long id;

	xa_for_each(&session->handles, id, handle) {
		struct rdma_cm_id *cm_id = xchg(&handle->cm_id, NULL);

		if (cm_id)
			rdma_destroy_id(cm_id);
		rdma_addr_cancel(&handle->addr);
		if (handle->addr.sgid_attr)
			rdma_put_gid_attr(handle->addr.sgid_attr);
		put_net(handle->net);
		kfree(handle);
		cond_resched();
	}
	xa_destroy(&session->handles);
	while ((queued = next_report(session)))
		kfree(queued);
	kfree(session);
	return 0;
}

static void age_entry(struct neighbour *n, void *span)
{
	write_lock(&n->lock);
	n->updated -= *(unsigned long *)span;
	n->used -= *(unsigned long *)span;
	n->confirmed -= *(unsigned long *)span;
	write_unlock(&n->lock);
}

/* Leave the neighbour tables as so many milliseconds of waiting would, if no entry has a timer. */
static int age_tables(const char *text, const struct kernel_param *param)
{
	struct neigh_table *tables[] = { &arp_tbl, &nd_tbl };
	unsigned long span;
	size_t i;

	if (kstrtoul(text, 10, &span))
		return -EINVAL;

	span = msecs_to_jiffies(span);
	for (i = 0; i < ARRAY_SIZE(tables); i++) {
		neigh_for_each(tables[i], age_entry, &span);
		WRITE_ONCE(tables[i]->last_flush, tables[i]->last_flush - span);
	}
	return 0;
}

static const struct kernel_param_ops age_ops = { .set = age_tables };
module_param_cb(age_tables, &age_ops, NULL, 0200);

static const struct file_operations probe_fops = {
	.owner = THIS_MODULE,
	.open = probe_open,
	.release = probe_release,
	.write = probe_write,
	.read = probe_read,
	.poll = probe_poll,
};

static struct miscdevice probe_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ib_addr_probe",
	.fops = &probe_fops,
};
module_misc_device(probe_device);

MODULE_DESCRIPTION("Test access to the RDMA address resolver");
MODULE_LICENSE("Dual BSD/GPL");
