// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The counters of each network namespace and of the host, and who hears of a failure. */
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "history.h"
#include "journal.h"
#include "netns.h"
#include "rails.h"
#include "stats.h"

#define CREATE_TRACE_POINTS
#include <trace/events/ib_addr.h>

struct ledger {
	struct ib_addr_counters __percpu *counters;
	struct list_head link;
};

static unsigned int ledger_id;
static ib_addr_listener_t failure_listener;

/* A namespace's counts move from one to the other at once, so that no sum ever falls. */
static DEFINE_MUTEX(ledgers_lock);
static LIST_HEAD(ledgers);
static struct ib_addr_counters departed;
static atomic64_t lost_after_departure;

static struct ledger *ledger_of(const struct net *net)
{
	return net_generic(net, ledger_id);
}

struct ib_addr_counters __percpu *ib_addr_counters(const struct net *net)
{
	return ledger_of(net)->counters;
}

static void add_ledger(struct ib_addr_counters *sum, const struct ledger *ledger)
{
	u64 *total = (u64 *)sum;
	size_t i;
	int cpu;

	for_each_possible_cpu(cpu) {
		const u64 *part = (const u64 *)per_cpu_ptr(ledger->counters, cpu);

		for (i = 0; i < sizeof(*sum) / sizeof(u64); i++) {
			/* The other CPUs go on counting, and need not wait for a reader. */
			total[i] += data_race(part[i]);
		}
	}
}

/* Without @net, the sum is over all namespaces that there have been. */
void ib_addr_stats_sum(const struct net *net, struct ib_addr_counters *sum)
{
	struct ledger *ledger;

	if (net) {
		memset(sum, 0, sizeof(*sum));
		add_ledger(sum, ledger_of(net));
		return;
	}

	mutex_lock(&ledgers_lock);
	*sum = departed;
	list_for_each_entry(ledger, &ledgers, link) {
		add_ledger(sum, ledger);
		cond_resched();
	}
	mutex_unlock(&ledgers_lock);
	sum->lost += atomic64_read(&lost_after_departure);
}

static void count_loss(struct ib_addr_loss loss)
{
	struct net *net = ib_addr_find_net(loss.net_cookie);

	if (net)
		this_cpu_add(ib_addr_counters(net)->lost, loss.count);
	else
		atomic64_add(loss.count, &lost_after_departure);
}

/* Under the RCU read lock */
void ib_addr_stats_failure(struct net *net, struct ib_addr_record *failure)
{
	struct ib_addr_loss loss = ib_addr_history_add(failure);

	if (loss.count)
		count_loss(loss);
	this_cpu_inc(ib_addr_counters(net)->causes[failure->facts.cause]);
	ib_addr_rails_count(failure);
	ib_addr_journal_note(failure);
	failure_listener(net, failure);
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
	if (!err && last->nud_state == NUD_STALE && last->via != IB_ADDR_VIA_LOCAL)
		this_cpu_inc(counters->unconfirmed);
}

static int __net_init open_ledger(struct net *net)
{
	struct ledger *ledger = ledger_of(net);

	ledger->counters = alloc_percpu_gfp(struct ib_addr_counters, GFP_KERNEL_ACCOUNT);
	if (!ledger->counters)
		return -ENOMEM;

	mutex_lock(&ledgers_lock);
	list_add(&ledger->link, &ledgers);
	mutex_unlock(&ledgers_lock);
	return 0;
}

static void __net_exit close_ledger(struct net *net)
{
	struct ledger *ledger = ledger_of(net);

	mutex_lock(&ledgers_lock);
	add_ledger(&departed, ledger);
	list_del(&ledger->link);
	mutex_unlock(&ledgers_lock);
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
	ib_addr_history_init();
	return register_pernet_subsys(&ledger_ops);
}

void ib_addr_stats_exit(void)
{
	unregister_pernet_subsys(&ledger_ops);
	ib_addr_journal_exit();
	ib_addr_rails_exit();
	ib_addr_history_exit();
}
