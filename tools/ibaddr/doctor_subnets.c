// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The faults of several rails: who answers ARP for an address, and which way its packets leave. */
#include <string.h>
#include <sys/param.h>

#include "doctor.h"

#define RP_FILTER_STRICT	1
#define RP_FILTER_LOOSE		2

static const struct fault arp_flux = {
	"arp-flux",
	"A peer takes the first MAC that it hears, and then sends RDMA packets to an adapter that drops them. After the change, flush the peers' neighbour entries for this host.",
};

static const struct fault rp_filter = {
	"rp-filter",
	"The way back to the subnet is by another device, so the strict filter discards the peers' ARP requests.",
};

static const struct fault source_rule = {
	"source-rule",
	"Without a rule for each source address, a rail's own routes are not used. RDMA does not find the rail's gateway, and IP packets leave by another port, whose MAC the peers then learn for this address.",
};

static const struct netdev *netdev_of(const struct local_address *local)
{
	return survey_netdev(local->ifindex);
}

static bool is_ipv4(const struct local_address *local)
{
	return address_family(&local->address) == AF_INET;
}

static const char *text_of_address(const struct address *address)
{
	char text[INET6_ADDRSTRLEN];

	return text_of("%s", address_format(address, text));
}

static long setting(const char *device, const char *name)
{
	long value = sysctl_read(text_of("net/ipv4/conf/%s/%s", device, name));

	if (value < 0)
		die(EXIT_FAILED, "cannot read /proc/sys/net/ipv4/conf/%s/%s", device, name);
	return value;
}

/* For those that matter here, the kernel takes the higher of the device's and the host's. */
static long effective(const struct netdev *netdev, const char *name)
{
	return MAX(setting("all", name), setting(netdev->link->name, name));
}

static void mend_setting(const struct netdev *netdev, const char *name, int value)
{
	char *device = text_of("%s", netdev->link->name);

	if (setting("all", name) > value)
		finding_mend("sysctl -w net.ipv4.conf.all.%s=%d", name, value);

	/* sysctl(8) has no way to spell this character in a key. */
	if (strchr(device, '=')) {
		finding_mend("echo %d > /proc/sys/net/ipv4/conf/%s/%s", value, netdev->quoted, name);
		return;
	}

	for (char *dot = device; (dot = strchr(dot, '.'));)
		*dot = '/';
	finding_mend("sysctl -w net.ipv4.conf.%s.%s=%d", text_quoted(device), name, value);
}

static bool is_on_a_wire(const struct local_address *local)
{
	const struct netdev *netdev = netdev_of(local);

	return netdev && (netdev->link->flags & (IFF_UP | IFF_LOOPBACK | IFF_NOARP)) == IFF_UP &&
	       !address_is_link_local(&local->address);
}

/* Whether @other is on another device in the subnet of @local, and so presumably on its link */
static bool shares_subnet(const struct local_address *local, const struct local_address *other)
{
	return local->ifindex != other->ifindex &&
	       address_in_prefix(&local->address, &other->address, MIN(local->bits, other->bits)) &&
	       is_on_a_wire(local) && is_on_a_wire(other) &&
	       netdev_of(local)->vrf == netdev_of(other)->vrf;
}

static const struct netdev *find_sharer(const struct local_address *local)
{
	for_each(other, network.addresses, network.nr_addresses)
		if (shares_subnet(local, other))
			return netdev_of(other);
	return NULL;
}

/* Find an address that a peer in a subnet could have. Routes are asked about it, and no more. */
static bool find_peer(const struct address *subnet, unsigned int bits, struct address *peer)
{
	unsigned int mask = (1 << MIN(8 * subnet->len - bits, 8)) - 1, ifindex;
	uint8_t *last = &peer->bytes[subnet->len - 1];

	*peer = *subnet;
	for (unsigned int host = 1; host < mask; host++) {
		*last = (*last & ~mask) | host;
		if (!network_owners(peer, 0, &ifindex))
			return true;
	}
	return false;
}

static bool leaves_by_another(const struct local_address *local)
{
	struct address peer;

	return find_peer(&local->address, local->bits, &peer) &&
	       !routes_lead_by(netdev_of(local), &local->address, &peer, false);
}

/* Whether @netdev would answer for @local, which is another device's */
static bool answers_for(const struct netdev *netdev, const struct local_address *local)
{
	long ignore = effective(netdev, "arp_ignore");

	if (ignore == 1 || ignore == 2 || ignore == 8 ||
	    !memcmp(netdev->hwaddr, netdev_of(local)->hwaddr, sizeof(netdev->hwaddr)))
		return false;

	/* That filter lets only the device answer by which the reply would be routed. */
	return !effective(netdev, "arp_filter") || leaves_by_another(local);
}

