/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A query as an operator sees it. */
#ifndef _IB_ADDR_RECORD_H
#define _IB_ADDR_RECORD_H

#include "addr.h"

struct ib_addr_record {
	struct ib_addr_hop_id hop;
	struct in6_addr src;
	struct in6_addr dst;
	u64 time_ns;
	u64 waited_ns;
	u32 timeout_ms;
	pid_t pid;
	int error;
	sa_family_t family;
	u8 origin;
	u8 cause;
	u8 via;
	char comm[TASK_COMM_LEN];
	char ifname[IFNAMSIZ];
};

/* What a call of IB_ADDR_ORIGIN_IBADDR passes as its rdma_dev_addr, to learn more */
struct ib_addr_finding {
	struct rdma_dev_addr addr;
	struct ib_addr_record record;
	int nud_state;
};

void ib_addr_record_query(struct ib_addr_record *record, const struct ib_addr_query *query);
void ib_addr_record_waiter_locked(struct ib_addr_record *record, const struct ib_addr_query *query);
void ib_addr_record_attempt(struct ib_addr_record *record, const struct ib_addr_attempt *last,
			    int err);
void ib_addr_record_names(struct ib_addr_record *record, struct net *net);

#endif /* _IB_ADDR_RECORD_H */
