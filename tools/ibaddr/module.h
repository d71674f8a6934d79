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

struct stats {
	uint64_t outcomes[__IB_ADDR_ORIGIN_MAX][__IB_ADDR_OUTCOME_MAX];
	uint64_t causes[__IB_ADDR_CAUSE_MAX];
	uint64_t latency[IB_ADDR_LATENCY_BUCKETS];
	uint64_t latency_sum_ns;
	uint64_t pending;
	uint64_t probes;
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
	uint32_t failures_group;
};

void netlink_open(struct netlink *nl);
struct nlmsghdr *netlink_put(void *buffer, uint16_t family, uint8_t cmd, uint16_t flags);
void netlink_ask(struct netlink *nl, uint8_t cmd, uint16_t flags, mnl_cb_t reply, void *data);
void netlink_attrs(const struct nlmsghdr *nlh, const struct nlattr **attrs, unsigned int max);
_Noreturn void netlink_die(int error);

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

#endif /* IBADDR_MODULE_H */
