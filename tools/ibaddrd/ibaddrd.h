/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBADDRD_H
#define IBADDRD_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define PKEY_NUMBER	0x7fff
#define PKEY_DEFAULT	0xffff

/* Entries are compared as bytes, so these structures have no padding. */
struct host {
	struct in6_addr ip;	/* an IPv4 address is kept IPv4-mapped */
	struct in6_addr gid;
};

struct path_key {
	struct in6_addr sgid;
	struct in6_addr dgid;
	uint32_t partition;	/* the P_Key without its membership bit */
};

enum path_field {
	PATH_SLID,
	PATH_DLID,
	PATH_MTU,
	PATH_RATE,
	PATH_PKEY,
	PATH_SL,
	PATH_LIFETIME,
	PATH_HOPLIMIT,
	PATH_TCLASS,
	PATH_FLOWLABEL,
	PATH_FIELDS
};

struct path {
	struct path_key key;
	uint32_t fields[PATH_FIELDS];	/* coded as in a path record */
};

/* Where in a file the reader is */
struct place {
	const char *file;
	uint32_t line;
	unsigned int errors;
};

enum verdict { LINE_ENTRY, LINE_IGNORED, LINE_BAD };

/* A kind of table. An entry begins with its key. */
struct format {
	const char *name;
	const char *key_name;
	size_t key_size;
	size_t entry_size;
	enum verdict (*parse)(struct place *place, char **words, int nr_words, void *entry);
	void (*print)(const void *entry);
};

/* Rows are in key order. Each is an entry and then the number of its line. */
struct table {
	const struct format *format;
	char *rows;
	size_t count;
	size_t ignored;
};

struct tables {
	struct table hosts;
	struct table paths;
};

/* log.c */
[[gnu::format(printf, 1, 2)]]
void say(const char *format, ...);
[[gnu::format(printf, 2, 3)]]
enum verdict bad_line(struct place *place, const char *format, ...);

/* table.c */
bool table_load(struct table *table, const struct format *format, const char *file);
void table_free(struct table *table);
const void *table_find(const struct table *table, const void *key);
void table_print(const struct table *table);
bool parse_gid(struct place *place, const char *word, struct in6_addr *gid);

/* hosts.c */
extern const struct format hosts_format;
struct in6_addr map_ipv4(const void *ipv4);

/* paths.c */
extern const struct format paths_format;

/* answer.c */
struct nlmsghdr;
void answer_address(const struct table *hosts, const struct nlmsghdr *query,
		    struct nlmsghdr *reply);
void answer_path(const struct table *paths, const struct nlmsghdr *query, struct nlmsghdr *reply);

/* group.c */
bool ls_group_has_other(uint32_t own_port);

/* notify.c */
void notify_ready(void);

/* server.c */
bool server_open(void);
void server_swap_tables(struct tables *other);
void server_run(bool leave_paths);

#endif /* IBADDRD_H */
