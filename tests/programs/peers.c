// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: peers BOOK DELAY_MS GAP_MS
 * Play 65,536 hosts on the socket that is standard input: a packet socket for
 * ARP and ND, or one on the RDMA netlink LS group. A host's number is the last
 * 16 bits of its address. The file BOOK says who answers, and takes the counts.
 * Answers are at least GAP_MS apart. tests/lib/peers.py is the other end.
 */
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <poll.h>
#include <rdma/rdma_netlink.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"

#define HOSTS	65536
#define DELAYED	65536

enum { ARP, ND, LS_IPV4, LS_IPV6, ROADS };

struct page {
	uint32_t answer_from[HOSTS];	/* the first probe that gets an answer, or 0 for none */
	uint32_t unicasts[HOSTS];
	uint32_t broadcasts[HOSTS];
	uint32_t unanswered[HOSTS];
	uint32_t datagrams[HOSTS];
};

struct frame {
	uint16_t unused;	/* aligns what follows the Ethernet header */
	struct ether_header ether;
	union {
		struct ether_arp arp;
		struct iphdr ip;
		struct {
			struct ip6_hdr ip6;
			struct nd_neighbor_advert nd;
			struct nd_opt_hdr option;
			uint8_t lladdr[ETH_ALEN];
		};
	};
};

struct question {
	struct nlmsghdr header;
	struct rdma_ls_ip_resolve_header body;
	struct nlattr attr;
	uint8_t address[16];
};

struct answer {
	struct nlmsghdr header;
	struct nlattr attr;
	uint8_t gid[16];
};

/* A question is turned into its answer in place. */
struct message {
	double due;
	size_t len;
	union {
		struct frame frame;
		struct question question;
		struct answer answer;
	};
};

static struct page *book;

static int host_at(const uint8_t *end)
{
	return end[-2] << 8 | end[-1];
}

static bool answers(int road, int host, bool unicast, bool heard)
{
	struct page *page = &book[road];
	uint32_t first = page->answer_from[host];

	(unicast ? page->unicasts : page->broadcasts)[host]++;
	if (heard && first && page->unicasts[host] + page->broadcasts[host] >= first)
		return true;
	page->unanswered[host]++;
	return false;
}

static const uint8_t *mac_of(int host)
{
	static uint8_t mac[ETH_ALEN] = { 2, 0, 0, 1 };

	mac[4] = host >> 8;
	mac[5] = host;
	return mac;
}

static bool is_for(const struct frame *frame, int host)
{
	return !memcmp(frame->ether.ether_dhost, mac_of(host), ETH_ALEN);
}

static bool turn_round(struct frame *frame, int road, int host)
{
	bool unicast = !(frame->ether.ether_dhost[0] & 1);

	if (!answers(road, host, unicast, !unicast || is_for(frame, host)))
		return false;
	memcpy(frame->ether.ether_dhost, frame->ether.ether_shost, ETH_ALEN);
	memcpy(frame->ether.ether_shost, mac_of(host), ETH_ALEN);
	return true;
}

/* These return the length of the answer, or 0 for none. */
static size_t hear_arp(struct frame *frame)
{
	struct ether_arp *arp = &frame->arp, asked = *arp;

	if (arp->arp_op != htons(ARPOP_REQUEST) ||
	    !turn_round(frame, ARP, host_at(asked.arp_tpa + 4)))
		return 0;

	arp->arp_op = htons(ARPOP_REPLY);
	memcpy(arp->arp_sha, frame->ether.ether_shost, ETH_ALEN);
	memcpy(arp->arp_spa, asked.arp_tpa, sizeof(arp->arp_spa));
	memcpy(arp->arp_tha, asked.arp_sha, ETH_ALEN);
	memcpy(arp->arp_tpa, asked.arp_spa, sizeof(arp->arp_tpa));
	return ETH_HLEN + sizeof(*arp);
}

