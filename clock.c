// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * One timer for all alarms. They do not ring on the engine's workqueue, because
 * a callback there may itself be waiting for a probe or a deadline.
 */
#include <linux/workqueue.h>

#include "clock.h"

/* The timer fires this late, to serve many alarms with one wake-up. */
#define SLACK		NSEC_PER_MSEC
/* Alarms for each reading of the time, and each taking of the lock */
#define RING_BATCH	16

static struct workqueue_struct *clock_wq;
static struct work_struct clock_work;
static struct hrtimer timer;

/* Under ib_addr_lock */
static struct timerqueue_head alarms;
static ktime_t armed;		/* the timer's time; 0 while the work looks after the alarms */
static bool stopped;

/* A timer that is too early does no harm, so clearing an alarm never moves it. */
static void arm_timer(ktime_t when)
{
	if (ktime_add(when, SLACK) < armed) {
		armed = ktime_add(when, SLACK);
		hrtimer_start(&timer, armed, HRTIMER_MODE_ABS_HARD);
	}
}

void ib_addr_alarm_clear_locked(struct ib_addr_alarm *alarm)
{
	lockdep_assert_held(&ib_addr_lock);

	if (ib_addr_alarm_is_set(alarm))
		timerqueue_del(&alarms, &alarm->node);
}

/* Have it ring at @when, unless it is set for earlier. */
void ib_addr_alarm_set_locked(struct ib_addr_alarm *alarm, ktime_t when)
{
	if (ib_addr_alarm_is_set(alarm) && alarm->node.expires <= when)
		return;

	ib_addr_alarm_clear_locked(alarm);
	alarm->node.expires = when;
	timerqueue_add(&alarms, &alarm->node);
	arm_timer(when);
}

/* In the interrupt even with PREEMPT_RT, where a busy task could starve the softirq */
static enum hrtimer_restart timer_fired(struct hrtimer *fired)
{
	queue_work(clock_wq, &clock_work);
	return HRTIMER_NORESTART;
}

/* Return: whether any was due */
static bool ring_batch_locked(void)
	__must_hold(&ib_addr_lock)
{
	struct timerqueue_node *next;
	ktime_t now = ktime_get();
	int i;

	for (i = 0; i < RING_BATCH && (next = timerqueue_getnext(&alarms)); i++) {
		struct ib_addr_alarm *alarm = container_of(next, struct ib_addr_alarm, node);

		if (next->expires > now)
			break;
		timerqueue_del(&alarms, next);
		alarm->ring(alarm, now);
	}
	return i;
}

static void ring_alarms(struct work_struct *work)
{
	struct timerqueue_node *next;

	ib_addr_take_lock();
	armed = 0;
	while (!stopped && ring_batch_locked()) {
		ib_addr_drop_lock();
		ib_addr_relock();
	}
	next = timerqueue_getnext(&alarms);
	if (!stopped) {
		armed = KTIME_MAX;
		if (next)
			arm_timer(next->expires);
	}
	ib_addr_drop_lock();
}

int ib_addr_clock_init(void)
{
	INIT_WORK(&clock_work, ring_alarms);
	timerqueue_init_head(&alarms);
	hrtimer_setup(&timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
	armed = KTIME_MAX;

	/* A storage ULP may wait for a deadline while memory is short. */
	clock_wq = alloc_ordered_workqueue("ib_addr_clock", WQ_MEM_RECLAIM);
	return clock_wq ? 0 : -ENOMEM;
}

/* No alarm rings after this. They can still be set and cleared. */
void ib_addr_clock_exit(void)
{
	ib_addr_take_lock();
	stopped = true;
	armed = 0;
	ib_addr_drop_lock();

	hrtimer_cancel(&timer);
	destroy_workqueue(clock_wq);
}
