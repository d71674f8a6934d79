// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RDMA ports that this namespace can use, with their GIDs and net devices. */
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "doctor.h"

/* An IPoIB address is flags and a QP number, then the GID. */
#define IPOIB_ADDR_LEN	20
#define GUID_LEN	8

struct patient patient;

static const struct fault device_fails = {
	"device-fails",
	"A job cannot use this RDMA device either. See what its driver says in dmesg, and whether this user or container may open the files in /dev/infiniband.",
};

static const struct fault no_port = {
	"no-port",
	"If \"rdma link\" lacks the port too, load its driver. If only ibv_devices does, load ib_uverbs and install the device's provider for libibverbs. A container also needs /dev/infiniband, and for RoCE a net device of that port.",
};

static const struct nlattr *nested(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *attr;

	if (!nest)
		return NULL;
	mnl_attr_for_each_nested(attr, nest)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

static bool is_vrf(const struct nlattr *kind)
{
	return kind && !strcmp(mnl_attr_get_str(kind), "vrf");
}

static int read_netdev(const struct nlmsghdr *nlh, void *)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *hwaddr = kernel_attr(nlh, sizeof(*info), IFLA_ADDRESS);
	const struct nlattr *link_info = kernel_attr(nlh, sizeof(*info), IFLA_LINKINFO);
	struct netdev netdev = { .link = network_link(info->ifi_index) };

	if (!netdev.link)
		return MNL_CB_OK;

	netdev.shown = text_shown(netdev.link->name);
	netdev.quoted = text_quoted(netdev.link->name);
	netdev.mtu = mnl_attr_get_u32(kernel_attr(nlh, sizeof(*info), IFLA_MTU));
	if (is_vrf(nested(link_info, IFLA_INFO_SLAVE_KIND)))
		netdev.vrf = netdev.link->master;
	if (is_vrf(nested(link_info, IFLA_INFO_KIND)))
		netdev.vrf_table = mnl_attr_get_u32(nested(nested(link_info, IFLA_INFO_DATA),
							   IFLA_VRF_TABLE));
	if (hwaddr && mnl_attr_get_payload_len(hwaddr) <= sizeof(netdev.hwaddr)) {
		netdev.hwaddr_len = mnl_attr_get_payload_len(hwaddr);
		memcpy(netdev.hwaddr, mnl_attr_get_payload(hwaddr), netdev.hwaddr_len);
	}

	patient.netdevs = grow(patient.netdevs, patient.nr_netdevs, sizeof(netdev));
	patient.netdevs[patient.nr_netdevs++] = netdev;
	return MNL_CB_OK;
}

struct netdev *survey_netdev(unsigned int ifindex)
{
	for_each(netdev, patient.netdevs, patient.nr_netdevs)
		if (netdev->link->ifindex == ifindex)
			return netdev;
	return NULL;
}

/* Return: the first address that somebody gave to @netdev, as IPv6 does not by itself, or NULL */
const struct address *survey_address(const struct netdev *netdev)
{
	for_each(local, network.addresses, network.nr_addresses)
		if (local->ifindex == netdev->link->ifindex && !address_is_link_local(&local->address))
			return &local->address;
	return NULL;
}

/* The default GID is made from the MAC, and is there whatever the addresses are. */
static bool is_default_gid(const union ibv_gid *gid, const struct netdev *netdev)
{
	const uint8_t *mac = netdev->hwaddr, *id = gid->raw + GUID_LEN;

	return netdev->hwaddr_len == ETH_ALEN && !((id[0] ^ mac[0]) & ~2) &&
	       !memcmp(id + 1, mac + 1, 2) && !memcmp(id + 5, mac + 3, 3);
}

/* A table has the GIDs of all namespaces, and an index may stand for a device in each. */
static bool place_roce_gid(struct port_gid *gid)
{
	unsigned int ifindex = gid->entry.ndev_ifindex;

	gid->type = gid->entry.gid_type == IBV_GID_TYPE_ROCE_V1 ? "roce-v1" : "roce-v2";
	gid->netdev = survey_netdev(ifindex);
	address_from_gid(&gid->address, gid->entry.gid.raw);
	return gid->netdev && (network_owners(&gid->address, ifindex, &ifindex) ||
			       (address_is_link_local(&gid->address) &&
				is_default_gid(&gid->entry.gid, gid->netdev)));
}

/* An IPoIB address ends in its port's GUID, and an iWARP GID starts with the MAC. */
static bool is_behind(const struct netdev *netdev, const union ibv_gid *gid, bool infiniband)
{
	if (infiniband)
		return netdev->hwaddr_len == IPOIB_ADDR_LEN &&
		       !memcmp(netdev->hwaddr + IPOIB_ADDR_LEN - GUID_LEN, gid->raw + GUID_LEN, GUID_LEN);
	return netdev->hwaddr_len == ETH_ALEN && !memcmp(netdev->hwaddr, gid->raw, ETH_ALEN);
}

