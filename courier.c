// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * For a task that submits one request after another and sleeps for each, waking
 * a worker on another CPU and being woken by it is most of a hit. The courier
 * is a thread that is pinned to that task's CPU, and runs once the task sleeps.
 *
 * A busy task could starve it there. So an alarm watches it, and if it makes no
 * progress, moves it away and leaves the callbacks to the workers. A per-CPU
 * workqueue would not do, since a callback that had begun could not be moved.
 */
#include <linux/kthread.h>
#include <linux/workqueue.h>

#include "clock.h"
#include "courier.h"

/* Requests that are further apart gain less than the alarm costs. */
#define MAX_GAP_MS	10
/* The clock adds its slack. */
#define PATIENCE_US	250
/* After a recall, so many are left to the workers, and more if it came before a good run. */
#define MIN_REST	8
#define MAX_REST	65536
#define GOOD_RUN	64

static struct task_struct *thread;
static struct workqueue_struct *recall_wq;

/* Under ib_addr_lock */
static struct {
	const struct ib_addr_courier_ops *ops;
	const struct task_struct *sender;	/* who has to pin and wake it */
	int cpu;
	bool booked;		/* a callback waits for it */
	bool sent;		/* it is pinned, and has yet to go back to sleep */
	bool recalled;

	struct ib_addr_alarm watch;
	u32 trips;
	u32 trips_watched;	/* as the alarm last saw it */
	u32 trips_recalled;
	u32 rest;
	u32 rest_left;

	/* Where unbound workers may run, which leaves out isolated CPUs */
	struct cpumask allowed;
	unsigned long surveyed;
} courier;

/* Of the latest offer, under ib_addr_lock. The task is only compared. */
static struct {
	const struct task_struct *task;
	unsigned long sleeps;
	unsigned long time;
} latest;

static bool is_out(void)
{
	return courier.booked || courier.sent;
}

/* Not in the alarm, since with PREEMPT_RT this may have to wait for the thread to run. */
static void move_away(struct work_struct *work)
{
	static struct cpumask anywhere, elsewhere;

	ib_addr_take_lock();
	cpumask_copy(&anywhere, &courier.allowed);
	cpumask_andnot(&elsewhere, &anywhere, cpumask_of(courier.cpu));
	ib_addr_drop_lock();

	/* The other CPUs may be the busy ones, so the scheduler has the last word. */
	if (!cpumask_empty(&elsewhere))
		set_cpus_allowed_ptr(thread, &elsewhere);
	set_cpus_allowed_ptr(thread, &anywhere);
}

static DECLARE_WORK(recall_work, move_away);

static void recall_locked(void)
{
	bool good = courier.trips - courier.trips_recalled >= GOOD_RUN;

	courier.rest = good ? MIN_REST : clamp_t(u32, 4 * courier.rest, MIN_REST, MAX_REST);
	courier.rest_left = courier.rest;
	courier.trips_recalled = courier.trips;
	courier.recalled = true;
	courier.ops->pass_on();
	queue_work(recall_wq, &recall_work);
}

static void watch_locked(void)
{
	courier.trips_watched = courier.trips;
	ib_addr_alarm_set_locked(&courier.watch, ktime_add_us(ktime_get(), PATIENCE_US));
}

static void check_progress(struct ib_addr_alarm *alarm, ktime_t now)
{
	cpumask_copy(&courier.allowed, &current->cpus_mask);
	courier.surveyed = jiffies;

	if (!is_out() || courier.recalled)
		return;
	if (courier.trips == courier.trips_watched)
		recall_locked();
	else
		watch_locked();
}

/* A task that has not slept since its latest offer polls, or is in a burst. */
static bool sleeps_for_each(void)
{
	bool does = latest.task == current && latest.sleeps != current->nvcsw &&
		    jiffies - latest.time <= msecs_to_jiffies(MAX_GAP_MS);

	latest.task = current;
	latest.sleeps = current->nvcsw;
	latest.time = jiffies;
	return does && current->policy == SCHED_NORMAL;
}

/**
 * ib_addr_courier_book_locked() - offer the courier a hit of the current task
 * @ops: how to deliver it
 *
 * No other callback may be waiting, and no worker about to look.
 *
 * Return: whether it is taken. If so, call ib_addr_courier_send() without the lock.
 */
bool ib_addr_courier_book_locked(const struct ib_addr_courier_ops *ops)
{
	int cpu = smp_processor_id();

	lockdep_assert_held(&ib_addr_lock);

	if (!sleeps_for_each() || current == thread)
		return false;
	/* The task that it has woken may be back before it has gone to sleep. */
	if (is_out() && (courier.booked || courier.recalled || courier.cpu != cpu))
		return false;
	if (courier.rest_left) {
		courier.rest_left--;
		return false;
	}

	if (jiffies - courier.surveyed > HZ) {
		ib_addr_alarm_set_locked(&courier.watch, 0);
		return false;
	}
	if (!cpumask_test_cpu(cpu, &courier.allowed))
		return false;

	if (!ib_addr_alarm_is_set(&courier.watch))
		watch_locked();
	courier.ops = ops;
	courier.cpu = cpu;
	courier.booked = true;
	courier.recalled = false;
	WRITE_ONCE(courier.sender, courier.sent ? NULL : current);
	return true;
}

void ib_addr_courier_send(void)
{
	bool wanted;

	if (READ_ONCE(courier.sender) != current)
		return;

	/* If the mask is changing, the thread only starts on another CPU. */
	if (!data_race(cpumask_equal(&thread->cpus_mask, cpumask_of(courier.cpu))))
		set_cpus_allowed_ptr(thread, cpumask_of(courier.cpu));

	ib_addr_take_lock();
	WRITE_ONCE(courier.sender, NULL);
	wanted = !courier.recalled;
	courier.booked = wanted;
	courier.sent = wanted;
	ib_addr_drop_lock();

	if (wanted)
		wake_up_process(thread);
}

bool ib_addr_courier_is_current(void)
{
	return current == thread;
}

static void deliver_locked(void)
	__must_hold(&ib_addr_lock)
{
	while (courier.booked) {
		courier.booked = false;
		if (courier.recalled)
			break;
		courier.ops->call_back();
		courier.trips++;
	}
	courier.sent = false;
	courier.ops->pass_on();
}

static int run_courier(void *unused)
{
	for (;;) {
		ib_addr_take_lock();
		if (courier.sent)
			deliver_locked();
		set_current_state(TASK_IDLE);
		ib_addr_drop_lock();

		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

int ib_addr_courier_init(void)
{
	ib_addr_alarm_init(&courier.watch, check_progress);
	courier.surveyed = jiffies - 2 * HZ;

	recall_wq = alloc_ordered_workqueue("ib_addr_recall", 0);
	if (!recall_wq)
		return -ENOMEM;

	thread = kthread_run(run_courier, NULL, "ib_addr_courier");
	if (IS_ERR(thread)) {
		destroy_workqueue(recall_wq);
		return PTR_ERR(thread);
	}

	ib_addr_never_preempt(thread);
	return 0;
}

/* With no request left, and the clock stopped */
void ib_addr_courier_exit(void)
{
	destroy_workqueue(recall_wq);
	/* By now a real-time task may have its CPU. */
	set_cpus_allowed_ptr(thread, cpu_possible_mask);
	kthread_stop(thread);
}
