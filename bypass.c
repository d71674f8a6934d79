// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Calling ib_core's own rdma_addr_cancel() while that function is diverted to us.
 *
 * Such a call is known by the task that makes it. The return address would not
 * do: a kretprobe, an fexit program or function_graph may have replaced it, and
 * we would divert our own call for ever. Nor would an argument with a mark, which
 * ib_core would see once an unload has removed the diversion.
 */
#include <linux/hashtable.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "bypass.h"

struct pass {
	struct hlist_node node;
	struct task_struct *task;
};

/* Raw, since ftrace runs its handlers without preemption. No interrupt cancels. */
static DEFINE_RAW_SPINLOCK(lock);
static DEFINE_HASHTABLE(passes, 8);

/* ib_core runs no callback in this task, so the pass lets no other call through. */
void ib_addr_bypass_cancel(struct rdma_dev_addr *addr)
{
	struct pass pass = { .task = current };

	raw_spin_lock(&lock);
	hash_add(passes, &pass.node, (unsigned long)current);
	raw_spin_unlock(&lock);

	rdma_addr_cancel(addr);

	raw_spin_lock(&lock);
	hash_del(&pass.node);
	raw_spin_unlock(&lock);
}

bool notrace ib_addr_is_bypassing(void)
{
	const struct pass *pass;

	/* A task's own pass cannot come or go while it looks. */
	if (hlist_empty(&passes[hash_min((unsigned long)current, HASH_BITS(passes))]))
		return false;

	raw_spin_lock(&lock);
	hash_for_each_possible(passes, pass, node, (unsigned long)current) {
		if (pass->task == current)
			break;
	}
	raw_spin_unlock(&lock);
	return pass;
}
