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

/*
 * The order within a hop. Blocking callers come first, so that they are never
 * woken by way of a request that is stuck behind a slow callback.
 */
static unsigned long rank(const struct ib_addr_query *query)
{
	return (unsigned long)query >> 1 | (query->blocking ? 0 : BIT(BITS_PER_LONG - 1));
}

static __always_inline bool precedes(const struct ib_addr_hop *hop, unsigned long hop_rank,
				     const struct ib_addr_query *query)
{
	int cmp = hop_cmp(hop, &query->hop);

	return cmp ? cmp < 0 : hop_rank < rank(query);
}

static __always_inline bool node_less(struct rb_node *a, const struct rb_node *b)
{
	return precedes(&to_query(a)->hop, rank(to_query(a)), to_query(b));
}

static __always_inline int node_cmp(const void *hop, const struct rb_node *node)
{
	return hop_cmp(hop, &to_query(node)->hop);
}

/* The query at @node, if it waits for the same hop as @query */
static struct ib_addr_query *fellow(const struct ib_addr_query *query, struct rb_node *node)
{
	return node && !node_cmp(&query->hop, node) ? to_query(node) : NULL;
}

/*
 * Needs no lock: a waiter joins before it reads a neighbour under that
 * neighbour's lock, and an event follows a change made under the same lock.
 */
bool ib_addr_wait_idle(void)
{
	return !READ_ONCE(nr_waiters);
}

struct ib_addr_query *ib_addr_wait_first_locked(const struct ib_addr_hop *hop)
{
	lockdep_assert_held(&ib_addr_lock);

	return to_query(rb_find_first(hop, &waiters, node_cmp));
}

/* The waiter after @cursor in @cursor's namespace, to which @cursor moves */
struct ib_addr_query *ib_addr_wait_next_locked(struct ib_addr_cursor *cursor)
{
	struct rb_node *node = waiters.rb_node;
	struct ib_addr_query *next = NULL;

	lockdep_assert_held(&ib_addr_lock);

	while (node) {
		if (precedes(&cursor->hop, cursor->rank, to_query(node))) {
			next = to_query(node);
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	if (!next || next->hop.net_cookie != cursor->hop.net_cookie)
		return NULL;

	cursor->hop = next->hop;
	cursor->rank = rank(next);
	return next;
}

/* Wait for the attempt's hop, unless the query does already. */
int ib_addr_wait_join_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	struct ib_addr_query *other;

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
	rb_add(&query->node, &waiters, node_less);
	WRITE_ONCE(nr_waiters, nr_waiters + 1);

	other = fellow(query, rb_next(&query->node)) ?: fellow(query, rb_prev(&query->node));
	if (other)
		query->shared = other->shared;
	else
		memset(&query->shared, 0, sizeof(query->shared));
	return 0;
}

/* Return: whether it was the last waiter for its hop */
bool ib_addr_wait_leave_locked(struct ib_addr_query *query)
{
	bool first = !fellow(query, rb_prev(&query->node));
	struct ib_addr_query *heir = first ? fellow(query, rb_next(&query->node)) : NULL;

	lockdep_assert_held(&ib_addr_lock);

	if (heir)
		heir->shared = query->shared;
	ib_addr_wait_relay_locked(query);

	rb_erase(&query->node, &waiters);
	WRITE_ONCE(nr_waiters, nr_waiters - 1);
	query->waiting = false;
	return first && !heir;
}

static void wake_batch(struct ib_addr_query *query)
{
	int woken = 0;

	for (; query; query = fellow(query, rb_next(&query->node))) {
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
	wake_batch(ib_addr_wait_first_locked(hop));
}

/* A driver calls this before each attempt, to pass on a wake-up that ended here. */
void ib_addr_wait_relay_locked(struct ib_addr_query *query)
{
	lockdep_assert_held(&ib_addr_lock);

	if (query->relay) {
		query->relay = false;
		wake_batch(fellow(query, rb_next(&query->node)));
	}
}
