// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The hosts table: "ADDRESS GID", as in ibacm's hosts file. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "ibaddrd.h"

struct in6_addr map_ipv4(const void *ipv4)
{
	struct in6_addr ip = { .s6_addr = { [10] = 0xff, 0xff } };

	memcpy(&ip.s6_addr32[3], ipv4, sizeof(struct in_addr));
	return ip;
}

/* A mistyped address, such as 10.0.0.256, 10.0.0.1O or l0.0.0.1, must not pass for a name. */
static bool is_host_name(const char *word)
{
	const char *c, *last_dot = strrchr(word, '.');
	bool letter_in_first_label = false;

	for (c = word; *c; c++) {
		if (!isalnum((uint8_t)*c) && !strchr("-_.", *c))
			return false;
		if (isalpha((uint8_t)*c) && !memchr(word, '.', c - word))
			letter_in_first_label = true;
	}
	return letter_in_first_label && !(last_dot && isdigit((uint8_t)last_dot[1]));
}

static enum verdict parse_host(struct place *place, char **words, int nr_words, void *entry)
{
	enum verdict verdict = LINE_ENTRY;
	struct host *host = entry;
	struct in_addr ipv4;

	if (nr_words == 1)
		return bad_line(place, "expected an address and a GID, found only \"%s\"",
				words[0]);
	if (nr_words > 2)
		return bad_line(place, "unexpected \"%s\" after the address and the GID", words[2]);

	if (inet_pton(AF_INET, words[0], &ipv4) == 1) {
		host->ip = map_ipv4(&ipv4);
	} else if (inet_pton(AF_INET6, words[0], &host->ip) != 1) {
		if (!is_host_name(words[0]))
			return bad_line(place, "\"%s\" is not an IPv4 or IPv6 address", words[0]);
		/* A file shared with ibacm has names, but the kernel never asks for one. */
		verdict = LINE_IGNORED;
	}
	return parse_gid(place, words[1], &host->gid) ? verdict : LINE_BAD;
}

static void print_host(const void *entry)
{
	char ip[INET6_ADDRSTRLEN], gid[INET6_ADDRSTRLEN];
	const struct host *host = entry;

	if (IN6_IS_ADDR_V4MAPPED(&host->ip))
		inet_ntop(AF_INET, &host->ip.s6_addr32[3], ip, sizeof(ip));
	else
		inet_ntop(AF_INET6, &host->ip, ip, sizeof(ip));
	printf("%s %s\n", ip, inet_ntop(AF_INET6, &host->gid, gid, sizeof(gid)));
}

const struct format hosts_format = {
	.name = "addresses",
	.key_name = "address",
	.key_size = sizeof(struct in6_addr),
	.entry_size = sizeof(struct host),
	.parse = parse_host,
	.print = print_host,
};
