// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Who answers for a peer's address. The kernel takes one answer and ignores the
 * rest, so this asks once more, on a packet socket, and listens to all.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "peer.h"

#define QUESTIONS_PER_MS	16
#define QUIET_MS		100
#define SOCKET_ROOM		(8 << 20)
#define ND_HOP_LIMIT		255

/* A solicitation or an advertisement, which differ only in their flags */
struct nd {
	struct ip6_hdr ip;
	struct nd_neighbor_solicit message;
	struct nd_opt_hdr option;
	uint8_t mac[ETH_ALEN];
};

enum { ARP, ND, NR_SOCKETS };

static int open_socket(uint16_t protocol)
{
	int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, htons(protocol));
	int room = SOCKET_ROOM;

	if (fd < 0 && errno != EPERM && errno != EACCES && errno != EAFNOSUPPORT)
		die(EXIT_UNCHECKED, "cannot open a packet socket: %m");
	/* The questions are paced, so the default is nearly always enough too. */
	if (fd >= 0)
		setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room));
	return fd;
}

static void admit_only_advertisements(int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct nd, ip.ip6_nxt)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_ICMPV6, 0, 3),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct nd, message.nd_ns_type)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ND_NEIGHBOR_ADVERT, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, sizeof(struct nd)),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { ARRAY_SIZE(code), code };

	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)))
		die(EXIT_UNCHECKED, "cannot filter a packet socket: %m");
}

/* A link that is down or busy loses the question, and the peer keeps its verdict. */
static void send_question(int fd, const void *question, size_t len, struct sockaddr_ll *to)
{
	to->sll_family = AF_PACKET;
	to->sll_halen = ETH_ALEN;
	sendto(fd, question, len, MSG_DONTWAIT, (struct sockaddr *)to, sizeof(*to));
}

static void ask_arp(int fd, const struct peer *peer, const struct address *src)
{
	struct sockaddr_ll to = { .sll_protocol = htons(ETH_P_ARP), .sll_ifindex = peer->ifindex };
	struct ether_arp arp = {
		.ea_hdr = { htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN, sizeof(struct in_addr),
			    htons(ARPOP_REQUEST) },
	};

	memcpy(arp.arp_sha, peer->rail->link->mac.bytes, ETH_ALEN);
	memcpy(arp.arp_spa, src->bytes, sizeof(arp.arp_spa));
	memcpy(arp.arp_tpa, peer->dst.bytes, sizeof(arp.arp_tpa));
	memset(to.sll_addr, 0xff, ETH_ALEN);
	send_question(fd, &arp, sizeof(arp), &to);
}

