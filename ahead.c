// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading ahead. A job that restarts asks for one peer after another, and finds
 * each entry STALE. At the third such wait in a row, the device's other STALE
 * entries are confirmed before it gets to them, so that round trips and graces overlap.
 *
 * If all those waits were one owner's, a verb of that owner sends the probes itself
 * while it waits. A work item takes what it leaves, and the rest.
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
/* The fewest leave room for the two broadcasts that may follow each, and the most for some. */
#define MIN_IN_FLIGHT	(IB_ADDR_PROBES_AHEAD / 3)
#define MAX_IN_FLIGHT	(2 * MIN_IN_FLIGHT)
#define BUDGET_NAP_US	500
/* Probes between two offers of the CPU, so that their answers share a wake-up */
#define SEND_BATCH	(MIN_IN_FLIGHT / 2)
/* The longest that a verb spends on them */
#define HELP_MS		50

/* Waits for confirmations on one device, each begun soon after the one before had ended */
static struct streak {
	struct work_struct work;

	/* Under ib_addr_lock */
	struct ib_addr_hop_id device;	/* its address means nothing */
	struct in6_addr src;
	ktime_t last;			/* the end of the latest wait */
	ktime_t drained;		/* when the device last had no more to confirm */
	u64 waited_ns;			/* the latest wait, until the next one begins */
	u64 trip_ns;			/* the longest of the first waits that were answered */
	u32 waits;
	u32 owner_hash;			/* of the first wait */
	bool shared;			/* some of the work may be another owner's */
	u32 window;
	u32 wanted;			/* of the window, what has yet to be looked for */

	/* While any is left or wanted, a task is at it or the work is queued. */
	struct in6_addr *addrs;
	u32 left;
	bool are_all;			/* the device had no more */
	bool harvesting;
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
	streak->shared = streak->left || streak->harvesting;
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

static bool has_work(const struct streak *streak)
{
	return streak->left || (streak->wanted && !streak->harvesting);
}

/* Return: what the caller has to free, without the lock */
static struct in6_addr *close_window(struct streak *streak, bool last)
{
	struct in6_addr *addrs = streak->addrs;

	streak->addrs = NULL;
	streak->left = 0;
	if (last) {
		streak->drained = ktime_get();
		start_over(streak);
	}
	return addrs;
}

static void drop_window_locked(struct streak *streak)
	__must_hold(&ib_addr_lock)
{
	struct in6_addr *addrs = close_window(streak, true);

	spin_unlock_bh(&ib_addr_lock);
	kvfree(addrs);
	ib_addr_relock();
}

static void open_window_locked(struct streak *streak)
	__must_hold(&ib_addr_lock)
{
	struct harvest harvest = { .id = streak->device, .room = streak->wanted };
	struct neigh_table *table = ib_addr_table_of(&harvest.id);

	streak->wanted = 0;
	streak->harvesting = true;
	spin_unlock_bh(&ib_addr_lock);

	harvest.room = min_t(u32, harvest.room, atomic_read(&table->entries));
	harvest.addrs = kvmalloc_array(harvest.room, sizeof(*harvest.addrs),
				       GFP_KERNEL | __GFP_NOWARN);
	rcu_read_lock();
	harvest.dev = ib_addr_find_dev(&harvest.id);
	if (harvest.addrs && harvest.dev)
		neigh_for_each(table, gather, &harvest);
	rcu_read_unlock();

	spin_lock_bh(&ib_addr_lock);
	streak->harvesting = false;
	streak->addrs = harvest.addrs;
	streak->left = harvest.count;
	streak->are_all = harvest.count < harvest.room;
	if (!harvest.count)
		drop_window_locked(streak);
}

static void confirm_next_locked(struct streak *streak, ktime_t now, bool pause)
	__must_hold(&ib_addr_lock)
{
	struct ib_addr_hop_id id = streak->device;
	struct in6_addr src = streak->src, *spent = NULL;
	u64 trip_ns = streak->trip_ns;

	id.addr = streak->addrs[--streak->left];
	if (!streak->left)
		spent = close_window(streak, streak->are_all);
	spin_unlock_bh(&ib_addr_lock);

	ib_addr_neigh_confirm_ahead(&id, &src, now, trip_ns);
	if (spent)
		kvfree(spent);
	if (pause)
		cond_resched_tasks_rcu_qs();
	spin_lock_bh(&ib_addr_lock);
}

/* Several tasks may be at it. Return: whether the time or the budget ran out first */
static bool read_ahead_locked(struct streak *streak, ktime_t until)
	__must_hold(&ib_addr_lock)
{
	unsigned int sent = 0;

	while (has_work(streak)) {
		u32 in_flight = clamp_t(u64, div_u64(streak->trip_ns, PROBE_NS), MIN_IN_FLIGHT,
					MAX_IN_FLIGHT);
		ktime_t now = ktime_get();

		if (now > until || !ib_addr_budget_has_spare_locked(in_flight, now))
			return true;
		if (streak->left)
			confirm_next_locked(streak, now, ++sent % SEND_BATCH == 0);
		else
			open_window_locked(streak);
	}
	return false;
}

static void read_ahead(struct work_struct *work)
{
	struct streak *streak = container_of(work, struct streak, work);

	spin_lock_bh(&ib_addr_lock);
	while (read_ahead_locked(streak, KTIME_MAX)) {
		if (is_over(streak, ktime_get())) {
			drop_window_locked(streak);
			continue;
		}
		spin_unlock_bh(&ib_addr_lock);
		usleep_range(BUDGET_NAP_US, 2 * BUDGET_NAP_US);
		spin_lock_bh(&ib_addr_lock);
	}
	spin_unlock_bh(&ib_addr_lock);
}

static struct streak *find_streak(const struct ib_addr_hop_id *hop)
{
	struct streak *streak;

