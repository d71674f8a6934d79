// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Filling in a record: from the question, from where it waits, and from how it ended. */
#include <linux/pid_namespace.h>

#include "hop.h"
#include "record.h"
#include "route.h"

void ib_addr_record_query(struct ib_addr_record *record, const struct ib_addr_query *query)
{
	*record = (struct ib_addr_record){
		.src = ib_addr_ip(&query->src.sa),
		.dst = query->dst,
		.timeout_ms = query->timeout_ms,
		.pid = query->pid,
		.family = query->src.sa.sa_family,
		.origin = query->origin,
	};
}

/* The hop may have learnt more since the waiter's latest attempt. */
static enum ib_addr_cause latest_cause(const struct ib_addr_hop *hop, enum ib_addr_cause cause,
				       enum ib_addr_via via)
{
	if (hop->probe.id.protocol == IB_ADDR_LS)
		return hop->refused ? IB_ADDR_CAUSE_RESPONDER_REFUSED : cause;
	if (cause == IB_ADDR_CAUSE_TABLE_FULL || cause == ib_addr_silence(via))
		return hop->probe.no_room ? IB_ADDR_CAUSE_TABLE_FULL : ib_addr_silence(via);
	return cause;
}

/* Cheap enough for under the lock; ib_addr_record_names() does the rest. */
void ib_addr_record_waiter_locked(struct ib_addr_record *record, const struct ib_addr_query *query)
{
	lockdep_assert_held(&ib_addr_lock);

	ib_addr_record_query(record, query);
	record->waited_ns = ktime_sub(ktime_get(), query->since);
	record->hop.ifindex = READ_ONCE(query->ifindex);
	record->cause = READ_ONCE(query->cause);
	record->via = READ_ONCE(query->via);
	if (query->hop) {
		record->hop = query->hop->probe.id;
		record->cause = latest_cause(query->hop, record->cause, record->via);
	}
}

void ib_addr_record_attempt(struct ib_addr_record *record, const struct ib_addr_attempt *last,
			    int err)
{
	record->hop = last->hop;
	record->via = last->via;
	if (last->via)
		record->src = last->src;
	record->cause = last->cause;
	record->error = -err;
	record->waited_ns = last->waited_ns;
}

void ib_addr_record_names(struct ib_addr_record *record, struct net *net)
{
	struct task_struct *task;
	struct net_device *dev;

	record->time_ns = ktime_get_real_ns();

	rcu_read_lock();
	task = pid_task(find_pid_ns(record->pid, &init_pid_ns), PIDTYPE_PID);
	if (task)
		get_task_comm(record->comm, task);
	dev = dev_get_by_index_rcu(net, record->hop.ifindex);
	if (dev)
		strscpy(record->ifname, dev->name, sizeof(record->ifname));
	rcu_read_unlock();
}
