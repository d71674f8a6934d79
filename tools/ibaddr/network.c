// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading the devices, addresses and routes. They only say which device is
 * meant to lead where. Each request is still routed by the kernel, with its rules.
 */
#include <linux/rtnetlink.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>

#include "network.h"

struct network network;

/* network.addresses once more, in ascending order, and then an empty one */
static struct local_address *sorted;

static unsigned int u32_or_0(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_u32(attr) : 0;
}

static int read_link(const struct nlmsghdr *nlh, void *)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(nlh);
	struct link link = {
		.ifindex = info->ifi_index,
		.master = u32_or_0(kernel_attr(nlh, sizeof(*info), IFLA_MASTER)),
		.flags = info->ifi_flags,
	};

	snprintf(link.name, sizeof(link.name), "%s",
		 mnl_attr_get_str(kernel_attr(nlh, sizeof(*info), IFLA_IFNAME)));
	if (info->ifi_type == ARPHRD_ETHER)
		kernel_address(kernel_attr(nlh, sizeof(*info), IFLA_ADDRESS), &link.mac);
	network.links = grow(network.links, network.nr_links, sizeof(link));
	network.links[network.nr_links++] = link;
	return MNL_CB_OK;
}

static void add_route(const struct route *route)
{
	network.routes = grow(network.routes, network.nr_routes, sizeof(*route));
	network.routes[network.nr_routes++] = *route;
}

static int read_address(const struct nlmsghdr *nlh, void *)
{
	const struct ifaddrmsg *info = mnl_nlmsg_get_payload(nlh);
	struct local_address local = { .bits = info->ifa_prefixlen, .ifindex = info->ifa_index };

	if ((info->ifa_family != AF_INET && info->ifa_family != AF_INET6) ||
	    !network_link(local.ifindex) ||
	    !kernel_address(kernel_attr(nlh, sizeof(*info), IFA_LOCAL) ?:
			    kernel_attr(nlh, sizeof(*info), IFA_ADDRESS), &local.address))
		return MNL_CB_OK;

	network.addresses = grow(network.addresses, network.nr_addresses, sizeof(local));
	network.addresses[network.nr_addresses++] = local;

	/* A device that is down has no routes, and is still meant to reach its subnet. */
	if (!(info->ifa_flags & IFA_F_SECONDARY))
		add_route(&(struct route){ .prefix = local.address, .bits = local.bits,
					   .ifindex = local.ifindex });
	return MNL_CB_OK;
}

static void add_next_hops(struct route *route, const struct nlattr *multipath)
{
	struct rtnexthop *hop = mnl_attr_get_payload(multipath);
	int len = mnl_attr_get_payload_len(multipath);

	for (; len >= (int)sizeof(*hop) && RTNH_OK(hop, len);
	     len -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop)) {
		route->ifindex = hop->rtnh_ifindex;
		route->gateway = hop->rtnh_len > sizeof(*hop);
		add_route(route);
	}
}

static int read_route(const struct nlmsghdr *nlh, void *)
{
	const struct rtmsg *info = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *multipath = kernel_attr(nlh, sizeof(*info), RTA_MULTIPATH);
	struct route route = {
		.prefix.len = info->rtm_family == AF_INET ? sizeof(struct in_addr) :
							    sizeof(struct in6_addr),
		.bits = info->rtm_dst_len,
		.ifindex = u32_or_0(kernel_attr(nlh, sizeof(*info), RTA_OIF)),
		.gateway = kernel_attr(nlh, sizeof(*info), RTA_GATEWAY) ||
			   kernel_attr(nlh, sizeof(*info), RTA_VIA),
		.broadcast = info->rtm_type == RTN_BROADCAST,
	};

	if ((info->rtm_family != AF_INET && info->rtm_family != AF_INET6) ||
	    (info->rtm_type != RTN_UNICAST && !route.broadcast) || info->rtm_flags & RTM_F_CLONED)
		return MNL_CB_OK;

	kernel_address(kernel_attr(nlh, sizeof(*info), RTA_DST), &route.prefix);
	if (multipath)
		add_next_hops(&route, multipath);
	else
		add_route(&route);
	return MNL_CB_OK;
}

