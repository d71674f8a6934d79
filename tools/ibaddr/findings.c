// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The causes that the module cannot see, since they lie beyond resolution or before it. */
#include "peer.h"

const struct cause cause_name_timeout = {
	"name-timeout", "name",
	"No name server answered in time.",
	"Try \"getent ahosts NAME\" and look at /etc/resolv.conf, or give a longer timeout.",
};

const struct cause cause_no_address = {
	"no-address", "name",
	"Other names have an address on this rail, but this one has none.",
	"Compare \"getent ahosts NAME\" with that of a host that passed.",
};

const struct cause cause_not_a_host = {
	"not-a-host", "name",
	"This is a broadcast, multicast or unspecified address.",
	"Take it out of the host file, or check the prefix length in \"ip address\".",
};

const struct cause cause_loopback = {
	"loopback", "name",
	"This is a loopback address, so no rail was tried.",
	"If other hosts are to reach this one by that name, correct it in /etc/hosts.",
};

const struct cause cause_no_mac = {
	"no-mac", "resolve",
	"The address could not be resolved to a MAC or a GID, so nothing was sent over RDMA.",
	"Check that the peer is up and has a route. With ib_addr loaded, check gives the exact cause.",
};

const struct cause cause_no_path = {
	"no-path", "path",
	"The address resolved, but rdma_cm found no path to it.",
	"On InfiniBand, check the subnet manager and the partition. On RoCE, check the MTU and that rdma_cm uses RoCE v2 (\"cma_roce_mode\").",
};

const struct cause cause_no_echo = {
	"no-echo", "echo",
	"There is a MAC, the peer's or a gateway's, but no answer came over RDMA.",
	"The peer is down, has no RDMA port with this address, or cannot reach us; or UDP port 4791 is filtered. Run \"ibaddr doctor\" and \"ibaddr failures\" there.",
};

const struct cause cause_iwarp = {
	"iwarp", "echo",
	"The address resolved by an iWARP port. iWARP has no echo, so it is not verified that the peer is up, has an RDMA port or can reach us.",
	"Try rping, with a server on the peer. \"echo off\" accepts resolution alone.",
};

const struct cause cause_roce_v1 = {
	"roce-v1", "source",
	"The GID at this index is of RoCE v1, which cannot cross the router on the way.",
	"Take the RoCE v2 index of the same address from \"ibv_devinfo -v\".",
};

const struct cause cause_ambiguous_source = {
	"ambiguous-source", "source",
	"Another device has this rail's address too, and rdma_cm cannot be told which to use.",
	"Give each rail an address of its own, also across VRFs. As root, \"echo off\" checks resolution alone.",
};

const struct cause cause_duplicate_address = {
	"duplicate-address", "neighbour",
	"Two stations answer for the address, and a job gets whichever is first.",
	"Find both MACs in the switch's table, and take the address from one of them.",
};

const struct cause cause_shared_mac = {
	"shared-mac", "neighbour",
	"One MAC answers for several addresses. An adapter drops RDMA traffic for an address that belongs to another of its host's ports.",
	"On the peer, set net.ipv4.conf.all.arp_ignore=1 and arp_announce=2, and look for a port without a link. Then flush the entries here with \"ip neighbour flush dev DEV\".",
};

const struct cause cause_no_room = {
	"no-room", "neighbour",
	"These peers were left out, because they would have filled the neighbour table.",
	"Raise net.ipv4.neigh.default.gc_thresh3 (net.ipv6 for IPv6). With CAP_NET_ADMIN, check takes the peers in turns instead.",
};

const struct cause cause_small_table = {
	"small-table", "neighbour",
	"The job's peers do not fit into the neighbour table, so some of its connections would time out.",
	"Raise the limits on every node as shown, and keep them in /etc/sysctl.d.",
};

const struct cause cause_unused_rail = {
	"unused-rail", "name",
	"No host has an address on this rail, so it was not checked.",
	"Say what the hosts are called there, as in \"names {host}-ib{rail}\", or list only the job's own rails after \"rails\".",
};
