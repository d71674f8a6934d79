// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What each network namespace remembers: its counters and its latest failures. */
#define pr_fmt(fmt) "ib_addr: " fmt

#include <linux/xarray.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "stats.h"

#define CREATE_TRACE_POINTS
#include <trace/events/ib_addr.h>

/* Of applications, and as many of ibaddr, so that a check pushes out no evidence */
#define FAILURES_KEPT 1024

struct ledger {
	struct ib_addr_counters __percpu *counters;
	struct xarray failures;		/* by serial number; marked by whether it is ibaddr's */

	/* Under the xarray's lock */
	unsigned long next_serial;
	unsigned int nr_kept[2];
};

static unsigned int ledger_id;
static ib_addr_listener_t failure_listener;

static struct ledger *ledger_of(const struct net *net)
{
	return net_generic(net, ledger_id);
}

struct ib_addr_counters __percpu *ib_addr_counters(const struct net *net)
{
	return ledger_of(net)->counters;
}

void ib_addr_stats_sum(const struct net *net, struct ib_addr_counters *sum)
{
	u64 *total = (u64 *)sum;
	size_t i;
	int cpu;

	memset(sum, 0, sizeof(*sum));
	for_each_possible_cpu(cpu) {
		const u64 *part = (const u64 *)per_cpu_ptr(ib_addr_counters(net), cpu);

		for (i = 0; i < sizeof(*sum) / sizeof(u64); i++) {
			/* The other CPUs go on counting, and need not wait for a reader. */
			total[i] += data_race(part[i]);
		}
	}
}

static void keep_failure(struct ledger *ledger, const struct ib_addr_record *failure)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN;
	struct ib_addr_record *copy = kmemdup(failure, sizeof(*failure), gfp);
	bool own = failure->origin == IB_ADDR_ORIGIN_IBADDR;
	xa_mark_t mark = own ? XA_MARK_1 : XA_MARK_0;
	unsigned long oldest = 0;

	if (!copy)
		return;

	xa_lock(&ledger->failures);
	if (__xa_insert(&ledger->failures, ledger->next_serial, copy, gfp)) {
		kfree(copy);
		goto unlock;
	}
	__xa_set_mark(&ledger->failures, ledger->next_serial++, mark);

	if (ledger->nr_kept[own] < FAILURES_KEPT)
		ledger->nr_kept[own]++;
	else if (xa_find(&ledger->failures, &oldest, ULONG_MAX, mark))
		kfree(__xa_erase(&ledger->failures, oldest));
unlock:
	xa_unlock(&ledger->failures);
}

/* Copy the oldest failure at or after @cursor, and move @cursor past it. */
bool ib_addr_stats_next_failure(const struct net *net, unsigned long *cursor,
				struct ib_addr_record *failure)
{
	struct xarray *failures = &ledger_of(net)->failures;
	const struct ib_addr_record *kept;

	xa_lock(failures);
	kept = xa_find(failures, cursor, ULONG_MAX, XA_PRESENT);
	if (kept) {
		*failure = *kept;
		++*cursor;
	}
	xa_unlock(failures);

	return kept;
}

/* The kernel's own line about an overflow names no remedy. */
static void advise_on_table(bool ipv6)
{
	static unsigned long advised;

	if (!test_and_set_bit(ipv6, &advised))
		pr_warn("the neighbour table is too small for the peers of this host: raise net.ipv%d.neigh.default.gc_thresh3 and gc_thresh2\n",
			ipv6 ? 6 : 4);
}

static noinline void note_failure(struct net *net, const struct ib_addr_query *query,
				  const struct ib_addr_attempt *last, int err)
{
	struct ib_addr_record failure;

	this_cpu_inc(ib_addr_counters(net)->causes[last->cause]);

	ib_addr_record_query(&failure, query);
	ib_addr_record_attempt(&failure, last, err);
	ib_addr_record_names(&failure, net);
	keep_failure(ledger_of(net), &failure);
	failure_listener(net, &failure);

	if (last->cause == IB_ADDR_CAUSE_TABLE_FULL)
		advise_on_table(last->hop.protocol == IB_ADDR_ND);
}

/* Count a query that is over, under the RCU read lock. A cancelled one has no @last attempt. */
void ib_addr_stats_end(struct net *net, const struct ib_addr_query *query,
		       const struct ib_addr_attempt *last, int err)
{
	struct ib_addr_counters __percpu *counters = ib_addr_counters(net);
	enum ib_addr_outcome outcome = !last ? IB_ADDR_OUTCOME_CANCELLED :
				       err ? IB_ADDR_OUTCOME_FAILED :
				       query->since ? IB_ADDR_OUTCOME_WAITED :
						      IB_ADDR_OUTCOME_IMMEDIATE;

	this_cpu_inc(counters->outcomes[query->origin][outcome]);
	if (query->since && last) {
		/* Bucket n holds the waits of less than 2^n microseconds. */
		int bucket = fls64(div_u64(last->waited_ns, NSEC_PER_USEC));

		this_cpu_inc(counters->latency[min(bucket, IB_ADDR_LATENCY_BUCKETS - 1)]);
		this_cpu_add(counters->latency_sum_ns, last->waited_ns);
	}
	if (outcome == IB_ADDR_OUTCOME_FAILED)
		note_failure(net, query, last, err);
}

static int __net_init open_ledger(struct net *net)
{
	struct ledger *ledger = ledger_of(net);

	xa_init_flags(&ledger->failures, XA_FLAGS_ACCOUNT);
	ledger->counters = alloc_percpu_gfp(struct ib_addr_counters, GFP_KERNEL_ACCOUNT);
	return ledger->counters ? 0 : -ENOMEM;
}

static void __net_exit close_ledger(struct net *net)
{
	struct ledger *ledger = ledger_of(net);
	struct ib_addr_record *failure;
	unsigned long serial;

	xa_for_each(&ledger->failures, serial, failure)
		kfree(failure);
	xa_destroy(&ledger->failures);
	free_percpu(ledger->counters);
}

static struct pernet_operations ledger_ops = {
	.init = open_ledger,
	.exit = close_ledger,
	.id = &ledger_id,
	.size = sizeof(struct ledger),
};

/* @listener hears of each failure, under the RCU read lock. */
int ib_addr_stats_init(ib_addr_listener_t listener)
{
	failure_listener = listener;
	return register_pernet_subsys(&ledger_ops);
}

void ib_addr_stats_exit(void)
{
	unregister_pernet_subsys(&ledger_ops);
}
