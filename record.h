/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A query as an operator sees it. */
#ifndef _IB_ADDR_RECORD_H
#define _IB_ADDR_RECORD_H

#include "caller.h"

/* What was asked and what was found, all in numbers */
struct ib_addr_facts {
	struct ib_addr_hop_id hop;
	struct in6_addr src;
	struct in6_addr dst;
	u64 waited_ns;
	u32 timeout_ms;
	int oif;
	int error;
	sa_family_t family;
	sa_family_t src_family;
	u8 origin;
	u8 cause;
	u8 via;
};

/* The way out of the host, by names that mean the same in all namespaces. Any may be empty. */
struct ib_addr_rail {
	char ifname[IFNAMSIZ];
	char rdma_device[IB_DEVICE_NAME_MAX];
	u32 port_num;
};

struct ib_addr_record {
	struct ib_addr_facts facts;
	u64 time_ns;

	char ifname[IFNAMSIZ];
	struct ib_addr_rail rail;
	int gid_index;		/* -1 if there is none */
	int better_gid_index;

	/* The namespace that it is filed in, and its caller. An inquiry's result has neither. */
	u64 net_cookie;
	unsigned int net_inum;
	struct ib_addr_caller caller;

	/* Of a failure in the history */
	u64 id;
	u64 count;
	u64 first_ns;
};

/* What a call of IB_ADDR_ORIGIN_IBADDR passes as its rdma_dev_addr, to learn more */
struct ib_addr_finding {
	struct rdma_dev_addr addr;
	struct ib_addr_facts facts;
	int nud_state;
};

void ib_addr_facts_of_query(struct ib_addr_facts *facts, const struct ib_addr_query *query);
void ib_addr_facts_add_attempt(struct ib_addr_facts *facts, const struct ib_addr_attempt *last,
			       int err);

/* These need the RCU read lock. @net is where the routes are, and @home the caller's namespace. */
void ib_addr_record_result(struct ib_addr_record *record, const struct ib_addr_facts *facts,
			   struct net *net);
void ib_addr_record_failure(struct ib_addr_record *record, const struct ib_addr_facts *facts,
			    const struct ib_addr_query *query, struct net *net, struct net *home);

struct ib_addr_cursor;

bool ib_addr_record_next_waiter(struct ib_addr_record *record, struct ib_addr_cursor *cursor,
				enum ib_addr_scope scope);

#endif /* _IB_ADDR_RECORD_H */
