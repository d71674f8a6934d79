// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr pending and ibaddr failures. */
#include <errno.h>
#include <stdlib.h>

#include "ibaddr.h"

struct listing {
	size_t count;
	struct cause_set causes;
};

static int print_record(const struct nlmsghdr *nlh, void *data)
{
	struct listing *listing = data;
	struct request request;

	request_parse(nlh, &request);
	cause_set_add(&listing->causes, cause_of(request_number(&request, IB_ADDR_A_REQUEST_CAUSE)));

	if (json_output)
		fputs(listing->count ? ",\n" : "[", stdout);
	request_print(&request);
	if (!json_output)
		putchar('\n');
	listing->count++;
	return MNL_CB_OK;
}

static int keep_record(const struct nlmsghdr *nlh, void *spool)
{
	if (!fwrite(nlh, MNL_ALIGN(nlh->nlmsg_len), 1, spool))
		netlink_die(ENOMEM);
	return MNL_CB_OK;
}

/* A dump under way pins the module, so all of it is read before a pager can hold us up. */
static void list(char **argv, uint8_t cmd, struct listing *listing)
{
	struct netlink nl;
	char *records;
	FILE *spool;
	size_t size;

	args_end(argv);
	spool = must(open_memstream(&records, &size));
	netlink_open(&nl);
	netlink_ask(&nl, cmd, NLM_F_DUMP, keep_record, spool);
	mnl_socket_close(nl.socket);
	if (fclose(spool))
		netlink_die(errno);

	mnl_cb_run(records, size, 0, 0, print_record, listing);
	free(records);
	if (json_output)
		puts(listing->count ? "]" : "[]");
}

static int do_pending(char **argv)
{
	struct listing listing = {};

	list(argv, IB_ADDR_CMD_PENDING_GET, &listing);
	return EXIT_OK;
}

static int do_failures(char **argv)
{
	struct listing listing = {};

	list(argv, IB_ADDR_CMD_FAILURE_GET, &listing);

	/* On standard error, so that a pipe gets one record a line */
	flush_output();
	if (!json_output)
		cause_set_explain(&listing.causes, stderr);
	return EXIT_OK;
}

const struct command pending_command = {
	.name = "pending",
	.arguments = "",
	.purpose = "List the requests that are waiting.",
	.run = do_pending,
};

const struct command failures_command = {
	.name = "failures",
	.arguments = "",
	.purpose = "List the latest failures, with their causes.",
	.run = do_failures,
};
