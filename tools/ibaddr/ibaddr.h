/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBADDR_H
#define IBADDR_H

#include <json.h>
#include <libmnl/libmnl.h>
#include <netinet/in.h>
#include <rdma/ib_addr_netlink.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* As in ip(8) */
enum {
	EXIT_OK,
	EXIT_INPUT,
	EXIT_FAILED,
};

/* The longest name from the kernel, an RDMA device's, with every byte escaped */
#define NAME_SIZE (4 * 64)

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

/* The attributes of one message, by type. They point into the message. */
struct request {
	const struct nlattr *attrs[IB_ADDR_A_REQUEST_MAX + 1];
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

struct cause {
	const char *name;
	const char *step;
	const char *meaning;
	const char *advice;
};

/* With room for the kernel's causes and the few of this program's own */
struct cause_set {
	const struct cause *causes[__IB_ADDR_CAUSE_MAX + 4];
	size_t count;
};

struct stats {
	uint64_t outcomes[__IB_ADDR_ORIGIN_MAX][__IB_ADDR_OUTCOME_MAX];
	uint64_t causes[__IB_ADDR_CAUSE_MAX];
	uint64_t latency[IB_ADDR_LATENCY_BUCKETS];
	uint64_t latency_sum_ns;
	uint64_t pending;
	uint64_t probes;
};

/* The commands. @argv holds the words after the command's name, and ends in NULL. */
int do_resolve(char **argv);
int do_check(char **argv);
int do_pending(char **argv);
int do_failures(char **argv);
int do_monitor(char **argv);
int do_stats(char **argv);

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

/* causes.c */
extern const struct cause cause_unknown_name, cause_no_result, cause_no_rdma_port;
const struct cause *cause_of(unsigned int cause);
void cause_set_add(struct cause_set *set, const struct cause *cause);
void cause_set_explain(const struct cause_set *set, FILE *file);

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

/* names.c */
const char *origin_name(unsigned int origin);
const char *outcome_name(unsigned int outcome);
const char *via_name(unsigned int via);
const char *nud_name(unsigned int state);
const char *errno_name(int error);

/* netlink.c */
#define NETLINK_BUFFER_SIZE 32768

struct netlink {
	struct mnl_socket *socket;
	uint16_t family;
	uint32_t failures_group;
};

void netlink_open(struct netlink *nl);
struct nlmsghdr *netlink_put(void *buffer, uint16_t family, uint8_t cmd, uint16_t flags);
void netlink_ask(struct netlink *nl, uint8_t cmd, uint16_t flags, mnl_cb_t reply, void *data);
void netlink_attrs(const struct nlmsghdr *nlh, const struct nlattr **attrs, unsigned int max);
_Noreturn void netlink_die(int error);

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

/* prometheus.c */
void prometheus_print(const struct stats *stats);

/* request.c */
void request_parse(const struct nlmsghdr *nlh, struct request *request);
uint64_t request_number(const struct request *request, int type);
const char *request_text(const struct request *request, int type, char text[NAME_SIZE]);
const char *request_device(const struct request *request, char text[NAME_SIZE]);
void request_print_way(const struct request *request);
void request_print(const struct request *request);
void request_add_json(const struct request *request, struct json_object *object);

#endif /* IBADDR_H */
