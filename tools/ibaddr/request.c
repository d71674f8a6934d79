// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A request as the kernel reports it, waiting, failed or resolved: as a line and as JSON. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "ibaddr.h"

#define CGROUP_SIZE (4 * IB_ADDR_CGROUP_SIZE)

enum kind {
	U32,
	U64,
	STRING,
	ADDRESS,
	FLAG,
};

/* In the order of the JSON members. A number that has a @name is shown by it. */
static const struct field {
	int type;
	const char *key;
	enum kind kind;
	const char *(*name)(unsigned int number);
} fields[] = {
	{ IB_ADDR_A_REQUEST_DST, "dst", ADDRESS, NULL },
	{ IB_ADDR_A_REQUEST_SRC, "src", ADDRESS, NULL },
	{ IB_ADDR_A_REQUEST_VIA, "route", U32, via_name },
	{ IB_ADDR_A_REQUEST_IFINDEX, "ifindex", U32, NULL },
	{ IB_ADDR_A_REQUEST_IFNAME, "dev", STRING, NULL },
	{ IB_ADDR_A_REQUEST_HOST_IFNAME, "host_dev", STRING, NULL },
	{ IB_ADDR_A_REQUEST_RDMA_DEVICE, "rdma_device", STRING, NULL },
	{ IB_ADDR_A_REQUEST_RDMA_PORT, "rdma_port", U32, NULL },
	{ IB_ADDR_A_REQUEST_GID_INDEX, "gid_index", U32, NULL },
	{ IB_ADDR_A_REQUEST_BETTER_GID_INDEX, "better_gid_index", U32, NULL },
	{ IB_ADDR_A_REQUEST_NEXT_HOP, "next_hop", ADDRESS, NULL },
	{ IB_ADDR_A_REQUEST_NUD_STATE, "neighbour", U32, nud_name },
	{ IB_ADDR_A_REQUEST_LLADDR, "mac", ADDRESS, NULL },
	{ IB_ADDR_A_REQUEST_DGID, "gid", ADDRESS, NULL },
	{ IB_ADDR_A_REQUEST_HOPLIMIT, "hoplimit", U32, NULL },
	{ IB_ADDR_A_REQUEST_ORIGIN, "origin", U32, origin_name },
	{ IB_ADDR_A_REQUEST_NETNS, "netns", U32, NULL },
	{ IB_ADDR_A_REQUEST_NETNS_GONE, "netns_gone", FLAG, NULL },
	{ IB_ADDR_A_REQUEST_UID, "uid", U32, NULL },
	{ IB_ADDR_A_REQUEST_KERNEL, "kernel", FLAG, NULL },
	{ IB_ADDR_A_REQUEST_PID, "pid", U32, NULL },
	{ IB_ADDR_A_REQUEST_COMM, "comm", STRING, NULL },
	{ IB_ADDR_A_REQUEST_TIMEOUT_MS, "timeout_ms", U32, NULL },
	{ IB_ADDR_A_REQUEST_WAITED_NS, "waited_ns", U64, NULL },
	{ IB_ADDR_A_REQUEST_COUNT, "count", U64, NULL },
};

void request_parse(const struct nlmsghdr *nlh, struct request *request)
{
	netlink_attrs(nlh, request->attrs, IB_ADDR_A_REQUEST_MAX);
}

/* Return: 0 if the attribute is absent */
uint64_t request_number(const struct request *request, int type)
{
	const struct nlattr *attr = request->attrs[type];

	if (!attr)
		return 0;
	if (mnl_attr_get_payload_len(attr) == sizeof(uint64_t))
		return mnl_attr_get_u64(attr);
	if (mnl_attr_validate(attr, MNL_TYPE_U32))
		netlink_die(EPROTO);
	return mnl_attr_get_u32(attr);
}

