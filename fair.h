/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A queue that serves its lanes in turn, so that a long lane holds up no other. */
#ifndef _IB_ADDR_FAIR_H
#define _IB_ADDR_FAIR_H

#include <linux/hash.h>
#include <linux/list.h>
#include <linux/uidgid.h>

#include "addr.h"

#define IB_ADDR_LANE_BITS 7

struct ib_addr_lane {
	struct list_head items;
	struct list_head turn;
};

/* An item may leave by list_del(). Its lane then stays in @turns until it comes up. */
struct ib_addr_fair_queue {
	struct list_head turns;
	struct ib_addr_lane lanes[__IB_ADDR_ORIGIN_MAX << IB_ADDR_LANE_BITS];
};

/*
 * Owners are hashed to lanes, so that a hit need not find its owner. Two that
 * meet in one are served in order of arrival. Two origins never meet.
 */
static inline u16 ib_addr_lane_of(u64 net_cookie, kuid_t uid, enum ib_addr_origin origin)
{
	return origin << IB_ADDR_LANE_BITS |
	       hash_64(net_cookie ^ (u64)__kuid_val(uid) << 32, IB_ADDR_LANE_BITS);
}

static inline void ib_addr_fair_init(struct ib_addr_fair_queue *queue)
{
	size_t i;

	INIT_LIST_HEAD(&queue->turns);
	for (i = 0; i < ARRAY_SIZE(queue->lanes); i++) {
		INIT_LIST_HEAD(&queue->lanes[i].items);
		INIT_LIST_HEAD(&queue->lanes[i].turn);
	}
}

/* An @urgent item leads its lane, and has the next turn if that lane was idle. */
static inline void ib_addr_fair_add(struct ib_addr_fair_queue *queue, u16 number,
				    struct list_head *item, bool urgent)
{
	struct ib_addr_lane *lane = &queue->lanes[number];

	if (list_empty(&lane->turn))
		list_add(&lane->turn, urgent ? &queue->turns : queue->turns.prev);
	list_add(item, urgent ? &lane->items : lane->items.prev);
}

static inline bool ib_addr_fair_empty(struct ib_addr_fair_queue *queue)
{
	struct ib_addr_lane *lane;

	while ((lane = list_first_entry_or_null(&queue->turns, struct ib_addr_lane, turn)) &&
	       list_empty(&lane->items))
		list_del_init(&lane->turn);
	return !lane;
}

/* Remove the item whose turn it is from a queue that was just seen not to be empty. */
static inline struct list_head *ib_addr_fair_take(struct ib_addr_fair_queue *queue)
{
	struct ib_addr_lane *lane = list_first_entry(&queue->turns, struct ib_addr_lane, turn);
	struct list_head *item = lane->items.next;

	list_del_init(item);
	if (list_empty(&lane->items))
		list_del_init(&lane->turn);
	else if (!list_is_singular(&queue->turns))
		list_move_tail(&lane->turn, &queue->turns);
	return item;
}

#endif /* _IB_ADDR_FAIR_H */
