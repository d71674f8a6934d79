// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From next hop to link-layer address, by the kernel's neighbour tables. */
#include <linux/if_arp.h>
#include <linux/jhash.h>
#include <linux/moduleparam.h>
#include <linux/ratelimit.h>
#include <net/dst.h>
#include <net/netevent.h>

#include "addr.h"
#include <trace/events/ib_addr.h>

#define LAST_STEP		3
#define GRACE_MS		150
#define EARLY_PROBES_PER_SEC	500
/* So many waiters come back for the next step, in case some are cancelled. */
#define MAX_PACERS		8

/*
 * Milliseconds from each step to the next.
 *
 * Verbs give up after a second, just before the kernel repeats its request, so
 * an unknown neighbour is asked again at steps 1 and 2. A STALE one is asked at
 * its cached address first, which spares the fabric a broadcast for each peer
 * of each host when a job starts; at the last step its grace is over.
 */
static const u16 solicit_gaps[LAST_STEP + 1] = { 200, 300, IB_ADDR_RETRY_MS, IB_ADDR_RETRY_MS };
static const u16 confirm_gaps[LAST_STEP + 1] = { 30, 50, GRACE_MS - 80, 0 };

static bool early_retries = true;
module_param(early_retries, bool, 0644);
MODULE_PARM_DESC(early_retries, "Repeat an unanswered probe twice within a second (default: Y)");

/* By query->blocking: a flood of requests must not use up what verbs need. */
static struct ratelimit_state early_limits[2];

/*
 * Read the entry's state and address as one. A flushed entry that we still hold
 * calls itself NOARP, and one found through a dying route is on another device.
 */
static void read_entry(struct neighbour *n, struct ib_addr_attempt *attempt, u32 *flags)
{
	read_lock_bh(&n->lock);
	attempt->nud_state = n->dead || n->dev != attempt->dev ? -1 : n->nud_state;
	if (attempt->nud_state >= 0)
		memcpy(attempt->lladdr, n->ha, sizeof(attempt->lladdr));
	*flags = n->flags;
	read_unlock_bh(&n->lock);
}

static bool is_valid(const struct ib_addr_attempt *attempt)
{
	return attempt->nud_state >= 0 && attempt->nud_state & NUD_VALID;
}

static bool may_probe(const struct neighbour *n)
{
	return NEIGH_VAR(n->parms, MCAST_PROBES) > 0;
}

static u16 hash_lladdr(const struct ib_addr_attempt *attempt)
{
	return jhash(attempt->lladdr, attempt->dev->addr_len, 0) | 1;
}

/* RDMA traffic bypasses the IP stack, so nobody else would check a STALE entry. */
static bool is_doubtful(const struct ib_addr_query *query, const struct neighbour *n,
			const struct ib_addr_attempt *attempt, u32 flags)
{
	if (attempt->nud_state != NUD_STALE || n->dev->type == ARPHRD_INFINIBAND || !may_probe(n))
		return false;
	if (flags & (NTF_EXT_LEARNED | NTF_MANAGED | IB_ADDR_NTF_EXT_VALIDATED))
		return false;

	/* An address that appeared or changed during the wait is fresh. */
	return !query->waiting || query->stale_hash == hash_lladdr(attempt);
}

/*
 * Set the time of the next attempt. Each step of a hop goes to just one of its
 * waiters, so of a crowd behind one gateway only a few keep to the steps. The
 * end of a grace raises no event, though, and so concerns them all.
 *
 * With @repeat_ms, a grace does not end, but goes back to its broadcasts, once,
 * after that time.
 *
 * Return: the step that the caller is to take now, or -1.
 */
static int claim_step(struct ib_addr_query *query, struct ib_addr_attempt *attempt, bool confirming,
		      u32 repeat_ms)
{
	const u16 *gaps = confirming ? confirm_gaps : solicit_gaps;
	u32 now_ms = ktime_to_ms(ib_addr_now(attempt)), wait_ms = IB_ADDR_RETRY_MS;
	struct ib_addr_pace *pace;
	int step = -1;

	spin_lock_bh(&ib_addr_lock);
	pace = &ib_addr_wait_shared_locked(query)->pace;
	if (pace->confirming != confirming)
		*pace = (struct ib_addr_pace){ .confirming = confirming };

	if (repeat_ms && pace->step == LAST_STEP && !pace->repeated) {
		pace->repeated = true;
		pace->step = 1;
		pace->due_ms = now_ms + repeat_ms;
	} else if (!pace->step || (s32)(now_ms - pace->due_ms) >= 0) {
		step = pace->step;
		pace->step = min(step + 1, LAST_STEP);
		pace->due_ms = now_ms + gaps[step];
		pace->pacers = 0;
	}

	if (pace->pacers < MAX_PACERS) {
		pace->pacers++;
		query->pacer = true;
	}
	if (query->pacer || query->blocking || confirming)
		wait_ms = min(wait_ms, pace->due_ms - now_ms);
	spin_unlock_bh(&ib_addr_lock);

	attempt->retry = ktime_add_ms(attempt->now, wait_ms);
	return step;
}

