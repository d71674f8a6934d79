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

void address_set(struct address *address, const void *bytes, size_t len)
{
	*address = (struct address){ .len = len };
	memcpy(address->bytes, bytes, len);
}

/* As for verbs, a GID in ::ffff:0:0/96 is an IPv4 address. */
void address_from_gid(struct address *address, const void *gid)
{
	struct in6_addr ip;

	memcpy(&ip, gid, sizeof(ip));
	if (IN6_IS_ADDR_V4MAPPED(&ip))
		address_set(address, &ip.s6_addr32[3], sizeof(struct in_addr));
	else
		address_set(address, &ip, sizeof(ip));
}

void address_from_socket(struct address *address, const struct sockaddr *sa)
{
	if (sa->sa_family == AF_INET)
		address_set(address, &((struct sockaddr_in *)sa)->sin_addr, sizeof(struct in_addr));
	else
		address_from_gid(address, &((struct sockaddr_in6 *)sa)->sin6_addr);
}

struct sockaddr *address_to_socket(const struct address *address, unsigned int ifindex,
				   uint16_t port, struct sockaddr_storage *storage)
{
	struct sockaddr_in6 *in6 = (void *)storage;
	struct sockaddr_in *in = (void *)storage;

	*storage = (struct sockaddr_storage){ .ss_family = address_family(address) };
	if (storage->ss_family == AF_INET) {
		in->sin_port = htons(port);
		memcpy(&in->sin_addr, address->bytes, sizeof(in->sin_addr));
	} else {
		in6->sin6_port = htons(port);
		in6->sin6_scope_id = address_is_link_local(address) ? ifindex : 0;
		memcpy(&in6->sin6_addr, address->bytes, sizeof(in6->sin6_addr));
	}
	return (struct sockaddr *)storage;
}

/* perftest prints a GID as 16 bytes in decimal, with colons between them. */
static bool parse_decimal_gid(const char *text, struct in6_addr *gid)
{
	for (size_t i = 0; i < sizeof(*gid); i++) {
		size_t digits = strspn(text, DIGITS);

		if (!digits || digits > 3 || atoi(text) > UINT8_MAX ||
		    text[digits] != (i + 1 < sizeof(*gid) ? ':' : '\0'))
			return false;
		gid->s6_addr[i] = atoi(text);
		text += digits + 1;
	}
	return true;
}

/* Take an IP address, or a GID that holds one. */
bool address_parse(const char *text, struct address *address)
{
	struct in6_addr ip;

	address->len = 0;
	if (inet_pton(AF_INET, text, &ip))
		address_set(address, &ip, sizeof(struct in_addr));
	else if (inet_pton(AF_INET6, text, &ip) || parse_decimal_gid(text, &ip))
		address_from_gid(address, &ip);
	return address->len;
}

int address_family(const struct address *address)
{
	return address->len == sizeof(struct in_addr) ? AF_INET : AF_INET6;
}

int address_compare(const struct address *a, const struct address *b)
{
	return a->len - b->len ?: memcmp(a->bytes, b->bytes, a->len);
}

bool address_in_prefix(const struct address *address, const struct address *prefix,
		       unsigned int bits)
{
	size_t whole = bits / 8;

	return address->len == prefix->len && !memcmp(address->bytes, prefix->bytes, whole) &&
	       !(bits % 8 && (address->bytes[whole] ^ prefix->bytes[whole]) >> (8 - bits % 8));
}

bool address_is_link_local(const struct address *address)
{
	return address_in_prefix(address, &(struct address){ 16, { 0xfe, 0x80 } }, 10);
}

bool address_is_loopback(const struct address *address)
{
	return address_in_prefix(address, &(struct address){ 4, { 127 } }, 8) ||
	       address_in_prefix(address, &(struct address){ 16, { [15] = 1 } }, 128);
}

/* A subnet's broadcast address cannot be told by its looks. */
bool address_is_unicast(const struct address *address)
{
	return address_compare(address, &(struct address){ .len = address->len }) &&
	       address_compare(address, &(struct address){ 4, { 255, 255, 255, 255 } }) &&
	       !address_in_prefix(address, &(struct address){ 4, { 224 } }, 4) &&
	       !address_in_prefix(address, &(struct address){ 16, { 0xff } }, 8);
}

const char *address_format(const struct address *address, char text[INET6_ADDRSTRLEN])
{
	const uint8_t *b = address->bytes;

	if (address->len != ETH_ALEN)
		return inet_ntop(address_family(address), b, text, INET6_ADDRSTRLEN);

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
		return "looks like a range, which only a host file may hold";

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
