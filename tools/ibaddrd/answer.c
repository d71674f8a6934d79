// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The LS wire format: from a query and a table to a reply, which may be a refusal. */
#include <endian.h>
#include <libmnl/libmnl.h>
#include <rdma/ib_user_sa.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "ibaddrd.h"

#define REVERSIBLE		0x80
#define SELECTOR_EXACTLY	0x80

/* The PathRecord attribute of subnet administration */
struct path_record {
	__be64 service_id;
	struct in6_addr dgid;
	struct in6_addr sgid;
	__be16 dlid;
	__be16 slid;
	__be32 flowlabel_hoplimit;
	__u8 tclass;
	__u8 reversible_count;
	__be16 pkey;
	__be16 qos_sl;
	__u8 mtu;
	__u8 rate;
	__u8 lifetime;
	__u8 preference;
	__u8 reserved[6];
};

static_assert(sizeof(struct path_record) == 64, "a path record has no padding");

/* The attributes that we understand in each query, by their lengths */
static const uint8_t address_lengths[LS_NLA_TYPE_MAX] = {
	[LS_NLA_TYPE_IPV4] = sizeof(struct in_addr),
	[LS_NLA_TYPE_IPV6] = sizeof(struct in6_addr),
};

static const uint8_t path_lengths[LS_NLA_TYPE_MAX] = {
	[LS_NLA_TYPE_SERVICE_ID] = sizeof(uint64_t),
	[LS_NLA_TYPE_DGID] = sizeof(struct in6_addr),
	[LS_NLA_TYPE_SGID] = sizeof(struct in6_addr),
	[LS_NLA_TYPE_TCLASS] = sizeof(uint8_t),
	[LS_NLA_TYPE_PKEY] = sizeof(uint16_t),
	[LS_NLA_TYPE_QOS_CLASS] = sizeof(uint16_t),
};

static bool parse(const struct nlmsghdr *query, size_t header_size, const uint8_t *lengths,
		  const struct nlattr **attrs)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, query, header_size) {
		uint16_t type = attr->nla_type & RDMA_NLA_TYPE_MASK;

		if (type < LS_NLA_TYPE_MAX && lengths[type] &&
		    lengths[type] == mnl_attr_get_payload_len(attr))
			attrs[type] = attr;
		else if (attr->nla_type & RDMA_NLA_F_MANDATORY)
			return false;
	}
	return true;
}

static const struct host *find_host(const struct table *hosts, const struct nlattr **attrs)
{
	struct in6_addr ip;

	if (attrs[LS_NLA_TYPE_IPV6])
		return table_find(hosts, mnl_attr_get_payload(attrs[LS_NLA_TYPE_IPV6]));
	if (!attrs[LS_NLA_TYPE_IPV4])
		return NULL;

	ip = map_ipv4(mnl_attr_get_payload(attrs[LS_NLA_TYPE_IPV4]));
	return table_find(hosts, &ip);
}

void answer_address(const struct table *hosts, const struct nlmsghdr *query,
		    struct nlmsghdr *reply)
{
	const struct nlattr *attrs[LS_NLA_TYPE_MAX] = {};
	const struct host *host = NULL;

	if (parse(query, sizeof(struct rdma_ls_ip_resolve_header), address_lengths, attrs))
		host = find_host(hosts, attrs);

	if (host)
		mnl_attr_put(reply, LS_NLA_TYPE_DGID, sizeof(host->gid), &host->gid);
	else
		reply->nlmsg_flags = RDMA_NL_LS_F_ERR;
}

static const struct path *find_path(const struct table *paths, const struct nlattr **attrs)
{
	const struct nlattr *sgid = attrs[LS_NLA_TYPE_SGID], *dgid = attrs[LS_NLA_TYPE_DGID];
	const struct nlattr *pkey = attrs[LS_NLA_TYPE_PKEY], *qos = attrs[LS_NLA_TYPE_QOS_CLASS];
	uint8_t tclass = attrs[LS_NLA_TYPE_TCLASS] ? mnl_attr_get_u8(attrs[LS_NLA_TYPE_TCLASS]) : 0;
	const struct path *path;
	struct path_key key;

	/* Only the subnet administrator knows what a QoS class is entitled to. */
	if (!sgid || !dgid || (qos && mnl_attr_get_u16(qos)))
		return NULL;

	memcpy(&key.sgid, mnl_attr_get_payload(sgid), sizeof(key.sgid));
	memcpy(&key.dgid, mnl_attr_get_payload(dgid), sizeof(key.dgid));
	key.partition = (pkey ? mnl_attr_get_u16(pkey) : PKEY_DEFAULT) & PKEY_NUMBER;
	path = table_find(paths, &key);

	/* rdma_cm sends class 0 when its user has asked for none. */
	return path && (!tclass || tclass == path->fields[PATH_TCLASS]) ? path : NULL;
}

static void put_path(struct nlmsghdr *reply, const struct path *path, uint64_t service_id)
{
	const uint32_t *field = path->fields;
	struct path_record record = {
		.service_id = htobe64(service_id),
		.dgid = path->key.dgid,
		.sgid = path->key.sgid,
		.dlid = htobe16(field[PATH_DLID]),
		.slid = htobe16(field[PATH_SLID]),
		.flowlabel_hoplimit = htobe32(field[PATH_FLOWLABEL] << 8 | field[PATH_HOPLIMIT]),
		.tclass = field[PATH_TCLASS],
		.reversible_count = REVERSIBLE | 1,
		.pkey = htobe16(field[PATH_PKEY]),
		.qos_sl = htobe16(field[PATH_SL]),
		.mtu = SELECTOR_EXACTLY | field[PATH_MTU],
		.rate = SELECTOR_EXACTLY | field[PATH_RATE],
		.lifetime = SELECTOR_EXACTLY | field[PATH_LIFETIME],
	};
	/* A reversible path serves every use that a query can name. */
	struct ib_path_rec_data data = {
		.flags = IB_PATH_PRIMARY | IB_PATH_GMP | IB_PATH_BIDIRECTIONAL,
	};

	memcpy(data.path_rec, &record, sizeof(record));
	mnl_attr_put(reply, LS_NLA_TYPE_PATH_RECORD, sizeof(data), &data);
}

void answer_path(const struct table *paths, const struct nlmsghdr *query, struct nlmsghdr *reply)
{
	const struct nlattr *attrs[LS_NLA_TYPE_MAX] = {};
	const struct path *path = NULL;
	const struct nlattr *service;

	if (parse(query, sizeof(struct rdma_ls_resolve_header), path_lengths, attrs))
		path = find_path(paths, attrs);

	service = attrs[LS_NLA_TYPE_SERVICE_ID];
	if (path)
		put_path(reply, path, service ? mnl_attr_get_u64(service) : 0);
	else
		reply->nlmsg_flags = RDMA_NL_LS_F_ERR;
}
