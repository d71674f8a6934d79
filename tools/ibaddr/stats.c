// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr stats: the counters of this network namespace, or of the host. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ibaddr.h"

#define LAST_BUCKET (IB_ADDR_LATENCY_BUCKETS - 1)

static const char bar[] = "##################################################";

/* A module of another version may have more counters or fewer, at the end of their arrays. */
static void copy_attr(void *to, size_t size, const struct nlattr *attr)
{
	if (attr)
		memcpy(to, mnl_attr_get_payload(attr), MIN(size, mnl_attr_get_payload_len(attr)));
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
	copy_attr(&stats->unconfirmed, sizeof(uint64_t), attrs[IB_ADDR_A_STATS_UNCONFIRMED]);
	copy_attr(&stats->changed, sizeof(uint64_t), attrs[IB_ADDR_A_STATS_CHANGED]);
	copy_attr(&stats->lost, sizeof(uint64_t), attrs[IB_ADDR_A_STATS_LOST]);
	return MNL_CB_OK;
}

/* All but the rails */
void stats_get(struct netlink *nl, struct stats *stats)
{
	*stats = (struct stats){};
	netlink_ask(nl, IB_ADDR_CMD_STATS_GET, NLM_F_ACK, read_stats, stats);
}

static int read_rail(const struct nlmsghdr *nlh, void *data)
{
	const struct nlattr *attrs[IB_ADDR_A_RAIL_MAX + 1];
	struct stats *stats = data;
	struct rail_counts rail = {};

	netlink_attrs(nlh, attrs, IB_ADDR_A_RAIL_MAX);
	netlink_text(attrs[IB_ADDR_A_RAIL_IFNAME], rail.dev, sizeof(rail.dev));
	netlink_text(attrs[IB_ADDR_A_RAIL_RDMA_DEVICE], rail.rdma_device, sizeof(rail.rdma_device));
	copy_attr(&rail.rdma_port, sizeof(rail.rdma_port), attrs[IB_ADDR_A_RAIL_RDMA_PORT]);
	copy_attr(&rail.origin, sizeof(rail.origin), attrs[IB_ADDR_A_RAIL_ORIGIN]);
	copy_attr(rail.causes, sizeof(rail.causes), attrs[IB_ADDR_A_RAIL_CAUSES]);

	stats->rails = must(reallocarray(stats->rails, stats->nr_rails + 1, sizeof(rail)));
	stats->rails[stats->nr_rails++] = rail;
	return MNL_CB_OK;
}

/* Call @show for each cause of each rail that has failures. */
void stats_each_count(const struct stats *stats,
		      void (*show)(const struct rail_counts *rail, unsigned int cause, void *data), void *data)
{
	for (size_t i = 0; i < stats->nr_rails; i++)
		for (unsigned int cause = 0; cause < __IB_ADDR_CAUSE_MAX; cause++)
			if (stats->rails[i].causes[cause])
				show(&stats->rails[i], cause, data);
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
	printf("\n%-11s %9" PRIu64 "\n", "pending", stats->pending);
	printf("%-11s %9" PRIu64 "\n", "probes", stats->probes);
	printf("%-11s %9" PRIu64 "\n", "unconfirmed", stats->unconfirmed);
	printf("%-11s %9" PRIu64 "\n", "changed", stats->changed);
	printf("%-11s %9" PRIu64 "\n", "lost", stats->lost);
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

static void print_count(const struct rail_counts *rail, unsigned int cause, void *)
{
	char port[NAME_SIZE + sizeof("/4294967295")] = "-";

	if (*rail->rdma_device)
		sprintf(port, "%s/%" PRIu32, rail->rdma_device, rail->rdma_port);
	printf("  %-15s %-15s %-7s %-18s %" PRIu64 "\n", *rail->dev ? rail->dev : "-", port,
	       origin_name(rail->origin), cause_of(cause)->name, rail->causes[cause]);
}

static void print_rails(const struct stats *stats)
{
	if (stats->nr_rails)
		puts("\nfailures by device");
	stats_each_count(stats, print_count, NULL);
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

static void append_count(const struct rail_counts *rail, unsigned int cause, void *array)
{
	struct json_object *object = must(json_object_new_object());

	if (*rail->dev)
		json_add_text(object, "dev", rail->dev);
	if (*rail->rdma_device) {
		json_add_text(object, "rdma_device", rail->rdma_device);
		json_add_number(object, "rdma_port", rail->rdma_port);
	}
	json_add_text(object, "origin", origin_name(rail->origin));
	json_add_text(object, "cause", cause_of(cause)->name);
	json_add_number(object, "count", rail->causes[cause]);
	json_append(array, object);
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
	json_add_number(root, "unconfirmed", stats->unconfirmed);
	json_add_number(root, "changed", stats->changed);
	json_add_number(root, "lost", stats->lost);
	if (all_namespaces) {
		struct json_object *devices = json_object_new_array();

		json_add(root, "devices", devices);
		stats_each_count(stats, append_count, devices);
	}
	json_print(root, "\n");
}

static int do_stats(char **argv)
{
	bool prometheus = *argv && !strcmp(*argv, "prometheus");
	struct stats stats;
	struct netlink nl;

	args_end(argv + prometheus);
	if (prometheus && json_output)
		die(EXIT_INPUT, "choose either -j or prometheus");

	netlink_open(&nl);
	stats_get(&nl, &stats);
	if (all_namespaces)
		netlink_ask(&nl, IB_ADDR_CMD_RAIL_GET, NLM_F_DUMP, read_rail, &stats);
	mnl_socket_close(nl.socket);

	if (prometheus) {
		prometheus_print(&stats);
	} else if (json_output) {
		print_json(&stats);
	} else {
		print_outcomes(&stats);
		print_causes(&stats);
		print_rails(&stats);
		print_histogram(&stats);
	}
	free(stats.rails);
	return EXIT_OK;
}

const struct command stats_command = {
	.name = "stats",
	.arguments = " [prometheus]",
	.purpose = "Show the counters and the latency histogram.",
	.run = do_stats,
	.takes_all = true,
};