/* @netdev need not be a rail to answer for one. */
static void examine_arp(const struct netdev *netdev)
{
	for_each(own, network.addresses, network.nr_addresses) {
		if (own->ifindex != netdev->link->ifindex || !is_ipv4(own))
			continue;

		for_each(local, network.addresses, network.nr_addresses) {
			if (!shares_subnet(own, local) || !netdev_of(local)->is_rail ||
			    !answers_for(netdev, local))
				continue;
			finding_add(&arp_flux, netdev, "%s can answer ARP for %s, which is on %s",
				    netdev->shown, text_of_address(&local->address),
				    netdev_of(local)->shown);
			mend_setting(netdev, "arp_ignore", 1);
			return;
		}
	}
}

static const char *text_of_subnet(const struct local_address *local)
{
	struct address subnet = local->address;

	for (unsigned int bit = local->bits; bit < 8U * subnet.len; bit++)
		subnet.bytes[bit / 8] &= ~(0x80 >> bit % 8);
	return text_of("%s/%u", text_of_address(&subnet), local->bits);
}

static void mend_source_rule(const struct local_address *local, const struct own_table *table)
{
	const char *ip = is_ipv4(local) ? "ip" : "ip -6";
	const struct netdev *netdev = netdev_of(local);
	uint32_t id = table ? table->id : routes_new_table();

	finding_mend("%s route replace %s dev %s table %u", ip, text_of_subnet(local),
		     netdev->quoted, id);

	/* A VRF has its local routes in its own table, which the new rule comes before. */
	for_each(other, network.addresses, netdev->vrf ? network.nr_addresses : 0)
		if (address_in_prefix(&other->address, &local->address, local->bits) &&
		    netdev_of(other) && netdev_of(other)->vrf == netdev->vrf)
			finding_mend("%s route replace throw %s table %u", ip,
				     text_of_address(&other->address), id);

	finding_mend("%s rule add from %s table %u priority %u", ip, text_of_address(&local->address),
		     id, routes_rule_priority(netdev, address_family(&local->address)));
}

static bool misses_its_gateway(const struct local_address *local, const struct own_table *table)
{
	/* For a default route, any will do. These are set aside for documentation. */
	static const struct address far4 = { 4, { 198, 51, 100, 1 } };
	static const struct address far6 = { 16, { 0x20, 0x01, 0x0d, 0xb8, 0xff, 0xff, [15] = 1 } };
	struct address peer = is_ipv4(local) ? far4 : far6;

	if (!table || !table->routed.gateway)
		return false;
	if (table->routed.bits && !find_peer(&table->routed.prefix, table->routed.bits, &peer))
		peer = table->routed.prefix;
	return !routes_lead_by(netdev_of(local), &local->address, &peer, true);
}

/* Return: whether the way from @local to its own subnet is by another device */
static bool examine_source(const struct local_address *local)
{
	const struct netdev *netdev = netdev_of(local), *sharer = find_sharer(local);
	const struct own_table *table = routes_own_table(netdev, address_family(&local->address));
	bool strays = sharer && leaves_by_another(local);

	if (strays)
		finding_add(&source_rule, netdev, "packets from %s do not leave by %s, which shares %s with %s",
			    text_of_address(&local->address), netdev->shown, text_of_subnet(local),
			    sharer->shown);
	else if (misses_its_gateway(local, table))
		finding_add(&source_rule, netdev, "packets from %s do not reach the gateway of %s in table %u",
			    text_of_address(&local->address), netdev->shown, table->id);
	else
		return false;

	mend_source_rule(local, table);
	return strays;
}

static void examine_rail(const struct netdev *netdev)
{
	bool strays4 = false;

	for_each(local, network.addresses, network.nr_addresses)
		if (local->ifindex == netdev->link->ifindex && is_on_a_wire(local))
			strays4 |= examine_source(local) && is_ipv4(local);

	if (strays4 && effective(netdev, "rp_filter") == RP_FILTER_STRICT) {
		finding_add(&rp_filter, netdev, "%s has a strict rp_filter", netdev->shown);
		mend_setting(netdev, "rp_filter", RP_FILTER_LOOSE);
	}
}

void examine_subnets(void)
{
	routes_read();
	for_each(netdev, patient.netdevs, patient.nr_netdevs) {
		examine_arp(netdev);
		if (netdev->is_rail)
			examine_rail(netdev);
	}
}
