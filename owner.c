// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The owners. Each keeps its waiting queries sorted by deadline, and wakes one
 * when that has come, or all when the routes of its namespace have changed.
 */
#include <linux/memcontrol.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <rdma/rdma_cm.h>

#include "clock.h"
#include "fair.h"
#include "netns.h"
#include "owner.h"

/* Wake-ups for each turn of the clock, which serves the other owners in between */
#define WAKE_BATCH	32
/* Between two sweeps, for each waiter, so that restless routes cost 1% of a core or less */
#define REST_US		500

static unsigned int max_pending = 1 << 20;
module_param(max_pending, uint, 0644);
MODULE_PARM_DESC(max_pending, "Most requests of one owner that may wait at once (default: 1048576)");

/* Under ib_addr_lock, but for @id and @memcg, which do not change */
struct ib_addr_owner {
	struct rb_node node;
	struct ib_addr_owner_id id;
	struct mem_cgroup *memcg;
	struct ib_addr_alarm alarm;
	struct ib_addr_lane probes;		/* that wait for the budget */
	struct ib_addr_lane gateway_probes;	/* apart, or those for newer peers would bury them */

	struct rb_root waiters;
	unsigned int nr_waiters;
	struct ib_addr_query *last;
	struct ib_addr_query *next_due;		/* the first not yet woken for its deadline */

	struct ib_addr_query *next_swept;	/* during a sweep, the next to wake */
	ktime_t next_look;
	ktime_t swept;				/* when the latest sweep began */
	u32 routes;				/* the generation that the waiters have seen */
	bool in_doubt;				/* sweep, whatever the generation */
};

static struct rb_root owners;

#define to_owner(ptr) rb_entry_safe(ptr, struct ib_addr_owner, node)
#define to_query(ptr) rb_entry_safe(ptr, struct ib_addr_query, node)

/* The namespace comes first and then the user, which makes each scope one run. */
static int id_cmp(const void *key, const struct rb_node *node)
{
	const struct ib_addr_owner_id *a = key, *b = &to_owner(node)->id;

	if (a->net_cookie != b->net_cookie)
		return a->net_cookie < b->net_cookie ? -1 : 1;
	if (!uid_eq(a->uid, b->uid))
		return uid_lt(a->uid, b->uid) ? -1 : 1;
	if (a->routes_cookie != b->routes_cookie)
		return a->routes_cookie < b->routes_cookie ? -1 : 1;
	return (int)a->origin - (int)b->origin;
}

static bool in_scope(const struct ib_addr_owner *owner, const struct ib_addr_owner_id *id,
		     enum ib_addr_scope scope)
{
	return scope == IB_ADDR_SCOPE_HOST ||
	       (owner->id.net_cookie == id->net_cookie &&
		(scope == IB_ADDR_SCOPE_NET || uid_eq(owner->id.uid, id->uid)));
}

static bool owner_less(struct rb_node *a, const struct rb_node *b)
{
	return id_cmp(&to_owner(a)->id, b) < 0;
}

static __always_inline bool precedes(ktime_t deadline, unsigned long query, const struct rb_node *b)
{
	if (deadline != to_query(b)->deadline)
		return deadline < to_query(b)->deadline;
	return query < (unsigned long)to_query(b);
}

static __always_inline bool query_less(struct rb_node *a, const struct rb_node *b)
{
	return precedes(to_query(a)->deadline, (unsigned long)to_query(a), b);
}

static struct ib_addr_query *next_waiter(struct ib_addr_query *query)
{
	return to_query(rb_next(&query->node));
}

/* Most callers give one timeout, so most queries come last and need no search. */
static void sort_in(struct ib_addr_owner *owner, struct ib_addr_query *query)
{
	struct rb_node *last = owner->last ? &owner->last->node : NULL;

	if (last && query_less(&query->node, last)) {
		rb_add(&query->node, &owner->waiters, query_less);
		return;
	}
	rb_link_node(&query->node, last, last ? &last->rb_right : &owner->waiters.rb_node);
	rb_insert_color(&query->node, &owner->waiters);
	owner->last = query;
}

static void free_owner(struct ib_addr_owner *owner)
{
	ib_addr_alarm_clear_locked(&owner->alarm);
	ib_addr_lane_exit(&owner->probes);
	ib_addr_lane_exit(&owner->gateway_probes);
	rb_erase(&owner->node, &owners);
	mem_cgroup_put(owner->memcg);
	kfree(owner);
}

/* No event tells of all changes to routing, so an owner keeps looking. */
static void plan_look(struct ib_addr_owner *owner, ktime_t now)
{
	owner->next_look = ib_addr_next_beat(now, IB_ADDR_SLOW_BEATS);
}

