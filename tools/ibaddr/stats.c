// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr stats: the counters of this network namespace. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "ibaddr.h"

#define LAST_BUCKET (IB_ADDR_LATENCY_BUCKETS - 1)

static const char bar[] = "##################################################";

/* A later module may have more origins or causes, at the end of their arrays. */
static void copy_attr(void *to, size_t size, const struct nlattr *attr)
{
	if (!attr || mnl_attr_get_payload_len(attr) < size)
		netlink_die(EPROTO);
	memcpy(to, mnl_attr_get_payload(attr), size);
}

static int read_stats(const struct nlmsghdr *nlh, void *data)
{
	const struct nlattr *attrs[IB_ADDR_A_STATS_MAX + 1];
	struct stats *stats = data;

	netlink_attrs(nlh, attrs, IB_ADDR_A_STATS_MAX);
	copy_attr(stats->outcomes, sizeof(stats->outcomes), attrs[IB_ADDR_A_STATS_OUTCOMES]);
	copy_attr(stats->causes, sizeof(stats->causes), attrs[IB_ADDR_A_STATS_CAUSES]);
	copy_attr(stats->latency, sizeof(stats->latency), attrs[IB_ADDR_A_STATS_LATENCY]);
	copy_attr(&stats->latency_sum_ns, sizeof(uint64_t), attrs[IB_ADDR_A_STATS_LATENCY_SUM_NS]);
	copy_attr(&stats->pending, sizeof(uint64_t), attrs[IB_ADDR_A_STATS_PENDING]);
	copy_attr(&stats->probes, sizeof(uint64_t), attrs[IB_ADDR_A_STATS_PROBES]);
	return MNL_CB_OK;
}

static void print_outcomes(const struct stats *stats)
{
	printf("%-8s", "origin");
	for (int outcome = 0; outcome < __IB_ADDR_OUTCOME_MAX; outcome++)
		printf(" %12s", outcome_name(outcome));
	putchar('\n');

	for (int origin = 0; origin < __IB_ADDR_ORIGIN_MAX; origin++) {
		printf("%-8s", origin_name(origin));
		for (int outcome = 0; outcome < __IB_ADDR_OUTCOME_MAX; outcome++)
			printf(" %12" PRIu64, stats->outcomes[origin][outcome]);
		putchar('\n');
	}
	printf("\n%-8s %12" PRIu64 "\n", "pending", stats->pending);
	printf("%-8s %12" PRIu64 "\n", "probes", stats->probes);
}

static void print_causes(const struct stats *stats)
{
	const char *title = "\nfailures by cause\n";

	for (int cause = 0; cause < __IB_ADDR_CAUSE_MAX; cause++) {
		if (!stats->causes[cause])
			continue;
		printf("%s  %-18s %" PRIu64 "\n", title, cause_of(cause)->name, stats->causes[cause]);
		title = "";
	}
}

static void print_histogram(const struct stats *stats)
{
	uint64_t total = 0, most = 0;
	int first = -1, last = -1;

	for (int i = 0; i <= LAST_BUCKET; i++) {
		if (!stats->latency[i])
			continue;
		if (first < 0)
			first = i;
		last = i;
		total += stats->latency[i];
		if (stats->latency[i] > most)
			most = stats->latency[i];
	}
	if (!total)
		return;

	printf("\nwaits, %s on average\n", duration(stats->latency_sum_ns / total).text);
	for (int i = first; i <= last; i++) {
		uint64_t count = stats->latency[i];
		/* Rounded up, so that one slow request among millions still shows */
		int len = (count * strlen(bar) + most - 1) / most;

		printf("  %2s %-7s %9" PRIu64 "%s%.*s\n", i < LAST_BUCKET ? "<" : ">=",
		       duration(UINT64_C(1000) << (i < LAST_BUCKET ? i : i - 1)).text, count,
		       len ? " " : "", len, bar);
	}
}

static struct json_object *add_object(struct json_object *parent, const char *key)
{
	struct json_object *object = json_object_new_object();

	json_add(parent, key, object);
	return object;
}

static void print_json(const struct stats *stats)
{
	struct json_object *root = must(json_object_new_object());
	struct json_object *outcomes = add_object(root, "outcomes");
	struct json_object *causes = add_object(root, "causes");
	struct json_object *latency = must(json_object_new_array());

	for (int origin = 0; origin < __IB_ADDR_ORIGIN_MAX; origin++) {
		struct json_object *row = add_object(outcomes, origin_name(origin));

		for (int outcome = 0; outcome < __IB_ADDR_OUTCOME_MAX; outcome++)
			json_add_number(row, outcome_name(outcome), stats->outcomes[origin][outcome]);
	}
	for (int cause = IB_ADDR_CAUSE_NONE + 1; cause < __IB_ADDR_CAUSE_MAX; cause++)
		json_add_number(causes, cause_of(cause)->name, stats->causes[cause]);

	for (int i = 0; i <= LAST_BUCKET; i++) {
		struct json_object *bucket = must(json_object_new_object());

		if (i < LAST_BUCKET)
			json_add_number(bucket, "under_us", UINT64_C(1) << i);
		json_add_number(bucket, "count", stats->latency[i]);
		json_append(latency, bucket);
	}
	json_add(root, "latency", latency);
	json_add_number(root, "latency_sum_ns", stats->latency_sum_ns);
	json_add_number(root, "pending", stats->pending);
	json_add_number(root, "probes", stats->probes);
	json_print(root, "\n");
}

static int do_stats(char **argv)
{
	bool prometheus = *argv && !strcmp(*argv, "prometheus");
	struct stats stats = {};
	struct netlink nl;

	args_end(argv + prometheus);
	if (prometheus && json_output)
		die(EXIT_INPUT, "choose either -j or prometheus");

	netlink_open(&nl);
	netlink_ask(&nl, IB_ADDR_CMD_STATS_GET, NLM_F_ACK, read_stats, &stats);
	mnl_socket_close(nl.socket);

	if (prometheus) {
		prometheus_print(&stats);
	} else if (json_output) {
		print_json(&stats);
	} else {
		print_outcomes(&stats);
		print_causes(&stats);
		print_histogram(&stats);
	}
	return EXIT_OK;
}

const struct command stats_command = {
	.name = "stats",
	.arguments = " [prometheus]",
	.purpose = "Show the counters and the latency histogram.",
	.run = do_stats,
};
