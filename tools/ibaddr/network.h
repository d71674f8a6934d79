/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The devices, addresses and routes of this network namespace, as they were at the start. */
#ifndef IBADDR_NETWORK_H
#define IBADDR_NETWORK_H

#include <net/if.h>

#include "ibaddr.h"

struct link {
	unsigned int ifindex;
	unsigned int master;
	unsigned int flags;
	char name[IF_NAMESIZE];
	struct address mac;		/* only on Ethernet */
};

struct local_address {
	struct address address;
	unsigned int bits;
	unsigned int ifindex;
};

/* One next hop of a route in any table, or the subnet of a local address */
struct route {
	struct address prefix;
	unsigned int bits;
	unsigned int ifindex;
	bool gateway;
	bool broadcast;
};

extern struct network {
	struct link *links;
	struct local_address *addresses;
	struct route *routes;		/* the most specific first */
	size_t nr_links;
	size_t nr_addresses;
	size_t nr_routes;
} network;

/* kernel.c */
int kernel_ask(int bus, struct nlmsghdr *request, mnl_cb_t reply, void *data);
void kernel_dump(uint16_t type, size_t header_size, mnl_cb_t reply, void *data);
const struct nlattr *kernel_attr(const struct nlmsghdr *nlh, size_t header_size, uint16_t type);
bool kernel_address(const struct nlattr *attr, struct address *address);

/* network.c */
void network_read(void);
const struct link *network_link(unsigned int ifindex);
unsigned int network_ifindex(const char *name);
const struct route *network_route(const struct address *dst, unsigned int ifindex);
const struct address *network_source(unsigned int ifindex, const struct address *dst);
size_t network_owners(const struct address *address, unsigned int within, unsigned int *ifindex);
bool network_is_ambiguous(const struct address *address);

#endif /* IBADDR_NETWORK_H */
