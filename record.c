// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Filling in a record: from the question, from where it waits or how it ended, and with names. */
#include "diagnose.h"
#include "hop.h"
#include "netns.h"
#include "owner.h"
#include "ports.h"
#include "record.h"
#include "route.h"

void ib_addr_facts_of_query(struct ib_addr_facts *facts, const struct ib_addr_query *query)
{
	*facts = (struct ib_addr_facts){
		.src = ib_addr_ip(&query->src.sa),
		.dst = query->dst,
		.timeout_ms = query->timeout_ms,
		.oif = READ_ONCE(query->oif),
		.family = query->src.sa.sa_family,
		.src_family = query->src.sa.sa_family,
		.origin = query->origin,
	};
}

void ib_addr_facts_add_attempt(struct ib_addr_facts *facts, const struct ib_addr_attempt *last,
			       int err)
{
	facts->hop = last->hop;
	facts->via = last->via;
	if (last->via)
		facts->src = last->src;
	facts->cause = last->cause;
	facts->error = -err;
	facts->waited_ns = last->waited_ns;
}

static void start_record(struct ib_addr_record *record, const struct ib_addr_facts *facts)
{
	memset(record, 0, sizeof(*record));
	record->facts = *facts;
	record->time_ns = ktime_get_real_ns();
	record->gid_index = -1;
	record->better_gid_index = -1;
}

static void set_port(struct ib_addr_record *record, const struct ib_device *device, u32 port_num,
		     int gid_index)
{
	strscpy(record->rail.rdma_device, device->name, sizeof(record->rail.rdma_device));
	record->rail.port_num = port_num;
	record->gid_index = gid_index;
}

/* All that has to be read while the query is still there */
static void add_query(struct ib_addr_record *record, const struct ib_addr_query *query)
{
	const struct ib_gid_attr *sgid = query->by_gid ? query->addr->sgid_attr : NULL;

	record->caller.uid = ib_addr_owner_uid(query);
	record->caller.pid = query->pid;
	if (sgid)
		set_port(record, sgid->device, sgid->port_num, sgid->index);
}

/* The device that it leaves by or, if no route has named one, that has its source */
static struct net_device *find_device(const struct ib_addr_facts *facts, struct net *net,
				      struct sockaddr *src, struct rdma_dev_addr *addr)
{
	*addr = (struct rdma_dev_addr){
		.net = net,
		.bound_dev_if = facts->hop.ifindex,
		.network = ib_addr_network(facts->via, facts->src_family),
	};
	if ((!addr->bound_dev_if && !ib_addr_is_set(facts->src_family, &facts->src)) ||
	    ib_addr_translate(src, addr))
		return NULL;
	return dev_get_by_index_rcu(net, addr->bound_dev_if);
}

static int name_if_hosts(struct net_device *dev, struct netdev_nested_priv *priv)
{
	struct ib_addr_rail *rail = priv->data;

	if (!net_eq(dev_net(dev), &init_net))
		return 0;

	strscpy(rail->ifname, dev->name, sizeof(rail->ifname));
	return 1;
}

static void add_devices(struct ib_addr_record *record, struct net *net, struct net *home)
{
	const struct ib_addr_facts *facts = &record->facts;
	union ib_addr_sockaddr src = { .sa.sa_family = facts->src_family };
	struct netdev_nested_priv priv = { .data = &record->rail };
	struct rdma_addr_port port;
	struct rdma_dev_addr addr;
	struct net_device *dev;

	ib_addr_set_ip(&src, &facts->src);
	dev = find_device(facts, net, &src.sa, &addr);
	if (!dev)
		return;

	if (facts->hop.ifindex)
		strscpy(record->ifname, dev->name, sizeof(record->ifname));
	if (!name_if_hosts(dev, &priv))
		netdev_walk_all_lower_dev_rcu(dev, name_if_hosts, &priv);

	/* The port and GID that have the source, as rdma_cm would find them */
	if (record->gid_index < 0 && ib_addr_is_set(facts->src_family, &facts->src) &&
	    !ib_addr_gid_find_port(&src.sa, &addr, &port)) {
		set_port(record, port.device, port.port_num, port.gid_index);
		ib_device_put(port.device);
	}

	/* The peer's link-local address does not tell which family its others have. */
	if (facts->cause == IB_ADDR_CAUSE_FAMILY_MISMATCH)
		record->better_gid_index = ib_addr_gid_suggest(&record->rail, home, dev, &facts->dst);
	else if (facts->cause == IB_ADDR_CAUSE_LINK_LOCAL_SILENT)
		record->better_gid_index = ib_addr_gid_suggest(&record->rail, home, dev, NULL);
}

static void add_caller(struct ib_addr_record *record, struct net *home, ktime_t since)
{
	record->net_cookie = ib_addr_net_cookie(home);
	record->net_inum = home->ns.inum;
	ib_addr_caller_describe(&record->caller, since ?: KTIME_MAX);
}

void ib_addr_record_result(struct ib_addr_record *record, const struct ib_addr_facts *facts,
			   struct net *net)
{
	start_record(record, facts);
	add_devices(record, net, net);
}

void ib_addr_record_failure(struct ib_addr_record *record, const struct ib_addr_facts *facts,
			    const struct ib_addr_query *query, struct net *net, struct net *home)
{
	start_record(record, facts);
	add_query(record, query);
	add_devices(record, net, home);
	add_caller(record, home, query->since);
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

static void read_waiter_locked(struct ib_addr_record *record, const struct ib_addr_query *query)
{
	struct ib_addr_facts facts;

	lockdep_assert_held(&ib_addr_lock);

	ib_addr_facts_of_query(&facts, query);
	facts.waited_ns = ktime_sub(ktime_get(), query->since);
	facts.hop.ifindex = READ_ONCE(query->ifindex);
	facts.cause = READ_ONCE(query->cause);
	facts.via = READ_ONCE(query->via);
	if (query->hop) {
		facts.hop = query->hop->probe.id;
		facts.cause = latest_cause(query->hop, facts.cause, facts.via);
	}
	start_record(record, &facts);
	add_query(record, query);
}

/* Describe the waiter after @cursor, and move @cursor to it. Return: whether there is one */
bool ib_addr_record_next_waiter(struct ib_addr_record *record, struct ib_addr_cursor *cursor,
				enum ib_addr_scope scope)
{
	const struct ib_addr_query *query;
	struct net *net, *home;
	ktime_t since = 0;

	ib_addr_take_lock();
	query = ib_addr_owners_next_locked(cursor, scope);
	if (query) {
		read_waiter_locked(record, query);
		since = query->since;
	}
	ib_addr_drop_lock();
	if (!query)
		return false;

	rcu_read_lock();
	net = ib_addr_find_net(cursor->owner.routes_cookie);
	home = ib_addr_find_net(cursor->owner.net_cookie) ?: &init_net;
	if (net) {
		ib_addr_diagnose(&record->facts, net);
		add_devices(record, net, home);
	}
	add_caller(record, home, since);
	rcu_read_unlock();

	return true;
}