static bool may_retry_early(const struct ib_addr_query *query)
{
	return READ_ONCE(early_retries) && __ratelimit(&early_limits[query->blocking]);
}

static void probe(const struct neighbour *n, const struct ib_addr_attempt *attempt,
		  const u8 *lladdr)
{
	struct in6_addr src;

	trace_ib_addr_solicit(&attempt->hop, true);
	this_cpu_inc(ib_addr_counters(attempt->net)->probes);
	ib_addr_probe_source(n, attempt, &src);
	ib_addr_probe_send(n, &src, lladdr);
}

static void solicit(struct ib_addr_query *query, struct neighbour *n,
		    struct ib_addr_attempt *attempt)
{
	int step = claim_step(query, attempt, false, 0);
	struct in6_addr src;

	if (attempt->nud_state != NUD_INCOMPLETE) {
		trace_ib_addr_solicit(&attempt->hop, false);
		neigh_event_send(n, NULL);
	}

	/* The kernel's first ARP request is nearly always good enough. */
	if (step < 0 || !may_probe(n) || (!step && attempt->hop.protocol == IB_ADDR_ARP))
		return;
	if (ib_addr_probe_source(n, attempt, &src) ||
	    (step && step < LAST_STEP && may_retry_early(query)))
		probe(n, attempt, NULL);
}

/*
 * For the locktime after an entry changes state, ARP discards a new address but
 * still notes that a reply came.
 *
 * Return: 0 if no reply was discarded, or else in how many milliseconds one would count.
 */
static u32 locktime_left(struct neighbour *n)
{
	unsigned long end;
	bool discarded;

	read_lock_bh(&n->lock);
	end = n->updated + NEIGH_VAR(n->parms, LOCKTIME) + 1;
	discarded = time_after(n->confirmed, n->updated) && time_before(n->confirmed, end);
	read_unlock_bh(&n->lock);

	return discarded ? jiffies_to_msecs(max_t(long, end - jiffies, 0) + 1) : 0;
}

/*
 * The probes are our own, because neigh_event_send() stamps the entry, and ARP
 * ignores a new address for the locktime after that.
 *
 * Return: whether to go on waiting. If not, the cached address is the answer.
 */
static bool confirm(struct ib_addr_query *query, struct neighbour *n,
		    struct ib_addr_attempt *attempt)
{
	ktime_t now = ib_addr_now(attempt);
	ktime_t left = ktime_sub(ib_addr_deadline(query, now), now);
	int step;

	/* A caller that is out of time must not cut the grace short for the others. */
	if (left <= 0)
		return false;

	step = claim_step(query, attempt, true, locktime_left(n));
	if (step == LAST_STEP) {
		/* The kernel takes it from here, and later callers get no grace. */
		neigh_event_send(n, NULL);
		return false;
	}

	if (!step && left > ms_to_ktime(GRACE_MS))
		probe(n, attempt, attempt->lladdr);
	else if (!step || step == 1 || (step == 2 && may_retry_early(query)))
		probe(n, attempt, NULL);
	return true;
}

/* For a caller that cannot wait: answer from the cache, and ask for the next one. */
static void confirm_behind(const struct ib_addr_query *query, struct neighbour *n,
			   const struct ib_addr_attempt *attempt)
{
	unsigned long now = jiffies;

	if (time_in_range(now, READ_ONCE(n->used), READ_ONCE(n->used) + msecs_to_jiffies(GRACE_MS)))
		return;
	if (__ratelimit(&early_limits[query->blocking])) {
		WRITE_ONCE(n->used, now);
		probe(n, attempt, NULL);
	}
}