/* Of the port's partitions or VLANs, it takes the first with an address. */
static bool place_other_gid(struct port_gid *gid, bool infiniband)
{
	gid->type = infiniband ? "ib" : "iwarp";
	for_each(netdev, patient.netdevs, patient.nr_netdevs) {
		if (!is_behind(netdev, &gid->entry.gid, infiniband))
			continue;
		if (survey_address(netdev)) {
			gid->netdev = netdev;
			gid->address = *survey_address(netdev);
			break;
		}
		gid->netdev = gid->netdev ?: netdev;
	}
	return gid->netdev || infiniband;
}

static void add_gid(struct rdma_port *port, const struct ibv_gid_entry *entry)
{
	struct port_gid gid = { .entry = *entry };

	port->is_roce = entry->gid_type != IBV_GID_TYPE_IB;
	if (port->is_roce ? place_roce_gid(&gid) :
			    place_other_gid(&gid, port->attr.link_layer != IBV_LINK_LAYER_ETHERNET)) {
		port->gids = grow(port->gids, port->nr_gids, sizeof(gid));
		port->gids[port->nr_gids++] = gid;
		if (gid.netdev)
			gid.netdev->has_gid = true;
	} else if (port->nr_gids && !port->gids->entry.gid_index) {
		port->serves_others |= !address_is_link_local(&gid.address);
	}
}

/* Return: 0 or an errno */
static int read_gids(struct ibv_context *context, struct rdma_port *ports, size_t room)
{
	struct ibv_gid_entry *entries = must(calloc(room, sizeof(*entries)));
	ssize_t count = ibv_query_gid_table(context, entries, room, 0);

	for_each(entry, entries, MAX(count, 0))
		add_gid(&ports[entry->port_num - 1], entry);
	free(entries);
	return -MIN(count, 0);
}

static int read_ports(struct ibv_context *context, const char *name)
{
	struct ibv_device_attr attr;
	struct rdma_port *ports;
	size_t room = 0;
	int err;

	err = ibv_query_device(context, &attr);
	if (err)
		return err;

	ports = must(calloc(attr.phys_port_cnt, sizeof(*ports)));
	for_each(port, ports, attr.phys_port_cnt) {
		port->device = text_of("%s", name);
		port->number = port - ports + 1;
		port->shown = text_shown(text_of("%s/%u", name, port->number));
		err = err ?: ibv_query_port(context, port->number, &port->attr);
		room += port->attr.gid_tbl_len;
	}
	if (!err && room)
		err = read_gids(context, ports, room);

	for_each(port, ports, attr.phys_port_cnt) {
		if (!port->nr_gids)
			continue;
		patient.ports = grow(patient.ports, patient.nr_ports, sizeof(*port));
		patient.ports[patient.nr_ports++] = *port;
	}
	free(ports);
	return err;
}

static void read_devices(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (!devices) {
		finding_add(&no_port, NULL, "libibverbs lists no devices: %s", strerror(errno));
		return;
	}

	for (struct ibv_device **device = devices; *device; device++) {
		const char *name = ibv_get_device_name(*device);
		struct ibv_context *context = ibv_open_device(*device);
		int err = context ? read_ports(context, name) : errno;

		if (err)
			finding_add(&device_fails, NULL, "%s cannot be read: %s", text_shown(name),
				    strerror(err));
		if (context)
			ibv_close_device(context);
	}
	ibv_free_device_list(devices);
}

static bool has_name(const struct rdma_port *port, const char *name)
{
	for_each(gid, port->gids, port->nr_gids)
		if (gid->netdev && !strcmp(gid->netdev->link->name, name))
			return true;
	return !strcmp(port->device, name) ||
	       !strcmp(text_of("%s/%u", port->device, port->number), name) ||
	       !strcmp(text_of("%s:%u", port->device, port->number), name);
}

static void keep_named(char **names, size_t nr_names)
{
	size_t kept = 0;

	for_each(name, names, nr_names) {
		bool found = false;

		for_each(port, patient.ports, patient.nr_ports)
			if (has_name(port, *name))
				found = port->required = true;
		if (!found)
			finding_add(&no_port, NULL, "\"%s\" is no RDMA port of this network namespace",
				    text_shown(*name));
	}
	for_each(port, patient.ports, patient.nr_ports)
		if (port->required)
			patient.ports[kept++] = *port;
	patient.nr_ports = kept;
}

static int compare_ports(const void *left, const void *right)
{
	const struct rdma_port *a = left, *b = right;

	return strverscmp(a->device, b->device) ?: (int)(a->number - b->number);
}

/* List the ports that @names stand for, or else all. */
void survey_host(char **names, size_t nr_names)
{
	network_read();
	kernel_dump(RTM_GETLINK, sizeof(struct ifinfomsg), read_netdev, NULL);
	read_devices();
	if (nr_names)
		keep_named(names, nr_names);
	else if (!patient.nr_ports && !patient.nr_findings)
		finding_add(&no_port, NULL, "this network namespace has no RDMA port");
	if (patient.ports)
		qsort(patient.ports, patient.nr_ports, sizeof(*patient.ports), compare_ports);

	for_each(port, patient.ports, patient.nr_ports)
		for_each(gid, port->gids, port->nr_gids)
			if (gid->netdev)
				gid->netdev->is_rail = true;
}
