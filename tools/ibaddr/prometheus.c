// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The counters in Prometheus's text format. */
#include <inttypes.h>

#include "ibaddr.h"

static void describe(const char *name, const char *type, const char *help)
{
	printf("# HELP ib_addr_%s %s\n# TYPE ib_addr_%s %s\n", name, help, name, type);
}

static void print_histogram(const struct stats *stats)
{
	uint64_t count = 0;

	describe("wait_seconds", "histogram", "How long the requests waited that had to.");
	for (int i = 0; i < IB_ADDR_LATENCY_BUCKETS; i++) {
		count += stats->latency[i];
		if (i < IB_ADDR_LATENCY_BUCKETS - 1)
			printf("ib_addr_wait_seconds_bucket{le=\"%.6f\"} %" PRIu64 "\n",
			       (1 << i) / 1e6, count);
	}
	printf("ib_addr_wait_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n", count);
	printf("ib_addr_wait_seconds_sum %.6f\n", stats->latency_sum_ns / 1e9);
	printf("ib_addr_wait_seconds_count %" PRIu64 "\n", count);
}

void prometheus_print(const struct stats *stats)
{
	describe("requests_total", "counter", "Requests that have ended.");
	for (int origin = 0; origin < __IB_ADDR_ORIGIN_MAX; origin++)
		for (int outcome = 0; outcome < __IB_ADDR_OUTCOME_MAX; outcome++)
			printf("ib_addr_requests_total{origin=\"%s\",outcome=\"%s\"} %" PRIu64 "\n",
			       origin_name(origin), outcome_name(outcome),
			       stats->outcomes[origin][outcome]);

	describe("failures_total", "counter", "Requests that failed.");
	for (int cause = IB_ADDR_CAUSE_NONE + 1; cause < __IB_ADDR_CAUSE_MAX; cause++)
		printf("ib_addr_failures_total{cause=\"%s\"} %" PRIu64 "\n", cause_of(cause)->name,
		       stats->causes[cause]);

	describe("pending_requests", "gauge", "Requests that are waiting.");
	printf("ib_addr_pending_requests %" PRIu64 "\n", stats->pending);
	describe("probes_total", "counter", "ARP and ND probes sent on top of the kernel's own.");
	printf("ib_addr_probes_total %" PRIu64 "\n", stats->probes);
	print_histogram(stats);
}
