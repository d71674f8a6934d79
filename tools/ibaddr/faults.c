// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The list of what went wrong: one line for all hosts that have one cause on the same rails. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

/* The most peers of one line whose MACs are shown */
#define MAX_EXAMPLES 4

struct fault {
	const struct cause *cause;
	enum verdict verdict;
	char *rails;			/* their labels, with commas between */
	const struct host **hosts;
	size_t nr_hosts;
	const struct peer *examples[MAX_EXAMPLES];
	size_t nr_peers;
};

struct faults {
	void *tree;
	struct fault **list;		/* in the order of the host file */
	size_t count;
};

static int compare_faults(const void *left, const void *right)
{
	const struct fault *a = left, *b = right;

	return strcmp(a->cause->name, b->cause->name) ?: (int)(a->verdict - b->verdict) ?:
	       strcmp(a->rails, b->rails);
}

static bool fared_alike(const struct peer *a, const struct peer *b)
{
	return a->cause == b->cause && a->verdict == b->verdict;
}

static char *list_rails(const struct peers *host, const struct peer *like)
{
	const struct rail *last = NULL;
	char *text;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	for_each_peer(peer, host) {
		if (fared_alike(peer, like) && peer->rail != last) {
			fprintf(file, "%s%s", last ? "," : "", peer->rail->label);
			last = peer->rail;
		}
	}
	return must(fclose(file) ? NULL : text);
}

/* Add those peers of @host that fared as @like did. */
static void add_host(struct faults *faults, const struct peers *host, const struct peer *like)
{
	struct fault *wanted = must(calloc(1, sizeof(*wanted))), *fault;

	wanted->cause = like->cause;
	wanted->verdict = like->verdict;
	wanted->rails = list_rails(host, like);
	fault = *(struct fault **)must(tsearch(wanted, &faults->tree, compare_faults));
	if (fault == wanted) {
		faults->list = grow(faults->list, faults->count, sizeof(fault));
		faults->list[faults->count++] = fault;
	} else {
		free(wanted->rails);
		free(wanted);
	}

	fault->hosts = grow(fault->hosts, fault->nr_hosts, sizeof(*fault->hosts));
	fault->hosts[fault->nr_hosts++] = like->host;
	for_each_peer(peer, host)
		if (fared_alike(peer, like) && fault->nr_peers++ < MAX_EXAMPLES)
			fault->examples[fault->nr_peers - 1] = peer;
}

static void add_faults_of(struct faults *faults, const struct peers *host)
{
	for_each_peer(peer, host) {
		const struct peer *first = host->list;

		while (!fared_alike(first, peer))
			first++;
		if (peer->cause && first == peer)
			add_host(faults, host, peer);
	}
}

static void print_way(const struct peer *peer, const struct options *options)
{
	const struct address *src = peer_source(peer, options);
	const struct link *link = network_link(peer->ifindex);
	char text[NAME_SIZE];
	struct request result;

	if (peer->result) {
		request_parse(peer->result, &result);
		request_print_way(&result);
		return;
	}

	if (peer->dst.len)
		printf(" dst %s", address_format(&peer->dst, text));
	if (src)
		printf(" from %s", address_format(src, text));
	if (link)
		printf(" dev %s", escape(link->name, text, sizeof(text)));
}

static void print_macs(const struct fault *fault)
{
	char text[NAME_SIZE];

	for (size_t i = 0; i < fault->nr_peers && i < MAX_EXAMPLES; i++) {
		const struct peer *peer = fault->examples[i];

		printf("    %s", address_format(&peer->dst, text));
		if (peer->rail)
			printf(" on %s", escape(peer->rail->link->name, text, sizeof(text)));
		printf(" is at %s", peer_mac(peer->nr_answers > 1 ? peer->answers[0] : peer->mac, text));
		if (peer->nr_answers > 1)
			printf(" and at %s", peer_mac(peer->answers[1], text));
		putchar('\n');
	}
	if (fault->nr_peers > MAX_EXAMPLES)
		printf("    and %zu more, which -j lists\n", fault->nr_peers - MAX_EXAMPLES);
}

static void print_fault(struct fault *fault, const struct options *options)
{
	const struct peer *peer = fault->examples[0];
	char text[NAME_SIZE * 4];

	fold_print(fault->hosts, fault->nr_hosts);
	if (fault->nr_hosts == 1)
		printf(" line %lu", peer->host->line);
	if (fault->nr_peers == 1)
		print_way(peer, options);
	if (*fault->rails && rails.count > 1)
		printf(" rail %s", escape(fault->rails, text, sizeof(text)));
	printf(" %s %s\n", verdict_word(fault->verdict), fault->cause->name);

	if (fault->cause == &cause_duplicate_address || fault->cause == &cause_shared_mac)
		print_macs(fault);
}

/* The word before a cause */
const char *verdict_word(enum verdict verdict)
{
	return verdict == FAILED ? "cause" : verdict == UNCHECKED ? "unchecked" : "warning";
}

static void free_fault(void *data)
{
	struct fault *fault = data;

	free(fault->hosts);
	free(fault->rails);
	free(fault);
}

/* @saw is told the cause of each line. */
void faults_print(const struct peers *peers, const struct options *options,
		  void (*saw)(const struct cause *cause))
{
	struct faults faults = {};

	for (struct peers host = { .list = peers->list }; host.list < peers->list + peers->count;
	     host.list += host.count) {
		host.count = peers_of_host(peers, host.list);
		add_faults_of(&faults, &host);
	}

	for (size_t i = 0; i < faults.count; i++) {
		print_fault(faults.list[i], options);
		saw(faults.list[i]->cause);
	}
	tdestroy(faults.tree, free_fault);
	free(faults.list);
}
