// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A query's attempts: find the route, ask for the next hop, and end it or have it wait. */
#include <linux/cred.h>
#include <linux/if_arp.h>
#include <linux/sched/mm.h>
#include <net/dst.h>
#include <rdma/ib_cache.h>

#include "ahead.h"
#include "diagnose.h"
#include "hop.h"
#include "neigh.h"
#include "netns.h"
#include "nl.h"
#include "owner.h"
#include "ports.h"
#include "query.h"
#include "route.h"
#include "stats.h"
#include "table.h"
#include <trace/events/ib_addr.h>

static __always_inline void copy_question(struct ib_addr_query *query,
					  const struct ib_addr_call *call)
{
	const union ib_addr_sockaddr *dst = (const union ib_addr_sockaddr *)call->dst;
	sa_family_t family = dst->sa.sa_family;

	if (call->src && call->src->sa_family == family)
		memcpy(&query->src, call->src, ib_addr_sockaddr_size(call->src));
	query->src.sa.sa_family = family;
	query->dst = ib_addr_ip(call->dst);

	/* A source is in its destination's partition, or on its link. */
	if (family == AF_IB)
		query->src.ib.sib_pkey = dst->ib.sib_pkey;
	else if (family == AF_INET6 && !query->src.in6.sin6_scope_id &&
		 __ipv6_addr_needs_scope_id(__ipv6_addr_type(&query->dst)))
		query->src.in6.sin6_scope_id = dst->in6.sin6_scope_id;

	query->addr = call->addr;
	query->net = call->addr->net;
	query->timeout_ms = min_t(unsigned long, call->timeout_ms, IB_ADDR_FOREVER);
	query->pid = task_tgid_nr(current);
	query->uid = current->flags & PF_KTHREAD ? INVALID_UID : current_euid();
	query->origin = call->origin;
	query->by_gid = call->by_gid;
	query->route_only = call->route_only;
	query->in_cm_id = call->in_cm_id;
}

/* Under the RCU read lock. Return: the cause, after a second look */
static noinline enum ib_addr_cause report_failure(const struct ib_addr_query *query,
						  struct ib_addr_facts *facts, struct net *net)
{
	struct net *home = ib_addr_owner_home(query, net);
	struct ib_addr_record failure;

	ib_addr_diagnose(facts, net);
	ib_addr_record_failure(&failure, facts, query, net, home);
	ib_addr_stats_failure(home, &failure);
	return facts->cause;
}

static struct ib_addr_finding *finding_of(const struct ib_addr_query *query)
{
	if (query->origin != IB_ADDR_ORIGIN_IBADDR)
		return NULL;
	return container_of(query->addr, struct ib_addr_finding, addr);
}

/* Put on record a call that fails before its first attempt. Return: @err */
int ib_addr_refuse(const struct ib_addr_call *call, enum ib_addr_cause cause, int err)
{
	const struct ib_gid_attr *sgid = call->by_gid ? call->addr->sgid_attr : NULL;
	struct ib_addr_attempt attempt = { .net = call->addr->net ?: &init_net, .cause = cause };
	struct ib_addr_query query = {};
	struct ib_addr_facts facts;
	struct net_device *dev;

	rcu_read_lock();
	dev = sgid ? rdma_read_gid_attr_ndev_rcu(sgid) : NULL;
	if (!IS_ERR_OR_NULL(dev)) {
		attempt.net = dev_net(dev);
		attempt.hop.ifindex = dev->ifindex;
	} else if (!call->by_gid) {
		attempt.hop.ifindex = call->addr->bound_dev_if;
	}

	copy_question(&query, call);
	ib_addr_facts_of_query(&facts, &query);
	ib_addr_facts_add_attempt(&facts, &attempt, err);
	if (call->src) {
		facts.src = ib_addr_ip(call->src);
		facts.src_family = call->src->sa_family;
	}
	report_failure(&query, &facts, attempt.net);
	ib_addr_stats_end(ib_addr_owner_home(&query, attempt.net), &query, &attempt, err);
	rcu_read_unlock();

	if (finding_of(&query))
		finding_of(&query)->facts = facts;
	return err;
}

