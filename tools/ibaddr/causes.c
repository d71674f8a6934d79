// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each cause of failure: the step where it arises, what it means, and what to try. */
#include "ibaddr.h"

static const struct cause causes[] = {
	[IB_ADDR_CAUSE_NONE] = {
		"none", "request",
		"The request was cut short, as when ib_addr is unloaded.",
		"Try again.",
	},
	[IB_ADDR_CAUSE_INVALID] = {
		"invalid", "request",
		"The addresses do not make a question.",
		"Use addresses of a family that this kernel has on, and for AF_IB a P_Key and a GID that are not zero.",
	},
	[IB_ADDR_CAUSE_NO_MEMORY] = {
		"no-memory", "request",
		"The kernel could not allocate memory.",
		"Look at \"free\" and \"dmesg\", and try again.",
	},
	[IB_ADDR_CAUSE_OVER_LIMIT] = {
		"over-limit", "request",
		"Too many requests were waiting already.",
		"See whose in \"ibaddr pending\", or raise /sys/module/ib_addr/parameters/max_pending.",
	},
	[IB_ADDR_CAUSE_NO_ROUTE] = {
		"no-route", "route",
		"No route leads to the destination.",
		"Compare \"ip route get DST\" and \"ip rule\" with the address, and add a route.",
	},
	[IB_ADDR_CAUSE_ROUTE_REJECTS] = {
		"route-rejects", "route",
		"A route or a rule forbids the destination.",
		"Look for unreachable, prohibit or blackhole in \"ip route show table all\" and \"ip rule\".",
	},
	[IB_ADDR_CAUSE_NO_SOURCE] = {
		"no-source", "source",
		"The source is not an address of this host, or none suits.",
		"Compare it with \"ip address\". For verbs, check the GID index.",
	},
	[IB_ADDR_CAUSE_NO_OWNER] = {
		"no-owner", "device",
		"The route stays on this host, but no device has the address.",
		"Check that the destination was filled in, and look for routes to lo in \"ip route show table all\".",
	},
	[IB_ADDR_CAUSE_LINK_DOWN] = {
		"link-down", "device",
		"The device is down or has no carrier.",
		"Look at \"ip link show DEV\", then at the cable and the switch port.",
	},
	[IB_ADDR_CAUSE_DEVICE_GONE] = {
		"device-gone", "device",
		"The device was deleted or left the namespace.",
		"Look in \"dmesg\" for a driver reset, and for whatever manages VLANs, bonds or containers.",
	},
	[IB_ADDR_CAUSE_TABLE_FULL] = {
		"table-full", "neighbour",
		"The kernel's neighbour table had no room.",
		"Raise the sysctls net.ipv4.neigh.default.gc_thresh3 and gc_thresh2 (net.ipv6 for IPv6) above the number of peers on all ports.",
	},
	[IB_ADDR_CAUSE_NEIGHBOUR_SILENT] = {
		"neighbour-silent", "neighbour",
		"The peer did not answer ARP or neighbour discovery.",
		"Check that it is up, has this address and is on this VLAN. \"tcpdump -ni DEV arp or icmp6\" there shows whether the question arrives.",
	},
	[IB_ADDR_CAUSE_GATEWAY_SILENT] = {
		"gateway-silent", "neighbour",
		"The gateway did not answer ARP or neighbour discovery.",
		"The peer was never asked. Check the next hop in \"ip route get DST\", and that router.",
	},
	[IB_ADDR_CAUSE_NO_RESPONDER] = {
		"no-responder", "responder",
		"The peer is behind an IB router, and no daemon listens to give its GID.",
		"Start ibaddrd.",
	},
	[IB_ADDR_CAUSE_RESPONDER_REFUSED] = {
		"responder-refused", "responder",
		"The peer is behind an IB router, and the daemon does not know its GID.",
		"Run ibaddrd, and add the address to its hosts file. ibacm alone refuses every such question.",
	},
	[IB_ADDR_CAUSE_RESPONDER_SILENT] = {
		"responder-silent", "responder",
		"The peer is behind an IB router, and the daemon gave no answer.",
		"Check that ibaddrd runs and has the address in its hosts file, and read its log.",
	},
	[IB_ADDR_CAUSE_NO_PORT] = {
		"no-port", "rdma port",
		"No active InfiniBand port has the P_Key and the subnet of the GID.",
		"Look at \"rdma link\", and at the partitions that the subnet manager gives this host.",
	},
	[IB_ADDR_CAUSE_NO_DEVICE_ROUTE] = {
		"no-device-route", "route",
		"No route leads to the destination by this device, so the kernel asked for it on a link where it is not.",
		"Compare \"ip route show table all dev DEV\" and \"ip rule\" with the address. Add this rail's route, or use the peer's address on this rail.",
	},
	[IB_ADDR_CAUSE_LINK_LOCAL_SILENT] = {
		"link-local-silent", "neighbour",
		"Nobody on this link has that link-local GID, and such a GID cannot cross a router.",
		"If the peer is on another subnet, give both ends a GID index with a routable address (NCCL_IB_GID_INDEX, UCX_IB_GID_INDEX). The record's better-gid-index is one, if this port has any. If not, check that the peer is up.",
	},
	[IB_ADDR_CAUSE_FAMILY_MISMATCH] = {
		"family-mismatch", "source",
		"One of the two addresses or GIDs is IPv4, and the other is IPv6.",
		"Give both ends a GID index of one family (NCCL_IB_GID_INDEX, UCX_IB_GID_INDEX); the first ones are link-local IPv6. The record's better-gid-index suits this peer, if this port has any that does.",
	},
};

static_assert(ARRAY_SIZE(causes) == __IB_ADDR_CAUSE_MAX, "a cause has no text");

/* These are findings of this program, and not on the kernel's record. */
const struct cause cause_unknown_name = {
	"unknown-name", "name",
	"The name could not be turned into an address.",
	"Check the spelling, and try \"getent ahosts NAME\".",
};

const struct cause cause_no_result = {
	"no-result", "request",
	"The kernel did not take the request, or gave no result in time.",
	"Look in \"dmesg\" for a lack of memory or a blocked task, and try again.",
};

const struct cause cause_no_rdma_port = {
	"no-rdma-port", "rdma port",
	"No RDMA port has the source address on this device, so rdma_cm gives ENODEV.",
	"Compare the device with \"rdma link\", and use addresses of the RDMA network.",
};

const struct cause *cause_of(unsigned int cause)
{
	static const struct cause unknown = {
		"unknown", "request",
		"The module is newer than this program.", "Update ibaddr.",
	};

	return cause < ARRAY_SIZE(causes) ? &causes[cause] : &unknown;
}

void cause_set_add(struct cause_set *set, const struct cause *cause)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->causes[i] == cause)
			return;
	set->causes[set->count++] = cause;
}

void cause_set_explain(const struct cause_set *set, FILE *file)
{
	for (size_t i = 0; i < set->count; i++) {
		fprintf(file, "\n%s:\n", set->causes[i]->name);
		print_wrapped(file, "", 2, set->causes[i]->meaning);
		print_wrapped(file, "", 2, set->causes[i]->advice);
	}
}
