// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_infiniband.h>
#include <linux/inet.h>
#include <linux/rtnetlink.h>
#include <net/arp.h>
#include <net/ndisc.h>
#include <net/sock.h>

#include "lab.h"

struct net_device *lab_ether, *lab_ib;
const u8 lab_own_mac[ETH_ALEN] = { 2, 0, 0, 0, 1, 1 };
const u8 lab_mac[ETH_ALEN] = { 2, 0xaa, 0xaa, 0xaa, 0xaa, 0xaa };
const u8 lab_other_mac[ETH_ALEN] = { 2, 0xbb, 0xbb, 0xbb, 0xbb, 0xbb };

static atomic_t arp_frames;
static bool hold, holding;

union lab_sockaddr lab_address(const char *text)
{
	struct sockaddr_storage parsed = {};

	WARN_ON(inet_pton_with_scope(&init_net, AF_UNSPEC, text, NULL, &parsed));
	return *(union lab_sockaddr *)&parsed;
}

static void *raw_address(union lab_sockaddr *sa, int *len)
{
	*len = sa->sa.sa_family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	return sa->sa.sa_family == AF_INET ? (void *)&sa->in.sin_addr : &sa->in6.sin6_addr;
}

struct socket *lab_netlink(int protocol, u32 groups)
{
	struct sockaddr_nl self = { .nl_family = AF_NETLINK, .nl_groups = groups };
	struct socket *sock;

	if (WARN_ON(sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, protocol, &sock)))
		return NULL;
	WARN_ON(kernel_bind(sock, (struct sockaddr *)&self, sizeof(self)));
	return sock;
}

int lab_send(struct socket *sock, void *message, size_t len)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr header = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct kvec vec = { message, len };

	return kernel_sendmsg(sock, &header, &vec, 1, len);
}

int lab_receive(struct socket *sock, void *buffer, size_t len, long timeout)
{
	struct kvec vec = { buffer, len };
	struct msghdr header = {};

	sock->sk->sk_rcvtimeo = timeout;
	return kernel_recvmsg(sock, &header, &vec, 1, len, 0);
}

static struct sk_buff *rtnl_start(int type, const void *header, size_t len)
{
	struct sk_buff *skb = nlmsg_new(256, GFP_KERNEL | __GFP_NOFAIL);
	struct nlmsghdr *nlh = nlmsg_put(skb, 0, 0, type, len,
					 NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK);

	memcpy(nlmsg_data(nlh), header, len);
	return skb;
}

static void rtnl_put_address(struct sk_buff *skb, int type, const char *text)
{
	union lab_sockaddr sa = lab_address(text);
	int len;
	void *raw = raw_address(&sa, &len);

	nla_put(skb, type, len, raw);
}

static int rtnl_finish(struct sk_buff *skb)
{
	struct socket *sock = lab_netlink(NETLINK_ROUTE, 0);
	struct {
		struct nlmsghdr header;
		int error;
	} ack = { .error = -EIO };

	nlmsg_end(skb, nlmsg_hdr(skb));
	lab_send(sock, skb->data, skb->len);
	lab_receive(sock, &ack, sizeof(ack), LAB_PATIENCE);
	sock_release(sock);
	nlmsg_free(skb);
	return ack.error;
}

/* Give @dev an address, and a route to the network @far. */
static int configure(struct net_device *dev, const char *own, const char *far, const char *gateway)
{
	sa_family_t family = lab_address(own).sa.sa_family;
	struct ifaddrmsg address = {
		.ifa_family = family,
		.ifa_prefixlen = family == AF_INET ? 16 : 64,
		.ifa_flags = IFA_F_NODAD,
		.ifa_index = dev->ifindex,
	};
	struct rtmsg route = {
		.rtm_family = family,
		.rtm_dst_len = family == AF_INET ? 24 : 64,
		.rtm_table = RT_TABLE_MAIN,
		.rtm_type = RTN_UNICAST,
	};
	struct sk_buff *skb = rtnl_start(RTM_NEWADDR, &address, sizeof(address));
	struct nlattr *metrics;
	int err;

	rtnl_put_address(skb, IFA_LOCAL, own);
	err = rtnl_finish(skb);
	if (err)
		return err;

	skb = rtnl_start(RTM_NEWROUTE, &route, sizeof(route));
	rtnl_put_address(skb, RTA_DST, far);
	rtnl_put_address(skb, RTA_GATEWAY, gateway);
	metrics = nla_nest_start_noflag(skb, RTA_METRICS);
	nla_put_u32(skb, RTAX_HOPLIMIT, LAB_ROUTE_HOPS);
	nla_nest_end(skb, metrics);
	return rtnl_finish(skb);
}

