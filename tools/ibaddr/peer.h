/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What resolve and check share. A rail is a net device of this host that has an
 * RDMA port. A peer is one address of one host, as seen from one rail.
 *
 * check.c has plan.c turn hosts into peers, and takes those through batch.c (the
 * module resolves), echo.c (rdma_cm asks the peer) and stations.c (who else
 * answers), in waves for which neighbours.c finds room. report.c tells the user.
 */
#ifndef IBADDR_PEER_H
#define IBADDR_PEER_H

#include <net/ethernet.h>
#include <netdb.h>

#include "network.h"

/* The most peers that are under way at once */
#define MAX_WAVE	65536
/* After a silence this much longer than the timeout, the kernel will say no more. */
#define PATIENCE_MS	3000

/* What the command line fixes about the way to each host */
struct options {
	struct address src;
	unsigned int ifindex;
	unsigned int timeout_ms;
	const char *rdma_port;		/* what "dev" gave, if that is no net device */
	int gid_index;			/* or -1 */
	bool roce_v1;			/* the type of that GID */

	/* Only for check */
	const char *rails;
	const char *names;
	bool echo;
};

enum verdict {
	PASSED,				/* so far; with a cause, that is a warning */
	UNCHECKED,
	FAILED,
};

struct tally {
	size_t peers;
	size_t resolved;
	size_t verified;
	size_t portless;
	size_t unchecked;
	size_t failed;
};

struct rail {
	const struct link *link;
	char *label;			/* what {rail} stands for */
	char *rdma_device;		/* or NULL, if the user chose a device without one */
	unsigned int rdma_port;
	unsigned int binds;		/* that were tried to find the port */
	size_t position;
	bool expected;			/* some name has an address here, and others elsewhere */
	struct tally tally;
	size_t remote;			/* peers that were tried, other than this host's own ports */
	size_t remote_failed;
	enum verdict verdict;		/* of a rail without peers */
	const struct cause *cause;
	bool is_suspect;
};

extern struct rails {
	struct rail **list;
	size_t count;
	size_t chosen;			/* the first so many; the rest are there for a zone */
	bool by_user;
} rails;

/* There may be a million. */
struct peer {
	const struct host *host;
	struct rail *rail;		/* or NULL, to leave the way to the kernel */
	const struct cause *cause;
	struct nlmsghdr *result;	/* the module's record */
	unsigned int ifindex;		/* the rail's, or where the routes seem to lead */
	int error;			/* an errno, or a negative one of getaddrinfo() */
	struct address dst;
	uint8_t mac[ETH_ALEN];		/* from the neighbour table */
	uint8_t answers[2][ETH_ALEN];	/* the lowest MACs that claimed the address */
	uint8_t nr_answers;
	enum verdict verdict:2;
	bool resolved:1;
	bool verified:1;
	bool has_mac:1;
	bool on_link:1;
	bool has_slot:1;		/* a neighbour entry that cannot be evicted anyway */
	bool is_static:1;		/* one that ARP and ND do not change */
	bool needs_slot:1;
};

/* In the order of the host file. A wave is a part of that, with the index of the whole. */
struct peers {
	struct peer *list;
	size_t count;
	struct peer **index;		/* by address and device */
	size_t indexed;
};

#define for_each_peer(peer, peers) \
	for (struct peer *peer = (peers)->list; peer < (peers)->list + (peers)->count; peer++)

/* The different addresses of a name */
struct found {
	struct address *addresses;
	size_t count;
	unsigned int ifindex;		/* that a name service gave with the first */
};

/* The neighbour table of one family */
struct table {
	const char *family;		/* as in the name of a sysctl */
	size_t limit;
	size_t need;			/* of the job, with what is in use already */
	size_t room;			/* for the next wave */
};

/* What a check has found, beside its peers */
struct survey {
	struct tally tally;
	struct table tables[2];
	bool may_delete;		/* neighbour entries */
	bool overflows;			/* the peers do not all fit into the tables at once */
	bool stations_unheard;
	uint64_t elapsed_ns;
};

/* args.c */
void args_set_device(struct options *options, unsigned int ifindex);
long args_number(const char *text, unsigned int max);
void args_options(char **argv, bool for_check, struct options *options);

/* batch.c */
int batch_refusal(void);
bool batch_lacks_port(const struct request *result);
void batch_resolve(struct peers *wave, const struct options *options);
void batch_explain(struct peers *wave);

/* echo.c */
void echo_run(struct peers *wave, const struct options *options);

/* etchosts.c */
void etchosts_read(int family);
void etchosts_find(char *name, struct found *found);
void etchosts_free(void);

/* findings.c */
extern const struct cause cause_name_timeout, cause_no_address, cause_not_a_host, cause_loopback;
extern const struct cause cause_no_mac, cause_no_path, cause_no_echo, cause_iwarp, cause_roce_v1;
extern const struct cause cause_ambiguous_source, cause_duplicate_address, cause_shared_mac;
extern const struct cause cause_no_room, cause_small_table, cause_unused_rail;

/* faults.c */
const char *verdict_word(enum verdict verdict);
void faults_print(const struct peers *peers, const struct options *options,
		  void (*saw)(const struct cause *cause));

/* fold.c */
void fold_print(const struct host **hosts, size_t count);

/* gid.c */
void gid_choose(const char *device, unsigned int port, struct options *options);

/* lookup.c */
struct lookup {
	size_t count;
	/* Return: name number @i from malloc(), or NULL to leave it out */
	char *(*name)(void *data, size_t i);
	/* Called once for each name, and never twice at a time */
	void (*done)(void *data, size_t i, const struct found *found, int err);
	void *data;
	/* The order of a name's addresses need not be that of getaddrinfo(). */
	bool any_order;
};

void lookup_names(const struct lookup *lookup, const struct options *options);
void found_add(struct found *found, const struct address *address);

/* neighbours.c */
void neighbours_survey(struct peers *peers, struct survey *survey);
void neighbours_next_wave(const struct peers *peers, struct peers *wave, struct survey *survey);
void neighbours_read_macs(struct peers *wave);
void neighbours_forget(const struct peers *wave);

/* peer.c */
void peer_end(struct peer *peer, enum verdict verdict, const struct cause *cause, int error);
void peer_end_portless(struct peer *peer, const struct options *options);
void peer_end_lookup(struct peer *peer, int err);
const struct address *peer_source(const struct peer *peer, const struct options *options);
const char *peer_error(const struct peer *peer);
const char *peer_mac(const uint8_t *mac, char text[INET6_ADDRSTRLEN]);
struct json_object *peer_json(const struct peer *peer, const struct options *options);
size_t peers_of_host(const struct peers *peers, const struct peer *first);
void peers_index(struct peers *peers);
struct peer *peers_find(const struct peers *wave, unsigned int ifindex, const struct address *dst,
			size_t *cursor);

/* plan.c */
void plan_check_pattern(const char *pattern);
void plan_peers(const struct host *hosts, size_t count, const struct options *options,
		struct peers *peers);

/* rails.c */
void rails_settle_device(struct options *options);
void rails_choose(const struct options *options);
struct rail *rails_for_zone(unsigned int ifindex);
void rail_add_json(const struct rail *rail, struct json_object *object);

/* report.c */
void report_wave(const struct peers *wave, const struct options *options);
void report_end(const struct peers *peers, const struct options *options,
		const struct survey *survey);

/* stations.c */
bool stations_ask(struct peers *wave, const struct options *options);
void stations_judge(struct peers *wave);

#endif /* IBADDR_PEER_H */
