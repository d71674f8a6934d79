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

/* Alarms that recur for as long as somebody waits keep to one beat, and so share their wake-ups. */
#define IB_ADDR_BEAT_MS 50
/* Where no caller would notice, they keep to every fifth one. */
#define IB_ADDR_SLOW_BEATS 5

/* Return: the first time after @when that is a whole number of periods of so many @beats */
static inline ktime_t ib_addr_next_beat(ktime_t when, unsigned int beats)
{
	const s64 period = (s64)beats * IB_ADDR_BEAT_MS * NSEC_PER_MSEC;

	return (ktime_divns(when, period) + 1) * period;
}

int ib_addr_clock_init(void);
void ib_addr_clock_exit(void);
void ib_addr_alarm_set_locked(struct ib_addr_alarm *alarm, ktime_t when);
void ib_addr_alarm_clear_locked(struct ib_addr_alarm *alarm);

#endif /* _IB_ADDR_CLOCK_H */
