// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* How a host fared, whether it got as far as the kernel or not. */
#include <string.h>

#include "ibaddr.h"

#define LOOPBACK_IFINDEX 1

static uint64_t result_number(const struct host *host, int type)
{
	struct request result;

	request_parse(host->result, &result);
	return request_number(&result, type);
}

bool host_failed(const struct host *host)
{
	return !host->result || result_number(host, IB_ADDR_A_REQUEST_ERROR);
}

/* Of a host that failed */
const struct cause *host_cause(const struct host *host)
{
	if (host->result)
		return cause_of(result_number(host, IB_ADDR_A_REQUEST_CAUSE));
	return host->lookup_error ? &cause_unknown_name : &cause_no_result;
}

/* Of a host that failed */
const char *host_error(const struct host *host)
{
	if (host->result)
		return strerror(result_number(host, IB_ADDR_A_REQUEST_ERROR));
	return host->lookup_error ?: strerror(host->error);
}

/* Whether rdma_cm would find no RDMA port. For the loopback device it takes any. */
bool host_lacks_port(const struct host *host)
{
	return host->result && result_number(host, IB_ADDR_A_REQUEST_VIA) &&
	       result_number(host, IB_ADDR_A_REQUEST_IFINDEX) != LOOPBACK_IFINDEX &&
	       !result_number(host, IB_ADDR_A_REQUEST_RDMA_PORT);
}

struct json_object *host_json(const struct host *host)
{
	struct json_object *object = must(json_object_new_object());
	struct request result;
	char text[NAME_SIZE * 2];

	json_add_text(object, "host", escape(host->name, text, sizeof(text)));
	if (host->line)
		json_add_number(object, "line", host->line);
	json_add(object, "resolved", json_object_new_boolean(!host_failed(host)));

	if (host->result) {
		request_parse(host->result, &result);
		request_add_json(&result, object);
	} else {
		json_add_text(object, "error", host_error(host));
	}

	if (host_failed(host)) {
		json_add_text(object, "step", host_cause(host)->step);
		json_add_text(object, "cause", host_cause(host)->name);
		json_add_text(object, "advice", host_cause(host)->advice);
	}
	return object;
}
