// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From hosts to peers: which addresses a host has, and which rail is to reach each. */
#include <stdlib.h>
#include <string.h>

#include "peer.h"

enum field {
	FIELD_HOST,
	FIELD_SHORT,
	FIELD_RAIL,
	FIELD_DEV,
	NR_FIELDS,
};

static const char * const fields[NR_FIELDS] = { "{host}", "{short}", "{rail}", "{dev}" };

struct plan {
	const struct host **named;	/* the hosts that are no addresses */
	size_t names_each;
	const struct options *options;
	struct peers *peers;
};

/* Return: the field that @text starts with, or NR_FIELDS */
static enum field field_at(const char *text)
{
	enum field field = 0;

	while (field < NR_FIELDS && strncmp(text, fields[field], strlen(fields[field])))
		field++;
	return field;
}

void plan_check_pattern(const char *pattern)
{
	for (const char *at = pattern; (at = strpbrk(at, "{}")); at = strchr(at, '}') + 1)
		if (field_at(at) == NR_FIELDS)
			die(EXIT_INPUT, "names \"%s\" has braces that are none of {host}, {short}, {rail} and {dev}",
			    pattern);
	if (!strstr(pattern, fields[FIELD_HOST]) && !strstr(pattern, fields[FIELD_SHORT]))
		die(EXIT_INPUT, "names \"%s\" needs {host} or {short}, as in {host}-ib{rail}",
		    pattern);
}

static char *expand(const char *pattern, const struct host *host, const struct rail *rail)
{
	char *name;
	size_t size;
	FILE *file = must(open_memstream(&name, &size));

	while (*pattern) {
		enum field field = field_at(pattern);

		if (field == NR_FIELDS) {
			fputc(*pattern++, file);
			continue;
		}
		if (field == FIELD_RAIL || field == FIELD_DEV)
			fputs(field == FIELD_RAIL ? rail->label : rail->link->name, file);
		else
			fwrite(host->name, 1, strcspn(host->name, field == FIELD_HOST ? "%" : ".%"),
			       file);
		pattern += strlen(fields[field]);
	}
	return must(fclose(file) ? NULL : name);
}

static struct peer *new_peer(struct peers *peers, const struct host *host, struct rail *rail)
{
	peers->list = grow(peers->list, peers->count, sizeof(*peers->list));
	peers->list[peers->count] = (struct peer){
		.host = host,
		.rail = rail,
		.ifindex = rail ? rail->link->ifindex : 0,
	};
	return &peers->list[peers->count++];
}

static struct peer *add_peer(const struct plan *plan, const struct host *host, struct rail *rail,
			     const struct address *dst)
{
	struct peer *peer = new_peer(plan->peers, host, rail);
	const struct route *best = network_route(dst, 0);
	const struct route *route = rail ? network_route(dst, peer->ifindex) : best;

	peer->dst = *dst;
	if (address_is_loopback(dst))
		return peer;

	/* With a device and no route, IPv4 takes the peer to be on the link. */
	peer->on_link = route ? !route->gateway : !!rail;
	if (route)
		peer->ifindex = route->ifindex;

	if (!address_is_unicast(dst) || (best && best->broadcast))
		peer_end(peer, FAILED, &cause_not_a_host, 0);
	else if (plan->options->roce_v1 && route && route->gateway)
		peer_end(peer, FAILED, &cause_roce_v1, 0);
	return peer;
}

/*
 * A rail is meant to reach an address if no device has a more specific route to
 * it. So a default route counts only where nothing better is known.
 */
static bool serves(const struct rail *rail, const struct address *dst)
{
	const struct route *route = network_route(dst, rail->link->ifindex);

	return route && !address_is_loopback(dst) && route->bits == network_route(dst, 0)->bits;
}

/*
 * Rails that share a subnet all serve the same addresses. If a host has one for
 * each of them, the lowest goes with the rail whose own is the lowest, and so on.
 *
 * Return: whether @dst, which @rail serves, thus belongs to another rail
 */
static bool is_taken(const struct rail *rail, const struct address *dst,
		     const struct address *addresses, size_t count)
{
	const struct address *own = network_source(rail->link->ifindex, dst);
	size_t theirs = 0, theirs_below = 0, ours = 0, ours_below = 0;

	for (size_t i = 0; i < count; i++) {
		if (addresses[i].len == dst->len && serves(rail, &addresses[i])) {
			theirs++;
			theirs_below += address_compare(&addresses[i], dst) < 0;
		}
	}
	if (theirs < 2 || !own)
		return false;

	for (size_t i = 0; i < rails.chosen; i++) {
		const struct address *src = network_source(rails.list[i]->link->ifindex, dst);

		if (src && serves(rails.list[i], dst)) {
			ours++;
			ours_below += address_compare(src, own) < 0;
		}
	}
	return ours == theirs && ours_below != theirs_below;
}

/* Return: how many of the addresses were for @rail */
static size_t add_served(const struct plan *plan, const struct host *host, struct rail *rail,
			 const struct address *addresses, size_t count)
{
	size_t added = 0;

	for (const struct address *dst = addresses; dst < addresses + count; dst++) {
		if (serves(rail, dst) && (count == 1 || !is_taken(rail, dst, addresses, count))) {
			add_peer(plan, host, rail, dst);
			added++;
		}
	}
	return added;
}