static const char *field_text(const struct request *request, const struct field *field,
			      char text[NAME_SIZE])
{
	const struct nlattr *attr = request->attrs[field->type];
	struct address address = {};

	if (!attr)
		return NULL;

	switch (field->kind) {
	case STRING:
		return netlink_text(attr, text, NAME_SIZE);
	case FLAG:
		return field->key;
	case ADDRESS:
		if (mnl_attr_get_payload_len(attr) > sizeof(address.bytes))
			netlink_die(EPROTO);
		address.len = mnl_attr_get_payload_len(attr);
		memcpy(address.bytes, mnl_attr_get_payload(attr), address.len);
		return address_format(&address, text);
	default:
		if (field->name)
			return field->name(request_number(request, field->type));
		sprintf(text, "%" PRIu64, request_number(request, field->type));
		return text;
	}
}

/* Return: the attribute as printable text, which may be in @text, or NULL if it is absent */
const char *request_text(const struct request *request, int type, char text[NAME_SIZE])
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].type == type)
			return field_text(request, &fields[i], text);
	return NULL;
}

/* A device that is gone has only its index left, which ip(8) writes in the same way. */
const char *request_device(const struct request *request, char text[NAME_SIZE])
{
	uint64_t ifindex = request_number(request, IB_ADDR_A_REQUEST_IFINDEX);

	if (!ifindex || request->attrs[IB_ADDR_A_REQUEST_IFNAME])
		return request_text(request, IB_ADDR_A_REQUEST_IFNAME, text);
	sprintf(text, "if%" PRIu64, ifindex);
	return text;
}

/* When a failed request ended, or a waiting one began to wait */
static uint64_t time_of(const struct request *request)
{
	uint64_t ns = request_number(request, IB_ADDR_A_REQUEST_TIME_NS);

	if (request_number(request, IB_ADDR_A_REQUEST_ERROR))
		return ns;
	return ns - request_number(request, IB_ADDR_A_REQUEST_WAITED_NS);
}

static const char *format_time(uint64_t ns, char text[NAME_SIZE])
{
	time_t seconds = ns / NS_PER_SEC;
	struct tm tm;
	size_t len;

	if (json_output)
		gmtime_r(&seconds, &tm);
	else
		localtime_r(&seconds, &tm);
	len = strftime(text, NAME_SIZE, "%FT%T", &tm);
	sprintf(text + len, ".%03d%s", (int)(ns % NS_PER_SEC / 1000000), json_output ? "Z" : "");
	return text;
}

static void print_pair(const char *key, const char *value)
{
	if (value)
		printf(" %s %s", key, value);
}

void request_print_way(const struct request *request)
{
	char text[NAME_SIZE];

	print_pair("dst", request_text(request, IB_ADDR_A_REQUEST_DST, text));
	print_pair("from", request_text(request, IB_ADDR_A_REQUEST_SRC, text));
	if (request_number(request, IB_ADDR_A_REQUEST_VIA) == IB_ADDR_VIA_GATEWAY)
		print_pair("via", request_text(request, IB_ADDR_A_REQUEST_NEXT_HOP, text));
	print_pair("dev", request_device(request, text));
}

static void print_port(const struct request *request)
{
	char text[NAME_SIZE];

	if (request_text(request, IB_ADDR_A_REQUEST_RDMA_DEVICE, text))
		printf(" rdma %s/%" PRIu64, text, request_number(request, IB_ADDR_A_REQUEST_RDMA_PORT));
	print_pair("gid-index", request_text(request, IB_ADDR_A_REQUEST_GID_INDEX, text));
}

static void print_host_device(const struct request *request)
{
	char text[NAME_SIZE], own[NAME_SIZE];

	if (request_text(request, IB_ADDR_A_REQUEST_HOST_IFNAME, text) &&
	    strcmp(text, request_device(request, own) ?: ""))
		print_pair("host-dev", text);
}

static const char *cgroup_of(const struct request *request, char text[CGROUP_SIZE])
{
	return netlink_text(request->attrs[IB_ADDR_A_REQUEST_CGROUP], text, CGROUP_SIZE);
}