static size_t hear_nd(struct frame *frame)
{
	const uint8_t *byte = (const uint8_t *)frame + offsetof(struct frame, ip6.ip6_src);
	uint32_t sum = 32 + IPPROTO_ICMPV6;

	if (frame->nd.nd_na_type != ND_NEIGHBOR_SOLICIT ||
	    !turn_round(frame, ND, host_at(frame->nd.nd_na_target.s6_addr + 16)))
		return 0;

	frame->ip6.ip6_dst = frame->ip6.ip6_src;
	frame->ip6.ip6_src = frame->nd.nd_na_target;
	frame->ip6.ip6_plen = htons(32);
	frame->nd.nd_na_hdr = (struct icmp6_hdr){ .icmp6_type = ND_NEIGHBOR_ADVERT };
	frame->nd.nd_na_flags_reserved = ND_NA_FLAG_SOLICITED | ND_NA_FLAG_OVERRIDE;
	frame->option = (struct nd_opt_hdr){ ND_OPT_TARGET_LINKADDR, 1 };
	memcpy(frame->lladdr, frame->ether.ether_shost, ETH_ALEN);

	for (int i = 0; i < 64; i += 2)
		sum += byte[i] << 8 | byte[i + 1];
	frame->nd.nd_na_cksum = htons(0xffff - sum % 0xffff);
	return ETH_HLEN + sizeof(frame->ip6) + 32;
}

static size_t hear_datagram(const struct frame *frame, int road, int host)
{
	book[road].datagrams[host] += is_for(frame, host);
	return 0;
}

static size_t hear_frame(struct frame *frame)
{
	int type = ntohs(frame->ether.ether_type);

	if (type == ETH_P_ARP)
		return hear_arp(frame);
	if (type == ETH_P_IP && frame->ip.protocol == IPPROTO_UDP)
		return hear_datagram(frame, ARP, ntohl(frame->ip.daddr) % HOSTS);
	if (type == ETH_P_IPV6 && frame->ip6.ip6_nxt == IPPROTO_UDP)
		return hear_datagram(frame, ND, host_at(frame->ip6.ip6_dst.s6_addr + 16));
	return type == ETH_P_IPV6 && frame->ip6.ip6_nxt == IPPROTO_ICMPV6 ? hear_nd(frame) : 0;
}

static size_t hear_question(struct message *message)
{
	const struct question asked = message->question;
	bool ipv4 = asked.attr.nla_len == NLA_HDRLEN + 4;
	int host = host_at(asked.address + (ipv4 ? 4 : 16));

	if (asked.header.nlmsg_type != RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_IP_RESOLVE) ||
	    !answers(ipv4 ? LS_IPV4 : LS_IPV6, host, false, true))
		return 0;

	message->answer = (struct answer){
		.header = { sizeof(struct answer), asked.header.nlmsg_type, 0,
			    asked.header.nlmsg_seq, 0 },
		.attr = { NLA_HDRLEN + 16, LS_NLA_TYPE_DGID },
		.gid = { 0xfe, 0xc0, [13] = 1, host >> 8, host },
	};
	return sizeof(struct answer);
}

int main(int argc, char **argv)
{
	struct pollfd input = { .events = POLLIN };
	static struct message queue[DELAYED];
	socklen_t size = sizeof(int);
	size_t head = 0, tail = 0;
	double gap, free_at = 0;
	int domain, skip;

	MUST(argc == 4 && !getsockopt(0, SOL_SOCKET, SO_DOMAIN, &domain, &size));
	book = mmap(NULL, ROADS * sizeof(*book), PROT_READ | PROT_WRITE, MAP_SHARED,
		    open(argv[1], O_RDWR), 0);
	MUST(book != MAP_FAILED);
	skip = domain == AF_PACKET ? offsetof(struct frame, ether) : 0;
	gap = atoi(argv[3]) / 1e3;
	puts("ready");
	fflush(stdout);

	for (;;) {
		struct message *first = &queue[head % DELAYED], *last = &queue[tail % DELAYED];
		double left = head == tail ? 0 : first->due - now();

		if (head != tail && (left <= 0 || tail - head == DELAYED)) {
			MUST(send(0, (char *)&first->frame + skip, first->len, 0) > 0);
			if (++head == tail)
				head = tail = 0;
		} else if (head == tail || poll(&input, 1, left * 1000 + 1) > 0) {
			MUST(recv(0, (char *)&last->frame + skip, sizeof(last->frame) - skip, 0) > 0);
			last->len = skip ? hear_frame(&last->frame) : hear_question(last);
			last->due = now() + atoi(argv[2]) / 1e3;
			last->due = MAX(last->due, free_at);
			if (last->len)
				free_at = last->due + gap;
			tail += last->len > 0;
		}
	}
}
