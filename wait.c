// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The waiters: every query that waits, in one tree sorted by hop, so that an
 * event about one hop finds its waiters and touches no others.
 */
#include <linux/moduleparam.h>

#include "addr.h"

/* An event wakes this many waiters, and the last of them wakes as many again. */
#define WAKE_BATCH 32

static unsigned int max_pending = 1 << 20;
module_param(max_pending, uint, 0644);
MODULE_PARM_DESC(max_pending, "Most requests that may wait at once (default: 1048576)");

DEFINE_SPINLOCK(ib_addr_lock);
static struct rb_root waiters;
static unsigned int nr_waiters;
static u64 nr_joined;
static struct ib_addr_query *newest;	/* or NULL if it has left */

#define to_query(ptr) rb_entry_safe(ptr, struct ib_addr_query, node)

static __always_inline int hop_cmp(const struct ib_addr_hop *a, const struct ib_addr_hop *b)
{
	int i;

	/* The namespace comes first, which makes its waiters one run for a dump. */
	if (a->net_cookie != b->net_cookie)
		return a->net_cookie < b->net_cookie ? -1 : 1;
	for (i = 3; i >= 0; i--) {
		u32 x = ntohl(a->addr.s6_addr32[i]), y = ntohl(b->addr.s6_addr32[i]);

		if (x != y)
			return x < y ? -1 : 1;
	}
	return a->ifindex - b->ifindex ?: (int)a->protocol - (int)b->protocol;
}

bool ib_addr_hop_equal(const struct ib_addr_hop *a, const struct ib_addr_hop *b)
{
	return !hop_cmp(a, b);
}

static __always_inline bool precedes(const struct ib_addr_hop *hop, u64 rank,
				     const struct ib_addr_query *query)
{
	int cmp = hop_cmp(hop, &query->hop);

	return cmp ? cmp < 0 : rank < query->rank;
}

/* A gap between two waiters, either of which may be NULL */
struct gap {
	struct rb_node **link;
	struct rb_node *parent;
	struct rb_node *before;
	struct rb_node *after;
};

/* The gap that follows @hop and @rank, which has to lie in the subtree at @link */
static __always_inline struct gap find_gap(struct rb_node **link, const struct ib_addr_hop *hop,
					   u64 rank)
{
	struct gap gap = { .link = link };

	while (*gap.link) {
		gap.parent = *gap.link;
		if (precedes(hop, rank, to_query(gap.parent))) {
			gap.after = gap.parent;
			gap.link = &gap.parent->rb_left;
		} else {
			gap.before = gap.parent;
			gap.link = &gap.parent->rb_right;
		}
	}
	return gap;
}

/* The query at @node, if it waits for @hop */
static struct ib_addr_query *waiter_at(struct rb_node *node, const struct ib_addr_hop *hop)
{
	return node && !hop_cmp(hop, &to_query(node)->hop) ? to_query(node) : NULL;
}

static struct ib_addr_query *next_fellow(struct ib_addr_query *query)
{
	return query->last ? NULL : to_query(rb_next(&query->node));
}

/*
 * Needs no lock: a waiter joins before it reads a neighbour under that
 * neighbour's lock, and an event follows a change made under the same lock.
 */
bool ib_addr_wait_idle(void)
{
	return !READ_ONCE(nr_waiters);
}

/* The copy that counts, for a query that waits */
union ib_addr_shared *ib_addr_wait_shared_locked(struct ib_addr_query *query)
{
	lockdep_assert_held(&ib_addr_lock);

	if (!query->last)
		query = to_query(find_gap(&waiters.rb_node, &query->hop, U64_MAX).before);
	return &query->shared;
}

/* The waiter after @cursor in @cursor's namespace, to which @cursor moves */
struct ib_addr_query *ib_addr_wait_next_locked(struct ib_addr_cursor *cursor)
{
	struct ib_addr_query *next;

	lockdep_assert_held(&ib_addr_lock);

	next = to_query(find_gap(&waiters.rb_node, &cursor->hop, cursor->rank).after);
	if (!next || next->hop.net_cookie != cursor->hop.net_cookie)
		return NULL;

	cursor->hop = next->hop;
	cursor->rank = next->rank;
	return next;
}

static void insert(struct ib_addr_query *query)
{
	struct ib_addr_query *before, *after;
	struct rb_node **top = &waiters.rb_node, *shortcut;
	struct gap gap;

	/*
	 * Within a hop it is first come, first woken. But blocking callers lead, so
	 * that none is woken by way of a request that is stuck behind a slow callback.
	 */
	query->rank = ++nr_joined | (query->blocking ? 0 : BIT_ULL(63));

	/* Behind a gateway, each goes right after the one before, however many wait. */
	if (!query->blocking && newest && newest->last && !hop_cmp(&newest->hop, &query->hop)) {
		shortcut = &newest->node;
		top = &shortcut;
	}
	gap = find_gap(top, &query->hop, query->rank);
	rb_link_node(&query->node, gap.parent, gap.link);
	rb_insert_color(&query->node, &waiters);
	newest = query;

	before = waiter_at(gap.before, &query->hop);
	after = waiter_at(gap.after, &query->hop);
	query->last = !after;
	if (before)
		before->last = false;
	if (before || after)
		query->shared = (before ?: after)->shared;
	else
		memset(&query->shared, 0, sizeof(query->shared));
}

/* Wait for the attempt's hop, unless the query does already. */
int ib_addr_wait_join_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	lockdep_assert_held(&ib_addr_lock);

	if (query->waiting)
		return 0;

	/* One that is only changing hops was admitted before. */
	if (!query->since) {
		if (nr_waiters >= READ_ONCE(max_pending))
			return ib_addr_fail(attempt, IB_ADDR_CAUSE_OVER_LIMIT, -ENOBUFS);
		query->since = ib_addr_now(attempt);
	}

	query->hop = attempt->hop;
	query->waiting = true;
	query->pacer = false;
	insert(query);
	WRITE_ONCE(nr_waiters, nr_waiters + 1);
	return 0;
}

/* Return: whether it was the only waiter for its hop */
bool ib_addr_wait_leave_locked(struct ib_addr_query *query)
{
	struct ib_addr_query *heir;

	lockdep_assert_held(&ib_addr_lock);

	heir = query->last ? waiter_at(rb_prev(&query->node), &query->hop) : NULL;
	if (heir) {
		heir->last = true;
		heir->shared = query->shared;
	}
	ib_addr_wait_relay_locked(query);

	if (newest == query)
		newest = NULL;
	rb_erase(&query->node, &waiters);
	WRITE_ONCE(nr_waiters, nr_waiters - 1);
	query->waiting = false;
	return query->last && !heir;
}

static void wake_batch(struct ib_addr_query *query)
{
	int woken = 0;

	for (; query; query = next_fellow(query)) {
		query->wake(query);
		if (++woken == WAKE_BATCH) {
			query->relay = true;
			break;
		}
	}
}

/* Takes bounded time however many wait for @hop, because softirqs call it. */
void ib_addr_wait_wake_locked(const struct ib_addr_hop *hop)
{
	lockdep_assert_held(&ib_addr_lock);

	wake_batch(waiter_at(find_gap(&waiters.rb_node, hop, 0).after, hop));
}

/* A driver calls this before each attempt, to pass on a wake-up that ended here. */
void ib_addr_wait_relay_locked(struct ib_addr_query *query)
{
	lockdep_assert_held(&ib_addr_lock);

	if (query->relay) {
		query->relay = false;
		wake_batch(next_fellow(query));
	}
}