static void remove_vlan(void *dev)
{
	struct ifinfomsg link = { .ifi_index = ((struct net_device *)dev)->ifindex };

	WARN_ON(rtnl_finish(rtnl_start(RTM_DELLINK, &link, sizeof(link))));
}

struct net_device *lab_add_vlan(struct kunit *test)
{
	struct ifinfomsg link = {};
	struct sk_buff *skb = rtnl_start(RTM_NEWLINK, &link, sizeof(link));
	struct nlattr *info, *data;
	struct net_device *dev;

	nla_put_string(skb, IFLA_IFNAME, "lab0.5");
	nla_put_u32(skb, IFLA_LINK, lab_ether->ifindex);
	info = nla_nest_start_noflag(skb, IFLA_LINKINFO);
	nla_put_string(skb, IFLA_INFO_KIND, "vlan");
	data = nla_nest_start_noflag(skb, IFLA_INFO_DATA);
	nla_put_u16(skb, IFLA_VLAN_ID, 5);
	nla_nest_end(skb, data);
	nla_nest_end(skb, info);
	KUNIT_ASSERT_EQ(test, rtnl_finish(skb), 0);

	dev = dev_get_by_name(&init_net, "lab0.5");
	dev_put(dev);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_vlan, dev), 0);
	return dev;
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *dev)
{
	if (skb->protocol == htons(ETH_P_ARP))
		atomic_inc(&arp_frames);
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static bool in_engine(void)
{
	char work[32];

	if (!current_work())
		return false;
	snprintf(work, sizeof(work), "%ps", current_work()->func);
	return !strcmp(work, "run_engine [ib_addr]");
}

/* An attempt gets here under the RCU read lock alone, so the spin can be preempted. */
static int construct_neighbour(struct net_device *dev, struct neighbour *n)
{
	/* Or a probe might make the entry first. */
	if (dev->flags & IFF_POINTOPOINT && !in_engine())
		return -ENOBUFS;

	if (READ_ONCE(hold) && n->tbl == &arp_tbl && in_engine()) {
		WRITE_ONCE(holding, true);
		while (READ_ONCE(hold))
			cpu_relax();
		WRITE_ONCE(holding, false);
	}
	return 0;
}

/* New routes bring on an attempt, and on a point-to-point link that makes an entry. */
void lab_hold_worker(struct kunit *test)
{
	unsigned long deadline = jiffies + LAB_PATIENCE;

	WRITE_ONCE(hold, true);
	lab_ether->flags |= IFF_POINTOPOINT;
	lab_flush_neighbours();
	rt_genid_bump_ipv4(&init_net);
	while (!READ_ONCE(holding) && time_before(jiffies, deadline))
		fsleep(1000);
	lab_ether->flags &= ~IFF_POINTOPOINT;
	KUNIT_ASSERT_TRUE(test, READ_ONCE(holding));
}

void lab_release_worker(void)
{
	WRITE_ONCE(hold, false);
}

static const struct net_device_ops device_ops = {
	.ndo_start_xmit = transmit,
	.ndo_neigh_construct = construct_neighbour,
};

static void ib_setup(struct net_device *dev)
{
	dev->type = ARPHRD_INFINIBAND;
	dev->addr_len = INFINIBAND_ALEN;
	dev->mtu = 2044;
}

static struct net_device *new_device(const char *name, void (*setup)(struct net_device *),
				     const u8 *address)
{
	struct net_device *dev = alloc_netdev(0, name, NET_NAME_USER, setup);

	if (!dev)
		return NULL;

	dev->netdev_ops = &device_ops;
	dev->priv_flags |= IFF_NO_QUEUE;
	dev->needs_free_netdev = true;
	dev_addr_set(dev, address);
	rtnl_lock();
	WARN_ON(register_netdevice(dev) || dev_open(dev, NULL));
	rtnl_unlock();
	return dev;
}

int lab_open(struct kunit_suite *suite)
{
	static const u8 ipoib[INFINIBAND_ALEN] = { 0, 0, 0, 1, 0xfe, 0x80, [19] = 1 };

	lab_ether = new_device("lab0", ether_setup, lab_own_mac);
	lab_ib = new_device("lab1", ib_setup, ipoib);
	if (!lab_ether || !lab_ib)
		return -ENOMEM;

	return configure(lab_ether, "10.1.0.1", "198.51.100.0", "10.1.0.254") ?:
	       configure(lab_ether, "fd00:1::1", "2001:db8::", "fd00:1::fe") ?:
	       configure(lab_ib, "10.2.0.1", "203.0.113.0", "10.2.0.254") ?:
	       configure(lab_ib, "fd00:2::1", "2001:db8:2::", "fd00:2::fe");
}

void lab_close(struct kunit_suite *suite)
{
	unregister_netdev(lab_ether);
	unregister_netdev(lab_ib);
}

void lab_reset(struct kunit *test)
{
	lab_release_worker();
	lab_flush_neighbours();
}

static struct neighbour *get_neighbour(const char *text)
{
	union lab_sockaddr sa = lab_address(text);
	int len;

	return __neigh_lookup(sa.sa.sa_family == AF_INET ? &arp_tbl : &nd_tbl,
			      raw_address(&sa, &len), lab_ether, true);
}

u8 lab_neighbour_state(const char *text)
{
	struct neighbour *n = get_neighbour(text);
	u8 state = READ_ONCE(n->nud_state);

	neigh_release(n);
	return state;
}

void lab_set_neighbour(const char *text, const u8 *mac, u8 state)
{
	struct neighbour *n = get_neighbour(text);

	neigh_update(n, mac, state, NEIGH_UPDATE_F_OVERRIDE | NEIGH_UPDATE_F_ADMIN, 0);
	neigh_release(n);
}

void lab_flush_neighbours(void)
{
	neigh_changeaddr(&arp_tbl, lab_ether);
	neigh_changeaddr(&nd_tbl, lab_ether);
}

int lab_arp_frames(void)
{
	return atomic_read(&arp_frames);
}

static void cancel_request(void *req)
{
	rdma_addr_cancel(&((struct lab_request *)req)->addr);
}

struct lab_request *lab_request(struct kunit *test, const char *dst)
{
	struct lab_request *req = kunit_kzalloc(test, sizeof(*req), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, req);
	req->addr.net = &init_net;
	req->dst = lab_address(dst);
	req->src.sa.sa_family = req->dst.sa.sa_family;
	init_completion(&req->entered);
	init_completion(&req->done);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, cancel_request, req), 0);
	return req;
}

