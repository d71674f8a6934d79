// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr pending and ibaddr failures. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddr.h"

struct item {
	const struct nlmsghdr *nlh;
	uint64_t time_ns;
};

struct listing {
	char *messages;
	struct item *items;
	size_t count;
};

static int keep_message(const struct nlmsghdr *nlh, void *spool)
{
	if (!fwrite(nlh, MNL_ALIGN(nlh->nlmsg_len), 1, spool))
		netlink_die(ENOMEM);
	return MNL_CB_OK;
}

static int add_item(const struct nlmsghdr *nlh, void *data)
{
	struct listing *listing = data;
	struct request request;

	request_parse(nlh, &request);
	listing->items[listing->count++] =
		(struct item){ nlh, request_number(&request, IB_ADDR_A_REQUEST_TIME_NS) };
	return MNL_CB_OK;
}

/* A dump under way pins the module, so all of it is read before a pager can hold us up. */
static void read_listing(struct netlink *nl, uint8_t cmd, struct listing *listing)
{
	size_t size;
	FILE *spool = must(open_memstream(&listing->messages, &size));

	netlink_ask(nl, cmd, NLM_F_DUMP, keep_message, spool);
	if (fclose(spool))
		netlink_die(errno);

	/* This is room for the shortest messages, of which only the pages in use cost anything. */
	listing->items = must(calloc(size / NLMSG_HDRLEN + 1, sizeof(*listing->items)));
	listing->count = 0;
	mnl_cb_run(listing->messages, size, 0, 0, add_item, listing);
}

/* Print those from @since_ns on, add their causes to @causes, and free the listing. */
static void print_listing(struct listing *listing, uint64_t since_ns, struct cause_set *causes)
{
	struct request request;
	size_t shown = 0;

	for (const struct item *item = listing->items; item < listing->items + listing->count; item++) {
		if (item->time_ns < since_ns)
			continue;

		request_parse(item->nlh, &request);
		cause_set_add(causes, cause_of(request_number(&request, IB_ADDR_A_REQUEST_CAUSE)));
		if (json_output)
			fputs(shown++ ? ",\n" : "[", stdout);
		request_print(&request);
		if (!json_output)
			putchar('\n');
	}
	if (json_output)
		puts(shown ? "]" : "[]");
	free(listing->items);
	free(listing->messages);
}

static int do_pending(char **argv)
{
	struct cause_set causes = {};
	struct listing listing;
	struct netlink nl;

	args_end(argv);
	netlink_open(&nl);
	read_listing(&nl, IB_ADDR_CMD_PENDING_GET, &listing);
	mnl_socket_close(nl.socket);

	print_listing(&listing, 0, &causes);
	return EXIT_OK;
}

static int by_time(const void *first, const void *second)
{
	const struct item *a = first, *b = second;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->nlh > b->nlh) - (a->nlh < b->nlh);
}

static int do_failures(char **argv)
{
	struct cause_set causes = {};
	struct listing listing;
	uint64_t since_ns = 0;
	struct stats stats;
	struct netlink nl;

	if (*argv && !strcmp(*argv, "since")) {
		if (!argv[1])
			die(EXIT_INPUT, "\"since\" needs a value");
		since_ns = since_parse(argv[1]);
		argv += 2;
	}
	args_end(argv);

	netlink_open(&nl);
	read_listing(&nl, IB_ADDR_CMD_FAILURE_GET, &listing);
	stats_get(&nl, &stats);
	mnl_socket_close(nl.socket);

	/* The kernel lists a repeated failure where it first happened. */
	qsort(listing.items, listing.count, sizeof(*listing.items), by_time);
	print_listing(&listing, since_ns, &causes);

	/* On standard error, so that a pipe gets one record a line */
	flush_output();
	if (stats.lost)
		fprintf(stderr, "ibaddr: failures of this %s that are no longer on record: %" PRIu64 "\n",
			all_namespaces ? "host" : "namespace", stats.lost);
	if (!json_output)
		cause_set_explain(&causes, stderr);
	return EXIT_OK;
}

const struct command pending_command = {
	.name = "pending",
	.arguments = "",
	.purpose = "List the requests that are waiting.",
	.run = do_pending,
	.takes_all = true,
};

const struct command failures_command = {
	.name = "failures",
	.arguments = " [since TIME]",
	.purpose = "List the latest failures, with their causes.",
	.run = do_failures,
	.takes_all = true,
};
