// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An attempt blames the step at which it stopped, and that is most often a
 * neighbour that nobody should have asked. This looks for the earlier mistake.
 * It changes no status.
 */
#include <net/addrconf.h>
#include <net/ip_fib.h>
#include <net/l3mdev.h>

#include "diagnose.h"
#include "route.h"

/* Unlike IPv4, IPv6 routes from any source that it is given. */
static bool lacks_source6(const struct ib_addr_facts *facts, struct net *net)
{
	union ib_addr_sockaddr src = { .in6 = { .sin6_family = AF_INET6, .sin6_addr = facts->src } };
	struct net_device *dev = dev_get_by_index_rcu(net, facts->hop.ifindex);
	struct rdma_dev_addr anywhere = { .net = net };

	return facts->family == AF_INET6 && !ipv6_addr_any(&facts->src) &&
	       !(dev && ib_addr_dev_has(dev, AF_INET6, &facts->src)) &&
	       ib_addr_translate(&src.sa, &anywhere);
}

/* With no route by the device that it was told to use, IPv6 takes another device. */
static bool left_by_another_device(const struct ib_addr_facts *facts, struct net *net)
{
	return facts->family == AF_INET6 && facts->oif && facts->via &&
	       facts->hop.ifindex != facts->oif && !netif_index_is_l3_master(net, facts->oif);
}

/* And IPv4 assumes that the destination is on the link. Return: the error that this hid */
static int hidden_route_error(const struct ib_addr_facts *facts, struct net *net)
{
	struct flowi4 flow = {
		.flowi4_iif = LOOPBACK_IFINDEX,
		.flowi4_oif = facts->oif,
		.saddr = facts->src.s6_addr32[3],
		.daddr = facts->dst.s6_addr32[3],
	};
	struct fib_result result = {};

	if (facts->family != AF_INET || !facts->oif)
		return 0;
	return fib_lookup(net, &flow, &result, 0);
}

static enum ib_addr_cause explain_silence(const struct ib_addr_facts *facts, struct net *net)
{
	int err;

	if (ib_addr_is_link_local(&facts->dst))
		return IB_ADDR_CAUSE_LINK_LOCAL_SILENT;

	err = hidden_route_error(facts, net);
	if (!err)
		return IB_ADDR_CAUSE_NEIGHBOUR_SILENT;
	return err == -ENETUNREACH ? IB_ADDR_CAUSE_NO_DEVICE_ROUTE : IB_ADDR_CAUSE_ROUTE_REJECTS;
}

/* Correct the cause of a query that has failed, or would if it ended now. */
void ib_addr_diagnose(struct ib_addr_facts *facts, struct net *net)
{
	bool silent = facts->cause == ib_addr_silence(facts->via);
	enum ib_addr_cause fault = IB_ADDR_CAUSE_NONE;

	if ((silent || facts->cause == IB_ADDR_CAUSE_LINK_DOWN) &&
	    left_by_another_device(facts, net)) {
		facts->hop.ifindex = facts->oif;
		facts->via = IB_ADDR_VIA_NONE;
		fault = ib_addr_link_fault(dev_get_by_index_rcu(net, facts->oif));
		facts->cause = fault ?: IB_ADDR_CAUSE_NO_DEVICE_ROUTE;
	}
	if (fault || !(silent || facts->cause == IB_ADDR_CAUSE_NO_ROUTE))
		return;

	if (lacks_source6(facts, net))
		facts->cause = IB_ADDR_CAUSE_NO_SOURCE;
	else if (facts->cause == IB_ADDR_CAUSE_NEIGHBOUR_SILENT)
		facts->cause = explain_silence(facts, net);
}

/* A GID goes with its address, or with its device, which was @ifindex if that is known. */
enum ib_addr_cause ib_addr_diagnose_lost_gid(struct net *net, int ifindex)
{
	if (!ifindex)
		return IB_ADDR_CAUSE_NO_SOURCE;
	return ib_addr_link_fault(dev_get_by_index_rcu(net, ifindex)) ?: IB_ADDR_CAUSE_NO_SOURCE;
}
