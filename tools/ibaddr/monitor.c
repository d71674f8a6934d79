// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr monitor: failures as they happen. */
#include <errno.h>
#include <linux/genetlink.h>

#include "ibaddr.h"

/* Room for some thousands of failures, which a job that starts can cause at once */
#define RECEIVE_ROOM (8 << 20)

/* The controller's one group has the number of its family. */
#define CTRL_GROUP GENL_ID_CTRL

static void join(struct netlink *nl, uint32_t group)
{
	if (mnl_socket_setsockopt(nl->socket, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		netlink_die(errno);
}

/* The group dies with the module, and silence would look like health. */
static void check_unloaded(const struct netlink *nl, const struct nlmsghdr *nlh)
{
	const struct genlmsghdr *genl = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *attrs[CTRL_ATTR_MAX + 1];

	netlink_attrs(nlh, attrs, CTRL_ATTR_MAX);
	if (genl->cmd == CTRL_CMD_DELFAMILY && attrs[CTRL_ATTR_FAMILY_ID] &&
	    mnl_attr_get_u16(attrs[CTRL_ATTR_FAMILY_ID]) == nl->family)
		die(EXIT_FAILED, "the ib_addr module was unloaded");
}

/* Answers come on a socket of their own, so that they do not queue behind a storm. */
struct monitor {
	struct netlink listener;
	struct netlink asker;
};

static void print_failure(const struct request *failure)
{
	request_print(failure);
	putchar('\n');
	flush_output();
}

static void note_loss(void)
{
	fputs("ibaddr: failures came too fast, and some are not shown\n", stderr);
}

static int print_record(const struct nlmsghdr *nlh, void *)
{
	struct request record;

	request_parse(nlh, &record);
	print_failure(&record);
	return MNL_CB_OK;
}

/* The record may have been repeated since, so only the caller is taken from it. */
static int print_with_caller(const struct nlmsghdr *nlh, void *data)
{
	static const int types[] = {
		IB_ADDR_A_REQUEST_UID, IB_ADDR_A_REQUEST_KERNEL, IB_ADDR_A_REQUEST_CGROUP,
		IB_ADDR_A_REQUEST_PID, IB_ADDR_A_REQUEST_COMM,
	};
	struct request record, failure = *(const struct request *)data;

	request_parse(nlh, &record);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		failure.attrs[types[i]] = record.attrs[types[i]];
	print_failure(&failure);
	return MNL_CB_OK;
}

static int hear(const struct nlmsghdr *nlh, void *data)
{
	struct monitor *monitor = data;
	struct request failure;
	uint64_t id;

	if (nlh->nlmsg_type == GENL_ID_CTRL) {
		check_unloaded(&monitor->listener, nlh);
	} else if (nlh->nlmsg_type == monitor->listener.family) {
		request_parse(nlh, &failure);
		id = request_number(&failure, IB_ADDR_A_REQUEST_ID);
		if (all_namespaces) {
			if (netlink_get_failure(&monitor->asker, id, print_record, NULL))
				note_loss();
		} else if (!id || netlink_get_failure(&monitor->asker, id, print_with_caller, &failure)) {
			print_failure(&failure);
		}
	}
	return MNL_CB_OK;
}

static int do_monitor(char **argv)
{
	alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];
	int room = RECEIVE_ROOM;
	struct monitor monitor;
	struct netlink *nl = &monitor.listener;
	struct stats stats;

	args_end(argv);
	netlink_open(nl);
	netlink_open(&monitor.asker);

	/* A pod could join the host's group, and would hear nothing. This is refused there. */
	if (all_namespaces)
		stats_get(&monitor.asker, &stats);

	/* Refused in a user namespace, where the default room has to do. */
	setsockopt(mnl_socket_get_fd(nl->socket), SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room));
	join(nl, CTRL_GROUP);
	join(nl, nl->failures_group);

	for (;;) {
		ssize_t len = mnl_socket_recvfrom(nl->socket, buffer, sizeof(buffer));

		if (len < 0 && errno == ENOBUFS)
			note_loss();
		else if (len < 0 || mnl_cb_run(buffer, len, 0, 0, hear, &monitor) < 0)
			netlink_die(errno);
	}
}

const struct command monitor_command = {
	.name = "monitor",
	.arguments = "",
	.purpose = "Follow failures as they happen.",
	.run = do_monitor,
	.takes_all = true,
};
