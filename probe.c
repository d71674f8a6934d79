// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ARP requests and neighbour solicitations of our own. Unlike those of
 * neigh_event_send(), they leave the neighbour entry as it is.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ndisc.h>

#include "addr.h"

static bool is_nd(const struct neighbour *n)
{
	return IS_ENABLED(CONFIG_IPV6) && n->tbl->family == AF_INET6;
}

/**
 * ib_addr_probe_source() - choose the source of a probe
 * @n: the neighbour to ask for
 * @attempt: the route to it
 * @src: takes the source, or :: if there is none
 *
 * The kernel's probes take their source from the packet that waits, and we have
 * no packet. Without one, ND sends nothing from a device that has no link-local
 * address, and ARP names an address that the peer may refuse to answer.
 *
 * Return: whether a ping would probe from @src while the kernel's probes do not.
 */
bool ib_addr_probe_source(const struct neighbour *n, const struct ib_addr_attempt *attempt,
			  struct in6_addr *src)
{
	__be32 primary, given = attempt->src.s6_addr32[3];
	struct net_device *dev = n->dev;
	struct in_device *in_dev;
	bool announce;

	if (is_nd(n)) {
		struct in6_addr group;

		addrconf_addr_solict_mult((const struct in6_addr *)n->primary_key, &group);
		if (ipv6_dev_get_saddr(dev_net(dev), dev, &group, 0, src))
			*src = in6addr_any;
		return !(ipv6_addr_type(src) & IPV6_ADDR_LINKLOCAL);
	}

	primary = inet_select_addr(dev, *(const __be32 *)n->primary_key, RT_SCOPE_LINK);
	in_dev = __in_dev_get_rcu(dev);
	announce = given != primary && in_dev && !IN_DEV_ARP_ANNOUNCE(in_dev) &&
		   inet_addr_type_dev_table(dev_net(dev), dev, given) == RTN_LOCAL;
	ipv6_addr_set_v4mapped(announce ? given : primary, src);
	return announce;
}

/*
 * Always to the solicited-node group, which few stations hear. A unicast would
 * pass through the entry and start the kernel's own, slow, confirmation.
 */
static void send_nd(const struct neighbour *n, const struct in6_addr *src)
{
	const struct in6_addr *target = (const struct in6_addr *)n->primary_key;
	struct in6_addr group;
	struct sk_buff *skb;

	/* From :: it would be duplicate address detection. */
	if (ipv6_addr_any(src))
		return;

	skb = ndisc_ns_create(n->dev, target, src, 0);
	if (!skb)
		return;

	addrconf_addr_solict_mult(target, &group);
	ndisc_send_skb(skb, &group, src);
}

/* ARP asks the station at @lladdr, or everybody if it is NULL. */
void ib_addr_probe_send(const struct neighbour *n, const struct in6_addr *src, const u8 *lladdr)
{
	if (is_nd(n))
		send_nd(n, src);
	else
		arp_send(ARPOP_REQUEST, ETH_P_ARP, *(const __be32 *)n->primary_key, n->dev,
			 src->s6_addr32[3], lladdr, n->dev->dev_addr, NULL);
}