static bool is_ip(const struct sockaddr *sa)
{
	return sa->sa_family == AF_INET || sa->sa_family == AF_INET6;
}

static void leave_locked(struct ib_addr_query *query)
{
	ib_addr_hop_leave_locked(query);
	ib_addr_owner_leave_locked(query);
}

static void leave_hop(struct ib_addr_query *query)
{
	ib_addr_take_lock();
	ib_addr_hop_desert_locked(query);
	ib_addr_drop_lock();
}

/* The GID no longer tells of its device, but an earlier attempt may have. */
static noinline int lose_gid(const struct ib_addr_query *query, struct ib_addr_attempt *attempt,
			     int err)
{
	attempt->net = query->owner ? ib_addr_find_net(ib_addr_owner_id(query)->routes_cookie) :
				      &init_net;
	if (!attempt->net) {
		attempt->net = &init_net;
		return ib_addr_fail(attempt, IB_ADDR_CAUSE_DEVICE_GONE, err);
	}
	attempt->hop.ifindex = query->oif;
	return ib_addr_fail(attempt, ib_addr_diagnose_lost_gid(attempt->net, query->oif), err);
}

/* Return: the device that the caller insists on, 0 for none, or an error. */
static __always_inline int locate(const struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	const struct rdma_dev_addr *addr = query->addr;
	struct net_device *dev;

	if (query->by_gid) {
		dev = rdma_read_gid_attr_ndev_rcu(addr->sgid_attr);
		if (IS_ERR(dev))
			return lose_gid(query, attempt, PTR_ERR(dev));
		attempt->net = dev_net(dev);
		return dev->ifindex;
	}

	attempt->net = query->net;
	if (!addr->bound_dev_if && query->src.sa.sa_family == AF_INET6 &&
	    __ipv6_addr_needs_scope_id(__ipv6_addr_type(&query->dst)))
		return min_t(u32, query->src.in6.sin6_scope_id, INT_MAX);
	if (addr->bound_dev_if < 0)
		return ib_addr_fail(attempt, IB_ADDR_CAUSE_DEVICE_GONE, -ENODEV);
	return addr->bound_dev_if;
}

static __always_inline int find_way(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	int oif = locate(query, attempt);

	if (oif < 0)
		return oif;
	WRITE_ONCE(query->oif, oif);
	if (attempt->first)
		query->owner_hash = ib_addr_owner_hash(ib_addr_net_cookie(attempt->net), query->uid);
	if (query->src.sa.sa_family == AF_IB)
		return ib_addr_gid_select(query, attempt);

	attempt->hop.net_cookie = ib_addr_net_cookie(attempt->net);
	attempt->routes = ib_addr_routes_generation(attempt->net);
	return ib_addr_route(query, oif, attempt);
}

static __always_inline int ask_hop(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	if (query->src.sa.sa_family == AF_IB || query->route_only || attempt->via == IB_ADDR_VIA_LOCAL)
		return 0;

	if (query->hop && !ib_addr_hop_equal(&query->hop->probe.id, &attempt->hop))
		leave_hop(query);
	if (attempt->via == IB_ADDR_VIA_IB_ROUTER)
		return ib_addr_nl_resolve(query, attempt);
	return ib_addr_neigh_resolve(query, attempt);
}

static __always_inline void write_result(struct ib_addr_query *query,
					 const struct ib_addr_attempt *attempt)
{
	sa_family_t family = query->src.sa.sa_family;
	struct rdma_dev_addr *addr = query->addr;

	/* A dump may be reading the source of one that waits. */
	if (attempt->first)
		ib_addr_set_ip(&query->src, &attempt->src);
	if (family == AF_IB)
		ib_addr_gid_set_source(addr, &query->src.ib);
	else
		ib_addr_set_device(addr, attempt->dev);
	if (!query->route_only)
		memcpy(addr->dst_dev_addr, attempt->lladdr, sizeof(addr->dst_dev_addr));
	addr->hoplimit = attempt->hoplimit;
	addr->network = ib_addr_network(attempt->via, family);
}

