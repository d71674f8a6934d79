// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A token bucket with a fair queue in front of it. Only silence costs: a probe
 * that is answered is paid back, so live peers are found at their own pace.
 */
#include "budget.h"
#include "clock.h"

#define PROBES_PER_SEC	200
#define COST		(NSEC_PER_SEC / PROBES_PER_SEC)
/* The queue is served at every beat for so long after an urgent ticket has joined it. */
#define HURRY_MS	1000

/* Under ib_addr_lock */
static ktime_t paid_off;	/* when the bucket will be full again */
static ktime_t hurry_until;
static struct ib_addr_fair_queue tickets = IB_ADDR_FAIR_QUEUE_INIT(tickets);
static struct ib_addr_alarm refill;

static bool pay(ktime_t now)
{
	if (ktime_sub(paid_off, now) > (IB_ADDR_PROBES_AT_ONCE - 1) * COST)
		return false;

	paid_off = ktime_add(max(paid_off, now), COST);
	return true;
}

/* A wake-up costs more than the probes that it sends, and dead peers may be asked for ever. */
static void await_refill(ktime_t now)
{
	unsigned int beats = now < hurry_until ? 1 : IB_ADDR_SLOW_BEATS;

	ib_addr_alarm_set_locked(&refill, ib_addr_next_beat(now, beats));
}

static void queue_ticket(struct ib_addr_ticket *ticket, struct ib_addr_lane *lane, bool urgent,
			 ktime_t now)
{
	ticket->lane = lane;
	ib_addr_fair_add(&tickets, lane, &ticket->link, urgent);
	if (urgent)
		hurry_until = ktime_add_ms(now, HURRY_MS);
	await_refill(now);
}

static void serve_ticket(struct ib_addr_alarm *alarm, ktime_t now)
{
	struct ib_addr_ticket *ticket;

	if (ib_addr_fair_empty(&tickets))
		return;
	if (!pay(now)) {
		await_refill(now);
		return;
	}

	ticket = container_of(ib_addr_fair_take(&tickets), struct ib_addr_ticket, link);
	ib_addr_alarm_set_locked(&refill, now);
	ticket->granted(ticket, now);
}

/* Return: whether a probe is paid for. If not, @ticket is queued in @lane. */
bool ib_addr_budget_take_locked(struct ib_addr_ticket *ticket, struct ib_addr_lane *lane,
				bool urgent, ktime_t now)
{
	lockdep_assert_held(&ib_addr_lock);

	ib_addr_ticket_cancel_locked(ticket);
	if (ib_addr_fair_empty(&tickets) && pay(now))
		return true;

	queue_ticket(ticket, lane, urgent, now);
	return false;
}

/* For a probe that nobody waits for yet. Return: whether fewer than @most are still owed */
bool ib_addr_budget_has_spare_locked(unsigned int most, ktime_t now)
{
	lockdep_assert_held(&ib_addr_lock);

	return ib_addr_fair_empty(&tickets) && ktime_sub(paid_off, now) < (s64)most * COST;
}

/* Put a queued ticket at the head of @lane, unless it has a place there. */
void ib_addr_budget_move_locked(struct ib_addr_ticket *ticket, struct ib_addr_lane *lane)
{
	lockdep_assert_held(&ib_addr_lock);

	if (ticket->lane == lane)
		return;

	ib_addr_ticket_cancel_locked(ticket);
	queue_ticket(ticket, lane, true, ktime_get());
}

/* Pay for probes after the event or, with a negative number, be paid back. */
void ib_addr_budget_charge_locked(int probes)
{
	lockdep_assert_held(&ib_addr_lock);

	paid_off = ktime_add(paid_off, (s64)probes * COST);
	if (probes < 0 && !ib_addr_fair_empty(&tickets))
		ib_addr_alarm_set_locked(&refill, ktime_get());
}

void ib_addr_budget_init(void)
{
	ib_addr_alarm_init(&refill, serve_ticket);
}
