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
static unsigned int nr_busy;
static unsigned int nr_coming[MAX_NUMNODES];
static unsigned int calls_saved;

/* For the length of a nap, this is one that is coming. */
static bool nap_locked(int node)
	__must_hold(&ib_addr_lock)
{
	if (nr_coming[node] || !ib_addr_is_burst(&calls_saved))
		return false;

	nr_coming[node]++;
	ib_addr_nap_locked();
	nr_coming[node]--;
	return true;
}

static void run(struct work_struct *work)
{
	struct runner *runner = container_of(work, struct runner, errand.work);

	ib_addr_take_lock();
	nr_coming[runner->errand.node]--;
	nr_busy++;
	while (run_one_locked() || nap_locked(runner->errand.node))
		;
	nr_busy--;
	list_add(&runner->idle, &idle_runners);
	ib_addr_drop_lock();
}

static void call_to(int node, unsigned int wanted)
{
	while (nr_coming[node] < wanted && !list_empty(&idle_runners)) {
		struct runner *runner = list_first_entry(&idle_runners, struct runner, idle);

		list_del(&runner->idle);
		runner->errand.node = node;
		nr_coming[node]++;
		ib_addr_errand_order_locked(&runner->errand);
	}
}

/* There is something to run. Return: whether a runner is sure to come before a callback ends */
bool ib_addr_runner_call_locked(void)
{
	unsigned int wanted = nr_busy < MANY_BUSY ? 1 : 2;
	int node = numa_node_id();

	lockdep_assert_held(&ib_addr_lock);

	calls_saved += nr_coming[node] >= wanted;
	call_to(node, wanted);
	if (nr_busy < SURE_TO_RUN)
		return nr_coming[node];

	/* This node may be full, and hold back those that are to come here. */
	for_each_node_state(node, N_CPU)
		call_to(node, wanted);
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
