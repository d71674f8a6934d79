/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The counters, and where a failure is told. A struct net is kept alive by RCU or by a reference. */
#ifndef _IB_ADDR_STATS_H
#define _IB_ADDR_STATS_H

#include "record.h"

struct ib_addr_counters {
	u64 outcomes[__IB_ADDR_ORIGIN_MAX][__IB_ADDR_OUTCOME_MAX];
	u64 causes[__IB_ADDR_CAUSE_MAX];
	u64 latency[IB_ADDR_LATENCY_BUCKETS];
	u64 latency_sum_ns;
	u64 probes;
	u64 unconfirmed;
	u64 changed;
	u64 lost;
};

typedef void (*ib_addr_listener_t)(struct net *net, const struct ib_addr_record *failure);

int ib_addr_stats_init(ib_addr_listener_t listener);
void ib_addr_stats_exit(void);
struct ib_addr_counters __percpu *ib_addr_counters(const struct net *net);
void ib_addr_stats_sum(const struct net *net, struct ib_addr_counters *sum);
void ib_addr_stats_end(struct net *net, const struct ib_addr_query *query,
		       const struct ib_addr_attempt *last, int err);
void ib_addr_stats_failure(struct net *net, struct ib_addr_record *failure);

#endif /* _IB_ADDR_STATS_H */
