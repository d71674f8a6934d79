// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Waking a worker takes longer than all else that is done under the lock, so it comes after. */
#include "lock.h"

DEFINE_SPINLOCK(ib_addr_lock);
struct ib_addr_errand *ib_addr_errands;

/* With BH still off, so that no busy task comes between an errand and its worker */
void ib_addr_drop_lock_for(struct ib_addr_errand *errand)
	__releases(&ib_addr_lock)
{
	struct ib_addr_errand *next;

	ib_addr_errands = NULL;
	spin_unlock(&ib_addr_lock);

	for (; errand; errand = next) {
		next = errand->next;
		queue_work_node(errand->node, errand->wq, &errand->work);
	}
	local_bh_enable();
}
