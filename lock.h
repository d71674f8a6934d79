/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The only way to take and drop ib_addr_lock. addr.h says what it covers. */
#ifndef _IB_ADDR_LOCK_H
#define _IB_ADDR_LOCK_H

#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* Work that is ordered under the lock, and queued as that is dropped */
struct ib_addr_errand {
	struct work_struct work;
	struct workqueue_struct *wq;	/* an unbound one */
	int node;			/* or NUMA_NO_NODE */
	struct ib_addr_errand *next;
};

extern spinlock_t ib_addr_lock;
extern struct ib_addr_errand *ib_addr_errands;

void ib_addr_drop_lock_for(struct ib_addr_errand *errand) __releases(&ib_addr_lock);

static __always_inline void ib_addr_take_lock(void)
	__acquires(&ib_addr_lock)
{
	spin_lock_bh(&ib_addr_lock);
}

static __always_inline void ib_addr_drop_lock(void)
	__releases(&ib_addr_lock)
{
	if (ib_addr_errands)
		ib_addr_drop_lock_for(ib_addr_errands);
	else
		spin_unlock_bh(&ib_addr_lock);
}

/* Also tells RCU Tasks, which unloading waits for, that a busy worker is in no entry point. */
static inline void ib_addr_relock(void)
	__acquires(&ib_addr_lock)
{
	cond_resched_tasks_rcu_qs();
	ib_addr_take_lock();
}

/*
 * It must not be ordered again until its work has begun. Wait for an RCU grace
 * period before its workqueue is destroyed.
 */
static inline void ib_addr_errand_order_locked(struct ib_addr_errand *errand)
{
	lockdep_assert_held(&ib_addr_lock);

	/* There a busy task could stop the errand on its way, and only the lock would boost it. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		queue_work_node(errand->node, errand->wq, &errand->work);
		return;
	}
	errand->next = ib_addr_errands;
	ib_addr_errands = errand;
}

#endif /* _IB_ADDR_LOCK_H */
