// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's neighbour tables. All namespaces share them, and an entry that has
 * just been resolved cannot be evicted for half a minute. So a check takes only
 * what there is room for, and leaves an eighth for whatever else runs on the host.
 */
#include <errno.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <unistd.h>

#include "peer.h"

#define RESERVE_DIVISOR		8
#define EVICTABLE_AFTER_S	5

struct census {
	const struct peers *peers;
	size_t limit[2];
	size_t entries[2];		/* of all namespaces */
	size_t loose[2];		/* in this one: evictable, or exempt from the limit */
	size_t pinned[2];		/* in this one: the others */
};

static int table_of(const struct peer *peer)
{
	return address_family(&peer->dst) == AF_INET6;
}

static int read_table(const struct nlmsghdr *nlh, void *data)
{
	const struct ndtmsg *info = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *config = kernel_attr(nlh, sizeof(*info), NDTA_CONFIG);
	const struct nlattr *limit = kernel_attr(nlh, sizeof(*info), NDTA_THRESH3);
	int table = info->ndtm_family == AF_INET6;
	struct census *census = data;

	/* The messages about single devices have neither. */
	if (config && limit && (table || info->ndtm_family == AF_INET)) {
		census->limit[table] = mnl_attr_get_u32(limit);
		census->entries[table] =
			((struct ndt_config *)mnl_attr_get_payload(config))->ndtc_entries;
	}
	return MNL_CB_OK;
}

static bool is_evictable(const struct nlmsghdr *nlh)
{
	const struct ndmsg *info = mnl_nlmsg_get_payload(nlh);
	const struct nda_cacheinfo *times =
		mnl_attr_get_payload(kernel_attr(nlh, sizeof(*info), NDA_CACHEINFO));

	if (info->ndm_state & (NUD_FAILED | NUD_NOARP))
		return true;
	return (info->ndm_state == NUD_STALE || info->ndm_state == NUD_NONE) &&
	       times->ndm_updated > EVICTABLE_AFTER_S * sysconf(_SC_CLK_TCK);
}

/* Return: false if it is not an entry of ARP or ND */
static bool read_key(const struct nlmsghdr *nlh, struct address *dst)
{
	const struct ndmsg *info = mnl_nlmsg_get_payload(nlh);

	return (info->ndm_family == AF_INET || info->ndm_family == AF_INET6) &&
	       kernel_address(kernel_attr(nlh, sizeof(*info), NDA_DST), dst);
}

static int count_entry(const struct nlmsghdr *nlh, void *data)
{
	const struct ndmsg *info = mnl_nlmsg_get_payload(nlh);
	bool is_static = info->ndm_state & NUD_PERMANENT || info->ndm_flags & NTF_EXT_LEARNED;
	struct census *census = data;
	struct address dst;
	struct peer *peer;
	size_t cursor = 0;
	bool pinned;

	if (!read_key(nlh, &dst))
		return MNL_CB_OK;

	pinned = !is_static && !is_evictable(nlh);
	(pinned ? census->pinned : census->loose)[info->ndm_family == AF_INET6]++;

	while (census->peers && (peer = peers_find(census->peers, info->ndm_ifindex, &dst, &cursor))) {
		peer->is_static = is_static;
		peer->has_slot = pinned || is_static;
		peer->needs_slot &= !peer->has_slot;
	}
	return MNL_CB_OK;
}

static void take_census(struct census *census, struct survey *survey)
{
	kernel_dump(RTM_GETNEIGHTBL, sizeof(struct ndtmsg), read_table, census);
	kernel_dump(RTM_GETNEIGH, sizeof(struct ndmsg), count_entry, census);

	for (int i = 0; i < 2; i++) {
		ssize_t room = census->limit[i] - census->limit[i] / RESERVE_DIVISOR -
			       census->entries[i] + census->loose[i];

		survey->tables[i].family = i ? "ipv6" : "ipv4";
		survey->tables[i].limit = census->limit[i];
		survey->tables[i].room = room > 0 ? room : 0;
	}
}