/* A space in the path would start another key. */
static void print_cgroup(const struct request *request)
{
	char text[CGROUP_SIZE];
	const char *c = cgroup_of(request, text);

	if (!c || !strcmp(c, "/"))
		return;

	fputs(" cgroup ", stdout);
	for (; *c; c++)
		printf(*c == ' ' ? "\\x%02x" : "%c", *c);
}

static void print_caller(const struct request *request)
{
	char text[NAME_SIZE];

	if (all_namespaces)
		print_pair(request->attrs[IB_ADDR_A_REQUEST_NETNS_GONE] ? "deleted-netns" : "netns",
			   request_text(request, IB_ADDR_A_REQUEST_NETNS, text));
	print_pair("uid", request_text(request, IB_ADDR_A_REQUEST_UID, text) ?:
			  request_text(request, IB_ADDR_A_REQUEST_KERNEL, text));
	print_cgroup(request);
	print_pair("pid", request_text(request, IB_ADDR_A_REQUEST_PID, text));
	/* Last, because it may hold spaces */
	print_pair("comm", request_text(request, IB_ADDR_A_REQUEST_COMM, text));
}

static void print_line(const struct request *request)
{
	int error = request_number(request, IB_ADDR_A_REQUEST_ERROR);
	char text[NAME_SIZE];

	fputs(format_time(time_of(request), text), stdout);
	request_print_way(request);
	print_host_device(request);
	print_port(request);
	print_pair("cause", cause_of(request_number(request, IB_ADDR_A_REQUEST_CAUSE))->name);
	print_pair("better-gid-index", request_text(request, IB_ADDR_A_REQUEST_BETTER_GID_INDEX, text));
	if (error)
		print_pair("error", errno_name(error));
	print_pair("waited", duration(request_number(request, IB_ADDR_A_REQUEST_WAITED_NS)).text);
	if (request_number(request, IB_ADDR_A_REQUEST_COUNT) > 1) {
		print_pair("count", request_text(request, IB_ADDR_A_REQUEST_COUNT, text));
		print_pair("first",
			   format_time(request_number(request, IB_ADDR_A_REQUEST_FIRST_TIME_NS), text));
	}
	print_pair("origin", request_text(request, IB_ADDR_A_REQUEST_ORIGIN, text));
	print_caller(request);
}

void request_add_json(const struct request *request, struct json_object *object)
{
	int error = request_number(request, IB_ADDR_A_REQUEST_ERROR);
	char text[NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const struct field *field = &fields[i];

		if (field->name || field->kind == STRING || field->kind == ADDRESS)
			json_add_text(object, field->key, field_text(request, field, text));
		else if (request->attrs[field->type] && field->kind == FLAG)
			json_add(object, field->key, json_object_new_boolean(true));
		else if (request->attrs[field->type])
			json_add_number(object, field->key, request_number(request, field->type));
	}
	if (error) {
		json_add_number(object, "errno", error);
		json_add_text(object, "error", strerror(error));
	}
}

/* Print a failed or a waiting request, without a line end. */
void request_print(const struct request *request)
{
	bool failed = request_number(request, IB_ADDR_A_REQUEST_ERROR);
	uint64_t first_ns = request_number(request, IB_ADDR_A_REQUEST_FIRST_TIME_NS);
	struct json_object *object;
	char text[CGROUP_SIZE];

	if (!json_output) {
		print_line(request);
		return;
	}

	object = must(json_object_new_object());
	json_add_text(object, failed ? "time" : "since", format_time(time_of(request), text));
	if (first_ns)
		json_add_text(object, "first_time", format_time(first_ns, text));
	request_add_json(request, object);
	json_add_text(object, "cgroup", cgroup_of(request, text));
	json_add_text(object, "cause",
		      cause_of(request_number(request, IB_ADDR_A_REQUEST_CAUSE))->name);
	json_print(object, "");
}
