// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The hops. A hop asks on behalf of all its waiters, by the schedule of its
 * state, and wakes them only when it has news. So a crowd costs what its hops cost.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "hop.h"
#include "owner.h"
#include "queueing.h"

/*
 * A softirq wakes this many waiters, and each that leaves wakes one more. If the
 * crowd is still there after a while, the clock wakes the rest, so that another
 * owner's waiter need not stand behind it.
 */
#define WAKE_BATCH	32
#define WAKE_ALL_MS	10

/* A silent hop is asked each second at first, and then at a fraction of its age. */
#define BACKOFF_MIN	NSEC_PER_SEC
#define BACKOFF_MAX	(32 * NSEC_PER_SEC)
#define BACKOFF_SHIFT	4
/* Those times are rounded to a tenth of a second, so that hops share a wake-up. */
#define BACKOFF_BEATS	(100 / IB_ADDR_BEAT_MS)
/* Among so many hops, early retries keep to the beat too, and late ones to the slow beat. */
#define MANY_HOPS	32

/* How long the answer to a unicast may take */
#define UNICAST_MS	30
/* With this much time, a waiter can count on the kernel's own repeat, as verbs cannot. */
#define PATIENT_MS	2000

static bool early_retries = true;
module_param(early_retries, bool, 0644);
MODULE_PARM_DESC(early_retries, "Repeat an unanswered probe twice within a second (default: Y)");

struct schedule {
	struct {
		u16 gap_ms;	/* before it; 0 ends the list */
		u8 probe;
	} steps[5];
	u8 then;		/* the state that the last step leads to */
};

/*
 * Verbs give up after a second, just before the kernel repeats its request, so
 * an unknown neighbour is asked twice more before then. A doubted address has
 * had its unicast on entry, and these are the broadcasts. It stays unconfirmed
 * for as long as the kernel would by default trust a confirmed one.
 */
static const struct schedule schedules[] = {
	[HOP_SOLICITING] = { { { 200, PROBE_EARLY }, { 300, PROBE_EARLY } }, HOP_BACKING_OFF },
	[HOP_NO_ENTRY] = { { { 20, PROBE_URGENT }, { 180, PROBE_URGENT }, { 300, PROBE_URGENT },
			     { 300, PROBE_URGENT } }, HOP_BACKING_OFF },
	[HOP_ASKING] = { { { 250, PROBE_EARLY }, { 500, PROBE_EARLY } }, HOP_BACKING_OFF },
	[HOP_CHECKING] = { { { 500, PROBE_URGENT }, { 500 } }, HOP_UNCONFIRMED },
	[HOP_CONFIRMING] = { { { UNICAST_MS, PROBE_URGENT }, { 50, PROBE_EARLY },
			       { IB_ADDR_GRACE_MS - UNICAST_MS - 50 } }, HOP_UNCONFIRMED },
	[HOP_UNCONFIRMED] = { { { 30000 } }, HOP_ANSWERED },
};

static struct kmem_cache *hop_cache;
static DEFINE_HASHTABLE(hops, 16);
static u32 hash_seed;
static unsigned int nr_hops;
/* For the probes that nobody waits for */
static struct ib_addr_lane nobodys_lane;

static __always_inline struct hlist_head *bucket_of(const struct ib_addr_hop_id *id)
{
	return &hops[jhash2((const u32 *)id, sizeof(*id) / sizeof(u32), hash_seed) % HASH_SIZE(hops)];
}

/*
 * Needs no lock: a new hop's entry is read again under the neighbour's lock,
 * and an event follows a change made under the same lock.
 */
bool ib_addr_hops_idle(void)
{
	return !READ_ONCE(nr_hops);
}

static __always_inline struct ib_addr_hop *find(const struct ib_addr_hop_id *id)
{
	struct ib_addr_hop *hop;

	lockdep_assert_held(&ib_addr_lock);

	hlist_for_each_entry(hop, bucket_of(id), index)
		if (ib_addr_hop_equal(&hop->probe.id, id))
			break;
	return hop;
}

struct ib_addr_hop *ib_addr_hop_find_locked(const struct ib_addr_hop_id *id)
{
	return find(id);
}

static bool has_waiters(const struct ib_addr_hop *hop)
{
	return !list_empty(&hop->waiters) || !list_empty(&hop->to_wake);
}

static void free_hop(struct ib_addr_hop *hop)
{
	if (hop->ops->forget_locked)
		hop->ops->forget_locked(hop);
	ib_addr_alarm_clear_locked(&hop->alarm);
	ib_addr_ticket_cancel_locked(&hop->ticket);
	hlist_del(&hop->index);
	WRITE_ONCE(nr_hops, nr_hops - 1);
	kmem_cache_free(hop_cache, hop);
}

