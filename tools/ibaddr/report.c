// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What check prints. The JSON of a wave goes out at once, since all of it would fill the memory. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "peer.h"

static const char * const statuses[] = {
	[PASSED] = "passed", [UNCHECKED] = "unchecked", [FAILED] = "failed",
};

/* The causes that the text has named, to be explained at its end */
static const struct cause **named;
static size_t nr_named;

static void name_cause(const struct cause *cause)
{
	for (size_t i = 0; i < nr_named; i++)
		if (named[i] == cause)
			return;
	named = grow(named, nr_named, sizeof(*named));
	named[nr_named++] = cause;
}

void report_wave(const struct peers *wave, const struct options *options)
{
	static const char *before = "{\"hosts\":[";
	char text[NAME_SIZE];

	if (!json_output)
		return;

	for_each_peer(peer, wave) {
		struct json_object *object = peer_json(peer, options);

		json_add(object, "verified", json_object_new_boolean(peer->verified));
		json_add_text(object, "status", statuses[peer->verdict]);
		if (peer->rail)
			json_add_text(object, "rail", escape(peer->rail->label, text, sizeof(text)));
		fputs(before, stdout);
		json_print(object, "");
		before = ",";
	}
}

static void add_tally(struct json_object *object, const struct tally *tally)
{
	json_add_number(object, "peers", tally->peers);
	json_add_number(object, "resolved", tally->resolved);
	json_add_number(object, "verified", tally->verified);
	json_add_number(object, "unchecked", tally->unchecked);
	json_add_number(object, "failed", tally->failed);
	json_add_number(object, "without_rdma_port", tally->portless);
}

static struct json_object *rail_json(const struct rail *rail)
{
	struct json_object *object = must(json_object_new_object());
	char text[NAME_SIZE];

	json_add_text(object, "rail", escape(rail->label, text, sizeof(text)));
	rail_add_json(rail, object);
	add_tally(object, &rail->tally);
	json_add(object, "suspect", json_object_new_boolean(rail->is_suspect));
	if (rail->cause)
		json_add_text(object, rail->verdict == PASSED ? "warning" : "cause",
			      rail->cause->name);
	return object;
}

static struct json_object *table_json(const struct table *table)
{
	struct json_object *object = must(json_object_new_object());

	json_add_text(object, "family", table->family);
	json_add_number(object, "limit", table->limit);
	json_add_number(object, "need", table->need);
	if (table->need > table->limit)
		json_add_text(object, "cause", cause_small_table.name);
	return object;
}

static void print_json(const struct survey *survey)
{
	struct json_object *object = must(json_object_new_object());
	struct json_object *rail_list = must(json_object_new_array());
	struct json_object *table_list = must(json_object_new_array());

	for (size_t i = 0; i < rails.count; i++)
		json_append(rail_list, rail_json(rails.list[i]));
	for (size_t i = 0; i < ARRAY_SIZE(survey->tables); i++)
		if (survey->tables[i].need)
			json_append(table_list, table_json(&survey->tables[i]));

	add_tally(object, &survey->tally);
	json_add_number(object, "elapsed_ns", survey->elapsed_ns);
	json_add(object, "duplicates_checked", json_object_new_boolean(!survey->stations_unheard));
	json_add(object, "rails", rail_list);
	json_add(object, "neighbour_tables", table_list);
	putchar(']');
	json_print_rest(object);
}

/* The limit to suggest keeps the job's entries below gc_thresh2, where eviction begins. */
static void print_table(const struct table *table, bool was_short)
{
	size_t soft = 1024;

	if (!table->need || (table->need <= table->limit && !was_short))
		return;

	printf("%s neighbour table need %zu limit %zu", table->family, table->need, table->limit);
	if (table->need > table->limit) {
		printf(" cause %s", cause_small_table.name);
		name_cause(&cause_small_table);
	}

	while (soft < MAX(table->need + table->need / 8, table->limit))
		soft *= 2;
	printf("\n    sysctl -w net.%s.neigh.default.gc_thresh2=%zu net.%s.neigh.default.gc_thresh3=%zu\n",
	       table->family, soft, table->family, 2 * soft);
}

static void print_rail(const struct rail *rail)
{
	const struct tally *tally = &rail->tally;
	char text[NAME_SIZE], port[NAME_SIZE + 16] = "none";

	if (rail->rdma_device)
		sprintf(port, "%s/%u", escape(rail->rdma_device, text, sizeof(text)),
			rail->rdma_port);

	printf("%-5s ", escape(rail->label, text, sizeof(text)));
	printf("%-14s %-12s %6zu %6zu %6zu", port, escape(rail->link->name, text, sizeof(text)),
	       tally->peers, tally->peers - tally->failed - tally->unchecked, tally->failed);

	if (rail->cause) {
		printf("  %s %s", verdict_word(rail->verdict), rail->cause->name);
		name_cause(rail->cause);
	} else if (rail->is_suspect) {
		fputs("  no peer answers: suspect this rail", stdout);
	}
	putchar('\n');
}

static void print_total(const struct survey *survey, const struct options *options)
{
	const struct tally *tally = &survey->tally;

	printf("%zu of %zu resolved", tally->resolved, tally->peers);
	if (options->echo)
		printf(" and %zu verified", tally->verified);
	printf(" in %s", duration(survey->elapsed_ns).text);
	if (tally->portless)
		printf(", %zu of them without an RDMA port", tally->portless);
	if (tally->unchecked)
		printf("; %zu unchecked", tally->unchecked);
	if (tally->failed)
		printf("; %zu failed", tally->failed);
	putchar('\n');
}

static void print_text(const struct peers *peers, const struct options *options,
		       const struct survey *survey)
{
	bool by_rail = rails.count > 1 || (rails.count && rails.list[0]->cause);

	faults_print(peers, options, name_cause);
	for (size_t i = 0; i < ARRAY_SIZE(survey->tables); i++)
		print_table(&survey->tables[i], survey->overflows);

	if (by_rail) {
		printf("%s%-5s %-14s %-12s %6s %6s %6s\n", nr_named ? "\n" : "", "rail", "rdma port",
		       "device", "peers", "passed", "failed");
		for (size_t i = 0; i < rails.count; i++)
			print_rail(rails.list[i]);
	}

	for (size_t i = 0; i < nr_named; i++) {
		struct cause_set one = {};

		cause_set_add(&one, named[i]);
		cause_set_explain(&one, stdout);
	}

	if (by_rail || nr_named)
		putchar('\n');
	if (options->echo && survey->stations_unheard)
		puts("Duplicate addresses were not looked for, which takes CAP_NET_RAW.");
	print_total(survey, options);
}

void report_end(const struct peers *peers, const struct options *options,
		const struct survey *survey)
{
	if (json_output)
		print_json(survey);
	else
		print_text(peers, options, survey);
}