/* If one name has an address for each of several rails, all names should. */
static void note_several(struct peer *first, struct peer *end)
{
	bool several = false;

	for (struct peer *peer = first; peer < end; peer++)
		several |= peer->rail != first->rail && peer->dst.len == first->dst.len &&
			   address_compare(&peer->dst, &first->dst);
	for (struct peer *peer = first; several && peer < end; peer++)
		peer->rail->expected = true;
}

/* If no rail serves any address, the first stands for the host. @rail may be NULL, for all. */
static void add_addresses(const struct plan *plan, const struct host *host, struct rail *rail,
			  const struct address *addresses, size_t count)
{
	struct peers *peers = plan->peers;
	size_t before = peers->count;

	if (rail) {
		if (!add_served(plan, host, rail, addresses, count))
			add_peer(plan, host, rail, addresses);
		return;
	}

	for (size_t i = 0; i < rails.chosen; i++)
		add_served(plan, host, rails.list[i], addresses, count);

	if (peers->count > before)
		note_several(peers->list + before, peers->list + peers->count);
	else if (!rails.by_user || !rails.chosen || address_is_loopback(addresses))
		add_peer(plan, host, NULL, addresses);
	else
		for (size_t i = 0; i < rails.chosen; i++)
			add_peer(plan, host, rails.list[i], addresses);
}

/* Return: the rail that name number @i is for, or NULL for all */
static struct rail *rail_of_name(const struct plan *plan, size_t i)
{
	const struct host *host = plan->named[i / plan->names_each];

	if (host->ifindex)
		return rails_for_zone(host->ifindex);
	return plan->options->names ? rails.list[i % plan->names_each] : NULL;
}

static char *make_name(void *data, size_t i)
{
	const struct plan *plan = data;
	const struct host *host = plan->named[i / plan->names_each];

	if (host->ifindex && i % plan->names_each)
		return NULL;
	return expand(plan->options->names ?: fields[FIELD_HOST], host, rail_of_name(plan, i));
}

static void take_addresses(void *data, size_t i, const struct found *found, int err)
{
	const struct plan *plan = data;
	const struct host *host = plan->named[i / plan->names_each];
	struct rail *rail = rail_of_name(plan, i);

	if (err) {
		peer_end_lookup(new_peer(plan->peers, host, rail), err);
		return;
	}

	if (!rail && found->ifindex)
		rail = rails_for_zone(found->ifindex);
	add_addresses(plan, host, rail, found->addresses, found->count);
}

static int compare_peers(const void *left, const void *right)
{
	const struct peer *a = left, *b = right;

	if (a->host != b->host)
		return a->host < b->host ? -1 : 1;
	if (a->rail != b->rail)
		return a->rail->position < b->rail->position ? -1 : 1;
	return address_compare(&a->dst, &b->dst);
}

static void add_missing(struct peers *peers, size_t first, size_t count)
{
	const struct peer some = peers->list[first];

	if (some.host->dst.len || some.host->ifindex || !some.rail)
		return;

	for (size_t i = 0; i < rails.chosen; i++) {
		bool missing = rails.list[i]->expected;

		for (size_t j = first; j < first + count; j++)
			missing &= peers->list[j].rail != rails.list[i];
		if (missing)
			peer_end(new_peer(peers, some.host, rails.list[i]), FAILED,
				 &cause_no_address, 0);
	}
}

/* Each host gets at least one peer. Those that cannot be tried have their verdict. */
void plan_peers(const struct host *hosts, size_t count, const struct options *options,
		struct peers *peers)
{
	struct plan plan = { .options = options, .peers = peers };
	struct lookup lookup = {
		.name = make_name, .done = take_addresses, .data = &plan, .any_order = true,
	};
	size_t named = 0;

	if (options->names && !rails.chosen)
		die(EXIT_UNCHECKED, "\"names\" needs rails, but no RDMA port has an IP address; see \"ibaddr doctor\"");

	*peers = (struct peers){};
	for (const struct host *host = hosts; host < hosts + count; host++) {
		if (host->dst.len) {
			add_addresses(&plan, host,
				      host->ifindex ? rails_for_zone(host->ifindex) : NULL,
				      &host->dst, 1);
		} else {
			plan.named = grow(plan.named, named, sizeof(*plan.named));
			plan.named[named++] = host;
		}
	}

	plan.names_each = options->names ? rails.chosen : 1;
	lookup.count = named * plan.names_each;
	if (named)
		lookup_names(&lookup, options);
	free(plan.named);

	/* Without a pattern, a host's peers came all at once, and so lie together. */
	for (size_t i = 0, end = peers->count, run; !options->names && i < end; i += run) {
		run = peers_of_host(&(struct peers){ .list = peers->list, .count = end },
				    &peers->list[i]);
		add_missing(peers, i, run);
	}
	qsort(peers->list, peers->count, sizeof(*peers->list), compare_peers);
	peers_index(peers);
}