/* Return: 0 or an errno. Without a @peer it is EINVAL, unless the permission is missing. */
static int delete_entry(const struct peer *peer)
{
	alignas(struct nlmsghdr) char buffer[64] = {};
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(buffer);
	struct ndmsg *info = mnl_nlmsg_put_extra_header(nlh, sizeof(*info));

	nlh->nlmsg_type = RTM_DELNEIGH;
	if (peer) {
		info->ndm_family = address_family(&peer->dst);
		info->ndm_ifindex = peer->ifindex;
		mnl_attr_put(nlh, NDA_DST, peer->dst.len, peer->dst.bytes);
	}
	return kernel_ask(NETLINK_ROUTE, nlh, NULL, NULL);
}

/* Find out which peers need a new entry, and whether the tables can hold them all. */
void neighbours_survey(struct peers *peers, struct survey *survey)
{
	struct census census = { .peers = peers };
	size_t wanted[2] = {};

	for_each_peer(peer, peers) {
		size_t cursor = 0;

		peer->needs_slot = peer->verdict == PASSED && peer->on_link &&
				   peers_find(peers, peer->ifindex, &peer->dst, &cursor) == peer;
	}
	take_census(&census, survey);

	for_each_peer(peer, peers)
		wanted[table_of(peer)] += peer->needs_slot;
	for (int i = 0; i < 2; i++) {
		survey->tables[i].need = wanted[i] ? wanted[i] + census.pinned[i] : 0;
		survey->overflows |= wanted[i] > survey->tables[i].room;
	}
	survey->may_delete = survey->overflows && delete_entry(NULL) == EINVAL;
}

static bool fits(const struct peers *host, const struct survey *survey)
{
	size_t wanted[2] = {};

	for_each_peer(peer, host)
		wanted[table_of(peer)] += peer->needs_slot;
	return wanted[0] <= survey->tables[0].room && wanted[1] <= survey->tables[1].room;
}

/* Other names for the same address must not make the entry either. */
static void refuse(const struct peers *peers, struct peer *first)
{
	struct peer *peer;
	size_t cursor = 0;

	first->needs_slot = false;
	while ((peer = peers_find(peers, first->ifindex, &first->dst, &cursor)))
		peer_end(peer, UNCHECKED, &cause_no_room, 0);
}

/*
 * Move @wave on to the next hosts. If its entries will be deleted again, it ends
 * where the room does. If not, the peers that find no room are left unchecked.
 */
void neighbours_next_wave(const struct peers *peers, struct peers *wave, struct survey *survey)
{
	struct peer *end = peers->list + peers->count;
	struct peers host = { .list = wave->list + wave->count };
	bool took_room = false;

	if (survey->may_delete && wave->count)
		take_census(&(struct census){}, survey);

	*wave = *peers;
	wave->list = host.list;
	for (wave->count = 0; host.list < end && wave->count < MAX_WAVE; host.list += host.count) {
		host.count = peers_of_host(peers, host.list);
		if (survey->may_delete && took_room && !fits(&host, survey))
			break;

		for_each_peer(peer, &host) {
			size_t *room = &survey->tables[table_of(peer)].room;

			if (peer->needs_slot && !*room)
				refuse(peers, peer);
			*room -= peer->needs_slot;
			took_room |= peer->needs_slot;
		}
		wave->count += host.count;
	}
}

static int read_mac(const struct nlmsghdr *nlh, void *wave)
{
	const struct ndmsg *info = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *mac = kernel_attr(nlh, sizeof(*info), NDA_LLADDR);
	struct address dst;
	struct peer *peer;
	size_t cursor = 0;

	if (!read_key(nlh, &dst) || !mac || mnl_attr_get_payload_len(mac) != ETH_ALEN ||
	    info->ndm_state & NUD_NOARP)
		return MNL_CB_OK;

	while ((peer = peers_find(wave, info->ndm_ifindex, &dst, &cursor))) {
		memcpy(peer->mac, mnl_attr_get_payload(mac), ETH_ALEN);
		peer->has_mac = peer->resolved && peer->on_link;
	}
	return MNL_CB_OK;
}

/* Give each resolved peer on an Ethernet link its MAC, which rdma_cm does not tell. */
void neighbours_read_macs(struct peers *wave)
{
	kernel_dump(RTM_GETNEIGH, sizeof(struct ndmsg), read_mac, wave);
}

/* Delete the entries that @wave has made. One that is gone already is no fault. */
void neighbours_forget(const struct peers *wave)
{
	for_each_peer(peer, wave)
		if (peer->on_link && !peer->has_slot && peer->cause != &cause_no_room)
			delete_entry(peer);
}
