// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr pending and ibaddr failures. Records are printed as they come, however many. */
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

static void list(char **argv, uint8_t cmd, struct listing *listing)
{
	struct netlink nl;

	args_end(argv);
	netlink_open(&nl);
	netlink_ask(&nl, cmd, NLM_F_DUMP, print_record, listing);
	mnl_socket_close(nl.socket);
	if (json_output)
		puts(listing->count ? "]" : "[]");
}

int do_pending(char **argv)
{
	struct listing listing = {};

	list(argv, IB_ADDR_CMD_PENDING_GET, &listing);
	return EXIT_OK;
}

int do_failures(char **argv)
{
	struct listing listing = {};

	list(argv, IB_ADDR_CMD_FAILURE_GET, &listing);

	/* On standard error, so that a pipe gets one record a line */
	flush_output();
	if (!json_output)
		cause_set_explain(&listing.causes, stderr);
	return EXIT_OK;
}
