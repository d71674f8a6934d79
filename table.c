// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A table that is full evicts FAILED entries, and others that have no timer and
 * have not changed for five seconds. The in-tree resolver leaves dead and STALE
 * peers in that state, so our retries and confirmations must too.
 */
#include "clock.h"
#include "netns.h"
#include "table.h"

#define EVICTABLE_AGE	(5 * HZ + 1)
#define ROUND_TRIP	(HZ / 8)
/* Each try at a full table scans it, and logs a line. */
#define FULL_PAUSE	(HZ / 10)

/* An entry that was STALE, and is REACHABLE because we asked */
struct loan {
	struct list_head link;
	struct ib_addr_hop_id id;
	unsigned long stale_since;
	unsigned long reachable_since;
};

static struct share {
	struct neigh_table *table;
	unsigned long was_full;		/* in jiffies */

	/* Under ib_addr_lock */
	struct list_head loans;		/* oldest first */
	unsigned int nr_loans;
	struct ib_addr_alarm alarm;
} shares[2];

/* When some neighbour last answered, in jiffies */
static unsigned long last_answer;
static atomic_t nr_answers;

static struct share *share_of(const struct ib_addr_hop_id *id)
{
	return &shares[id->protocol == IB_ADDR_ND];
}

static const void *key_of(const struct ib_addr_hop_id *id)
{
	return id->protocol == IB_ADDR_ND ? (const void *)&id->addr : &id->addr.s6_addr32[3];
}

static bool within(const unsigned long *stamp, unsigned long span)
{
	return jiffies - READ_ONCE(*stamp) < span;
}

void ib_addr_table_read_id(const struct neighbour *n, struct ib_addr_hop_id *id)
{
	id->net_cookie = ib_addr_net_cookie(dev_net(n->dev));
	id->ifindex = n->dev->ifindex;
	if (n->tbl->family == AF_INET6) {
		id->protocol = IB_ADDR_ND;
		id->addr = *(const struct in6_addr *)n->primary_key;
	} else {
		id->protocol = IB_ADDR_ARP;
		ipv6_addr_set_v4mapped(*(const __be32 *)n->primary_key, &id->addr);
	}
}

struct neigh_table *ib_addr_table_of(const struct ib_addr_hop_id *id)
{
	return share_of(id)->table;
}

/* Whether the kernel has begun to evict */
bool ib_addr_table_is_crowded(const struct neigh_table *table)
{
	return atomic_read(&table->gc_entries) >= READ_ONCE(table->gc_thresh2);
}

/* Under the RCU read lock. Return: the entry with a reference, or NULL */
struct neighbour *ib_addr_table_find(const struct ib_addr_hop_id *id, struct net_device *dev)
{
	struct neighbour *n = ib_addr_table_peek(id, dev);

	return n && refcount_inc_not_zero(&n->refcnt) ? n : NULL;
}

void ib_addr_table_saw_answer(void)
{
	WRITE_ONCE(last_answer, jiffies);
	atomic_inc(&nr_answers);
}

/* How many neighbours have answered while anything waited. It wraps. */
u32 ib_addr_table_answers(void)
{
	return atomic_read(&nr_answers);
}

/*
 * Whether a repeated question may take a slot, and perhaps evict a STALE entry.
 * In a crowded table it may only when the in-tree resolver would do the same,
 * which is after any neighbour has answered.
 */
bool ib_addr_table_may_ask_again(const struct neigh_table *table)
{
	return !ib_addr_table_is_crowded(table) || within(&last_answer, 2 * HZ);
}

/**
 * ib_addr_table_add() - make an entry for the answer to a probe of ours
 * @id: the hop
 * @dev: its device
 * @first: whether the peer has never been asked
 *
 * Return: the entry with a reference, NULL to give way, or an error if there is no room.
 */
struct neighbour *ib_addr_table_add(const struct ib_addr_hop_id *id, struct net_device *dev,
				    bool first)
{
	struct share *share = share_of(id);
	struct neigh_table *table = share->table;
	struct neighbour *n;

	if (!first && !ib_addr_table_may_ask_again(table))
		return NULL;
	if (within(&share->was_full, FULL_PAUSE) &&
	    atomic_read(&table->gc_entries) >= READ_ONCE(table->gc_thresh3))
		return ERR_PTR(-ENOBUFS);

	n = neigh_create(table, key_of(id), dev);
	if (IS_ERR(n))
		WRITE_ONCE(share->was_full, jiffies);
	ib_addr_table_give_way(table);
	return n;
}

