// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading ahead. A job that restarts asks for one peer after another, and finds
 * each entry STALE. At the third such wait in a row, the device's other STALE
 * entries are confirmed before it gets to them, so that round trips and graces overlap.
 */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "ahead.h"
#include "hop.h"
#include "neigh.h"
#include "netns.h"
#include "table.h"

/* Devices and protocols at once. Any more confirm their entries one by one. */
#define NR_STREAKS	128
#define WAITS_TO_START	2
#define MAX_GAP_MS	250
#define RESCAN_MS	50
#define FIRST_WINDOW	16
#define MAX_WINDOW	65536
/* About what a probe and its answer cost. A wait is worth as many probes as fit into it. */
#define PROBE_NS	(10 * NSEC_PER_USEC)
/* A longer wait was for ARP's locktime. */
#define MAX_TRIP_NS	(IB_ADDR_GRACE_MS * NSEC_PER_MSEC)
/* With the two broadcasts that may follow each, the fewest leave others a quarter of the budget. */
#define MIN_IN_FLIGHT	(IB_ADDR_PROBES_AT_ONCE / 4)
#define MAX_IN_FLIGHT	(3 * MIN_IN_FLIGHT)
#define BUDGET_NAP_US	500
/* Probes between two offers of the CPU, so that their answers share a wake-up */
#define SEND_BATCH	64

/* Waits for confirmations on one device, each begun soon after the one before had ended */
static struct streak {
	struct work_struct work;

	/* Under ib_addr_lock */
	struct ib_addr_hop_id device;	/* with no address */
	struct in6_addr src;
	ktime_t last;			/* the end of the latest wait */
	ktime_t drained;		/* when the device last had no more to confirm */
	u64 waited_ns;			/* the latest wait, until the next one begins */
	u64 trip_ns;			/* the longest wait that ended in an answer */
	u32 waits;
	u32 window;
	u32 wanted;			/* of the window, what the work has yet to take up */
	bool working;
} streaks[NR_STREAKS];

static struct workqueue_struct *ahead_wq;

/* What one pass over the table looks for, and has found */
struct harvest {
	struct ib_addr_hop_id id;
	const struct net_device *dev;
	struct in6_addr *addrs;
	u32 room;
	u32 count;
};

static bool is_over(const struct streak *streak, ktime_t now)
{
	return ktime_ms_delta(now, streak->last) > MAX_GAP_MS;
}

static void start_over(struct streak *streak)
{
	streak->waited_ns = 0;
	streak->trip_ns = 0;
	streak->waits = 0;
	streak->window = 0;
	streak->wanted = 0;
}

static void gather(struct neighbour *n, void *data)
{
	struct harvest *harvest = data;
	struct ib_addr_hop_id id;

	if (n->dev != harvest->dev || harvest->count == harvest->room ||
	    READ_ONCE(n->nud_state) != NUD_STALE)
		return;

	ib_addr_table_read_id(n, &id);
	spin_lock_bh(&ib_addr_lock);
	if (!ib_addr_hop_find_locked(&id))
		harvest->addrs[harvest->count++] = id.addr;
	spin_unlock_bh(&ib_addr_lock);
}

/* Return: false if the budget had nothing to spare for as long as the streak lasted */
static bool confirm_one(const struct streak *streak, const struct ib_addr_advance *advance)
{
	bool over = false;

	while (!over && !ib_addr_neigh_confirm_ahead(advance)) {
		usleep_range(BUDGET_NAP_US, 2 * BUDGET_NAP_US);
		spin_lock_bh(&ib_addr_lock);
		over = is_over(streak, ktime_get());
		spin_unlock_bh(&ib_addr_lock);
	}
	return !over;
}

