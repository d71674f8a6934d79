// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Threads for callbacks that may overlap. A work item for each callback would
 * cost a wake-up each. Here a runner goes on until nothing is left, and few
 * more are on their way, so a burst of quick callbacks wakes few threads and
 * a row of sleeping ones still gets a thread each.
 */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "burst.h"
#include "runner.h"

/* As many as ib_core's own parallel workqueue would run at once */
#define NR_RUNNERS WQ_DFL_ACTIVE
/* Where so many are busy at once, callbacks are slow, and two runners come at a time. */
#define MANY_BUSY 4
/* The workqueue shares its threads out among NUMA nodes, and is sure to run only so many on each. */
#define SURE_TO_RUN 8

struct runner {
	struct ib_addr_errand errand;
	struct list_head idle;
};

static struct workqueue_struct *runner_wq;
static struct runner *runners;
static bool (*run_one_locked)(void);

/* Under ib_addr_lock */
static LIST_HEAD(idle_runners);
static unsigned int nr_busy, nr_coming, nr_coming_to[MAX_NUMNODES];
static unsigned int calls_saved;

static void count_coming(const struct runner *runner, int change)
{
	nr_coming += change;
	nr_coming_to[runner->errand.node] += change;
}

/* For the length of a nap, this is one that is coming. */
static bool nap_locked(const struct runner *runner)
	__must_hold(&ib_addr_lock)
{
	if (nr_coming || !ib_addr_is_burst(&calls_saved))
		return false;

	count_coming(runner, 1);
	ib_addr_nap_locked();
	count_coming(runner, -1);
	return true;
}

static void run(struct work_struct *work)
{
	struct runner *runner = container_of(work, struct runner, errand.work);

	ib_addr_take_lock();
	count_coming(runner, -1);
	nr_busy++;
	while (run_one_locked() || nap_locked(runner))
		;
	nr_busy--;
	list_add(&runner->idle, &idle_runners);
	ib_addr_drop_lock();
}

/* Return: whether one was idle */
static bool call_to(int node)
{
	struct runner *runner = list_first_entry_or_null(&idle_runners, struct runner, idle);

	if (!runner)
		return false;

	list_del(&runner->idle);
	runner->errand.node = node;
	count_coming(runner, 1);
	ib_addr_errand_order_locked(&runner->errand);
	return true;
}

/* There is something to run. Return: whether a runner is sure to come before a callback ends */
bool ib_addr_runner_call_locked(void)
{
	unsigned int wanted = nr_busy < MANY_BUSY ? 1 : 2;
	int node;

	lockdep_assert_held(&ib_addr_lock);

	calls_saved += nr_coming >= wanted;
	if (nr_busy < SURE_TO_RUN) {
		while (nr_coming < wanted && call_to(numa_node_id()))
			;
		return nr_coming;
	}

	/* Any node may be full, and hold back those that are to come there. */
	for_each_node_state(node, N_CPU)
		while (nr_coming_to[node] < wanted && call_to(node))
			;
	return false;
}

/*
 * @run_one returns false if it found nothing to run. It is called under the
 * lock, and may drop it for a while. Even a failure needs ib_addr_runner_exit().
 */
int ib_addr_runner_init(bool (*run_one)(void))
{
	int i;

	run_one_locked = run_one;
	runners = kvcalloc(NR_RUNNERS, sizeof(*runners), GFP_KERNEL);
	runner_wq = alloc_workqueue("ib_addr_callback", WQ_UNBOUND, NR_RUNNERS);
	if (!runners || !runner_wq)
		return -ENOMEM;

	for (i = 0; i < NR_RUNNERS; i++) {
		INIT_WORK(&runners[i].errand.work, run);
		runners[i].errand.wq = runner_wq;
		list_add(&runners[i].idle, &idle_runners);
	}
	return 0;
}

void ib_addr_runner_exit(void)
{
	if (runner_wq)
		destroy_workqueue(runner_wq);
	kvfree(runners);
}
