// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The fabric's IPoIB-like interfaces: "ip link add NAME type fabric".
 *
 * As with IPoIB, the address is a QP number and a GID, and the broadcast address
 * holds the P_Key. Interfaces with the same subnet prefix and partition share a
 * link, whatever their namespaces.
 */
#include <linux/if_arp.h>
#include <linux/if_infiniband.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "fabric.h"

#define GID_OFFSET	4
#define PKEY_OFFSET	8
#define PKEY_NUMBER	0x7fff

struct frame_header {
	u8 dst[INFINIBAND_ALEN];
	__be16 protocol;
	u16 padding;
};

struct interface {
	struct list_head link;
	struct net_device *dev;
};

/* Written under RTNL, read under RCU */
static LIST_HEAD(interfaces);

static u16 partition(const struct net_device *dev)
{
	return (dev->broadcast[PKEY_OFFSET] << 8 | dev->broadcast[PKEY_OFFSET + 1]) & PKEY_NUMBER;
}

static bool hears(const struct net_device *dev, const struct net_device *sender, const u8 *dst)
{
	return dev != sender && netif_running(dev) && partition(dev) == partition(sender) &&
	       !memcmp(dev->dev_addr + GID_OFFSET, sender->dev_addr + GID_OFFSET, sizeof(__be64)) &&
	       (dst[GID_OFFSET] == 0xff || !memcmp(dst, dev->dev_addr, INFINIBAND_ALEN));
}

static void deliver(const struct sk_buff *frame, struct net_device *dev)
{
	const struct frame_header *header = (void *)frame->data;
	struct sk_buff *skb = skb_copy(frame, GFP_ATOMIC);

	if (!skb)
		return;

	skb_scrub_packet(skb, true);
	skb_reset_mac_header(skb);
	skb_pull(skb, sizeof(*header));
	skb->dev = dev;
	skb->protocol = header->protocol;
	skb->pkt_type = header->dst[GID_OFFSET] == 0xff ? PACKET_MULTICAST : PACKET_HOST;
	DEV_STATS_INC(dev, rx_packets);
	netif_rx(skb);
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *dev)
{
	struct interface *other;

	DEV_STATS_INC(dev, tx_packets);
	rcu_read_lock();
	list_for_each_entry_rcu(other, &interfaces, link)
		if (hears(other->dev, dev, skb->data))
			deliver(skb, other->dev);
	rcu_read_unlock();

	dev_consume_skb_any(skb);
	return NETDEV_TX_OK;
}

static int create_header(struct sk_buff *skb, struct net_device *dev, unsigned short type,
			 const void *dst, const void *src, unsigned int len)
{
	struct frame_header *header = skb_push(skb, sizeof(*header));

	*header = (struct frame_header){ .protocol = htons(type) };
	memcpy(header->dst, dst ?: dev->broadcast, INFINIBAND_ALEN);
	return sizeof(*header);
}

static int attach(struct net_device *dev)
{
	struct interface *interface = netdev_priv(dev);

	interface->dev = dev;
	list_add_tail_rcu(&interface->link, &interfaces);
	return 0;
}

static void detach(struct net_device *dev)
{
	struct interface *interface = netdev_priv(dev);

	list_del_rcu(&interface->link);
}

static const struct header_ops header_ops = {
	.create = create_header,
};

static const struct net_device_ops netdev_ops = {
	.ndo_init = attach,
	.ndo_uninit = detach,
	.ndo_start_xmit = transmit,
};

static void setup(struct net_device *dev)
{
	static const u8 broadcast[INFINIBAND_ALEN] = {
		0x00, 0xff, 0xff, 0xff, 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff,
		[16] = 0xff, 0xff, 0xff, 0xff,
	};
	u8 address[INFINIBAND_ALEN] = { [GID_OFFSET] = 0xfe, 0x80 };

	dev->type = ARPHRD_INFINIBAND;
	dev->addr_len = INFINIBAND_ALEN;
	dev->hard_header_len = sizeof(struct frame_header);
	dev->mtu = 2044;
	dev->flags = IFF_BROADCAST | IFF_MULTICAST;
	dev->priv_flags |= IFF_NO_QUEUE;
	dev->header_ops = &header_ops;
	dev->netdev_ops = &netdev_ops;
	dev->needs_free_netdev = true;

	get_random_bytes(address + 1, GID_OFFSET - 1);
	get_random_bytes(address + INFINIBAND_ALEN - sizeof(__be64), sizeof(__be64));
	dev_addr_set(dev, address);
	memcpy(dev->broadcast, broadcast, sizeof(broadcast));
}