/* The addresses of the pseudo-header lie just before the message. */
static uint16_t nd_checksum(const struct nd *nd)
{
	const uint8_t *bytes = (const uint8_t *)nd;
	uint32_t sum = ntohs(nd->ip.ip6_plen) + IPPROTO_ICMPV6;

	for (size_t i = offsetof(struct nd, ip.ip6_src); i < sizeof(*nd); i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return htons(~sum);
}

static void ask_nd(int fd, const struct peer *peer, const struct address *src)
{
	struct sockaddr_ll to = {
		.sll_protocol = htons(ETH_P_IPV6),
		.sll_ifindex = peer->ifindex,
		.sll_addr = { 0x33, 0x33 },
	};
	struct nd nd = {
		.ip.ip6_flow = htonl(6 << 28),
		.ip.ip6_dst.s6_addr = { 0xff, 0x02, [11] = 0x01, 0xff },
		.message.nd_ns_type = ND_NEIGHBOR_SOLICIT,
		.option = { ND_OPT_SOURCE_LINKADDR, 1 },
	};

	nd.ip.ip6_plen = htons(sizeof(nd) - sizeof(nd.ip));
	nd.ip.ip6_nxt = IPPROTO_ICMPV6;
	nd.ip.ip6_hlim = ND_HOP_LIMIT;
	memcpy(&nd.ip.ip6_src, src->bytes, src->len);
	memcpy(&nd.message.nd_ns_target, peer->dst.bytes, peer->dst.len);
	memcpy(nd.mac, peer->rail->link->mac.bytes, ETH_ALEN);

	/* The solicited-node group ends as the target does, and its MAC as the group does. */
	memcpy(&nd.ip.ip6_dst.s6_addr[13], &peer->dst.bytes[13], 3);
	memcpy(&to.sll_addr[2], &nd.ip.ip6_dst.s6_addr[12], 4);

	nd.message.nd_ns_cksum = nd_checksum(&nd);
	send_question(fd, &nd, sizeof(nd), &to);
}

/* Keep the lowest two, so that the same stations give the same pair in any order. */
static bool note_answer(struct peer *peer, const uint8_t *mac)
{
	size_t at = 0;

	while (at < peer->nr_answers && memcmp(peer->answers[at], mac, ETH_ALEN) < 0)
		at++;
	if (at == 2 || (at < peer->nr_answers && !memcmp(peer->answers[at], mac, ETH_ALEN)))
		return false;

	if (!at)
		memcpy(peer->answers[1], peer->answers[0], ETH_ALEN);
	memcpy(peer->answers[at], mac, ETH_ALEN);
	peer->nr_answers += peer->nr_answers < 2;
	return true;
}

static bool was_asked(const struct peer *peer)
{
	return peer->has_mac && !peer->is_static && peer->rail &&
	       peer->rail->link->mac.len == ETH_ALEN;
}

/* Read all that waits. Return: whether any of it was news */
static bool hear(int fd, const struct peers *wave)
{
	union {
		struct ether_arp arp;
		struct nd nd;
	} frame;
	struct sockaddr_ll from;
	socklen_t size = sizeof(from);
	bool news = false;
	ssize_t len;

	for (; (len = recvfrom(fd, &frame, sizeof(frame), MSG_DONTWAIT, (void *)&from, &size)) >= 0;
	     size = sizeof(from)) {
		const uint8_t *mac;
		struct address dst;
		struct peer *peer;
		size_t cursor = 0;

		if (from.sll_pkttype != PACKET_HOST)
			continue;

		if (from.sll_protocol == htons(ETH_P_ARP) && len >= (ssize_t)sizeof(frame.arp) &&
		    frame.arp.arp_op == htons(ARPOP_REPLY)) {
			address_set(&dst, frame.arp.arp_spa, sizeof(frame.arp.arp_spa));
			mac = frame.arp.arp_sha;
		} else if (from.sll_protocol == htons(ETH_P_IPV6) && len == sizeof(frame.nd) &&
			   frame.nd.option.nd_opt_type == ND_OPT_TARGET_LINKADDR) {
			address_set(&dst, &frame.nd.message.nd_ns_target, sizeof(struct in6_addr));
			mac = frame.nd.mac;
		} else {
			continue;
		}

		while ((peer = peers_find(wave, from.sll_ifindex, &dst, &cursor)))
			news |= was_asked(peer) && note_answer(peer, mac);
	}
	return news;
}

/* Listen for @ms, and with @until_quiet for that long after each new answer. */
static void listen_for(struct pollfd *sockets, const struct peers *wave, unsigned int ms,
		       bool until_quiet)
{
	for (uint64_t now = now_ms(), end = now + ms; now < end; now = now_ms()) {
		poll(sockets, NR_SOCKETS, end - now);
		for (int i = 0; i < NR_SOCKETS; i++)
			if (sockets[i].revents && hear(sockets[i].fd, wave) && until_quiet)
				end = now_ms() + ms;
	}
}

/* Return: false if there was somebody to ask, but no permission */
bool stations_ask(struct peers *wave, const struct options *options)
{
	struct pollfd sockets[NR_SOCKETS];
	size_t asked = 0, total = 0;

	for_each_peer(peer, wave)
		total += was_asked(peer);
	if (!total)
		return true;

	sockets[ARP] = (struct pollfd){ .fd = open_socket(ETH_P_ARP), .events = POLLIN };
	if (sockets[ARP].fd < 0)
		return false;
	sockets[ND] = (struct pollfd){ .fd = open_socket(ETH_P_IPV6), .events = POLLIN };
	admit_only_advertisements(sockets[ND].fd);

	for_each_peer(peer, wave) {
		const struct address *src = was_asked(peer) ? peer_source(peer, options) : NULL;

		if (!src)
			continue;
		if (address_family(&peer->dst) == AF_INET)
			ask_arp(sockets[ARP].fd, peer, src);
		else
			ask_nd(sockets[ND].fd, peer, src);

		progress("Looking for duplicates", asked, total);
		if (++asked % QUESTIONS_PER_MS == 0)
			listen_for(sockets, wave, 1, false);
	}
	listen_for(sockets, wave, QUIET_MS, true);
	progress("Looking for duplicates", total, total);

	close(sockets[ARP].fd);
	close(sockets[ND].fd);
	return true;
}

static bool is_disputed(const struct peer *peer)
{
	return peer->nr_answers > 1;
}

/* Equal for the peers of one family whom the same stations answer for */
static int compare_stations(const void *left, const void *right)
{
	const struct peer *a = *(struct peer * const *)left, *b = *(struct peer * const *)right;
	int kind = a->dst.len - b->dst.len ?: is_disputed(a) - is_disputed(b);

	if (kind)
		return kind;
	if (is_disputed(a))
		return memcmp(a->answers, b->answers, sizeof(a->answers));
	return memcmp(a->mac, b->mac, ETH_ALEN);
}

static int compare_in_order(const void *left, const void *right)
{
	const struct peer *a = *(struct peer * const *)left, *b = *(struct peer * const *)right;

	return compare_stations(left, right) ?: (a > b) - (a < b);
}

static bool is_other_rail(const struct peer *a, const struct peer *b)
{
	return a->host == b->host && a->rail != b->rail && address_compare(&a->dst, &b->dst);
}

/*
 * @same have the same stations. One MAC may well have several addresses. That is
 * odd if they are one host's rails, and explains a lost echo if another got through.
 */
static void judge_alike(struct peer **same, size_t count)
{
	const struct peer *verified = NULL;
	bool several = false;

	for (size_t i = 0; i < count; i++) {
		several |= address_compare(&same[0]->dst, &same[i]->dst);
		if (same[i]->verified)
			verified = same[i];
	}

	for (size_t i = 0; i < count; i++) {
		struct peer *peer = same[i];
		bool odd = (i && is_other_rail(peer, same[i - 1])) ||
			   (i + 1 < count && is_other_rail(peer, same[i + 1]));

		if (is_disputed(peer))
			peer_end(peer, FAILED, several ? &cause_shared_mac : &cause_duplicate_address,
				 0);
		else if (peer->cause == &cause_no_echo &&
			 (odd || (verified && address_compare(&verified->dst, &peer->dst))))
			peer->cause = &cause_shared_mac;
		else if (!peer->cause && odd)
			peer->cause = &cause_shared_mac;
	}
}

/* Find two stations with one address, and one station with the addresses of several. */
void stations_judge(struct peers *wave)
{
	struct peer **sorted = must(calloc(wave->count, sizeof(*sorted)));
	size_t count = 0;

	for_each_peer(peer, wave)
		if (peer->has_mac)
			sorted[count++] = peer;
	qsort(sorted, count, sizeof(*sorted), compare_in_order);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_stations(&sorted[first], &sorted[end]))
			end++;
		judge_alike(sorted + first, end - first);
	}
	free(sorted);
}