/* Return: whether the window was filled */
static bool confirm_window_locked(struct streak *streak)
	__must_hold(&ib_addr_lock)
{
	struct harvest harvest = { .id = streak->device, .room = streak->wanted };
	struct neigh_table *table = ib_addr_table_of(&harvest.id);
	struct ib_addr_advance advance = {
		.id = streak->device,
		.src = streak->src,
		.trip_ns = streak->trip_ns,
		.in_flight = clamp_t(u64, div_u64(streak->trip_ns, PROBE_NS), MIN_IN_FLIGHT,
				     MAX_IN_FLIGHT),
	};
	u32 i;

	streak->wanted = 0;
	spin_unlock_bh(&ib_addr_lock);

	harvest.room = min_t(u32, harvest.room, atomic_read(&table->entries));
	harvest.addrs = kvmalloc_array(harvest.room, sizeof(*harvest.addrs), GFP_KERNEL | __GFP_NOWARN);
	rcu_read_lock();
	harvest.dev = ib_addr_find_dev(&harvest.id);
	if (harvest.addrs && harvest.dev)
		neigh_for_each(table, gather, &harvest);
	rcu_read_unlock();

	for (i = 0; i < harvest.count; i++) {
		if (i % SEND_BATCH == 0)
			cond_resched_tasks_rcu_qs();
		advance.id.addr = harvest.addrs[i];
		if (!confirm_one(streak, &advance))
			break;
	}

	kvfree(harvest.addrs);
	ib_addr_relock();
	return i && i == harvest.room;
}

static void read_ahead(struct work_struct *work)
{
	struct streak *streak = container_of(work, struct streak, work);

	spin_lock_bh(&ib_addr_lock);
	while (streak->wanted) {
		if (!confirm_window_locked(streak)) {
			streak->drained = ktime_get();
			start_over(streak);
		}
	}
	streak->working = false;
	spin_unlock_bh(&ib_addr_lock);
}

/* Return: the streak of the attempt's device, or else a free one that is over, or NULL */
static struct streak *find_streak(struct ib_addr_attempt *attempt)
{
	struct ib_addr_hop_id device = attempt->hop;
	struct streak *streak, *spare = NULL;

	device.addr = in6addr_any;
	for (streak = streaks; streak < streaks + NR_STREAKS; streak++) {
		if (ib_addr_hop_equal(&streak->device, &device))
			return streak;
		if (!spare && !streak->working && is_over(streak, ib_addr_now(attempt)))
			spare = streak;
	}
	if (spare) {
		spare->device = device;
		spare->last = 0;
	}
	return spare;
}

static void widen(struct streak *streak)
{
	u64 window = max_t(u64, 2 * streak->window, FIRST_WINDOW);

	streak->window = min_t(u64, max(window, div_u64(streak->waited_ns, PROBE_NS)), MAX_WINDOW);
	streak->wanted = streak->window;
	streak->waited_ns = 0;
	if (!streak->working)
		queue_work(ahead_wq, &streak->work);
	streak->working = true;
}

/* With @attempt, a query has begun to wait to have a cached address confirmed. */
void ib_addr_ahead_begin_wait(struct ib_addr_attempt *attempt)
{
	ktime_t now = ib_addr_now(attempt);
	struct streak *streak;

	spin_lock_bh(&ib_addr_lock);
	streak = find_streak(attempt);
	if (streak && !is_over(streak, now) && streak->waits >= WAITS_TO_START && streak->waited_ns &&
	    ktime_ms_delta(now, streak->drained) >= RESCAN_MS) {
		streak->src = attempt->src;
		widen(streak);
	}
	spin_unlock_bh(&ib_addr_lock);
}

/* @query has waited for that, and @attempt is its last. */
void ib_addr_ahead_end_wait(const struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	struct streak *streak;

	spin_lock_bh(&ib_addr_lock);
	streak = find_streak(attempt);
	/* Requests that wait side by side overlap by themselves. */
	if (streak && query->since >= streak->last) {
		if (is_over(streak, query->since))
			start_over(streak);
		streak->last = ib_addr_now(attempt);
		streak->waited_ns = ktime_sub(streak->last, query->since);
		if (attempt->nud_state != NUD_STALE && streak->waited_ns < MAX_TRIP_NS)
			streak->trip_ns = max(streak->trip_ns, streak->waited_ns);
		streak->waits++;
	}
	spin_unlock_bh(&ib_addr_lock);
}

int ib_addr_ahead_init(void)
{
	size_t i;

	for (i = 0; i < NR_STREAKS; i++)
		INIT_WORK(&streaks[i].work, read_ahead);
	ahead_wq = alloc_workqueue("ib_addr_ahead", WQ_UNBOUND, NR_STREAKS);
	return ahead_wq ? 0 : -ENOMEM;
}

/* With no query left */
void ib_addr_ahead_exit(void)
{
	destroy_workqueue(ahead_wq);
}