/*
 * Without waiters, a hop that is soliciting stays until its next step, so that
 * a loop of resolve and cancel keeps to one schedule.
 */
static __always_inline void put(struct ib_addr_hop *hop)
{
	if (has_waiters(hop) || ib_addr_hop_doubts(hop->probe.state))
		return;

	if (hop->probe.state == HOP_SOLICITING)
		ib_addr_ticket_cancel_locked(&hop->ticket);
	else
		free_hop(hop);
}

/* The caller is done with it. */
void ib_addr_hop_put_locked(struct ib_addr_hop *hop)
{
	put(hop);
}

/* Return: whether there was one */
static __always_inline bool wake_next(struct ib_addr_hop *hop)
{
	struct ib_addr_query *query;

	query = list_first_entry_or_null(&hop->to_wake, struct ib_addr_query, link);
	if (query) {
		list_move_tail(&query->link, &hop->waiters);
		query->wake(query);
	}
	return query;
}

static void wake_batch(struct ib_addr_hop *hop, unsigned int rest_in_ms)
{
	int i;

	for (i = 0; i < WAKE_BATCH && wake_next(hop); i++)
		;
	if (!list_empty(&hop->to_wake))
		ib_addr_alarm_set_locked(&hop->alarm, ktime_add_ms(ktime_get(), rest_in_ms));
}

static void wake_waiters(struct ib_addr_hop *hop)
{
	list_splice_tail_init(&hop->waiters, &hop->to_wake);
	wake_batch(hop, WAKE_ALL_MS);
}

/*
 * The kernel can choose another gateway with no change of routes, as when it
 * finds this one dead, and a rule for the device may name one. So a few
 * waiters look, and the rest follow if one moves.
 */
static void send_scouts(struct ib_addr_hop *hop, int count)
{
	if (!hop->probe.gateway && !hop->forks)
		return;

	hop->scouting = true;
	while (count-- && !list_empty(&hop->waiters))
		list_move_tail(hop->waiters.next, &hop->to_wake);
	wake_batch(hop, WAKE_ALL_MS);
}

/* That of the least busy owner, so that a flood holds back no hop that another wants too */
static struct ib_addr_lane *choose_lane(struct ib_addr_hop *hop)
{
	struct ib_addr_query *query, *best = NULL;
	int seen = 0;

	list_for_each_entry(query, &hop->waiters, link) {
		if (!best || ib_addr_owner_load_locked(query) < ib_addr_owner_load_locked(best))
			best = query;
		if (++seen == WAKE_BATCH)
			break;
	}
	return best ? ib_addr_owner_lane(best, hop->probe.gateway) : &nobodys_lane;
}

/* Many depend on a gateway, and a peer that found no room has yet to be asked. */
static bool is_pressing(const struct ib_addr_hop *hop)
{
	return hop->probe.no_room || hop->probe.gateway;
}

static ktime_t next_late_probe(const struct ib_addr_hop *hop, ktime_t from)
{
	s64 gap = clamp_t(s64, (from - hop->entered) >> BACKOFF_SHIFT, BACKOFF_MIN, BACKOFF_MAX);
	bool slow = nr_hops >= MANY_HOPS && !is_pressing(hop);

	return ib_addr_next_beat(from + gap, slow ? IB_ADDR_SLOW_BEATS : BACKOFF_BEATS);
}

static void plan_step(struct ib_addr_hop *hop, ktime_t from)
{
	u16 gap_ms = schedules[hop->probe.state].steps[hop->step].gap_ms;

	if (hop->probe.state == HOP_BACKING_OFF)
		hop->due = next_late_probe(hop, from);
	else if (hop->probe.state == HOP_SOLICITING && nr_hops >= MANY_HOPS)
		hop->due = ib_addr_next_beat(ktime_add_ms(from, gap_ms), 1);
	else
		hop->due = gap_ms ? ktime_add_ms(from, gap_ms) : 0;
	if (hop->due)
		ib_addr_alarm_set_locked(&hop->alarm, hop->due);
}

static void set_state(struct ib_addr_hop *hop, enum ib_addr_hop_state state, ktime_t when)
{
	hop->probe.state = state;
	hop->entered = when;
	hop->step = 0;
	/* The first probe is the kernel's. */
	if (state == HOP_SOLICITING)
		hop->probed = when;
	plan_step(hop, when);
}