/* ib_cm serves incoming connections from a workqueue, one at a time. */
static bool may_wait_to_confirm(const struct ib_addr_query *query)
{
	return query->timeout_ms && !(query->blocking && current_work());
}

static int join(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	int err;

	ib_addr_now(attempt);
	spin_lock_bh(&ib_addr_lock);
	err = ib_addr_wait_join_locked(query, attempt);
	spin_unlock_bh(&ib_addr_lock);
	return err;
}

static int ask(struct ib_addr_query *query, struct neighbour *n, struct ib_addr_attempt *attempt)
{
	u32 flags;
	int err;

	read_entry(n, attempt, &flags);
	if (is_valid(attempt) && !is_doubtful(query, n, attempt, flags))
		return 0;

	if (!query->waiting) {
		bool stale = is_valid(attempt);

		err = !stale || may_wait_to_confirm(query) ? join(query, attempt) : -EAGAIN;
		if (err && stale) {
			confirm_behind(query, n, attempt);
			return 0;
		}
		if (err)
			return err;

		/* An event between the first read and the join woke nobody. */
		query->stale_hash = stale ? hash_lladdr(attempt) : 0;
		read_entry(n, attempt, &flags);
	}

	if (attempt->nud_state < 0) {
		attempt->retry = ktime_add_ms(ib_addr_now(attempt), 1);
	} else if (!is_valid(attempt)) {
		query->stale_hash = 0;
		solicit(query, n, attempt);
	} else if (!is_doubtful(query, n, attempt, flags) || !confirm(query, n, attempt)) {
		return 0;
	}

	attempt->cause = ib_addr_link_fault(attempt->dev) ?:
			 attempt->via == IB_ADDR_VIA_GATEWAY ? IB_ADDR_CAUSE_GATEWAY_SILENT :
							       IB_ADDR_CAUSE_NEIGHBOUR_SILENT;
	return -EINPROGRESS;
}

/* Return: 0 with attempt->lladdr, -EINPROGRESS with attempt->retry, or an error. */
int ib_addr_neigh_resolve(struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	bool ipv4 = query->src.sa.sa_family == AF_INET;
	struct neighbour *n;
	int err;

	n = dst_neigh_lookup(attempt->dst, ipv4 ? (void *)&query->dst.s6_addr32[3] : &query->dst);
	if (n) {
		err = ask(query, n, attempt);
		neigh_release(n);
		return err;
	}

	/* No event tells when the table has room again, so only the timer retries. */
	err = join(query, attempt);
	if (err)
		return err;
	query->stale_hash = 0;
	claim_step(query, attempt, false, 0);
	return ib_addr_fail(attempt, ib_addr_link_fault(attempt->dev) ?: IB_ADDR_CAUSE_TABLE_FULL,
			    -EINPROGRESS);
}

/* An entry that fails or goes away wakes its waiters too, and they ask again. */
static int neigh_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct neighbour *n = data;
	struct ib_addr_hop hop;

	if (event != NETEVENT_NEIGH_UPDATE || ib_addr_wait_idle())
		return NOTIFY_DONE;

	/* Nobody can be asked, and in a full table waiters would evict each other for ever. */
	if (!may_probe(n) && !(READ_ONCE(n->nud_state) & NUD_VALID))
		return NOTIFY_DONE;

	hop.net_cookie = dev_net(n->dev)->net_cookie;
	hop.ifindex = n->dev->ifindex;
	if (n->tbl->family == AF_INET6) {
		hop.protocol = IB_ADDR_ND;
		hop.addr = *(const struct in6_addr *)n->primary_key;
	} else {
		hop.protocol = IB_ADDR_ARP;
		ipv6_addr_set_v4mapped(*(const __be32 *)n->primary_key, &hop.addr);
	}

	spin_lock_bh(&ib_addr_lock);
	ib_addr_wait_wake_locked(&hop);
	spin_unlock_bh(&ib_addr_lock);
	return NOTIFY_DONE;
}

static struct notifier_block neigh_notifier = {
	.notifier_call = neigh_event,
};

int ib_addr_neigh_init(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(early_limits); i++) {
		ratelimit_state_init(&early_limits[i], HZ, EARLY_PROBES_PER_SEC);
		ratelimit_set_flags(&early_limits[i], RATELIMIT_MSG_ON_RELEASE);
	}
	return register_netevent_notifier(&neigh_notifier);
}

void ib_addr_neigh_exit(void)
{
	unregister_netevent_notifier(&neigh_notifier);
}
