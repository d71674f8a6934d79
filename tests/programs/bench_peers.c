// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: bench_peers DEVICE GAP_US
 * Play hosts 2 to 32767 of a link: answer ARP and ND for them, at least GAP_US
 * apart, with a MAC that ends in the host's number.
 */
#include <net/if.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>
#include <netpacket/packet.h>
#include <stddef.h>

#include "bench.h"

#define BATCH 64

struct frame {
	uint16_t unused;	/* aligns what follows the Ethernet header */
	struct ether_header ether;
	union {
		struct ether_arp arp;
		struct {
			struct ip6_hdr ip;
			struct nd_neighbor_advert nd;
			struct nd_opt_hdr option;
			uint8_t lladdr[ETH_ALEN];
		};
	};
};

static int claim(struct frame *frame, const uint8_t *number)
{
	memcpy(frame->ether.ether_dhost, frame->ether.ether_shost, ETH_ALEN);
	memcpy(frame->ether.ether_shost, (uint8_t[]){ 2, 0, 0, 0, number[0], number[1] }, ETH_ALEN);
	return number[0] < 128 && (number[0] || number[1] > 1);
}

/* Both turn a question into its answer, and return its length, or 0 for none. */
static size_t answer_arp(struct frame *frame)
{
	struct ether_arp *arp = &frame->arp, asked = *arp;

	if (arp->arp_op != htons(ARPOP_REQUEST) || !claim(frame, asked.arp_tpa + 2))
		return 0;

	arp->arp_op = htons(ARPOP_REPLY);
	memcpy(arp->arp_sha, frame->ether.ether_shost, ETH_ALEN);
	memcpy(arp->arp_spa, asked.arp_tpa, sizeof(arp->arp_spa));
	memcpy(arp->arp_tha, asked.arp_sha, ETH_ALEN);
	memcpy(arp->arp_tpa, asked.arp_spa, sizeof(arp->arp_tpa));
	return sizeof(*arp);
}

static size_t answer_nd(struct frame *frame)
{
	const uint8_t *byte = (const uint8_t *)frame + offsetof(struct frame, ip.ip6_src);
	uint32_t sum = 32 + IPPROTO_ICMPV6;

	if (frame->ip.ip6_nxt != IPPROTO_ICMPV6 || frame->nd.nd_na_type != ND_NEIGHBOR_SOLICIT ||
	    !claim(frame, frame->nd.nd_na_target.s6_addr + 14))
		return 0;

	frame->ip.ip6_dst = frame->ip.ip6_src;
	frame->ip.ip6_src = frame->nd.nd_na_target;
	frame->ip.ip6_plen = htons(32);
	frame->nd.nd_na_hdr = (struct icmp6_hdr){ .icmp6_type = ND_NEIGHBOR_ADVERT };
	frame->nd.nd_na_flags_reserved = ND_NA_FLAG_SOLICITED | ND_NA_FLAG_OVERRIDE;
	frame->option = (struct nd_opt_hdr){ ND_OPT_TARGET_LINKADDR, 1 };
	memcpy(frame->lladdr, frame->ether.ether_shost, ETH_ALEN);

	for (int i = 0; i < 64; i += 2)
		sum += byte[i] << 8 | byte[i + 1];
	frame->nd.nd_na_cksum = htons(0xffff - sum % 0xffff);
	return sizeof(frame->ip) + 32;
}

/* Answer what has come, up to @most frames, with two system calls. */
static void answer_batch(int fd, int most)
{
	static struct mmsghdr in[BATCH], out[BATCH];
	static struct frame frames[BATCH];
	static struct iovec wire[BATCH];
	int heard, answers = 0;

	for (int i = 0; i < most; i++) {
		wire[i].iov_base = &frames[i].ether;
		wire[i].iov_len = sizeof(*frames) - sizeof(frames->unused);
		in[i].msg_hdr = (struct msghdr){ .msg_iov = &wire[i], .msg_iovlen = 1 };
	}
	heard = recvmmsg(fd, in, most, MSG_WAITFORONE, NULL);
	MUST(heard > 0);

	for (int i = 0; i < heard; i++) {
		bool arp = frames[i].ether.ether_type == htons(ETH_P_ARP);
		size_t len = arp ? answer_arp(&frames[i]) : answer_nd(&frames[i]);

		wire[i].iov_len = ETH_HLEN + len;
		if (len)
			out[answers++] = in[i];
	}
	MUST(!answers || sendmmsg(fd, out, answers, 0) == answers);
}

int main(int argc, char **argv)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL) };
	int fd = socket(AF_PACKET, SOCK_RAW, 0), room = 1 << 27, on = 1;
	struct timespec gap = {};

	MUST(argc == 3);
	link.sll_ifindex = if_nametoindex(argv[1]);
	gap.tv_nsec = atol(argv[2]) * 1000;
	MUST(!setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	MUST(!setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof(on)));
	MUST(!bind(fd, (struct sockaddr *)&link, sizeof(link)));
	puts("ready");
	fflush(stdout);

	for (;;) {
		answer_batch(fd, gap.tv_nsec ? 1 : BATCH);
		if (gap.tv_nsec)
			nanosleep(&gap, NULL);
	}
}