static struct rtnl_link_ops link_ops = {
	.kind = "fabric",
	.priv_size = sizeof(struct interface),
	.setup = setup,
};

struct net_device *fabric_add_interface(struct net *net, const char *name,
					const union ib_gid *gid, u16 pkey)
{
	struct net_device *dev;
	int err;

	dev = alloc_netdev(sizeof(struct interface), name, NET_NAME_USER, setup);
	if (!dev)
		return ERR_PTR(-ENOMEM);

	dev_net_set(dev, net);
	dev->rtnl_link_ops = &link_ops;
	dev_addr_mod(dev, GID_OFFSET, gid->raw, sizeof(*gid));
	dev->broadcast[PKEY_OFFSET] = pkey >> 8;
	dev->broadcast[PKEY_OFFSET + 1] = pkey;

	err = register_netdev(dev);
	if (err) {
		free_netdev(dev);
		return ERR_PTR(err);
	}
	return dev;
}
EXPORT_SYMBOL_GPL(fabric_add_interface);

void fabric_remove_interface(struct net_device *dev)
{
	unregister_netdev(dev);
}
EXPORT_SYMBOL_GPL(fabric_remove_interface);

void fabric_remove_interfaces(void)
{
	struct interface *interface;
	LIST_HEAD(doomed);

	rtnl_lock();
	list_for_each_entry(interface, &interfaces, link)
		unregister_netdevice_queue(interface->dev, &doomed);
	unregister_netdevice_many(&doomed);
	rtnl_unlock();
}

static bool has_address(struct net_device *dev, const struct sockaddr *sa)
{
	const struct sockaddr_in6 *in6 = (const void *)sa;
	const struct sockaddr_in *in = (const void *)sa;

	if (sa->sa_family == AF_INET6)
		return ipv6_chk_addr(dev_net(dev), &in6->sin6_addr, dev, 1);
	return sa->sa_family == AF_INET &&
	       __ip_dev_find(dev_net(dev), in->sin_addr.s_addr, false) == dev;
}

static bool port_has(struct ib_device *device, u32 port_num, u16 pkey, const union ib_gid *gid)
{
	const struct ib_gid_attr *attr;
	u16 index;

	attr = rdma_find_gid_by_port(device, gid, IB_GID_TYPE_IB, port_num, NULL);
	if (IS_ERR(attr))
		return false;

	rdma_put_gid_attr(attr);
	return !ib_find_cached_pkey(device, port_num, pkey, &index);
}

/* IPoIB's rule: the IP address matters only if GID and P_Key leave a choice. */
static struct net_device *get_net_dev(struct ib_device *device, fabric_port_t port_num, u16 pkey,
				      const union ib_gid *gid, const struct sockaddr *sa,
				      void *data)
{
	struct net_device *dev, *last = NULL, *owner = NULL;
	struct interface *interface;
	unsigned int matches = 0;

	if (!port_has(device, port_num, pkey, gid))
		return NULL;

	rcu_read_lock();
	list_for_each_entry_rcu(interface, &interfaces, link) {
		dev = interface->dev;
		if (partition(dev) != (pkey & PKEY_NUMBER) ||
		    memcmp(dev->dev_addr + GID_OFFSET, gid, sizeof(*gid)))
			continue;

		matches++;
		last = dev;
		if (has_address(dev, sa))
			owner = dev;
	}
	dev = matches == 1 ? last : owner;
	dev_hold(dev);
	rcu_read_unlock();
	return dev;
}

static struct ib_client client = {
	.name = "fabric",
	.get_net_dev_by_params = get_net_dev,
};

int fabric_ipoib_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;

	err = rtnl_link_register(&link_ops);
	if (err)
		ib_unregister_client(&client);
	return err;
}

void fabric_ipoib_exit(void)
{
	rtnl_link_unregister(&link_ops);
	ib_unregister_client(&client);
}
