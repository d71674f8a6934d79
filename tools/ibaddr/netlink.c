// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The socket to the module's generic netlink family. */
#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>

#include "ibaddr.h"

_Noreturn void netlink_die(int error)
{
	if (error == ENOENT)
		die(EXIT_FAILED, "the ib_addr module is not loaded; run \"modprobe ib_addr\" as root");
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

/* @request is a dump or asks for an acknowledgement, so that its replies have an end. */
static void exchange(struct netlink *nl, const struct nlmsghdr *request, mnl_cb_t reply, void *data)
{
	_Alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];
	ssize_t ret = mnl_socket_sendto(nl->socket, request, request->nlmsg_len);

	while (ret > 0) {
		ret = mnl_socket_recvfrom(nl->socket, buffer, sizeof(buffer));
		if (ret > 0)
			ret = mnl_cb_run(buffer, ret, 0, 0, reply, data);
	}
	if (ret < 0)
		netlink_die(errno);
}

/* Send a command that has no attributes. @flags is NLM_F_DUMP or NLM_F_ACK. */
void netlink_ask(struct netlink *nl, uint8_t cmd, uint16_t flags, mnl_cb_t reply, void *data)
{
	_Alignas(struct nlmsghdr) char buffer[NLMSG_SPACE(GENL_HDRLEN)];

	exchange(nl, netlink_put(buffer, nl->family, cmd, flags), reply, data);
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
	if (!strcmp(name, IB_ADDR_MCGRP_FAILURES))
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
	_Alignas(struct nlmsghdr) char buffer[64] = {};
	struct nlmsghdr *nlh = netlink_put(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);

	*nl = (struct netlink){ .socket = mnl_socket_open(NETLINK_GENERIC) };
	if (!nl->socket || mnl_socket_bind(nl->socket, 0, MNL_SOCKET_AUTOPID))
		netlink_die(errno);

	mnl_attr_put_strz(nlh, CTRL_ATTR_FAMILY_NAME, IB_ADDR_FAMILY_NAME);
	exchange(nl, nlh, read_family, nl);
}
