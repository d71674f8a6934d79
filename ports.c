// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RDMA devices of this host: which port has a GID, and which net device is behind it. */
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/rculist.h>
#include <rdma/ib_cache.h>

#include "ports.h"
#include "route.h"

#define PKEY_NUMBER 0x7fff

struct known_device {
	struct list_head link;
	struct ib_device *device;
};

/* In order of arrival. A device outlives the RCU readers that found it here. */
static LIST_HEAD(known_devices);
static DEFINE_SPINLOCK(known_devices_lock);
static struct ib_client gid_client;

/* How well a GID suits: the first of the best wins, and FIT_EXACT ends the search. */
enum fit {
	FIT_NONE,
	FIT_NEAR,
	FIT_EXACT,
};

struct search {
	enum fit (*rate)(const struct search *search, const struct ib_gid_attr *attr);
	struct net *net;
	bool ib_ports;		/* look at InfiniBand ports, or else at the others */
	bool by_sgid;		/* a RoCE GID suits only if it is @sgid on @dev */
	bool routed;		/* the peer is behind an IP gateway */
	u16 pkey;
	struct net_device *dev;
	union ib_gid sgid;
	union ib_gid dgid;
};

static bool gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static u32 gid_table_len(struct ib_device *device, u32 port_num)
{
	return device->port_data[port_num].immutable.gid_tbl_len;
}

/* Rate what a look-up gave, and put it. Return: the better of that and @best */
static enum fit consider(const struct search *search, const struct ib_gid_attr *attr,
			 enum fit best, struct rdma_addr_port *port)
{
	enum fit fit;

	if (IS_ERR(attr))
		return best;

	fit = search->rate(search, attr);
	if (fit > best)
		*port = (struct rdma_addr_port){ attr->device, attr->port_num, attr->index, attr->gid };
	rdma_put_gid_attr(attr);
	return max(fit, best);
}

static enum fit search_port(const struct search *search, struct ib_device *device, u32 port_num,
			    enum fit best, struct rdma_addr_port *port)
{
	static const enum ib_gid_type versions[] = { IB_GID_TYPE_ROCE_UDP_ENCAP, IB_GID_TYPE_ROCE };
	u16 pkey_index;
	u32 i;

	if (rdma_protocol_ib(device, port_num) != search->ib_ports ||
	    (search->ib_ports && ib_find_cached_pkey(device, port_num, search->pkey, &pkey_index)))
		return best;

	/* Each failure comes here, and a RoCE table has hundreds of entries to lock one by one. */
	if (search->by_sgid && rdma_protocol_roce(device, port_num)) {
		for (i = 0; i < ARRAY_SIZE(versions) && best != FIT_EXACT; i++)
			best = consider(search, rdma_find_gid_by_port(device, &search->sgid, versions[i],
								      port_num, search->dev), best, port);
		return best;
	}

	for (i = 0; i < gid_table_len(device, port_num) && best != FIT_EXACT; i++)
		best = consider(search, rdma_get_gid_attr(device, port_num, i), best, port);
	return best;
}

static bool search_devices_rcu(const struct search *search, struct rdma_addr_port *port)
{
	struct known_device *known;
	enum fit best = FIT_NONE;
	u32 port_num;

	list_for_each_entry_rcu(known, &known_devices, link) {
		if (!rdma_dev_access_netns(known->device, search->net))
			continue;
		rdma_for_each_port(known->device, port_num)
			best = search_port(search, known->device, port_num, best, port);
	}
	return best != FIT_NONE;
}

/* The destination's own port is best. Then comes an active one that can reach it. */
static enum fit rate_for_dgid(const struct search *search, const struct ib_gid_attr *attr)
{
	bool bound = !rdma_is_zero_gid(&search->sgid);
	enum ib_port_state state;

	if (!rdma_cap_af_ib(attr->device, attr->port_num) ||
	    (bound && !gid_equal(&attr->gid, &search->sgid)))
		return FIT_NONE;
	if (gid_equal(&attr->gid, &search->dgid))
		return FIT_EXACT;
	if (ib_get_cached_port_state(attr->device, attr->port_num, &state) ||
	    state != IB_PORT_ACTIVE)
		return FIT_NONE;

	/* A caller that names its source may know of a router. */
	if (bound || attr->gid.global.subnet_prefix == search->dgid.global.subnet_prefix)
		return FIT_NEAR;
	return FIT_NONE;
}

