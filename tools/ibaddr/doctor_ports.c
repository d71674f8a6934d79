// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The faults of one port: its link, and the reach of its GIDs. */
#include "doctor.h"

static const struct fault link_down = {
	"link-down",
	"The device is switched off. Routes that were removed with it have to be added again.",
};

static const struct fault no_carrier = {
	"no-carrier",
	"Check the cable and the switch's port. A device without an address may just be unused, and the command says so by switching it off.",
};

static const struct fault no_subnet_manager = {
	"no-subnet-manager",
	"The link is up, but no subnet manager has configured it. The fabric needs one, on a switch or on any of its hosts. The command starts one here.",
};

static const struct fault link_local_only = {
	"link-local-only",
	"Other RDMA traffic goes through a gateway, which a link-local GID cannot cross. For the command, set ADDRESS to the port's address and prefix length. If no job uses the port, name the others with \"dev\".",
};

static bool is_up(const struct netdev *netdev)
{
	return netdev->link->flags & IFF_UP;
}

/* Its VLANs count too, and so do the containers that it serves. */
static bool is_in_use(const struct rdma_port *port)
{
	for_each(gid, port->gids, port->nr_gids)
		if (gid->netdev && survey_address(gid->netdev))
			return true;
	return port->required || port->serves_others;
}

static void report_link_down(const struct rdma_port *port, const struct netdev *netdev)
{
	finding_add(&link_down, netdev, "%s of %s is down", netdev->shown, port->shown);
	finding_mend("ip link set dev %s up", netdev->quoted);
}

/* Return: whether the port can carry traffic */
static bool examine_link(const struct rdma_port *port)
{
	bool ethernet = port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
	const struct netdev *netdev = port->gids->netdev;
	bool carrier = port->attr.state >= IBV_PORT_ACTIVE;

	if (!ethernet && (port->attr.state == IBV_PORT_INIT || port->attr.state == IBV_PORT_ARMED)) {
		finding_add(&no_subnet_manager, netdev, "%s is not active", port->shown);
		finding_mend("systemctl start opensm");
		return false;
	}

	/* Verbs on InfiniBand do without their IPoIB device. */
	if (netdev && !is_up(netdev) && (ethernet || carrier)) {
		if (ethernet ? is_in_use(port) : !!survey_address(netdev))
			report_link_down(port, netdev);
		return false;
	}

	/* A software port stays active when its net device loses the carrier. */
	if (carrier && (!ethernet || netdev->link->flags & IFF_RUNNING))
		return true;

	if (is_in_use(port) || (netdev && is_up(netdev)))
		finding_add(&no_carrier, netdev, "%s has no carrier",
			    netdev ? text_of("%s of %s", netdev->shown, port->shown) : port->shown);
	if (!is_in_use(port) && netdev && is_up(netdev))
		finding_mend("ip link set dev %s down", netdev->quoted);
	return false;
}

/* Such as a VLAN, which keeps its IPv4 addresses and their GIDs */
static void examine_upper_links(const struct rdma_port *port)
{
	for_each(netdev, patient.netdevs, patient.nr_netdevs) {
		bool on_port = false;

		for_each(gid, port->gids, port->nr_gids)
			on_port |= gid->netdev == netdev;
		if (on_port && !is_up(netdev) && survey_address(netdev))
			report_link_down(port, netdev);
	}
}

static bool fabric_is_routed(void)
{
	for_each(route, network.routes, network.nr_routes) {
		const struct netdev *netdev = route->gateway ? survey_netdev(route->ifindex) : NULL;

		if (netdev && netdev->has_gid)
			return true;
	}
	return false;
}

static void examine_gids(const struct rdma_port *port)
{
	static const struct address link_local4 = { 4, { 169, 254 } };
	const struct netdev *netdev = port->gids->netdev;

	for_each(gid, port->gids, port->nr_gids)
		if (!address_is_link_local(&gid->address) &&
		    !address_in_prefix(&gid->address, &link_local4, 16))
			return;
	if (port->serves_others || !fabric_is_routed())
		return;

	finding_add(&link_local_only, netdev, "%s of %s has only link-local GIDs", netdev->shown,
		    port->shown);
	finding_mend("ip address add \"$ADDRESS\" dev %s", netdev->quoted);
}

void examine_ports(void)
{
	for_each(port, patient.ports, patient.nr_ports) {
		if (!examine_link(port))
			continue;
		examine_upper_links(port);
		if (port->is_roce)
			examine_gids(port);
	}
}