/* Start the schedule of @state at @when, which may be still to come. */
void ib_addr_hop_enter_locked(struct ib_addr_hop *hop, enum ib_addr_hop_state state, ktime_t when)
{
	lockdep_assert_held(&ib_addr_lock);

	ib_addr_ticket_cancel_locked(&hop->ticket);
	set_state(hop, state, when);
}

/* There is no more to ask. Takes bounded time however many wait, and may free the hop. */
void ib_addr_hop_answer_locked(struct ib_addr_hop *hop)
{
	if (hop->paid)
		ib_addr_budget_charge_locked(-1);
	hop->paid = false;

	ib_addr_hop_enter_locked(hop, HOP_ANSWERED, 0);
	wake_waiters(hop);
	ib_addr_hop_put_locked(hop);
}

static bool is_asked_once(const struct ib_addr_hop *hop)
{
	return !hop->step && (hop->probe.state == HOP_SOLICITING || hop->probe.state == HOP_CONFIRMING);
}

/* A neighbour has answered. */
void ib_addr_hop_heard_locked(const struct ib_addr_hop *hop)
{
	if (!hop->probed)
		return;

	/* After a repeat, the answer may be to either probe, and says nothing of a queue. */
	if (is_asked_once(hop))
		ib_addr_queueing_note_locked(&hop->probe.id, hop->probed);
	if (hop->ahead)
		++*hop->ahead;
}

/* A caller's grace is never drawn out. */
static bool may_put_off_repeat(const struct ib_addr_hop *hop, ktime_t now)
{
	return is_asked_once(hop) && (hop->probe.state == HOP_SOLICITING ? !hop->hurried : !!hop->ahead) &&
	       ib_addr_is_queueing_locked(&hop->probe.id, hop->probed, now);
}

/* The kernel has given up on it. Leave the entry FAILED for a while, for routing to see. */
void ib_addr_hop_failed_locked(struct ib_addr_hop *hop)
{
	if (hop->probe.gateway && hop->probe.state == HOP_BACKING_OFF) {
		ib_addr_ticket_cancel_locked(&hop->ticket);
		plan_step(hop, ktime_get());
	}
	/* From here on, no answer is taken to be on its way. */
	if (hop->probe.state == HOP_SOLICITING)
		hop->probed = 0;
	send_scouts(hop, WAKE_BATCH);
}

static void note_room_locked(const struct ib_addr_hop_id *id, bool room, ktime_t now)
{
	struct ib_addr_hop *hop = ib_addr_hop_find_locked(id);

	if (!hop)
		return;
	hop->probe.no_room = !room;

	/* Its early retries must not come before the first probes of others. */
	if (room && hop->probe.state == HOP_NO_ENTRY)
		ib_addr_hop_enter_locked(hop, ib_addr_lane_empty(choose_lane(hop)) ?
					      HOP_SOLICITING : HOP_BACKING_OFF, now);
}

/* Every probe leaves from here, once the budget allows. */
static void send_probe_unlock(struct ib_addr_hop *hop, ktime_t now, struct neighbour *entry)
	__releases(&ib_addr_lock)
{
	const struct ib_addr_hop_ops *ops = hop->ops;
	struct ib_addr_probe probe = hop->probe;
	bool about_room;
	int frames;

	hop->probed = now;
	if (probe.kind == PROBE_LATE && probe.state == HOP_BACKING_OFF)
		send_scouts(hop, 1);
	hop->paid |= probe.kind != PROBE_FREE;
	if (!hop->due)
		plan_step(hop, now);

	ib_addr_drop_lock();
	rcu_read_lock();
	frames = ops->send(&probe, entry);
	rcu_read_unlock();

	about_room = frames < 0 || probe.no_room || probe.state == HOP_NO_ENTRY;
	if (frames <= 1 && !about_room)
		return;

	ib_addr_take_lock();
	if (frames > 1)
		ib_addr_budget_charge_locked(frames - 1);
	if (about_room)
		note_room_locked(&probe.id, frames >= 0, now);
	ib_addr_drop_lock();
}

static void send_probe_locked(struct ib_addr_hop *hop, ktime_t now)
	__must_hold(&ib_addr_lock)
{
	send_probe_unlock(hop, now, NULL);
	ib_addr_take_lock();
}

static void probe_granted(struct ib_addr_ticket *ticket, ktime_t now)
	__must_hold(&ib_addr_lock)
{
	send_probe_locked(container_of(ticket, struct ib_addr_hop, ticket), now);
}

