/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Alarms, which ring one at a time in a thread that no callback can hold up. */
#ifndef _IB_ADDR_CLOCK_H
#define _IB_ADDR_CLOCK_H

#include <linux/timerqueue.h>

#include "addr.h"

struct ib_addr_alarm {
	struct timerqueue_node node;
	/* Called under the lock, which it may drop. It does a bounded amount of work. */
	void (*ring)(struct ib_addr_alarm *alarm, ktime_t now);
};

static inline void ib_addr_alarm_init(struct ib_addr_alarm *alarm,
				      void (*ring)(struct ib_addr_alarm *alarm, ktime_t now))
{
	timerqueue_init(&alarm->node);
	alarm->ring = ring;
}

static inline bool ib_addr_alarm_is_set(struct ib_addr_alarm *alarm)
{
	return timerqueue_node_queued(&alarm->node);
}

int ib_addr_clock_init(void);
void ib_addr_clock_exit(void);
void ib_addr_alarm_set_locked(struct ib_addr_alarm *alarm, ktime_t when);
void ib_addr_alarm_clear_locked(struct ib_addr_alarm *alarm);

#endif /* _IB_ADDR_CLOCK_H */
