// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ARP requests and neighbour solicitations of our own. Unlike those of
 * neigh_event_send(), they leave the neighbour entry as it is.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ip6_checksum.h>
#include <net/ndisc.h>

#include "frame.h"

static bool is_nd(const struct neighbour *n)
{
	return IS_ENABLED(CONFIG_IPV6) && n->tbl->family == AF_INET6;
}

/**
 * ib_addr_frame_source() - choose the source of a probe
 * @n: the neighbour to ask for
 * @wanted: the source of the route to it
 * @src: takes the source, or :: if there is none
 *
 * The kernel's probes take their source from the packet that waits, and we have
 * no packet. Without one, ND sends nothing from a device that has no link-local
 * address, and ARP names an address that the peer may refuse to answer.
 *
 * Return: whether a ping would probe from @src while the kernel's probes do not.
 */
bool ib_addr_frame_source(const struct neighbour *n, const struct in6_addr *wanted,
			  struct in6_addr *src)
{
	__be32 primary, given = wanted->s6_addr32[3];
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

/* A neighbour solicitation with its one option, which names the sender's link-layer address */
static void put_solicitation(struct sk_buff *skb, const struct net_device *dev,
			     const struct in6_addr *target, unsigned int len)
{
	struct nd_msg *msg = skb_put_zero(skb, len);
	struct nd_opt_hdr *option = (struct nd_opt_hdr *)msg->opt;

	msg->icmph.icmp6_type = NDISC_NEIGHBOUR_SOLICITATION;
	msg->target = *target;
	option->nd_opt_type = ND_OPT_SOURCE_LL_ADDR;
	option->nd_opt_len = (len - sizeof(*msg)) / 8;
	memcpy((u8 *)(option + 1) + ndisc_addr_option_pad(dev->type), dev->dev_addr, dev->addr_len);
}

/*
 * Straight to the device. ndisc_send_skb() would pass a unicast through the
 * entry, which starts a check that drops the address if the peer is silent, and
 * would take a slot of the table for each multicast group.
 */
static void send_nd(const struct neighbour *n, const struct in6_addr *src, const u8 *lladdr)
{
	const struct in6_addr *target = (const struct in6_addr *)n->primary_key;
	struct net_device *dev = n->dev;
	unsigned int len = sizeof(struct nd_msg) +
			   __ndisc_opt_addr_space(dev->addr_len, ndisc_addr_option_pad(dev->type));
	unsigned int headroom = LL_RESERVED_SPACE(dev);
	char group[MAX_ADDR_LEN];
	struct sk_buff *skb;
	struct ipv6hdr *ip;

	/* From :: it would be duplicate address detection. */
	if (ipv6_addr_any(src))
		return;

	skb = alloc_skb(headroom + sizeof(*ip) + len + dev->needed_tailroom,
			GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return;
	skb->dev = dev;
	skb->protocol = htons(ETH_P_IPV6);
	skb->priority = TC_PRIO_CONTROL;
	skb_reserve(skb, headroom);

	skb_reset_network_header(skb);
	ip = skb_put_zero(skb, sizeof(*ip));
	ip->version = 6;
	ip->payload_len = htons(len);
	ip->nexthdr = IPPROTO_ICMPV6;
	ip->hop_limit = 255;
	ip->saddr = *src;
	ip->daddr = *target;
	if (!lladdr) {
		addrconf_addr_solict_mult(target, &ip->daddr);
		ndisc_mc_map(&ip->daddr, group, dev, true);
	}

	skb_set_transport_header(skb, sizeof(*ip));
	put_solicitation(skb, dev, target, len);
	icmp6_hdr(skb)->icmp6_cksum = csum_ipv6_magic(src, &ip->daddr, len, IPPROTO_ICMPV6,
						      csum_partial(icmp6_hdr(skb), len, 0));

	if (dev_hard_header(skb, dev, ETH_P_IPV6, (const void *)lladdr ?: group, NULL, skb->len) < 0)
		kfree_skb(skb);
	else
		dev_queue_xmit(skb);
}

/* Ask the station at @lladdr or, if that is NULL, whoever has the address. */
void ib_addr_frame_send(const struct neighbour *n, const struct in6_addr *src, const u8 *lladdr)
{
	if (is_nd(n))
		send_nd(n, src, lladdr);
	else
		arp_send(ARPOP_REQUEST, ETH_P_ARP, *(const __be32 *)n->primary_key, n->dev,
			 src->s6_addr32[3], lladdr, n->dev->dev_addr, NULL);
}
