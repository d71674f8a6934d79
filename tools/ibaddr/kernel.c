// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Netlink requests that the kernel may refuse without ending the program. */
#include <errno.h>
#include <string.h>

#include "network.h"

/* Return: 0, or the kernel's errno */
int kernel_ask(int bus, struct nlmsghdr *request, mnl_cb_t reply, void *data)
{
	static struct mnl_socket *sockets[MAX_LINKS];

	if (!sockets[bus])
		sockets[bus] = mnl_socket_open(bus);
	if (!sockets[bus])
		netlink_die(errno);

	request->nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	return netlink_exchange(sockets[bus], request, reply, data);
}

/* Dump an rtnetlink object for all families. */
void kernel_dump(uint16_t type, size_t header_size, mnl_cb_t reply, void *data)
{
	alignas(struct nlmsghdr) char buffer[64];
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(buffer);
	int err;

	nlh->nlmsg_type = type;
	nlh->nlmsg_flags = NLM_F_DUMP;
	mnl_nlmsg_put_extra_header(nlh, header_size);
	err = kernel_ask(NETLINK_ROUTE, nlh, reply, data);
	if (err)
		netlink_die(err);
}

const struct nlattr *kernel_attr(const struct nlmsghdr *nlh, size_t header_size, uint16_t type)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, header_size)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

/* Return: whether there is an @attr, and one that fits */
bool kernel_address(const struct nlattr *attr, struct address *address)
{
	if (!attr || mnl_attr_get_payload_len(attr) > sizeof(address->bytes))
		return false;
	address_set(address, mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr));
	return true;
}
