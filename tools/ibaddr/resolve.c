// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr resolve: one host, step by step. */
#include <inttypes.h>
#include <string.h>

#include "peer.h"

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

static void print_port(const struct request *result)
{
	char text[NAME_SIZE];
	const char *device = request_text(result, IB_ADDR_A_REQUEST_RDMA_DEVICE, text);

	if (device) {
		printf("%-*s%s/%" PRIu64 "\n", INDENT, "rdma port", device,
		       request_number(result, IB_ADDR_A_REQUEST_RDMA_PORT));
	} else if (batch_lacks_port(result)) {
		print_step("rdma port", "none");
		print_step("", cause_no_rdma_port.meaning);
		print_step("", cause_no_rdma_port.advice);
	}
}

static void print_result(const struct peer *peer, const struct options *options)
{
	struct request result;
	char text[NAME_SIZE];
	uint64_t waited_ns;

	request_parse(peer->result, &result);
	waited_ns = request_number(&result, IB_ADDR_A_REQUEST_WAITED_NS);

	print_attr("destination", &result, IB_ADDR_A_REQUEST_DST);
	print_attr("route", &result, IB_ADDR_A_REQUEST_VIA);
	print_step("device", request_device(&result, text));
	print_port(&result);
	print_attr("source", &result, IB_ADDR_A_REQUEST_SRC);
	if (options->gid_index >= 0)
		printf("%-*s%d, RoCE v%d\n", INDENT, "gid index", options->gid_index,
		       options->roce_v1 ? 1 : 2);
	print_attr("better gid", &result, IB_ADDR_A_REQUEST_BETTER_GID_INDEX);
	print_attr("next hop", &result, IB_ADDR_A_REQUEST_NEXT_HOP);
	print_attr("neighbour", &result, IB_ADDR_A_REQUEST_NUD_STATE);
	print_attr("mac", &result, IB_ADDR_A_REQUEST_LLADDR);
	print_attr("gid", &result, IB_ADDR_A_REQUEST_DGID);
	print_attr("hop limit", &result, IB_ADDR_A_REQUEST_HOPLIMIT);
	print_step("time", waited_ns ? duration(waited_ns).text : "no wait");
}

static void print_failure(const struct peer *peer)
{
	const struct cause *cause = peer->cause;

	printf("%-*s%s", INDENT, "failed at", cause->step);
	if (peer_error(peer))
		printf(": %s", peer_error(peer));
	putchar('\n');
	print_step("cause", cause->name);
	print_step("", cause->meaning);
	print_step("try", cause->advice);
}

static char *bare_name(void *data, size_t i)
{
	const char *name = ((struct peer *)data)[i].host->name;

	return must(strndup(name, strcspn(name, "%")));
}

/* The first address is the one that an application would connect to. */
static void take_address(void *data, size_t i, const struct found *found, int err)
{
	struct peer *peer = (struct peer *)data + i;

	if (err) {
		peer_end_lookup(peer, err);
		return;
	}
	peer->dst = found->addresses[0];
	peer->ifindex = found->ifindex;
}

static void choose_device(struct options *options)
{
	rails_settle_device(options);
	if (!options->rdma_port)
		return;

	rails_choose(options);
	if (rails.count > 1)
		die(EXIT_INPUT, "%s has the net devices %s and %s; name one of those, or add \"gid\"",
		    options->rdma_port, rails.list[0]->link->name, rails.list[1]->link->name);
	options->ifindex = rails.list[0]->link->ifindex;
}

static int do_resolve(char **argv)
{
	struct host host = { .name = *argv };
	struct peer peer = { .host = &host };
	struct lookup lookup = { .count = 1, .name = bare_name, .done = take_address, .data = &peer };
	struct options options;
	const char *problem;
	int refusal;

	if (!host.name)
		die(EXIT_INPUT, "resolve needs an address or a host name");
	problem = host_parse(host.name, &host);
	if (problem)
		die(EXIT_INPUT, "\"%s\" %s", host.name, problem);

	network_read();
	args_options(argv + 1, false, &options);
	if (host.ifindex)
		args_set_device(&options, host.ifindex);
	choose_device(&options);

	/* Before the slow part */
	refusal = batch_refusal();
	if (refusal)
		netlink_die(refusal);

	peer.dst = host.dst;
	if (!peer.dst.len)
		lookup_names(&lookup, &options);
	options.ifindex = options.ifindex ?: peer.ifindex;
	batch_resolve(&(struct peers){ .list = &peer, .count = 1 }, &options);

	if (json_output) {
		json_print(peer_json(&peer, &options), "\n");
	} else {
		if (peer.result)
			print_result(&peer, &options);
		if (peer.verdict != PASSED)
			print_failure(&peer);
	}
	return peer.verdict == PASSED ? EXIT_OK : EXIT_FAILED;
}

const struct command resolve_command = {
	.name = "resolve",
	.arguments = " DST [from SRC] [dev DEV] [gid INDEX] [timeout MS]",
	.purpose = "Resolve one address, GID or name, and show each step.",
	.run = do_resolve,
};