/* Return: whether such a probe is to leave now. If it is only the budget that says no, it queues. */
static bool pass_gate(struct ib_addr_hop *hop, enum ib_addr_probe_kind kind, ktime_t now)
{
	bool urgent = kind != PROBE_LATE || is_pressing(hop);

	if (kind == PROBE_NONE || (kind == PROBE_EARLY && !READ_ONCE(early_retries)))
		return false;
	/* One that is queued already keeps its place. */
	if (kind == PROBE_LATE && ib_addr_ticket_queued(&hop->ticket))
		return false;

	if (kind == PROBE_EARLY && hop->ops->claim_free_locked && hop->ops->claim_free_locked(hop)) {
		ib_addr_ticket_cancel_locked(&hop->ticket);
		kind = PROBE_FREE;
	}

	hop->probe.kind = kind;
	return kind == PROBE_FREE ||
	       ib_addr_budget_take_locked(&hop->ticket, choose_lane(hop), urgent, now);
}

/**
 * ib_addr_hop_probe_unlock() - send a probe, now or when the budget allows, and drop the lock
 * @hop: who is asked
 * @kind: how the probe stands with the budget
 * @now: the time
 * @entry: the hop's neighbour entry if the caller holds it, which spares a look-up, or NULL
 */
void ib_addr_hop_probe_unlock(struct ib_addr_hop *hop, enum ib_addr_probe_kind kind, ktime_t now,
			      struct neighbour *entry)
	__releases(&ib_addr_lock)
{
	if (pass_gate(hop, kind, now))
		send_probe_unlock(hop, now, entry);
	else
		ib_addr_drop_lock();
}

static void take_step(struct ib_addr_hop *hop, ktime_t now)
	__must_hold(&ib_addr_lock)
{
	const struct schedule *schedule = &schedules[hop->probe.state];
	enum ib_addr_probe_kind kind = schedule->steps[hop->step].probe;

	if (hop->forks && hop->probe.state == HOP_SOLICITING)
		send_scouts(hop, 1);

	if (hop->probe.state == HOP_BACKING_OFF) {
		/* No timer runs until the probe is out, so a long queue costs no time. */
		hop->due = 0;
		kind = PROBE_LATE;
	} else if (may_put_off_repeat(hop, now)) {
		plan_step(hop, now);
		return;
	} else if (schedule->steps[++hop->step].gap_ms) {
		plan_step(hop, now);
	} else {
		set_state(hop, schedule->then, now);
		if (schedule->then != HOP_BACKING_OFF)
			wake_waiters(hop);
		if (schedule->then == HOP_ANSWERED) {
			ib_addr_ticket_cancel_locked(&hop->ticket);
			ib_addr_hop_put_locked(hop);
			return;
		}
	}

	/* Reading ahead gives up if the budget is low, and the first caller asks again. */
	if (kind != PROBE_NONE && hop->ahead &&
	    (!hop->probed || !ib_addr_budget_has_spare_locked(IB_ADDR_PROBES_AHEAD, now))) {
		ib_addr_ticket_cancel_locked(&hop->ticket);
		hop->probed = 0;
		return;
	}
	if (pass_gate(hop, kind, now))
		send_probe_locked(hop, now);
}

static void hop_alarm(struct ib_addr_alarm *alarm, ktime_t now)
	__must_hold(&ib_addr_lock)
{
	struct ib_addr_hop *hop = container_of(alarm, struct ib_addr_hop, alarm);

	wake_batch(hop, 0);
	if (!hop->due)
		return;

	if (now < hop->due)
		ib_addr_alarm_set_locked(alarm, hop->due);
	else if (has_waiters(hop) || ib_addr_hop_doubts(hop->probe.state))
		take_step(hop, now);
	else
		free_hop(hop);
}

/* As ib_addr_hop_get_locked(), for an @id that is known to have no hop */
struct ib_addr_hop *ib_addr_hop_new_locked(const struct ib_addr_hop_id *id,
					   const struct ib_addr_hop_ops *ops)
{
	struct ib_addr_hop *hop = kmem_cache_zalloc(hop_cache, GFP_ATOMIC | __GFP_NOWARN);

	if (!hop)
		return NULL;

	hop->probe.id = *id;
	hop->ops = ops;
	INIT_LIST_HEAD(&hop->waiters);
	INIT_LIST_HEAD(&hop->to_wake);
	INIT_LIST_HEAD(&hop->ticket.link);
	hop->ticket.granted = probe_granted;
	ib_addr_alarm_init(&hop->alarm, hop_alarm);
	hlist_add_head(&hop->index, bucket_of(id));
	WRITE_ONCE(nr_hops, nr_hops + 1);
	return hop;
}

