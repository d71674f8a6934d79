/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBADDR_H
#define IBADDR_H

#include <json.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>

#include "module.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The first three are as in ip(8). */
enum {
	EXIT_OK,
	EXIT_INPUT,
	EXIT_FAILED,
	EXIT_UNCHECKED,
};

/* An IP address, a GID or a MAC, told apart by length. With length 0 there is none. */
struct address {
	uint8_t len;
	uint8_t bytes[sizeof(struct in6_addr)];
};

struct host {
	char *name;			/* as the user wrote it */
	unsigned long line;
	struct address dst;
	unsigned int ifindex;		/* from a zone */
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
extern const struct command doctor_command, monitor_command, stats_command;

/* main.c */
extern bool all_namespaces;

/* address.c */
bool address_parse(const char *text, struct address *address);
const char *address_format(const struct address *address, char text[INET6_ADDRSTRLEN]);
int address_family(const struct address *address);
int address_compare(const struct address *a, const struct address *b);
bool address_in_prefix(const struct address *address, const struct address *prefix,
		       unsigned int bits);
bool address_is_link_local(const struct address *address);
bool address_is_loopback(const struct address *address);
bool address_is_unicast(const struct address *address);
void address_set(struct address *address, const void *bytes, size_t len);
void address_from_gid(struct address *address, const void *gid);
void address_from_socket(struct address *address, const struct sockaddr *sa);
struct sockaddr *address_to_socket(const struct address *address, unsigned int ifindex,
				   uint16_t port, struct sockaddr_storage *storage);
const char *host_parse(const char *text, struct host *host);

/* args.c */
void args_end(char **argv);

/* hostfile.c */
struct host *hostfile_read(const char *path, size_t *count);

/* json.c */
extern bool json_output;

void json_add(struct json_object *object, const char *key, struct json_object *value);
void json_append(struct json_object *array, struct json_object *value);
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_number(struct json_object *object, const char *key, uint64_t number);
void json_print(struct json_object *object, const char *end);
void json_print_rest(struct json_object *object);

/* output.c */
struct duration {
	char text[24];
};

/* What die() exits with in place of EXIT_FAILED */
extern int error_status;

[[gnu::format(printf, 2, 3), noreturn]] void die(int status, const char *format, ...);
void *must(void *allocated);
void *grow(void *array, size_t count, size_t size);
void flush_output(void);
size_t printable(const char *raw);
char *escape(const char *raw, char *text, size_t size);
uint64_t now_ms(void);
uint64_t now_ns(void);
struct duration duration(uint64_t ns);
void progress(const char *what, size_t done, size_t total);
void print_wrapped(FILE *file, const char *label, int indent, const char *text);

#endif /* IBADDR_H */
