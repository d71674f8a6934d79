/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_addr

#if !defined(_TRACE_IB_ADDR_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_IB_ADDR_H

#include <linux/tracepoint.h>

#define IB_ADDR_ORIGINS				\
	EM(ORIGIN_CM, "cm")			\
	EM(ORIGIN_VERBS, "verbs")		\
	EM(ORIGIN_CLIENT, "client")		\
	EMe(ORIGIN_IBADDR, "ibaddr")

#define IB_ADDR_CAUSES						\
	EM(CAUSE_NONE, "none")					\
	EM(CAUSE_INVALID, "invalid")				\
	EM(CAUSE_NO_MEMORY, "no-memory")			\
	EM(CAUSE_OVER_LIMIT, "over-limit")			\
	EM(CAUSE_NO_ROUTE, "no-route")				\
	EM(CAUSE_ROUTE_REJECTS, "route-rejects")		\
	EM(CAUSE_NO_SOURCE, "no-source")			\
	EM(CAUSE_NO_OWNER, "no-owner")				\
	EM(CAUSE_LINK_DOWN, "link-down")			\
	EM(CAUSE_DEVICE_GONE, "device-gone")			\
	EM(CAUSE_TABLE_FULL, "table-full")			\
	EM(CAUSE_NEIGHBOUR_SILENT, "neighbour-silent")		\
	EM(CAUSE_GATEWAY_SILENT, "gateway-silent")		\
	EM(CAUSE_NO_RESPONDER, "no-responder")			\
	EM(CAUSE_RESPONDER_REFUSED, "responder-refused")	\
	EM(CAUSE_RESPONDER_SILENT, "responder-silent")		\
	EM(CAUSE_NO_PORT, "no-port")				\
	EM(CAUSE_NO_DEVICE_ROUTE, "no-device-route")		\
	EM(CAUSE_LINK_LOCAL_SILENT, "link-local-silent")	\
	EMe(CAUSE_FAMILY_MISMATCH, "family-mismatch")

#undef EM
#undef EMe
#define EM(name, text) TRACE_DEFINE_ENUM(IB_ADDR_##name);
#define EMe(name, text) TRACE_DEFINE_ENUM(IB_ADDR_##name);

IB_ADDR_ORIGINS
IB_ADDR_CAUSES

#undef EM
#undef EMe
#define EM(name, text) { IB_ADDR_##name, text },
#define EMe(name, text) { IB_ADDR_##name, text }

DECLARE_EVENT_CLASS(ib_addr_query,
	TP_PROTO(const struct ib_addr_query *query),
	TP_ARGS(query),

	TP_STRUCT__entry(
		__field(const void *, id)
		__array(u8, dst, sizeof(struct in6_addr))
		__field(u32, timeout_ms)
		__field(u8, origin)
	),

	TP_fast_assign(
		__entry->id = query->addr;
		memcpy(__entry->dst, &query->dst, sizeof(query->dst));
		__entry->timeout_ms = query->timeout_ms;
		__entry->origin = query->origin;
	),

	TP_printk("id=%p dst=%pI6c timeout_ms=%u origin=%s", __entry->id, __entry->dst,
		  __entry->timeout_ms, __print_symbolic(__entry->origin, IB_ADDR_ORIGINS))
);

DEFINE_EVENT(ib_addr_query, ib_addr_submit,
	TP_PROTO(const struct ib_addr_query *query),
	TP_ARGS(query)
);

DEFINE_EVENT(ib_addr_query, ib_addr_cancel,
	TP_PROTO(const struct ib_addr_query *query),
	TP_ARGS(query)
);

DECLARE_EVENT_CLASS(ib_addr_attempt,
	TP_PROTO(const struct ib_addr_query *query, const struct ib_addr_attempt *attempt,
		 int status),
	TP_ARGS(query, attempt, status),

	TP_STRUCT__entry(
		__field(const void *, id)
		__array(u8, dst, sizeof(struct in6_addr))
		__array(u8, hop, sizeof(struct in6_addr))
		__field(int, ifindex)
		__field(int, status)
		__field(u8, cause)
	),

	TP_fast_assign(
		__entry->id = query->addr;
		memcpy(__entry->dst, &query->dst, sizeof(query->dst));
		memcpy(__entry->hop, &attempt->hop.addr, sizeof(attempt->hop.addr));
		__entry->ifindex = attempt->hop.ifindex;
		__entry->status = status;
		__entry->cause = attempt->cause;
	),

	TP_printk("id=%p dst=%pI6c hop=%pI6c ifindex=%d status=%d cause=%s", __entry->id,
		  __entry->dst, __entry->hop, __entry->ifindex, __entry->status,
		  __print_symbolic(__entry->cause, IB_ADDR_CAUSES))
);

DEFINE_EVENT(ib_addr_attempt, ib_addr_wait,
	TP_PROTO(const struct ib_addr_query *query, const struct ib_addr_attempt *attempt,
		 int status),
	TP_ARGS(query, attempt, status)
);

DEFINE_EVENT(ib_addr_attempt, ib_addr_complete,
	TP_PROTO(const struct ib_addr_query *query, const struct ib_addr_attempt *attempt,
		 int status),
	TP_ARGS(query, attempt, status)
);

TRACE_EVENT(ib_addr_solicit,
	TP_PROTO(const struct ib_addr_hop_id *hop, bool own),
	TP_ARGS(hop, own),

	TP_STRUCT__entry(
		__array(u8, hop, sizeof(struct in6_addr))
		__field(int, ifindex)
		__field(bool, own)
	),

	TP_fast_assign(
		memcpy(__entry->hop, &hop->addr, sizeof(hop->addr));
		__entry->ifindex = hop->ifindex;
		__entry->own = own;
	),

	TP_printk("hop=%pI6c ifindex=%d sender=%s", __entry->hop, __entry->ifindex,
		  __entry->own ? "ib_addr" : "kernel")
);

#endif /* _TRACE_IB_ADDR_H */

#include <trace/define_trace.h>
