/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBADDR_H
#define IBADDR_H

#include <json.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "module.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* As in ip(8) */
enum {
	EXIT_OK,
	EXIT_INPUT,
	EXIT_FAILED,
};

/* An IP address, a GID or a MAC, told apart by length. With length 0 there is none. */
struct address {
	uint8_t len;
	uint8_t bytes[sizeof(struct in6_addr)];
};

/* What the command line fixes about the way to each host */
struct options {
	struct address src;
	unsigned int ifindex;
	unsigned int timeout_ms;
};

struct host {
	char *name;			/* as the user wrote it */
	unsigned long line;
	struct address dst;
	unsigned int ifindex;		/* from a zone */

	/* It ends with one of these three. */
	const char *lookup_error;
	int error;			/* the kernel gave no result */
	struct nlmsghdr *result;
};

struct command {
	const char *name;
	const char *arguments;
	const char *purpose;
	/* @argv holds the words after the command's name, and ends in NULL. */
	int (*run)(char **argv);
	bool takes_all;
};

extern const struct command resolve_command, check_command, pending_command, failures_command;
extern const struct command monitor_command, stats_command;

/* main.c */
extern bool all_namespaces;

/* address.c */
bool address_parse(const char *text, struct address *address);
const char *address_format(const struct address *address, char text[INET6_ADDRSTRLEN]);
const char *host_parse(const char *text, struct host *host);

/* args.c */
void args_end(char **argv);
void args_set_device(struct options *options, unsigned int ifindex);
void args_options(char **argv, struct options *options);

/* batch.c */
void batch_resolve(struct host *hosts, size_t count, const struct options *options);

/* host.c */
bool host_failed(const struct host *host);
const struct cause *host_cause(const struct host *host);
const char *host_error(const struct host *host);
bool host_lacks_port(const struct host *host);
struct json_object *host_json(const struct host *host);

/* hostfile.c */
struct host *hostfile_read(const char *path, size_t *count);

/* json.c */
extern bool json_output;

void json_add(struct json_object *object, const char *key, struct json_object *value);
void json_append(struct json_object *array, struct json_object *value);
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_number(struct json_object *object, const char *key, uint64_t number);
void json_print(struct json_object *object, const char *end);

/* lookup.c */
void lookup_names(struct host *hosts, size_t count, const struct options *options);

/* output.c */
struct duration {
	char text[24];
};

[[gnu::format(printf, 2, 3)]] _Noreturn void die(int status, const char *format, ...);
void *must(void *allocated);
void flush_output(void);
char *escape(const char *raw, char *text, size_t size);
struct duration duration(uint64_t ns);
void progress(const char *what, size_t done, size_t total);
void print_wrapped(FILE *file, const char *label, int indent, const char *text);

#endif /* IBADDR_H */
