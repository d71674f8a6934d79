// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Netlink requests that the kernel may refuse without ending the program. */
#include <errno.h>
#include <string.h>

#include "network.h"

/* Return: 0, or the kernel's errno */
int kernel_ask(int bus, struct nlmsghdr *request, mnl_cb_t reply, void *data)
{
	_Alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];
	static struct mnl_socket *sockets[MAX_LINKS];
	ssize_t ret;

	if (!sockets[bus])
		sockets[bus] = mnl_socket_open(bus);
	if (!sockets[bus])
		netlink_die(errno);

	request->nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	ret = mnl_socket_sendto(sockets[bus], request, request->nlmsg_len);
	while (ret > 0) {
		int len = mnl_socket_recvfrom(sockets[bus], buffer, sizeof(buffer));

		if (len < 0)
			netlink_die(errno);

		/* libmnl would give up on a dump during which anything changed. */
		ret = len;
		for (struct nlmsghdr *nlh = (void *)buffer; mnl_nlmsg_ok(nlh, len);
		     nlh = mnl_nlmsg_next(nlh, &len))
			nlh->nlmsg_flags &= ~NLM_F_DUMP_INTR;
		ret = mnl_cb_run(buffer, ret, 0, 0, reply, data);
	}
	return ret < 0 ? errno : 0;
}

/* Dump an rtnetlink object for all families. */
void kernel_dump(uint16_t type, size_t header_size, mnl_cb_t reply, void *data)
{
	_Alignas(struct nlmsghdr) char buffer[64];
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