/* All that a request of an application is spared if it succeeds */
static noinline void report_facts(const struct ib_addr_query *query,
				  struct ib_addr_attempt *attempt, int err)
{
	struct ib_addr_finding *finding = finding_of(query);
	struct ib_addr_facts facts;

	ib_addr_facts_of_query(&facts, query);
	ib_addr_facts_add_attempt(&facts, attempt, err);
	if (err)
		attempt->cause = report_failure(query, &facts, attempt->net);
	if (finding) {
		finding->facts = facts;
		finding->nud_state = attempt->nud_state;
	}
}

static __always_inline void report(struct ib_addr_query *query, struct ib_addr_attempt *attempt,
				   int err)
{
	if (query->since)
		attempt->waited_ns = ktime_sub(ib_addr_now(attempt), query->since);
	if (!err)
		attempt->cause = IB_ADDR_CAUSE_NONE;
	if (err || query->origin == IB_ADDR_ORIGIN_IBADDR)
		report_facts(query, attempt, err);

	trace_ib_addr_complete(query, attempt, err);
	ib_addr_stats_end(ib_addr_owner_home(query, attempt->net), query, attempt, err);
}

static __always_inline void end(struct ib_addr_query *query, const struct ib_addr_attempt *attempt,
				int err)
{
	if (!err)
		write_result(query, attempt);
	if (query->by_gid) {
		query->addr->net = &init_net;
		query->addr->bound_dev_if = 0;
	}
}

static __always_inline void note_wait(struct ib_addr_query *query,
				      const struct ib_addr_attempt *attempt, int err)
{
	if (attempt->hop.ifindex)
		WRITE_ONCE(query->ifindex, attempt->hop.ifindex);
	WRITE_ONCE(query->cause, attempt->cause);
	WRITE_ONCE(query->via, attempt->via);
	trace_ib_addr_wait(query, attempt, err);
}

/* A GID's device can move to another namespace, whose routes the query's owner does not watch. */
static bool may_have_moved(const struct ib_addr_query *query, const struct ib_addr_attempt *attempt,
			   int err)
{
	return query->by_gid && !attempt->first &&
	       (err != -EINPROGRESS || attempt->hop.net_cookie != ib_addr_owner_id(query)->routes_cookie);
}

/*
 * Only the first attempt fails outright. Once a query waits, a missing route or
 * link may be a flap or a failover, so nothing but the deadline ends it.
 */
static int wait_or_fail(struct ib_addr_query *query, struct ib_addr_attempt *attempt, int err)
{
	if (attempt->first && err != -EINPROGRESS)
		return err;
	if (!attempt->first && ib_addr_now(attempt) >= query->deadline)
		return -ETIMEDOUT;

	/* Without a route it has no hop, and its owner wakes it when the routes change. */
	if (err != -EINPROGRESS)
		leave_hop(query);
	if (attempt->cause == IB_ADDR_CAUSE_NO_MEMORY || may_have_moved(query, attempt, err)) {
		ib_addr_take_lock();
		ib_addr_owner_retry_locked(query);
		ib_addr_drop_lock();
	}

	note_wait(query, attempt, err);
	return -EINPROGRESS;
}

/* The rest of an attempt, whose search for the way gave @err. Under the RCU read lock. */
static __always_inline int conclude(struct ib_addr_query *query, struct ib_addr_attempt *attempt,
				    int err)
{
	if (!err)
		err = ask_hop(query, attempt);
	if (err)
		err = wait_or_fail(query, attempt, err);
	if (err != -EINPROGRESS) {
		report(query, attempt, err);
		end(query, attempt, err);
	}
	dst_release(attempt->dst);
	return err;
}

/*
 * A job's requests pile up behind a gateway that the kernel is still asking.
 * If its hop is too, then that has yet to hear the answer, and the entry has
 * nothing to add. So this takes the lock once, for the caller as well.
 *
 * Return: whether the query now waits there, and the lock is held.
 */