	for (streak = streaks; streak < streaks + NR_STREAKS && streak->device.ifindex; streak++)
		if (streak->device.ifindex == hop->ifindex && streak->device.protocol == hop->protocol &&
		    streak->device.net_cookie == hop->net_cookie)
			return streak;
	return NULL;
}

/* Streaks are taken from the first on, so the unused ones, without a device, come last. */
static struct streak *take_streak(const struct ib_addr_hop_id *hop, ktime_t now)
{
	struct streak *streak;

	for (streak = streaks; streak < streaks + NR_STREAKS; streak++) {
		if (!has_work(streak) && !streak->harvesting && is_over(streak, now)) {
			streak->device = *hop;
			streak->last = 0;
			return streak;
		}
	}
	return NULL;
}

static void widen(struct streak *streak)
{
	u64 window = max_t(u64, 2 * streak->window, FIRST_WINDOW);

	streak->window = min_t(u64, max(window, div_u64(streak->waited_ns, PROBE_NS)), MAX_WINDOW);
	streak->wanted = streak->window;
	streak->waited_ns = 0;
}

/* @query, after its first attempt, waits to have a cached address confirmed. It may sleep. */
void ib_addr_ahead_begin_wait(const struct ib_addr_query *query, const struct in6_addr *src)
{
	struct streak *streak;

	spin_lock_bh(&ib_addr_lock);
	streak = find_streak(&query->hop->probe.id);
	if (!streak || is_over(streak, query->since))
		goto unlock;

	if (streak->waits >= WAITS_TO_START && streak->waited_ns &&
	    ktime_ms_delta(query->since, streak->drained) >= RESCAN_MS) {
		streak->src = *src;
		widen(streak);
	}
	if (query->origin == IB_ADDR_ORIGIN_VERBS && query->owner_hash == streak->owner_hash &&
	    !streak->shared)
		read_ahead_locked(streak, ktime_add_ms(query->since, HELP_MS));
	if (has_work(streak))
		queue_work(ahead_wq, &streak->work);
unlock:
	spin_unlock_bh(&ib_addr_lock);
}

/* @query has waited for that, and @attempt is its last. */
void ib_addr_ahead_end_wait(const struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	struct streak *streak;

	spin_lock_bh(&ib_addr_lock);
	streak = find_streak(&attempt->hop) ?: take_streak(&attempt->hop, ib_addr_now(attempt));
	/* Requests that wait side by side overlap by themselves. */
	if (streak && query->since >= streak->last) {
		if (is_over(streak, query->since))
			start_over(streak);
		streak->last = ib_addr_now(attempt);
		streak->waited_ns = ktime_sub(streak->last, query->since);
		/* One that was there when the device ran dry may have been busy sending. */
		if (streak->waits < WAITS_TO_START && attempt->nud_state != NUD_STALE &&
		    streak->waited_ns < MAX_TRIP_NS && query->since > streak->drained)
			streak->trip_ns = max(streak->trip_ns, streak->waited_ns);
		if (!streak->waits++)
			streak->owner_hash = query->owner_hash;
		streak->shared |= streak->owner_hash != query->owner_hash;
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
