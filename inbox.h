/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Where a burst leaves its hits for the worker. Taking the lock for each, the
 * submitter and the worker would spend a quarter of their time waiting for it.
 */
#ifndef _IB_ADDR_INBOX_H
#define _IB_ADDR_INBOX_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/llist.h>

/* This bounds what one emptying costs, which is done under the lock. */
#define INBOX_ROOM 256

struct ib_addr_inbox {
	struct llist_head items;
	atomic_t room;		/* 0 while it is closed */
} ____cacheline_aligned;

/* Whoever opens it must close it later, and empty it after that. */
static inline void ib_addr_inbox_open(struct ib_addr_inbox *inbox)
{
	atomic_set(&inbox->room, INBOX_ROOM);
}

static inline void ib_addr_inbox_close(struct ib_addr_inbox *inbox)
{
	atomic_set(&inbox->room, 0);
	/* Pairs with llist_add() in ib_addr_inbox_post(): we see its item, or it sees no room. */
	smp_mb();
}

static inline bool ib_addr_inbox_reserve(struct ib_addr_inbox *inbox)
{
	return atomic_dec_if_positive(&inbox->room) >= 0;
}

/* Return: whether it will be emptied. If not, the caller has to do that. */
static inline bool ib_addr_inbox_post(struct ib_addr_inbox *inbox, struct llist_node *item)
{
	llist_add(item, &inbox->items);
	return atomic_read(&inbox->room);
}

static inline bool ib_addr_inbox_empty(const struct ib_addr_inbox *inbox)
{
	return llist_empty(&inbox->items);
}

/* Return: all items, oldest first */
static inline struct llist_node *ib_addr_inbox_take(struct ib_addr_inbox *inbox)
{
	return llist_reverse_order(llist_del_all(&inbox->items));
}

#endif /* _IB_ADDR_INBOX_H */
