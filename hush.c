// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * At each neighbour event, ib_core queues all its requests again. With thousands
 * of them its worker never sleeps, and an RCU Tasks grace period, which leaving
 * ftrace needs, never ends. No request of ours could make it sleep, since each
 * event sends that to the back of the queue too. Where it has many workers, they
 * also leave a load no CPU. So when a load or an unload drags on, ib_core's
 * notifier is taken off the chain, and gets an event only now and then.
 */
#include <linux/string.h>
#include <linux/workqueue.h>
#include <net/neighbour.h>
#include <net/netevent.h>

#include "hush.h"

#define PATIENCE	HZ
#define MAX_PAUSE	(8 * HZ)

static struct notifier_block *hushed;
static unsigned long pause;

static int ignore_event(struct notifier_block *block, unsigned long event, void *data)
{
	return NOTIFY_DONE;
}

static bool is_resolver(const struct notifier_block *block)
{
	char name[48];

	snprintf(name, sizeof(name), "%ps", block->notifier_call);
	return !strcmp(name, IS_MODULE(CONFIG_INFINIBAND) ? "netevent_callback [ib_core]" :
							    "netevent_callback");
}

/* The chain's head is private, so walk it from a block of our own at the front. */
static struct notifier_block *find_resolver(void)
{
	struct notifier_block front = { .notifier_call = ignore_event, .priority = INT_MAX };
	struct notifier_block *block;

	if (register_netevent_notifier(&front))
		return NULL;

	rcu_read_lock();
	block = rcu_dereference(front.next);
	while (block && !is_resolver(block))
		block = rcu_dereference(block->next);
	rcu_read_unlock();

	unregister_netevent_notifier(&front);
	return block;
}

/* One event makes up for all that it missed. It looks only at the state. */
static void catch_up(void)
{
	static struct neighbour somebody = { .nud_state = NUD_REACHABLE };

	hushed->notifier_call(hushed, NETEVENT_NEIGH_UPDATE, &somebody);
}

static void hush(struct work_struct *work)
{
	if (hushed) {
		catch_up();
	} else {
		hushed = find_resolver();
		if (!hushed)
			return;
		unregister_netevent_notifier(hushed);
	}

	/* The longer its queue, the longer it takes to run dry. */
	pause = min_t(unsigned long, 2 * pause, MAX_PAUSE);
	queue_delayed_work(system_long_wq, to_delayed_work(work), pause);
}

static DECLARE_DELAYED_WORK(hush_work, hush);

void ib_addr_hush_begin(void)
{
	pause = PATIENCE / 2;
	queue_delayed_work(system_long_wq, &hush_work, PATIENCE);
}

void ib_addr_hush_end(void)
{
	cancel_delayed_work_sync(&hush_work);
	if (hushed) {
		register_netevent_notifier(hushed);
		catch_up();
		hushed = NULL;
	}
}
