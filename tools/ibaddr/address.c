// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses and host names, to and from text. */
#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddr.h"

#define DIGITS "0123456789"
#define MAX_NAME_LEN 254

bool address_parse(const char *text, struct address *address)
{
	address->len = inet_pton(AF_INET, text, address->bytes) ? sizeof(struct in_addr) :
		       inet_pton(AF_INET6, text, address->bytes) ? sizeof(struct in6_addr) : 0;
	return address->len;
}

const char *address_format(const struct address *address, char text[INET6_ADDRSTRLEN])
{
	const uint8_t *b = address->bytes;

	if (address->len != ETH_ALEN)
		return inet_ntop(address->len == sizeof(struct in_addr) ? AF_INET : AF_INET6, b,
				 text, INET6_ADDRSTRLEN);

	sprintf(text, "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3], b[4], b[5]);
	return text;
}

static unsigned int zone_index(const char *zone)
{
	unsigned long index = if_nametoindex(zone);
	char name[IF_NAMESIZE];

	if (index || zone[strspn(zone, DIGITS)])
		return index;

	index = strtoul(zone, NULL, 10);
	return index <= INT_MAX && if_indextoname(index, name) ? index : 0;
}

static const char *check_name(const char *name)
{
	struct in_addr loose;

	/* getaddrinfo() would read 10.1.2 as 10.1.0.2, and 010.1.0.2 as 8.1.0.2. */
	if (!name[strspn(name, DIGITS ".")] || inet_aton(name, &loose))
		return "is not an IPv4 address: four numbers up to 255, without leading zeros";
	if (strchr(name, '['))
		return "looks like a range; expand it first, as \"scontrol show hostnames\" does";

	for (const unsigned char *c = (const unsigned char *)name; *c; c++)
		if (!isalnum(*c) && !strchr("-._", *c))
			return "is neither an IP address nor a host name";
	return NULL;
}

/*
 * Take NAME or ADDRESS, with or without %ZONE. A name leaves host->dst empty.
 *
 * Return: NULL, or what is wrong, as the rest of a sentence that starts with @text.
 */
const char *host_parse(const char *text, struct host *host)
{
	const char *zone = strchrnul(text, '%');
	char bare[MAX_NAME_LEN + 1];

	if (zone == text)
		return "names no host";
	if (zone - text > MAX_NAME_LEN)
		return "is too long for a host name";
	snprintf(bare, sizeof(bare), "%.*s", (int)(zone - text), text);

	if (*zone) {
		host->ifindex = zone_index(zone + 1);
		if (!host->ifindex)
			return "has a zone that is no net device of this host";
	}
	return address_parse(bare, &host->dst) ? NULL : check_name(bare);
}