static void look_at_routes(struct ib_addr_owner *owner, ktime_t now)
{
	struct net *net;
	u32 routes;

	rcu_read_lock();
	net = ib_addr_find_net(owner->id.routes_cookie);
	routes = net ? ib_addr_routes_generation(net) : 0;
	rcu_read_unlock();

	plan_look(owner, now);
	if ((routes == owner->routes && !owner->in_doubt) ||
	    (owner->swept && ktime_us_delta(now, owner->swept) < (s64)owner->nr_waiters * REST_US))
		return;

	owner->routes = routes;
	owner->in_doubt = false;
	owner->next_swept = to_query(rb_first(&owner->waiters));
	owner->swept = now;
}

/* Wake those from *@next on whose deadline is not after @until, up to a batch. */
static void wake_batch(struct ib_addr_query **next, ktime_t until)
{
	struct ib_addr_query *query;
	int i;

	for (i = 0; i < WAKE_BATCH && (query = *next) && query->deadline <= until; i++) {
		*next = next_waiter(query);
		query->wake(query);
	}
}

/* An owner without waiters stays until now, for a caller that asks for one peer after another. */
static void owner_alarm(struct ib_addr_alarm *alarm, ktime_t now)
{
	struct ib_addr_owner *owner = container_of(alarm, struct ib_addr_owner, alarm);
	ktime_t next;

	if (!owner->nr_waiters && ib_addr_lane_empty(&owner->probes) &&
	    ib_addr_lane_empty(&owner->gateway_probes)) {
		free_owner(owner);
		return;
	}

	wake_batch(&owner->next_due, now);
	if (!owner->next_swept && now >= owner->next_look)
		look_at_routes(owner, now);
	wake_batch(&owner->next_swept, KTIME_MAX);

	next = owner->next_swept ? now : owner->next_look;
	if (owner->next_due)
		next = min(next, owner->next_due->deadline);
	ib_addr_alarm_set_locked(alarm, max(next, now));
}

/* Called in the context of the query's submitter, whose cgroup pays. */
static struct ib_addr_owner *get_owner(const struct ib_addr_query *query,
				       struct ib_addr_attempt *attempt)
{
	struct ib_addr_owner_id id = {
		.net_cookie = ib_addr_net_cookie(ib_addr_owner_home(query, attempt->net)),
		.uid = query->uid,
		.origin = query->origin,
		.routes_cookie = attempt->hop.net_cookie,
	};
	struct ib_addr_owner *owner = to_owner(rb_find(&id, &owners, id_cmp));

	if (owner)
		return owner;

	owner = kzalloc(sizeof(*owner), GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);
	if (!owner)
		return NULL;

	owner->id = id;
	owner->memcg = uid_valid(query->uid) ? get_mem_cgroup_from_mm(current->mm) : NULL;
	ib_addr_alarm_init(&owner->alarm, owner_alarm);
	ib_addr_lane_init(&owner->probes);
	ib_addr_lane_init(&owner->gateway_probes);
	rb_add(&owner->node, &owners, owner_less);
	plan_look(owner, ib_addr_now(attempt));
	ib_addr_alarm_set_locked(&owner->alarm, owner->next_look);
	return owner;
}

/*
 * A kernel ULP often resolves in the context of the process that mounts or
 * connects it. Only its id's handler tells it from a program, whose ids all
 * have rdma_ucm's. That is not exported, and so is learnt by its name.
 */
static noinline bool has_kernel_handler(const struct rdma_cm_id *id)
{
	static rdma_cm_event_handler of_programs;
	rdma_cm_event_handler handler = id->event_handler;
	char name[sizeof("ucma_")];

	if (handler == READ_ONCE(of_programs))
		return false;

	snprintf(name, sizeof(name), "%ps", handler);
	if (strcmp(name, "ucma_"))
		return true;
	WRITE_ONCE(of_programs, handler);
	return false;
}

static bool is_kernel_ulp(const struct ib_addr_query *query)
{
	return query->in_cm_id && uid_valid(query->uid) &&
	       has_kernel_handler(container_of(query->addr, struct rdma_cm_id, route.addr.dev_addr));
}

/* The user whose query it is, even if it has never waited. Invalid for the kernel. */
kuid_t ib_addr_owner_uid(const struct ib_addr_query *query)
{
	return !query->owner && is_kernel_ulp(query) ? INVALID_UID : query->uid;
}

static int add_waiter(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	struct ib_addr_owner *owner;

	if (is_kernel_ulp(query)) {
		query->uid = INVALID_UID;
		query->owner_hash = ib_addr_owner_hash(attempt->hop.net_cookie, query->uid);
	}
	owner = get_owner(query, attempt);
	if (!owner)
		return ib_addr_fail(attempt, IB_ADDR_CAUSE_NO_MEMORY, -ENOMEM);

	/* A blocking caller is limited by having to bring a thread. */
	if (!query->blocking && owner->nr_waiters >= READ_ONCE(max_pending))
		return ib_addr_fail(attempt, IB_ADDR_CAUSE_OVER_LIMIT, -ENOBUFS);

	query->owner = owner;
	query->since = ib_addr_now(attempt);
	query->deadline = query->timeout_ms == IB_ADDR_FOREVER ?
			  KTIME_MAX : ktime_add_ms(query->since, query->timeout_ms);
	sort_in(owner, query);

	if (!owner->nr_waiters++) {
		owner->routes = attempt->routes;
		owner->in_doubt = false;
	}
	/* A sweep may have passed between this query's look-up and now. */
	owner->in_doubt |= attempt->routes != owner->routes;

	if (!owner->next_due || query_less(&query->node, &owner->next_due->node)) {
		owner->next_due = query;
		ib_addr_alarm_set_locked(&owner->alarm, query->deadline);
	}
	return 0;
}