/* An AF_IB destination is its own link-layer address. It only needs a source. */
int ib_addr_gid_select(const struct ib_addr_query *query, struct ib_addr_attempt *attempt)
{
	struct search search = {
		.rate = rate_for_dgid,
		.net = attempt->net,
		.ib_ports = true,
		.pkey = be16_to_cpu(query->src.ib.sib_pkey),
	};
	struct rdma_addr_port port;

	/* P_Key 0 would match the unused entries of a table. */
	if (!(search.pkey & PKEY_NUMBER) || ipv6_addr_any(&query->dst))
		return ib_addr_fail(attempt, IB_ADDR_CAUSE_INVALID, -EINVAL);

	memcpy(&search.sgid, &query->src.ib.sib_addr, sizeof(search.sgid));
	memcpy(&search.dgid, &query->dst, sizeof(search.dgid));
	if (!search_devices_rcu(&search, &port))
		return ib_addr_fail(attempt, IB_ADDR_CAUSE_NO_PORT, -ENODEV);

	memcpy(&attempt->src, &port.sgid, sizeof(port.sgid));
	memcpy(attempt->lladdr + IB_ADDR_GID_OFFSET, &search.dgid, sizeof(search.dgid));
	return 0;
}

/* Describe the source as IPoIB would, so that the helpers of <rdma/ib_addr.h> read it. */
void ib_addr_gid_set_source(struct rdma_dev_addr *addr, const struct sockaddr_ib *src)
{
	/* The broadcast group of RFC 4391, link-local in scope, with the P_Key left out */
	static const u8 broadcast[MAX_ADDR_LEN] = {
		0x00, 0xff, 0xff, 0xff, 0xff, 0x12, 0x40, 0x1b, [16] = 0xff, 0xff, 0xff, 0xff,
	};

	addr->dev_type = ARPHRD_INFINIBAND;
	addr->bound_dev_if = 0;
	memset(addr->src_dev_addr, 0, sizeof(addr->src_dev_addr));
	memcpy(addr->src_dev_addr + IB_ADDR_GID_OFFSET, &src->sib_addr, sizeof(src->sib_addr));
	memcpy(addr->broadcast, broadcast, sizeof(broadcast));
	ib_addr_set_pkey(addr, be16_to_cpu(src->sib_pkey));
}

static const struct net_device *below_vlan(const struct net_device *dev)
{
	return is_vlan_dev(dev) ? vlan_dev_real_dev(dev) : dev;
}

static enum fit rate_for_sgid(const struct search *search, const struct ib_gid_attr *attr)
{
	bool iwarp = rdma_protocol_iwarp(attr->device, attr->port_num);
	struct net_device *dev;

	/* An iWARP port has one GID, whatever its addresses and VLANs. */
	if (!iwarp && !gid_equal(&attr->gid, &search->sgid))
		return FIT_NONE;
	if (search->ib_ports)
		return FIT_EXACT;

	dev = rdma_read_gid_attr_ndev_rcu(attr);
	if (IS_ERR(dev) || !search->dev)
		return FIT_NONE;
	if (iwarp)
		return below_vlan(dev) == below_vlan(search->dev) ? FIT_EXACT : FIT_NONE;
	if (dev != search->dev)
		return FIT_NONE;

	/* RoCE lists an address once for each version, and v2 is the one that routes. */
	if (attr->gid_type != IB_GID_TYPE_ROCE)
		return FIT_EXACT;
	return search->routed ? FIT_NONE : FIT_NEAR;
}

int ib_addr_gid_find_port(const struct sockaddr *src, const struct rdma_dev_addr *addr,
			  struct rdma_addr_port *port)
{
	struct rdma_dev_addr copy = *addr;
	struct search search = {
		.rate = rate_for_sgid,
		.by_sgid = true,
		.net = addr->net,
		.ib_ports = addr->dev_type == ARPHRD_INFINIBAND,
		.routed = addr->network == RDMA_NETWORK_IPV4 || addr->network == RDMA_NETWORK_IPV6,
		.pkey = ib_addr_get_pkey(&copy),
	};
	struct in6_addr ip = ib_addr_ip(src);
	bool found;

	if (search.ib_ports)
		rdma_addr_get_sgid(&copy, &search.sgid);
	else
		memcpy(&search.sgid, &ip, sizeof(ip));

	rcu_read_lock();
	search.dev = dev_get_by_index_rcu(addr->net, addr->bound_dev_if);
	found = search_devices_rcu(&search, port) && ib_device_try_get(port->device);
	rcu_read_unlock();

	return found ? 0 : -ENODEV;
}

/* One of the namespace's that can cross a router, in the family of the peer's if that is known */
static enum fit rate_as_remedy(const struct search *search, const struct ib_gid_attr *attr)
{
	const struct in6_addr *ip = (const struct in6_addr *)&attr->gid;
	const struct in6_addr *dst = (const struct in6_addr *)&search->dgid;
	struct net_device *dev = rdma_read_gid_attr_ndev_rcu(attr);

	if (attr->gid_type != IB_GID_TYPE_ROCE_UDP_ENCAP || ib_addr_is_link_local(ip) ||
	    IS_ERR(dev) || !net_eq(dev_net(dev), search->net) ||
	    (!ipv6_addr_any(dst) && ipv6_addr_v4mapped(dst) != ipv6_addr_v4mapped(ip)))
		return FIT_NONE;

