// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* How a peer fared, and finding one among many. */
#include <stdlib.h>
#include <string.h>

#include "peer.h"

void peer_end(struct peer *peer, enum verdict verdict, const struct cause *cause, int error)
{
	peer->verdict = verdict;
	peer->cause = cause;
	peer->error = error;
}

/* Where only resolution is asked for, this is a warning. */
void peer_end_portless(struct peer *peer, const struct options *options)
{
	peer_end(peer, options->echo ? FAILED : PASSED, &cause_no_rdma_port, 0);
}

/* A name server that is silent has not said that the name is wrong. */
void peer_end_lookup(struct peer *peer, int err)
{
	if (err == EAI_AGAIN)
		peer_end(peer, UNCHECKED, &cause_name_timeout, err);
	else
		peer_end(peer, FAILED, &cause_unknown_name, err);
}

/* Return: NULL to leave it to the kernel, or if the rail has no address that suits */
const struct address *peer_source(const struct peer *peer, const struct options *options)
{
	if (options->src.len)
		return &options->src;
	return peer->rail ? network_source(peer->rail->link->ifindex, &peer->dst) : NULL;
}

/* Return: NULL if the failure has no error number */
const char *peer_error(const struct peer *peer)
{
	if (!peer->error)
		return NULL;
	return peer->error < 0 ? gai_strerror(peer->error) : strerror(peer->error);
}

const char *peer_mac(const uint8_t *mac, char text[INET6_ADDRSTRLEN])
{
	struct address address;

	address_set(&address, mac, ETH_ALEN);
	return address_format(&address, text);
}

/* What is known without the module */
static void add_way(const struct peer *peer, const struct options *options,
		    struct json_object *object)
{
	const struct address *src = peer_source(peer, options);
	const struct rail *rail = peer->rail;
	char text[NAME_SIZE];

	if (peer->dst.len)
		json_add_text(object, "dst", address_format(&peer->dst, text));
	if (src)
		json_add_text(object, "src", address_format(src, text));
	if (rail) {
		json_add_number(object, "ifindex", rail->link->ifindex);
		rail_add_json(rail, object);
	}
	if (peer->has_mac)
		json_add_text(object, "mac", peer_mac(peer->mac, text));
}

static void add_finding(const struct peer *peer, struct json_object *object)
{
	char text[INET6_ADDRSTRLEN];
	struct json_object *list;

	if (peer->error > 0)
		json_add_number(object, "errno", peer->error);
	json_add_text(object, "error", peer_error(peer));

	if (peer->verdict == PASSED) {
		json_add_text(object, "warning", peer->cause->name);
	} else {
		json_add_text(object, "step", peer->cause->step);
		json_add_text(object, "cause", peer->cause->name);
		json_add_text(object, "advice", peer->cause->advice);
	}

	if (peer->nr_answers < 2)
		return;
	list = must(json_object_new_array());
	for (size_t i = 0; i < peer->nr_answers; i++)
		json_append(list, must(json_object_new_string(peer_mac(peer->answers[i], text))));
	json_add(object, "answered_by", list);
}

struct json_object *peer_json(const struct peer *peer, const struct options *options)
{
	struct json_object *object = must(json_object_new_object());
	char text[NAME_SIZE * 2];
	struct request result;

	json_add_text(object, "host", escape(peer->host->name, text, sizeof(text)));
	if (peer->host->line)
		json_add_number(object, "line", peer->host->line);
	json_add(object, "resolved", json_object_new_boolean(peer->resolved));

	if (peer->result) {
		request_parse(peer->result, &result);
		request_add_json(&result, object);
	} else {
		add_way(peer, options, object);
	}
	if (options->gid_index >= 0)
		json_add_number(object, "gid_index", options->gid_index);
	if (peer->cause)
		add_finding(peer, object);
	return object;
}

/* Return: how many peers from @first on belong to its host */
size_t peers_of_host(const struct peers *peers, const struct peer *first)
{
	const struct peer *peer = first;

	while (peer < peers->list + peers->count && peer->host == first->host)
		peer++;
	return peer - first;
}

static int compare_key(const struct peer *peer, unsigned int ifindex, const struct address *dst)
{
	return address_compare(&peer->dst, dst) ?: (int)(peer->ifindex - ifindex);
}

static int compare_indexed(const void *left, const void *right)
{
	const struct peer *a = *(struct peer * const *)left, *b = *(struct peer * const *)right;

	return compare_key(a, b->ifindex, &b->dst) ?: (a > b) - (a < b);
}

void peers_index(struct peers *peers)
{
	peers->index = must(calloc(peers->count, sizeof(*peers->index)));
	for_each_peer(peer, peers)
		peers->index[peers->indexed++] = peer;
	qsort(peers->index, peers->indexed, sizeof(*peers->index), compare_indexed);
}

/*
 * Several names may have one address, so call this with a @cursor of 0 and then again.
 *
 * Return: the next peer of @wave with that address on that device, or NULL
 */
struct peer *peers_find(const struct peers *wave, unsigned int ifindex, const struct address *dst,
			size_t *cursor)
{
	for (size_t end = *cursor ? 0 : wave->indexed; *cursor < end;) {
		size_t middle = (*cursor + end) / 2;

		if (compare_key(wave->index[middle], ifindex, dst) < 0)
			*cursor = middle + 1;
		else
			end = middle;
	}

	while (*cursor < wave->indexed && !compare_key(wave->index[*cursor], ifindex, dst)) {
		struct peer *peer = wave->index[(*cursor)++];

		if (peer >= wave->list && peer < wave->list + wave->count)
			return peer;
	}
	return NULL;
}
