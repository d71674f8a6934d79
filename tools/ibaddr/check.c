// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr check: a whole host file, before a job. */
#include <time.h>

#include "ibaddr.h"

struct tally {
	size_t hosts;
	size_t failed;
	size_t portless;
	uint64_t elapsed_ns;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void print_host(const struct host *host, const char *key, const struct cause *cause)
{
	char text[NAME_SIZE * 2];
	struct request result;

	printf("%s line %lu", escape(host->name, text, sizeof(text)), host->line);
	if (host->result) {
		request_parse(host->result, &result);
		request_print_way(&result);
	}
	printf(" %s %s\n", key, cause->name);
}

static void print_text(const struct host *hosts, const struct tally *tally)
{
	struct cause_set seen = {};

	for (const struct host *host = hosts; host < hosts + tally->hosts; host++) {
		if (host_failed(host)) {
			print_host(host, "cause", host_cause(host));
			cause_set_add(&seen, host_cause(host));
		} else if (host_lacks_port(host)) {
			print_host(host, "warning", &cause_no_rdma_port);
			cause_set_add(&seen, &cause_no_rdma_port);
		}
	}
	cause_set_explain(&seen, stdout);

	printf("%s%zu of %zu resolved in %s", seen.count ? "\n" : "", tally->hosts - tally->failed,
	       tally->hosts, duration(tally->elapsed_ns).text);
	if (tally->portless)
		printf(", %zu of them without an RDMA port", tally->portless);
	if (tally->failed)
		printf("; %zu failed", tally->failed);
	putchar('\n');
}

static void print_json(const struct host *hosts, const struct tally *tally)
{
	struct json_object *object = must(json_object_new_object());
	struct json_object *list = must(json_object_new_array());

	json_add_number(object, "resolved", tally->hosts - tally->failed);
	json_add_number(object, "failed", tally->failed);
	json_add_number(object, "without_rdma_port", tally->portless);
	json_add_number(object, "elapsed_ns", tally->elapsed_ns);
	for (size_t i = 0; i < tally->hosts; i++)
		json_append(list, host_json(&hosts[i]));
	json_add(object, "hosts", list);
	json_print(object, "\n");
}

static int do_check(char **argv)
{
	struct tally tally = {};
	struct options options;
	struct host *hosts;
	uint64_t start;

	if (!*argv)
		die(EXIT_INPUT, "check needs a host file, or - for standard input");
	args_options(argv + 1, &options);
	hosts = hostfile_read(*argv, &tally.hosts);

	start = now_ns();
	batch_resolve(hosts, tally.hosts, &options);
	tally.elapsed_ns = now_ns() - start;

	for (size_t i = 0; i < tally.hosts; i++) {
		if (host_failed(&hosts[i]))
			tally.failed++;
		else
			tally.portless += host_lacks_port(&hosts[i]);
	}

	if (json_output)
		print_json(hosts, &tally);
	else
		print_text(hosts, &tally);
	return tally.failed ? EXIT_FAILED : EXIT_OK;
}

const struct command check_command = {
	.name = "check",
	.arguments = " FILE [from SRC] [dev DEV] [timeout MS]",
	.purpose = "Resolve a whole host file (- for standard input), and list who failed.",
	.run = do_check,
};