	/* A pod that picked one of the host's GIDs has none on that device. */
	return dev == search->dev || !search->dev ? FIT_EXACT : FIT_NEAR;
}

/*
 * For a caller in @net that used a GID of @dev in vain. Under the RCU read lock.
 *
 * Return: an index on the same port that would suit @dst, which may be NULL, or else -1.
 */
int ib_addr_gid_suggest(const struct ib_addr_rail *rail, struct net *net, struct net_device *dev,
			const struct in6_addr *dst)
{
	struct search search = {
		.rate = rate_as_remedy,
		.net = net,
		.dev = net_eq(dev_net(dev), net) ? dev : NULL,
	};
	struct known_device *known;
	struct rdma_addr_port port;

	if (dst)
		memcpy(&search.dgid, dst, sizeof(*dst));

	list_for_each_entry_rcu(known, &known_devices, link)
		if (!strcmp(known->device->name, rail->rdma_device) &&
		    rdma_is_port_valid(known->device, rail->port_num) &&
		    search_port(&search, known->device, rail->port_num, FIT_NONE, &port))
			return port.gid_index;
	return -1;
}

struct owner_search {
	const union ib_addr_sockaddr *local;
	struct net_device *owner;
};

static int check_owner(struct net_device *dev, struct netdev_nested_priv *priv)
{
	struct owner_search *search = priv->data;
	const union ib_addr_sockaddr *local = search->local;
	struct in6_addr ip = ib_addr_ip(&local->sa);

	if (local->sa.sa_family == AF_INET6 && ipv6_addr_type(&ip) & IPV6_ADDR_LINKLOCAL &&
	    local->in6.sin6_scope_id && local->in6.sin6_scope_id != dev->ifindex)
		return 0;
	if (!ib_addr_dev_has(dev, local->sa.sa_family, &ip))
		return 0;

	search->owner = dev;
	return 1;
}

/* Of the net devices that list @gid, and those stacked on them, the one that has @local */
static struct net_device *roce_net_dev(struct ib_device *device, u32 port_num,
				       const union ib_gid *gid, const struct sockaddr *local)
{
	struct owner_search search = { .local = (const union ib_addr_sockaddr *)local };
	struct netdev_nested_priv priv = { .data = &search };
	struct net_device *dev, *only = NULL;
	bool several = false;
	u32 i;

	rcu_read_lock();
	for (i = 0; i < gid_table_len(device, port_num) && !search.owner; i++) {
		const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port_num, i);

		if (IS_ERR(attr))
			continue;
		dev = gid_equal(&attr->gid, gid) ? rdma_read_gid_attr_ndev_rcu(attr) : NULL;
		rdma_put_gid_attr(attr);
		if (IS_ERR_OR_NULL(dev))
			continue;

		several |= only && only != dev;
		only = dev;
		if (local && !check_owner(dev, &priv))
			netdev_walk_all_upper_dev_rcu(dev, check_owner, &priv);
	}
	dev = search.owner ?: several ? NULL : only;
	dev_hold(dev);
	rcu_read_unlock();

	return dev;
}

struct net_device *ib_addr_gid_net_dev(struct ib_device *device, u32 port_num, u16 pkey,
				       const union ib_gid *gid, const struct sockaddr *local)
{
	static const union ib_addr_sockaddr nowhere;

	if (!rdma_is_port_valid(device, port_num))
		return NULL;
	if (rdma_protocol_roce(device, port_num))
		return roce_net_dev(device, port_num, gid, local);

	/* IPoIB reads the address without a check for NULL. */
	return ib_get_net_dev_by_params(device, port_num, pkey, gid, local ?: &nowhere.sa);
}

static int add_device(struct ib_device *device)
{
	struct known_device *known = kmalloc(sizeof(*known), GFP_KERNEL);

	if (!known)
		return -ENOMEM;

	known->device = device;
	ib_set_client_data(device, &gid_client, known);

	spin_lock(&known_devices_lock);
	list_add_tail_rcu(&known->link, &known_devices);
	spin_unlock(&known_devices_lock);
	return 0;
}

static void remove_device(struct ib_device *device, void *data)
{
	struct known_device *known = data;

	spin_lock(&known_devices_lock);
	list_del_rcu(&known->link);
	spin_unlock(&known_devices_lock);

	synchronize_rcu();
	kfree(known);
}

static struct ib_client gid_client = {
	.name = "ib_addr",
	.add = add_device,
	.remove = remove_device,
	.no_kverbs_req = true,
};

int ib_addr_ports_init(void)
{
	return ib_register_client(&gid_client);
}

void ib_addr_ports_exit(void)
{
	ib_unregister_client(&gid_client);
}