/*
 * Have an entry that nobody is resolving take an answer, and yet be as easy to
 * evict as a FAILED one. ARP updates a FAILED entry, but ND does not. The answer
 * to a @first question gets time to come, or the next question would evict it.
 */
void ib_addr_table_listen(struct neighbour *n, bool first)
{
	write_lock_bh(&n->lock);
	if (n->nud_state == NUD_FAILED && n->tbl->family == AF_INET6)
		WRITE_ONCE(n->nud_state, NUD_NONE);
	if (n->nud_state == NUD_NONE) {
		n->updated = jiffies - EVICTABLE_AGE + (first ? ROUND_TRIP : 0);
		WRITE_ONCE(n->used, jiffies - NEIGH_VAR(n->parms, GC_STALETIME));
	}
	write_unlock_bh(&n->lock);
}

static struct loan *take_oldest(struct share *share)
{
	struct loan *loan = list_first_entry_or_null(&share->loans, struct loan, link);

	if (loan) {
		list_del(&loan->link);
		WRITE_ONCE(share->nr_loans, share->nr_loans - 1);
	}
	return loan;
}

/* Note that our probe has made an entry REACHABLE, and so has taken its slot from the host. */
void ib_addr_table_borrow_locked(const struct ib_addr_hop_id *id, unsigned long stale_since,
				 unsigned long reachable_since)
{
	struct share *share = share_of(id);
	struct loan *loan;

	lockdep_assert_held(&ib_addr_lock);

	/* No more than these can be current, since a crowded table gets no confirmations. */
	if (share->nr_loans > READ_ONCE(share->table->gc_thresh2))
		loan = take_oldest(share);
	else
		loan = kmalloc(sizeof(*loan), GFP_ATOMIC | __GFP_NOWARN);
	if (!loan)
		return;

	loan->id = *id;
	loan->stale_since = stale_since;
	loan->reachable_since = reachable_since;
	list_add_tail(&loan->link, &share->loans);
	WRITE_ONCE(share->nr_loans, share->nr_loans + 1);
}

/*
 * Make it STALE again, unless it has changed since. neigh_update() could not
 * test that first, and would leave it too young to evict.
 */
static void undo_confirmation(struct neighbour *n, const struct loan *loan)
{
	bool undo;

	write_lock_bh(&n->lock);
	undo = n->nud_state == NUD_REACHABLE && n->updated == loan->reachable_since &&
	       timer_delete(&n->timer);
	if (undo) {
		WRITE_ONCE(n->nud_state, NUD_STALE);
		WRITE_ONCE(n->output, n->ops->output);
		n->updated = loan->stale_since;
	}
	write_unlock_bh(&n->lock);

	/* The timer had a reference. */
	if (undo)
		neigh_release(n);
}

static void repay_loan(struct ib_addr_alarm *alarm, ktime_t now)
	__must_hold(&ib_addr_lock)
{
	struct share *share = container_of(alarm, struct share, alarm);
	struct loan *loan = take_oldest(share);
	struct net_device *dev;
	struct neighbour *n;

	if (!loan)
		return;
	ib_addr_alarm_set_locked(alarm, now);

	ib_addr_drop_lock();
	rcu_read_lock();
	dev = ib_addr_find_dev(&loan->id);
	n = dev ? ib_addr_table_find(&loan->id, dev) : NULL;
	if (n) {
		undo_confirmation(n, loan);
		neigh_release(n);
		WRITE_ONCE(share->was_full, jiffies - FULL_PAUSE);
	}
	rcu_read_unlock();
	kfree(loan);
	ib_addr_take_lock();
}

/* If the table has become crowded, give back the slots that our confirmations took. */
void ib_addr_table_give_way(const struct neigh_table *table)
{
	struct share *share = &shares[table->family == AF_INET6];

	if (!READ_ONCE(share->nr_loans) || !ib_addr_table_is_crowded(table))
		return;

	ib_addr_take_lock();
	ib_addr_alarm_set_locked(&share->alarm, ktime_get());
	ib_addr_drop_lock();
}

void ib_addr_table_init(void)
{
	struct share *share;

	shares[0].table = &arp_tbl;
#if IS_ENABLED(CONFIG_IPV6)
	shares[1].table = &nd_tbl;
#endif
	for (share = shares; share < shares + ARRAY_SIZE(shares); share++) {
		INIT_LIST_HEAD(&share->loans);
		ib_addr_alarm_init(&share->alarm, repay_loan);
	}
}

/* With the clock stopped. The entries go STALE in their own time. */
void ib_addr_table_exit(void)
{
	struct share *share;

	for (share = shares; share < shares + ARRAY_SIZE(shares); share++)
		while (share->nr_loans)
			kfree(take_oldest(share));
}
