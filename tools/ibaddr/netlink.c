// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The socket to the module's generic netlink family. */
#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>
#include <unistd.h>

#include "ibaddr.h"

#define REQUEST_SIZE 64

[[noreturn]] void netlink_die(int error)
{
	if (error == ENOENT)
		die(EXIT_FAILED, "the ib_addr module is not loaded; run \"modprobe ib_addr\" as root");
	if (error == EPERM && all_namespaces)
		die(EXIT_FAILED, "--all needs CAP_NET_ADMIN on the host, in its initial network and user namespaces");
	if (error == EPERM && !geteuid())
		die(EXIT_FAILED, "this needs CAP_NET_ADMIN, which root lacks here; add that capability to the container or service. It does not count for resolving inside a user namespace");
	if (error == EPERM)
		die(EXIT_FAILED, "this needs CAP_NET_ADMIN; run it as root, for example with sudo");
	die(EXIT_FAILED, "cannot talk to the kernel: %s", strerror(error));
}

struct nlmsghdr *netlink_put(void *buffer, uint16_t family, uint8_t cmd, uint16_t flags)
{
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(nlh, sizeof(*genl));

	nlh->nlmsg_type = family;
	nlh->nlmsg_flags = NLM_F_REQUEST | flags;
	genl->cmd = cmd;
	genl->version = IB_ADDR_FAMILY_VERSION;
	return nlh;
}

/* @attrs has @max + 1 places. Attributes from a later module are left out. */
void netlink_attrs(const struct nlmsghdr *nlh, const struct nlattr **attrs, unsigned int max)
{
	const struct nlattr *attr;

	memset(attrs, 0, (max + 1) * sizeof(*attrs));
	mnl_attr_for_each(attr, nlh, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) <= max)
			attrs[mnl_attr_get_type(attr)] = attr;
}

/* Return: the string in @attr, made printable in @text, or NULL if there is no @attr */
const char *netlink_text(const struct nlattr *attr, char *text, size_t size)
{
	if (!attr)
		return NULL;
	if (mnl_attr_validate(attr, MNL_TYPE_NUL_STRING))
		netlink_die(EPROTO);
	return escape(mnl_attr_get_str(attr), text, size);
}

/* libmnl would take a dump that the kernel refused for an empty one. */
static int read_end(const struct nlmsghdr *nlh, void *)
{
	errno = -*(const int *)mnl_nlmsg_get_payload(nlh);
	return errno ? MNL_CB_ERROR : MNL_CB_STOP;
}

/*
 * @request is a dump or asks for an acknowledgement, so that its replies have an end.
 * Return: 0, or the kernel's errno
 */
int netlink_exchange(struct mnl_socket *socket, const struct nlmsghdr *request, mnl_cb_t reply, void *data)
{
	alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];
	mnl_cb_t controls[] = { [NLMSG_ERROR] = read_end, [NLMSG_DONE] = read_end };
	ssize_t ret = mnl_socket_sendto(socket, request, request->nlmsg_len);

	while (ret > 0) {
		int len = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		if (len < 0)
			netlink_die(errno);

		/* libmnl would give up on a dump during which anything changed. */
		ret = len;
		for (struct nlmsghdr *nlh = (void *)buffer; mnl_nlmsg_ok(nlh, len);
		     nlh = mnl_nlmsg_next(nlh, &len))
			nlh->nlmsg_flags &= ~NLM_F_DUMP_INTR;
		ret = mnl_cb_run2(buffer, ret, 0, 0, reply, data, controls, ARRAY_SIZE(controls));
	}
	return ret < 0 ? errno : 0;
}

static void exchange(struct netlink *nl, const struct nlmsghdr *request, mnl_cb_t reply, void *data)
{
	int error = netlink_exchange(nl->socket, request, reply, data);

	if (error)
		netlink_die(error);
}

static struct nlmsghdr *put_question(struct netlink *nl, void *buffer, uint8_t cmd, uint16_t flags)
{
	struct nlmsghdr *nlh = netlink_put(buffer, nl->family, cmd, flags);

	if (all_namespaces && cmd != IB_ADDR_CMD_RAIL_GET)
		mnl_attr_put(nlh, cmd == IB_ADDR_CMD_STATS_GET ? IB_ADDR_A_STATS_ALL :
								 IB_ADDR_A_REQUEST_ALL, 0, "");
	return nlh;
}

/* Ask about this namespace or, with --all, the host. @flags is NLM_F_DUMP or NLM_F_ACK. */
void netlink_ask(struct netlink *nl, uint8_t cmd, uint16_t flags, mnl_cb_t reply, void *data)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];

	exchange(nl, put_question(nl, buffer, cmd, flags), reply, data);
}

/* Return: 0, or an errno, which is ESRCH if that failure is no longer on record */
int netlink_get_failure(struct netlink *nl, uint64_t id, mnl_cb_t reply, void *data)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *nlh = put_question(nl, buffer, IB_ADDR_CMD_FAILURE_GET, NLM_F_ACK);

	mnl_attr_put_u64(nlh, IB_ADDR_A_REQUEST_ID, id);
	return netlink_exchange(nl->socket, nlh, reply, data);
}

static void read_group(const struct nlattr *group, struct netlink *nl)
{
	const struct nlattr *attr;
	const char *name = "";
	uint32_t id = 0;

	mnl_attr_for_each_nested(attr, group) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_NAME)
			name = mnl_attr_get_str(attr);
		else if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_ID)
			id = mnl_attr_get_u32(attr);
	}
	if (!strcmp(name, all_namespaces ? IB_ADDR_MCGRP_ALL_FAILURES : IB_ADDR_MCGRP_FAILURES))
		nl->failures_group = id;
}

static int read_family(const struct nlmsghdr *nlh, void *data)
{
	const struct nlattr *attrs[CTRL_ATTR_MAX + 1], *group;
	struct netlink *nl = data;

	netlink_attrs(nlh, attrs, CTRL_ATTR_MAX);
	if (!attrs[CTRL_ATTR_FAMILY_ID] || !attrs[CTRL_ATTR_MCAST_GROUPS])
		netlink_die(EPROTO);

	nl->family = mnl_attr_get_u16(attrs[CTRL_ATTR_FAMILY_ID]);
	mnl_attr_for_each_nested(group, attrs[CTRL_ATTR_MCAST_GROUPS])
		read_group(group, nl);
	return MNL_CB_OK;
}

void netlink_open(struct netlink *nl)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = {};
	struct nlmsghdr *nlh = netlink_put(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);

	*nl = (struct netlink){ .socket = mnl_socket_open(NETLINK_GENERIC) };
	if (!nl->socket || mnl_socket_bind(nl->socket, 0, MNL_SOCKET_AUTOPID))
		netlink_die(errno);

	mnl_attr_put_strz(nlh, CTRL_ATTR_FAMILY_NAME, IB_ADDR_FAMILY_NAME);
	exchange(nl, nlh, read_family, nl);
	if (all_namespaces && !nl->failures_group)
		die(EXIT_FAILED, "the ib_addr module that is loaded is too old for --all; reload it");
}