/* Let the query wait, unless it does already. Return: 0, -ENOBUFS or -ENOMEM */
int ib_addr_owner_admit_locked(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	lockdep_assert_held(&ib_addr_lock);

	return query->owner ? 0 : add_waiter(query, attempt);
}

void ib_addr_owner_leave_locked(struct ib_addr_query *query)
{
	struct ib_addr_owner *owner = query->owner;

	lockdep_assert_held(&ib_addr_lock);

	if (owner->next_due == query)
		owner->next_due = next_waiter(query);
	if (owner->next_swept == query)
		owner->next_swept = next_waiter(query);
	if (owner->last == query)
		owner->last = to_query(rb_prev(&query->node));

	rb_erase(&query->node, &owner->waiters);
	owner->nr_waiters--;
	query->owner = NULL;
}

/* Have the waiter, with the others of its owner, tried again before long. */
void ib_addr_owner_retry_locked(const struct ib_addr_query *query)
{
	lockdep_assert_held(&ib_addr_lock);

	query->owner->in_doubt = true;
}

/* How many queries the owner of a waiter has waiting */
unsigned int ib_addr_owner_load_locked(const struct ib_addr_query *query)
{
	return query->owner->nr_waiters;
}

/* Where a waiter's probes queue. The owner stays until that is empty. */
struct ib_addr_lane *ib_addr_owner_lane(const struct ib_addr_query *query, bool gateway)
{
	return gateway ? &query->owner->gateway_probes : &query->owner->probes;
}

/* Of a waiter, as it was when the wait began */
const struct ib_addr_owner_id *ib_addr_owner_id(const struct ib_addr_query *query)
{
	return &query->owner->id;
}

/* Who pays for what is allocated on a waiter's behalf */
struct mem_cgroup *ib_addr_owner_memcg(const struct ib_addr_query *query)
{
	return query->owner->memcg;
}

/* The first owner at or after @id */
static struct ib_addr_owner *owner_from(const struct ib_addr_owner_id *id)
{
	struct rb_node *node = owners.rb_node, *found = NULL;

	while (node) {
		bool here = id_cmp(id, node) <= 0;

		found = here ? node : found;
		node = here ? node->rb_left : node->rb_right;
	}
	return to_owner(found);
}

/* How many queries wait in a namespace or, with a cookie of 0, on the host */
u64 ib_addr_owners_count(u64 net_cookie, enum ib_addr_scope scope)
{
	const struct ib_addr_owner_id first = { .net_cookie = net_cookie };
	struct ib_addr_owner *owner;
	u64 count = 0;

	ib_addr_take_lock();
	for (owner = owner_from(&first); owner && in_scope(owner, &first, scope);
	     owner = to_owner(rb_next(&owner->node)))
		count += owner->nr_waiters;
	ib_addr_drop_lock();

	return count;
}

static struct ib_addr_query *waiter_after(const struct ib_addr_owner *owner,
					  const struct ib_addr_cursor *cursor)
{
	struct rb_node *node = owner->waiters.rb_node, *found = NULL;
	bool all = id_cmp(&cursor->owner, &owner->node);

	while (node) {
		bool here = all || precedes(cursor->deadline, cursor->query, node);

		found = here ? node : found;
		node = here ? node->rb_left : node->rb_right;
	}
	return to_query(found);
}

/* The waiter after @cursor in the same @scope, to which @cursor moves */
struct ib_addr_query *ib_addr_owners_next_locked(struct ib_addr_cursor *cursor,
						 enum ib_addr_scope scope)
{
	struct ib_addr_owner *owner = owner_from(&cursor->owner);
	struct ib_addr_query *next;

	lockdep_assert_held(&ib_addr_lock);

	for (; owner && in_scope(owner, &cursor->owner, scope);
	     owner = to_owner(rb_next(&owner->node))) {
		next = waiter_after(owner, cursor);
		if (next) {
			*cursor = (struct ib_addr_cursor){ owner->id, next->deadline,
							   (unsigned long)next };
			return next;
		}
	}
	return NULL;
}

/* With no waiter left, and the clock stopped */
void ib_addr_owners_exit(void)
{
	ib_addr_take_lock();
	while (!RB_EMPTY_ROOT(&owners))
		free_owner(to_owner(owners.rb_node));
	ib_addr_drop_lock();
}
