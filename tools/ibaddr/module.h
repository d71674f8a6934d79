/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Asking the module, and reading what it says. */
#ifndef IBADDR_MODULE_H
#define IBADDR_MODULE_H

#include <json.h>
#include <libmnl/libmnl.h>
#include <rdma/ib_addr_netlink.h>
#include <stdint.h>
#include <stdio.h>

/* The longest name from the kernel, an RDMA device's, with every byte escaped */
#define NAME_SIZE (4 * 64)

#define NS_PER_SEC 1000000000

/* The attributes of one message, by type. They point into the message. */
struct request {
	const struct nlattr *attrs[IB_ADDR_A_REQUEST_MAX + 1];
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

/* The failures of one origin on one rail. A name is printable, and empty if it is not known. */
struct rail_counts {
	char dev[NAME_SIZE];
	char rdma_device[NAME_SIZE];
	uint32_t rdma_port;
	uint32_t origin;
	uint64_t causes[__IB_ADDR_CAUSE_MAX];
};

struct stats {
	uint64_t outcomes[__IB_ADDR_ORIGIN_MAX][__IB_ADDR_OUTCOME_MAX];
	uint64_t causes[__IB_ADDR_CAUSE_MAX];
	uint64_t latency[IB_ADDR_LATENCY_BUCKETS];
	uint64_t latency_sum_ns;
	uint64_t pending;
	uint64_t probes;
	uint64_t unconfirmed;
	uint64_t changed;
	uint64_t lost;

	/* With --all */
	struct rail_counts *rails;
	size_t nr_rails;
};

/* causes.c */
extern const struct cause cause_unknown_name, cause_no_result, cause_no_rdma_port;
const struct cause *cause_of(unsigned int cause);
void cause_set_add(struct cause_set *set, const struct cause *cause);
void cause_set_explain(const struct cause_set *set, FILE *file);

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
	uint32_t failures_group;	/* with --all, the host's */
};

void netlink_open(struct netlink *nl);
struct nlmsghdr *netlink_put(void *buffer, uint16_t family, uint8_t cmd, uint16_t flags);
int netlink_exchange(struct mnl_socket *socket, const struct nlmsghdr *request, mnl_cb_t reply, void *data);
void netlink_ask(struct netlink *nl, uint8_t cmd, uint16_t flags, mnl_cb_t reply, void *data);
int netlink_get_failure(struct netlink *nl, uint64_t id, mnl_cb_t reply, void *data);
void netlink_attrs(const struct nlmsghdr *nlh, const struct nlattr **attrs, unsigned int max);
const char *netlink_text(const struct nlattr *attr, char *text, size_t size);
[[noreturn]] void netlink_die(int error);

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

/* since.c */
uint64_t since_parse(const char *text);

/* stats.c */
void stats_get(struct netlink *nl, struct stats *stats);
void stats_each_count(const struct stats *stats,
		      void (*show)(const struct rail_counts *rail, unsigned int cause, void *data), void *data);

#endif /* IBADDR_MODULE_H */