void lab_callback(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context)
{
	struct lab_request *req = context;

	req->status = status;
	req->called = ktime_get();
	req->called_by = current;
	memcpy(&req->src, src, rdma_addr_size(src));
	atomic_inc(&req->calls);
	complete(&req->entered);
	if (req->during)
		req->during(req);
	complete(&req->done);
}

int lab_submit(struct lab_request *req, unsigned long timeout_ms)
{
	req->submitted = ktime_get();
	return rdma_resolve_ip(&req->src.sa, &req->dst.sa, &req->addr, timeout_ms, lab_callback,
			       false, req);
}

struct lab_request *lab_start(struct kunit *test, const char *dst, unsigned long timeout_ms)
{
	struct lab_request *req = lab_request(test, dst);

	KUNIT_ASSERT_EQ(test, lab_submit(req, timeout_ms), 0);
	return req;
}

int lab_wait(struct kunit *test, struct lab_request *req)
{
	KUNIT_ASSERT_NE_MSG(test, wait_for_completion_timeout(&req->done, LAB_PATIENCE), 0,
			    "no callback");
	return req->status;
}

void lab_linger(struct lab_request *req)
{
	wait_for_completion_timeout(req->data, LAB_PATIENCE);
}

MODULE_DESCRIPTION("KUnit tests of ib_addr");
MODULE_LICENSE("Dual BSD/GPL");
