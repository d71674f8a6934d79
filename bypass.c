// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Calling ib_core's own rdma_addr_cancel() while that function is diverted to us.
 *
 * Such a call is known by the task that makes it. The return address would not
 * do: a kretprobe, an fexit program or function_graph may have replaced it, and
 * we would divert our own call for ever. Nor would an argument with a mark, which
 * ib_core would see once an unload has removed the diversion.
 */
#include <linux/hash.h>
#include <linux/processor.h>	/* which list_bl.h needs and does not include */
#include <linux/list_bl.h>
#include <linux/sched.h>

#include "bypass.h"

#define PASS_BITS 8

struct pass {
	struct hlist_bl_node node;
	struct task_struct *task;
};

/* A bucket's lock never sleeps, which ftrace's handlers must not. No interrupt cancels. */
static struct hlist_bl_head passes[1 << PASS_BITS];

static __always_inline struct hlist_bl_head *my_bucket(void)
{
	return &passes[hash_ptr(current, PASS_BITS)];
}

/* ib_core runs no callback in this task, so the pass lets no other call through. */
void ib_addr_bypass_cancel(struct rdma_dev_addr *addr)
{
	struct hlist_bl_head *bucket = my_bucket();
	struct pass pass = { .task = current };

	hlist_bl_lock(bucket);
	hlist_bl_add_head(&pass.node, bucket);
	hlist_bl_unlock(bucket);

	rdma_addr_cancel(addr);

	hlist_bl_lock(bucket);
	hlist_bl_del(&pass.node);
	hlist_bl_unlock(bucket);
}

bool notrace ib_addr_is_bypassing(void)
{
	struct hlist_bl_head *bucket = my_bucket();
	struct hlist_bl_node *node;
	const struct pass *pass;

	/* A task's own pass cannot come or go while it looks. */
	if (hlist_bl_empty(bucket))
		return false;

	hlist_bl_lock(bucket);
	hlist_bl_for_each_entry(pass, node, bucket, node)
		if (pass->task == current)
			break;
	hlist_bl_unlock(bucket);
	return node;
}