static __always_inline bool join_crowd(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	if (attempt->via != IB_ADDR_VIA_GATEWAY || query->route_only ||
	    !ib_addr_table_is_asking(&attempt->hop, attempt->dev))
		return false;

	ib_addr_take_lock();
	if (!ib_addr_hop_join_crowd_locked(query, attempt)) {
		ib_addr_drop_lock();
		return false;
	}

	attempt->nud_state = NUD_INCOMPLETE;
	attempt->cause = ib_addr_link_fault(attempt->dev) ?: IB_ADDR_CAUSE_GATEWAY_SILENT;
	note_wait(query, attempt, -EINPROGRESS);
	dst_release(attempt->dst);
	__release(&ib_addr_lock);
	return true;
}

/**
 * ib_addr_query_start() - make the first attempt
 * @query: zeroed, but for ->wake, and ->blocking if it applies
 * @call: the question
 *
 * Return: -EINPROGRESS, with the lock held, if the caller is to try again when
 * ->wake is called, or else cancel. Anything else is the query's final status.
 */
int ib_addr_query_start(struct ib_addr_query *query, const struct ib_addr_call *call)
{
	struct ib_addr_attempt attempt = { .nud_state = -1, .first = true };
	int err;

	if (!call->addr->net || (call->by_gid && !call->addr->sgid_attr))
		return ib_addr_refuse(call, IB_ADDR_CAUSE_INVALID, -EINVAL);
	if (call->src && call->src->sa_family != call->dst->sa_family)
		return ib_addr_refuse(call, is_ip(call->src) && is_ip(call->dst) ?
				      IB_ADDR_CAUSE_FAMILY_MISMATCH : IB_ADDR_CAUSE_INVALID, -EINVAL);
	if (!ib_addr_sockaddr_size(call->dst))
		return ib_addr_refuse(call, IB_ADDR_CAUSE_INVALID, -EAFNOSUPPORT);

	copy_question(query, call);
	trace_ib_addr_submit(query);

	rcu_read_lock();
	err = find_way(query, &attempt);
	if (!err && join_crowd(query, &attempt)) {
		rcu_read_unlock();
		return -EINPROGRESS;
	}
	err = conclude(query, &attempt, err);
	rcu_read_unlock();

	if (err == -EINPROGRESS) {
		ib_addr_take_lock();
		if (query->had_address)
			ib_addr_ahead_begin_wait_locked(query);
		__release(&ib_addr_lock);
	}
	return err;
}

/* Make a further attempt, without the lock. Return: a status as of ib_addr_query_start() */
int ib_addr_query_retry_locked(struct ib_addr_query *query)
	__must_hold(&ib_addr_lock)
{
	struct ib_addr_attempt attempt = { .nud_state = -1 };
	bool doubted = query->had_address;
	struct mem_cgroup *payer;
	int err;

	ib_addr_drop_lock();
	rcu_read_lock();
	/* This may be a worker, but the memory is still the owner's. */
	payer = set_active_memcg(ib_addr_owner_memcg(query));
	err = conclude(query, &attempt, find_way(query, &attempt));
	set_active_memcg(payer);
	rcu_read_unlock();
	ib_addr_relock();

	if (doubted && !err && query->hop)
		ib_addr_ahead_end_wait_locked(query, &attempt);
	if (err != -EINPROGRESS)
		leave_locked(query);
	if (!err)
		ib_addr_set_ip(&query->src, &attempt.src);
	return err;
}

/* Whether a waiter's hop has answered, while its owner has others waiting */
bool ib_addr_query_is_answered_in_crowd_locked(const struct ib_addr_query *query)
{
	return query->hop && query->hop->probe.state == HOP_ANSWERED &&
	       ib_addr_owner_load_locked(query) > 1;
}

/* End a query whose latest attempt gave -EINPROGRESS. */
void ib_addr_query_cancel_locked(struct ib_addr_query *query)
{
	trace_ib_addr_cancel(query);
	rcu_read_lock();
	ib_addr_stats_end(ib_addr_owner_home(query, query->net), query, NULL, -ECANCELED);
	rcu_read_unlock();
	leave_locked(query);
}