/**
 * ib_addr_hop_get_locked() - find or make the hop that an attempt leads to
 * @query: the query, which waits for this hop or for none
 * @attempt: its route
 * @ops: how to ask
 *
 * A new hop is HOP_ANSWERED. Before it drops the lock, the caller joins it, has
 * it enter another state, or puts it.
 *
 * Return: the hop, or NULL for lack of memory.
 */
struct ib_addr_hop *ib_addr_hop_get_locked(const struct ib_addr_query *query,
					   const struct ib_addr_attempt *attempt,
					   const struct ib_addr_hop_ops *ops)
{
	struct ib_addr_hop *hop = query->hop ?: ib_addr_hop_find_locked(&attempt->hop);

	return hop ?: ib_addr_hop_new_locked(&attempt->hop, ops);
}

static __always_inline void add_waiter(struct ib_addr_hop *hop, struct ib_addr_query *query)
{
	struct ib_addr_query *last = list_empty(&hop->waiters) ? NULL :
				     list_last_entry(&hop->waiters, struct ib_addr_query, link);
	struct ib_addr_lane *lane;

	lockdep_assert_held(&ib_addr_lock);

	/* A crowd is woken in order, but it hides neither a newcomer nor a blocking caller. */
	query->hop = hop;
	if (!query->blocking && (!last || last->owner == query->owner)) {
		list_add_tail(&query->link, &hop->waiters);
		return;
	}

	list_add(&query->link, &hop->waiters);
	lane = ib_addr_owner_lane(query, hop->probe.gateway);
	if (ib_addr_ticket_queued(&hop->ticket) && choose_lane(hop) == lane)
		ib_addr_budget_move_locked(&hop->ticket, lane);
}

static __always_inline int join(struct ib_addr_hop *hop, struct ib_addr_query *query,
				struct ib_addr_attempt *attempt)
{
	int err = ib_addr_owner_admit_locked(query, attempt);

	if (!err && !query->hop) {
		add_waiter(hop, query);
		hop->probe.src = attempt->src;
		hop->probe.gateway |= attempt->via == IB_ADDR_VIA_GATEWAY;
		hop->forks |= attempt->forks;
		hop->hurried |= query->timeout_ms < PATIENT_MS;
	}
	return err;
}

/* Have the query wait here, unless it does already. Return: 0, -ENOBUFS or -ENOMEM */
int ib_addr_hop_join_locked(struct ib_addr_hop *hop, struct ib_addr_query *query,
			    struct ib_addr_attempt *attempt)
{
	return join(hop, query, attempt);
}

/* Return: whether a new query's hop was soliciting, with nothing more to do for it than to wait */
bool ib_addr_hop_join_crowd_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	struct ib_addr_hop *hop = find(&attempt->hop);

	if (hop && hop->probe.state == HOP_SOLICITING && !hop->probe.no_room &&
	    !join(hop, query, attempt))
		return true;

	attempt->cause = IB_ADDR_CAUSE_NONE;
	return false;
}

/* Does nothing if the query has no hop. */
void ib_addr_hop_leave_locked(struct ib_addr_query *query)
{
	struct ib_addr_hop *hop = query->hop;

	lockdep_assert_held(&ib_addr_lock);

	if (!hop)
		return;

	list_del(&query->link);
	query->hop = NULL;
	query->had_address = false;
	wake_next(hop);
	put(hop);
}

/* Leave because the route leads elsewhere, or nowhere. */
void ib_addr_hop_desert_locked(struct ib_addr_query *query)
{
	struct ib_addr_hop *hop = query->hop;

	if (hop && hop->scouting) {
		hop->scouting = false;
		list_del_init(&query->link);
		wake_waiters(hop);
	}
	ib_addr_hop_leave_locked(query);
}

int ib_addr_hops_init(void)
{
	hash_seed = get_random_u32();
	ib_addr_budget_init();
	ib_addr_lane_init(&nobodys_lane);
	hop_cache = KMEM_CACHE(ib_addr_hop, SLAB_ACCOUNT);
	return hop_cache ? 0 : -ENOMEM;
}

/* With no waiter left, and the clock stopped */
void ib_addr_hops_exit(void)
{
	struct hlist_node *next;
	struct ib_addr_hop *hop;
	size_t bucket;

	hash_for_each_safe(hops, bucket, next, hop, index) {
		ib_addr_take_lock();
		free_hop(hop);
		ib_addr_drop_lock();
	}
	kmem_cache_destroy(hop_cache);
}
