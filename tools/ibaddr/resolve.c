// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr resolve: one host, step by step. */
#include <inttypes.h>

#include "ibaddr.h"

#define INDENT 13

static void print_step(const char *label, const char *text)
{
	if (text)
		print_wrapped(stdout, label, INDENT, text);
}

static void print_attr(const char *label, const struct request *result, int type)
{
	char text[NAME_SIZE];

	print_step(label, request_text(result, type, text));
}

static void print_port(const struct host *host, const struct request *result)
{
	char text[NAME_SIZE];
	const char *device = request_text(result, IB_ADDR_A_REQUEST_RDMA_DEVICE, text);

	if (device) {
		printf("%-*s%s/%" PRIu64 "\n", INDENT, "rdma port", device,
		       request_number(result, IB_ADDR_A_REQUEST_RDMA_PORT));
	} else if (host_lacks_port(host)) {
		print_step("rdma port", "none");
		print_step("", cause_no_rdma_port.meaning);
		print_step("", cause_no_rdma_port.advice);
	}
}

static void print_result(const struct host *host)
{
	struct request result;
	char text[NAME_SIZE];
	uint64_t waited_ns;

	request_parse(host->result, &result);
	waited_ns = request_number(&result, IB_ADDR_A_REQUEST_WAITED_NS);

	print_attr("destination", &result, IB_ADDR_A_REQUEST_DST);
	print_attr("route", &result, IB_ADDR_A_REQUEST_VIA);
	print_step("device", request_device(&result, text));
	print_port(host, &result);
	print_attr("source", &result, IB_ADDR_A_REQUEST_SRC);
	print_attr("next hop", &result, IB_ADDR_A_REQUEST_NEXT_HOP);
	print_attr("neighbour", &result, IB_ADDR_A_REQUEST_NUD_STATE);
	print_attr("mac", &result, IB_ADDR_A_REQUEST_LLADDR);
	print_attr("gid", &result, IB_ADDR_A_REQUEST_DGID);
	print_attr("hop limit", &result, IB_ADDR_A_REQUEST_HOPLIMIT);
	print_step("time", waited_ns ? duration(waited_ns).text : "no wait");
}

static void print_failure(const struct host *host)
{
	const struct cause *cause = host_cause(host);

	printf("%-*s%s: %s\n", INDENT, "failed at", cause->step, host_error(host));
	print_step("cause", cause->name);
	print_step("", cause->meaning);
	print_step("try", cause->advice);
}

static int do_resolve(char **argv)
{
	struct host host = { .name = *argv };
	struct options options;
	const char *problem;

	if (!host.name)
		die(EXIT_INPUT, "resolve needs an address or a host name");
	problem = host_parse(host.name, &host);
	if (problem)
		die(EXIT_INPUT, "\"%s\" %s", host.name, problem);

	args_options(argv + 1, &options);
	if (host.ifindex)
		args_set_device(&options, host.ifindex);

	batch_resolve(&host, 1, &options);

	if (json_output) {
		json_print(host_json(&host), "\n");
	} else {
		if (host.result)
			print_result(&host);
		if (host_failed(&host))
			print_failure(&host);
	}
	return host_failed(&host) ? EXIT_FAILED : EXIT_OK;
}

const struct command resolve_command = {
	.name = "resolve",
	.arguments = " DST [from SRC] [dev DEV] [timeout MS]",
	.purpose = "Resolve one address or name, and show each step.",
	.run = do_resolve,
};
