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

static void print_counter(const char *name, const char *help, uint64_t value)
{
	describe(name, "counter", help);
	printf("ib_addr_%s %" PRIu64 "\n", name, value);
}

/* Dashboards show a label as it is, so it is kept to ASCII. An empty one counts as none. */
static void print_label(const char *name, const char *value)
{
	printf("%s=\"", name);
	for (const unsigned char *c = (const unsigned char *)value; *c; c++)
		printf(*c > '~' ? "\\\\x%02x" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
	fputs("\",", stdout);
}

static void print_count(const struct rail_counts *rail, unsigned int cause, void *)
{
	fputs("ib_addr_device_failures_total{", stdout);
	print_label("device", rail->dev);
	print_label("rdma_device", rail->rdma_device);
	/* A precision of 0 prints no digit for 0. */
	printf("rdma_port=\"%.0" PRIu32 "\",origin=\"%s\",cause=\"%s\"} %" PRIu64 "\n",
	       rail->rdma_port, origin_name(rail->origin), cause_of(cause)->name,
	       rail->causes[cause]);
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

	if (all_namespaces)
		describe("device_failures_total", "counter",
			 "Requests that failed, by the host's net device and RDMA port.");
	stats_each_count(stats, print_count, NULL);

	describe("pending_requests", "gauge", "Requests that are waiting.");
	printf("ib_addr_pending_requests %" PRIu64 "\n", stats->pending);
	print_counter("probes_total", "ARP and ND probes sent on top of the kernel's own.",
		      stats->probes);
	print_counter("unconfirmed_answers_total",
		      "Answers from a STALE neighbour entry that its peer had not confirmed.",
		      stats->unconfirmed);
	print_counter("changed_macs_total", "Confirmations of a STALE entry that found another MAC.",
		      stats->changed);
	print_counter("lost_failures_total", "Failures whose records had to make room for others.",
		      stats->lost);
	print_histogram(stats);
}
