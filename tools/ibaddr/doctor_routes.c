// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Policy routing: which way the kernel would take, and where a new table or rule has room. */
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <sys/param.h>

#include "doctor.h"

#define FIRST_NEW_TABLE 101

struct rule {
	int family;
	uint32_t priority;
	uint32_t table;
	bool for_vrfs;
};

static struct own_table *tables;
static struct rule *rules;
static size_t nr_tables, nr_rules;

static uint32_t number(const struct nlmsghdr *nlh, size_t header_size, uint16_t type)
{
	const struct nlattr *attr = kernel_attr(nlh, header_size, type);

	return attr ? mnl_attr_get_u32(attr) : 0;
}

static struct own_table *get_table(uint32_t id, int family)
{
	for_each(table, tables, nr_tables)
		if (table->id == id && table->family == family)
			return table;

	tables = grow(tables, nr_tables, sizeof(*tables));
	tables[nr_tables] = (struct own_table){ .id = id, .family = family };
	return &tables[nr_tables++];
}

static int read_route(const struct nlmsghdr *nlh, void *)
{
	const struct rtmsg *info = mnl_nlmsg_get_payload(nlh);
	unsigned int ifindex = number(nlh, sizeof(*info), RTA_OIF);
	struct own_table *table;

	table = get_table(number(nlh, sizeof(*info), RTA_TABLE), info->rtm_family);
	if (info->rtm_type != RTN_UNICAST)
		return MNL_CB_OK;

	table->ifindex = !table->nr_routes++ || table->ifindex == ifindex ? ifindex : 0;
	if (!table->routed.gateway && (kernel_attr(nlh, sizeof(*info), RTA_GATEWAY) ||
				       kernel_attr(nlh, sizeof(*info), RTA_VIA))) {
		table->routed = (struct route){ .bits = info->rtm_dst_len, .gateway = true };
		kernel_address(kernel_attr(nlh, sizeof(*info), RTA_DST), &table->routed.prefix);
	}
	return MNL_CB_OK;
}

static int read_rule(const struct nlmsghdr *nlh, void *)
{
	const struct fib_rule_hdr *info = mnl_nlmsg_get_payload(nlh);
	struct rule rule = {
		.family = info->family,
		.priority = number(nlh, sizeof(*info), FRA_PRIORITY),
		.table = number(nlh, sizeof(*info), FRA_TABLE),
		.for_vrfs = kernel_attr(nlh, sizeof(*info), FRA_L3MDEV),
	};

	rules = grow(rules, nr_rules, sizeof(rule));
	rules[nr_rules++] = rule;
	return MNL_CB_OK;
}

void routes_read(void)
{
	kernel_dump(RTM_GETROUTE, sizeof(struct rtmsg), read_route, NULL);
	kernel_dump(RTM_GETRULE, sizeof(struct fib_rule_hdr), read_rule, NULL);
}

static int read_oif(const struct nlmsghdr *nlh, void *ifindex)
{
	*(unsigned int *)ifindex = number(nlh, sizeof(struct rtmsg), RTA_OIF);
	return MNL_CB_OK;
}

/*
 * Whether a route takes packets from @src to @dst out of @netdev. RDMA is @bound
 * to that device. ARP, the reverse path filter and most sockets know only its VRF.
 */
bool routes_lead_by(const struct netdev *netdev, const struct address *src,
		    const struct address *dst, bool bound)
{
	alignas(struct nlmsghdr) char buffer[128] = {};
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(buffer);
	struct rtmsg *info = mnl_nlmsg_put_extra_header(nlh, sizeof(*info));
	unsigned int ifindex = 0;

	nlh->nlmsg_type = RTM_GETROUTE;
	info->rtm_family = address_family(dst);
	info->rtm_dst_len = 8 * dst->len;
	info->rtm_src_len = 8 * src->len;
	/* With a device and no route, IPv4 would make one up. */
	info->rtm_flags = bound ? RTM_F_FIB_MATCH : 0;
	mnl_attr_put(nlh, RTA_DST, dst->len, dst->bytes);
	mnl_attr_put(nlh, RTA_SRC, src->len, src->bytes);
	mnl_attr_put_u32(nlh, RTA_OIF, bound ? netdev->link->ifindex : netdev->vrf);

	/* A route with several next hops names no device. */
	return !kernel_ask(NETLINK_ROUTE, nlh, read_oif, &ifindex) &&
	       (!ifindex || ifindex == netdev->link->ifindex);
}

/* Whether the kernel looks there with no rule that names it */
static bool is_standard(uint32_t id)
{
	for_each(netdev, patient.netdevs, patient.nr_netdevs)
		if (netdev->vrf_table == id)
			return true;
	return id >= RT_TABLE_COMPAT && id <= RT_TABLE_LOCAL;
}

/* Return: a table that has only routes by @netdev and needs a rule to be used, or NULL */
const struct own_table *routes_own_table(const struct netdev *netdev, int family)
{
	for_each(table, tables, netdev->vrf ? 0 : nr_tables)
		if (table->family == family && table->ifindex == netdev->link->ifindex &&
		    !is_standard(table->id))
			return table;
	return NULL;
}

static bool is_taken(uint32_t id)
{
	for_each(table, tables, nr_tables)
		if (table->id == id)
			return true;
	for_each(rule, rules, nr_rules)
		if (rule->table == id)
			return true;
	return is_standard(id);
}

/* Return: another unused table each time */
uint32_t routes_new_table(void)
{
	static uint32_t next = FIRST_NEW_TABLE;

	while (is_taken(next))
		next++;
	return next++;
}

/*
 * Return: the priority that puts a new rule before any that may have misled the
 * device's packets, but leaves the host its own addresses.
 */
uint32_t routes_rule_priority(const struct netdev *netdev, int family)
{
	uint32_t floor = 0;

	/* Rules come in order, and a new one goes behind its equals. */
	for_each(rule, rules, nr_rules) {
		if (rule->family != family)
			continue;
		if (rule->table == RT_TABLE_LOCAL)
			floor = rule->priority;
		else if (rule->priority && rule->for_vrfs == !!netdev->vrf)
			return MAX(rule->priority - 1, floor);
	}
	return floor;
}