static int compare_routes(const void *left, const void *right)
{
	const struct route *a = left, *b = right;

	return (int)(b->bits - a->bits) ?: b->broadcast - a->broadcast ?: a->gateway - b->gateway;
}

static int compare_addresses(const void *a, const void *b)
{
	return address_compare(&((struct local_address *)a)->address,
			       &((struct local_address *)b)->address);
}

void network_read(void)
{
	kernel_dump(RTM_GETLINK, sizeof(struct ifinfomsg), read_link, NULL);
	kernel_dump(RTM_GETADDR, sizeof(struct ifaddrmsg), read_address, NULL);
	kernel_dump(RTM_GETROUTE, sizeof(struct rtmsg), read_route, NULL);
	if (network.routes)
		qsort(network.routes, network.nr_routes, sizeof(*network.routes), compare_routes);

	sorted = must(calloc(network.nr_addresses + 1, sizeof(*sorted)));
	for (size_t i = 0; i < network.nr_addresses; i++)
		sorted[i] = network.addresses[i];
	qsort(sorted, network.nr_addresses, sizeof(*sorted), compare_addresses);
}

const struct link *network_link(unsigned int ifindex)
{
	for (size_t i = 0; i < network.nr_links; i++)
		if (network.links[i].ifindex == ifindex)
			return &network.links[i];
	return NULL;
}

/* Return: 0 if there is no such device, or was none at the start */
unsigned int network_ifindex(const char *name)
{
	unsigned int ifindex = if_nametoindex(name);

	return network_link(ifindex) ? ifindex : 0;
}

/* Return: the most specific route to @dst by a device, or by any if @ifindex is 0; or NULL */
const struct route *network_route(const struct address *dst, unsigned int ifindex)
{
	for (size_t i = 0; i < network.nr_routes; i++) {
		const struct route *route = &network.routes[i];

		if ((!ifindex || route->ifindex == ifindex) &&
		    address_in_prefix(dst, &route->prefix, route->bits))
			return route;
	}
	return NULL;
}

/* Return: the device's address in the subnet of @dst, or else its first of that scope, or NULL */
const struct address *network_source(unsigned int ifindex, const struct address *dst)
{
	const struct address *first = NULL;

	for (size_t i = 0; i < network.nr_addresses; i++) {
		const struct local_address *local = &network.addresses[i];

		if (local->ifindex != ifindex || local->address.len != dst->len)
			continue;
		if (address_in_prefix(dst, &local->address, local->bits))
			return &local->address;
		if (!first && address_is_link_local(&local->address) == address_is_link_local(dst))
			first = &local->address;
	}
	return first;
}

/*
 * Find the devices that have @address: among all, or only the device or VRF @within.
 *
 * Return: how many there are, with one of them in @ifindex
 */
size_t network_owners(const struct address *address, unsigned int within, unsigned int *ifindex)
{
	const struct local_address key = { .address = *address };
	const struct local_address *local = bsearch(&key, sorted, network.nr_addresses,
						    sizeof(key), compare_addresses);
	size_t count = 0;

	while (local && local > sorted && !compare_addresses(local - 1, &key))
		local--;

	for (; local && !compare_addresses(local, &key); local++) {
		if ((count && local->ifindex == *ifindex) ||
		    (within && local->ifindex != within &&
		     network_link(local->ifindex)->master != within))
			continue;
		*ifindex = local->ifindex;
		count++;
	}
	return count;
}

/* Whether binding to a local address leaves the device open. A link-local one has its zone. */
bool network_is_ambiguous(const struct address *address)
{
	unsigned int ifindex;

	return !address_is_link_local(address) && network_owners(address, 0, &ifindex) > 1;
}
