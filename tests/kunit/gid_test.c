// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The half of the client API that deals with RDMA devices, on the simulated fabric. */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/kthread.h>
#include <linux/rtnetlink.h>
#include <rdma/ib.h>
#include <rdma/ib_cache.h>

#include "../modules/fabric.h"
#include "lab.h"

#define FULL	0xffff
#define BLUE	0x8001
#define RED	0x8002

#define EXPECT_GID(test, actual, expected) ({					\
	union ib_gid __actual = (actual), __expected = (expected);		\
	KUNIT_EXPECT_MEMEQ(test, &__actual, &__expected, sizeof(__actual));	\
})

static union ib_gid gid(u16 subnet, u16 guid)
{
	return (union ib_gid){
		.global = { cpu_to_be64(0xfec0ULL << 48 | subnet), cpu_to_be64(guid) },
	};
}

static union ib_gid ip_gid(const char *text)
{
	union lab_sockaddr ip = lab_address(text);
	union ib_gid result;

	rdma_ip2gid(&ip.sa, &result);
	return result;
}

static struct sockaddr_ib ib_address(union ib_gid value, u16 pkey)
{
	struct sockaddr_ib address = { .sib_family = AF_IB, .sib_pkey = cpu_to_be16(pkey) };

	memcpy(&address.sib_addr, &value, sizeof(value));
	return address;
}

KUNIT_DEFINE_ACTION_WRAPPER(remove_device, fabric_remove_device, struct ib_device *);
KUNIT_DEFINE_ACTION_WRAPPER(remove_interface, fabric_remove_interface, struct net_device *);

static struct ib_device *for_this_test(struct kunit *test, struct ib_device *device)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, device);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_device, device), 0);
	return device;
}

static struct ib_device *add_hca(struct kunit *test, const struct fabric_port *ports, u32 count)
{
	return for_this_test(test, fabric_add_device("hca%d", ports, count));
}

static struct ib_device *add_roce(struct kunit *test, bool v2)
{
	u32 caps = RDMA_CORE_PORT_IBA_ROCE | (v2 ? RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP : 0);

	return for_this_test(test, fabric_add_ethernet_device("roce%d", lab_ether, caps));
}

static void add_ip(struct kunit *test, struct net_device *dev, const char *text)
{
	union lab_sockaddr ip = lab_address(text);
	bool ipv4 = ip.sa.sa_family == AF_INET;
	struct socket *sock = lab_netlink(NETLINK_ROUTE, 0);
	struct {
		struct nlmsghdr header;
		struct ifaddrmsg message;
		struct nlattr attr;
		struct in6_addr local;
	} order = {
		.header = { sizeof(order), RTM_NEWADDR, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK },
		.message = { ip.sa.sa_family, ipv4 ? 16 : 64, IFA_F_NODAD, 0, dev->ifindex },
		.attr = { nla_attr_size(sizeof(order.local)), IFA_LOCAL },
		.local = ip.in6.sin6_addr,
	};
	struct {
		struct nlmsghdr header;
		int error;
	} ack = { .error = -EIO };

	if (ipv4) {
		order.local.s6_addr32[0] = ip.in.sin_addr.s_addr;
		order.attr.nla_len = nla_attr_size(sizeof(struct in_addr));
		order.header.nlmsg_len -= sizeof(struct in6_addr) - sizeof(struct in_addr);
	}
	lab_send(sock, &order, order.header.nlmsg_len);
	lab_receive(sock, &ack, sizeof(ack), LAB_PATIENCE);
	sock_release(sock);
	KUNIT_ASSERT_EQ(test, ack.error, 0);
}

static struct net_device *add_ipoib(struct kunit *test, union ib_gid own, u16 pkey, const char *ip)
{
	struct net_device *dev = fabric_add_interface(&init_net, "ib%d", &own, pkey);
	int err;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_interface, dev), 0);
	rtnl_lock();
	err = dev_open(dev, NULL);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, err, 0);
	add_ip(test, dev, ip);
	return dev;
}

static void remove_upper(void *dev)
{
	rtnl_lock();
	netdev_upper_dev_unlink(lab_ether, dev);
	unregister_netdevice(dev);
	rtnl_unlock();
}

/* Stacked on lab0, as a macvlan would be */
static struct net_device *add_upper(struct kunit *test)
{
	struct net_device *dev = alloc_netdev(0, "upper%d", NET_NAME_USER, ether_setup);
	int err;

	KUNIT_ASSERT_NOT_NULL(test, dev);
	dev->netdev_ops = lab_ether->netdev_ops;
	dev->needs_free_netdev = true;
	eth_hw_addr_set(dev, lab_other_mac);
	rtnl_lock();
	err = register_netdevice(dev) ?: netdev_upper_dev_link(lab_ether, dev, NULL) ?:
	      dev_open(dev, NULL);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, err, 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_upper, dev), 0);
	return dev;
}

static struct rdma_dev_addr *new_result(struct kunit *test)
{
	struct rdma_dev_addr *addr = kunit_kzalloc(test, sizeof(*addr), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, addr);
	addr->net = &init_net;
	return addr;
}

/* The tests keep their devices registered, so these two drop the reference at once. */
static int find_port(const void *src, struct rdma_dev_addr *addr, struct rdma_addr_port *port)
{
	int err = rdma_addr_find_port(src, addr, port);

	if (!err)
		ib_device_put(port->device);
	return err;
}

static struct net_device *find_dev(struct ib_device *device, u32 port_num, u16 pkey,
				   union ib_gid own, const char *local)
{
	union lab_sockaddr ip = lab_address(local ?: "::");
	struct net_device *dev;

	dev = rdma_addr_find_net_dev(device, port_num, pkey, &own, local ? &ip.sa : NULL);
	dev_put(dev);
	return dev;
}

struct choice {
	int err;
	struct rdma_addr_port port;
};

static struct choice choose_from(union ib_gid sgid, union ib_gid dgid, u16 pkey)
{
	struct sockaddr_ib src = ib_address(sgid, 0), dst = ib_address(dgid, pkey);
	struct rdma_dev_addr addr = { .net = &init_net };
	struct choice choice = {};

	choice.err = rdma_resolve_ip_wait((void *)&src, (void *)&dst, &addr, LAB_LONG_MS) ?:
		     find_port(&src, &addr, &choice.port);
	return choice;
}

static struct choice choose(union ib_gid dgid, u16 pkey)
{
	return choose_from((union ib_gid){}, dgid, pkey);
}

#define EXPECT_PORT(test, result, hca, number, index) ({		\
	struct choice __choice = (result);				\
	KUNIT_EXPECT_EQ(test, __choice.err, 0);				\
	KUNIT_EXPECT_PTR_EQ(test, __choice.port.device, hca);		\
	KUNIT_EXPECT_EQ(test, __choice.port.port_num, number);		\
	KUNIT_EXPECT_EQ(test, __choice.port.gid_index, index);		\
})

static void subnet_and_partition_decide(struct kunit *test)
{
	struct fabric_port ports[] = {
		{ { gid(1, 1) }, { FULL } },
		{ { gid(2, 2), {}, gid(3, 2) }, { FULL, BLUE } },
		{ { gid(1, 3) }, { FULL, BLUE, RED & 0x7fff } },
	};
	struct ib_device *first = add_hca(test, ports, 2), *second = add_hca(test, ports + 2, 1);

	EXPECT_PORT(test, choose(gid(1, 9), FULL), first, 1, 0);
	EXPECT_PORT(test, choose(gid(2, 9), FULL), first, 2, 0);
	EXPECT_PORT(test, choose(gid(3, 9), BLUE), first, 2, 2);
	EXPECT_PORT(test, choose(gid(1, 9), BLUE), second, 1, 0);
	EXPECT_PORT(test, choose(gid(1, 9), RED), second, 1, 0);
	KUNIT_EXPECT_EQ(test, choose(gid(2, 9), RED).err, -ENODEV);
	KUNIT_EXPECT_EQ(test, choose(gid(4, 9), FULL).err, -ENODEV);
}

static void own_gid_beats_an_earlier_port(struct kunit *test)
{
	struct fabric_port ports[] = {
		{ { gid(1, 1) }, { FULL, BLUE } },
		{ { gid(1, 2), gid(1, 3) }, { FULL }, .down = true },
	};
	struct ib_device *hca = add_hca(test, ports, 2);

	EXPECT_PORT(test, choose(gid(1, 3), FULL), hca, 2, 1);
	EXPECT_PORT(test, choose(gid(1, 3), BLUE), hca, 1, 0);
}

static void follows_changes_of_a_port(struct kunit *test)
{
	struct fabric_port ports[] = { { { gid(1, 1) }, { FULL } }, { { gid(1, 2) }, { FULL } } };
	struct ib_device *hca = add_hca(test, ports, 2);

	ports[0].down = true;
	fabric_set_port(hca, 1, &ports[0]);
	EXPECT_PORT(test, choose(gid(1, 9), FULL), hca, 2, 0);

	ports[1] = (struct fabric_port){ { gid(2, 2) }, { FULL, BLUE } };
	fabric_set_port(hca, 2, &ports[1]);
	KUNIT_EXPECT_EQ(test, choose(gid(1, 9), FULL).err, -ENODEV);
	EXPECT_PORT(test, choose(gid(2, 9), BLUE), hca, 2, 0);

	ports[0].down = false;
	fabric_set_port(hca, 1, &ports[0]);
	EXPECT_PORT(test, choose(gid(1, 9), FULL), hca, 1, 0);
}

static void a_given_source_is_kept(struct kunit *test)
{
	struct fabric_port ports[] = { { { gid(1, 1) }, { FULL } }, { { gid(1, 2) }, { FULL } } };
	struct ib_device *hca = add_hca(test, ports, 2);

	EXPECT_PORT(test, choose_from(gid(1, 2), gid(1, 9), FULL), hca, 2, 0);
	EXPECT_PORT(test, choose_from(gid(1, 2), gid(1, 1), FULL), hca, 2, 0);
	EXPECT_PORT(test, choose_from(gid(1, 2), gid(7, 9), FULL), hca, 2, 0);
	KUNIT_EXPECT_EQ(test, choose_from(gid(1, 3), gid(1, 9), FULL).err, -ENODEV);
}

static void refuses_what_names_no_ib_port(struct kunit *test)
{
	add_hca(test, &(struct fabric_port){ { gid(1, 1) }, { FULL } }, 1);
	add_roce(test, true);

	KUNIT_EXPECT_EQ(test, choose(gid(1, 9), 0).err, -EINVAL);
	KUNIT_EXPECT_EQ(test, choose(gid(1, 9), 0x8000).err, -EINVAL);
	KUNIT_EXPECT_EQ(test, choose((union ib_gid){}, FULL).err, -EINVAL);
	KUNIT_EXPECT_EQ(test, choose(ip_gid("fd00:1::1"), FULL).err, -ENODEV);
}

static void expect_result(struct kunit *test, struct rdma_dev_addr *addr, union ib_gid sgid,
			  union ib_gid dgid)
{
	union ib_gid found;

	KUNIT_EXPECT_EQ(test, addr->dev_type, ARPHRD_INFINIBAND);
	KUNIT_EXPECT_EQ(test, ib_addr_get_pkey(addr), BLUE);
	rdma_addr_get_sgid(addr, &found);
	EXPECT_GID(test, found, sgid);
	rdma_addr_get_dgid(addr, &found);
	EXPECT_GID(test, found, dgid);
	ib_addr_get_mgid(addr, &found);
	EXPECT_GID(test, found, ip_gid("ff12:401b:8001::ffff:ffff"));
}

struct outcome {
	struct completion done;
	struct sockaddr_ib src;
	int status;
};

static void note_outcome(int status, struct sockaddr *src, struct rdma_dev_addr *addr,
			 void *context)
{
	struct outcome *outcome = context;

	outcome->status = status;
	outcome->src = *(struct sockaddr_ib *)src;
	complete(&outcome->done);
}

static void stock_helpers_read_an_af_ib_result(struct kunit *test)
{
	struct sockaddr_ib dst = ib_address(gid(1, 9), BLUE), src = ib_address(gid(1, 1), BLUE);
	struct rdma_dev_addr *addr = new_result(test), *route = new_result(test);
	struct outcome outcome = { .status = -EINPROGRESS };
	struct rdma_addr_client client;

	add_hca(test, &(struct fabric_port){ { gid(1, 1) }, { FULL, BLUE } }, 1);
	init_completion(&outcome.done);

	rdma_addr_register_client(&client);
	KUNIT_EXPECT_EQ(test, rdma_addr_client_resolve(&client, NULL, (void *)&dst, addr,
						       LAB_LONG_MS, note_outcome, &outcome), 0);
	wait_for_completion_timeout(&outcome.done, LAB_PATIENCE);
	rdma_addr_unregister_client(&client);

	KUNIT_ASSERT_EQ(test, outcome.status, 0);
	KUNIT_EXPECT_MEMEQ(test, &outcome.src, &src, sizeof(src));
	expect_result(test, addr, gid(1, 1), gid(1, 9));

	KUNIT_EXPECT_EQ(test, rdma_resolve_ip_route(NULL, (void *)&dst, route), 0);
	expect_result(test, route, gid(1, 1), (union ib_gid){});
}

static void ipoib_result_leads_to_its_port(struct kunit *test)
{
	struct fabric_port ports[] = {
		{ { gid(1, 1) }, { FULL, BLUE } },
		{ { gid(1, 2), gid(1, 3) }, { FULL, BLUE } },
	};
	union lab_sockaddr local = lab_address("10.5.0.1"), orphan = lab_address("10.6.0.1");
	struct rdma_dev_addr *addr = new_result(test), *other = new_result(test);
	struct ib_device *hca = add_hca(test, ports, 2);
	struct choice choice = {};

	add_ipoib(test, gid(1, 3), BLUE, "10.5.0.1");
	KUNIT_ASSERT_EQ(test, rdma_resolve_ip_wait(NULL, &local.sa, addr, LAB_LONG_MS), 0);
	expect_result(test, addr, gid(1, 3), gid(1, 3));
	choice.err = find_port(&local, addr, &choice.port);
	EXPECT_PORT(test, choice, hca, 2, 1);
	EXPECT_GID(test, choice.port.sgid, gid(1, 3));

	add_ipoib(test, gid(1, 3), RED, "10.6.0.1");
	KUNIT_ASSERT_EQ(test, rdma_addr_find_local(&orphan.sa, other), 0);
	KUNIT_EXPECT_EQ(test, find_port(&orphan, other, &choice.port), -ENODEV);
}

/* Return: the type of the source GID for @dst, or an error. */
static int roce_version(struct kunit *test, struct ib_device *device, const char *dst,
			const char *own)
{
	union lab_sockaddr to = lab_address(dst), from = { .sa.sa_family = to.sa.sa_family };
	struct rdma_dev_addr addr = { .net = &init_net };
	const struct ib_gid_attr *attr;
	struct rdma_addr_port port;
	int ret;

	KUNIT_ASSERT_EQ(test, rdma_resolve_ip_route(&from.sa, &to.sa, &addr), 0);
	ret = find_port(&from, &addr, &port);
	if (ret)
		return ret;

	KUNIT_ASSERT_PTR_EQ(test, port.device, device);
	EXPECT_GID(test, port.sgid, ip_gid(own));
	attr = rdma_get_gid_attr(device, port.port_num, port.gid_index);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, attr);
	EXPECT_GID(test, attr->gid, port.sgid);
	ret = attr->gid_type;
	rdma_put_gid_attr(attr);
	return ret;
}

static void roce_result_leads_to_a_v2_gid(struct kunit *test)
{
	struct ib_device *roce = add_roce(test, true);
	int v2 = IB_GID_TYPE_ROCE_UDP_ENCAP;

	KUNIT_EXPECT_EQ(test, roce_version(test, roce, "10.1.0.2", "10.1.0.1"), v2);
	KUNIT_EXPECT_EQ(test, roce_version(test, roce, "2001:db8::7", "fd00:1::1"), v2);
	KUNIT_EXPECT_EQ(test, roce_version(test, roce, "10.2.0.2", "10.2.0.1"), -ENODEV);
}

static void roce_v1_stops_at_a_gateway(struct kunit *test)
{
	struct ib_device *roce = add_roce(test, false);

	KUNIT_EXPECT_EQ(test, roce_version(test, roce, "10.1.0.2", "10.1.0.1"), IB_GID_TYPE_ROCE);
	KUNIT_EXPECT_EQ(test, roce_version(test, roce, "198.51.100.7", "10.1.0.1"), -ENODEV);
}

static void iwarp_port_serves_its_vlans(struct kunit *test)
{
	struct ib_device *iwarp = fabric_add_ethernet_device("iw%d", lab_ether, RDMA_CORE_PORT_IWARP);
	const struct net_device *devs[] = { lab_ether, lab_add_vlan(test), init_net.loopback_dev };
	union lab_sockaddr own = lab_address("10.1.0.1");
	int i;

	for_this_test(test, iwarp);
	for (i = 0; i < ARRAY_SIZE(devs); i++) {
		struct rdma_dev_addr addr = { .net = &init_net, .bound_dev_if = devs[i]->ifindex };
		struct rdma_addr_port port = {};

		KUNIT_ASSERT_EQ(test, rdma_addr_find_local(&own.sa, &addr), 0);
		KUNIT_EXPECT_EQ(test, find_port(&own, &addr, &port), i < 2 ? 0 : -ENODEV);
		KUNIT_EXPECT_PTR_EQ(test, port.device, i < 2 ? iwarp : NULL);
	}
}

static void net_dev_on_ib(struct kunit *test)
{
	union ib_gid own = gid(1, 1);
	struct ib_device *hca = add_hca(test, &(struct fabric_port){ { own }, { FULL, BLUE } }, 1);
	struct net_device *parent = add_ipoib(test, own, FULL, "10.5.0.1");
	struct net_device *child = add_ipoib(test, own, FULL, "fd00:6::1");
	struct net_device *blue = add_ipoib(test, own, BLUE, "10.7.0.1");

	KUNIT_EXPECT_PTR_EQ(test, find_dev(hca, 1, FULL, own, "10.5.0.1"), parent);
	KUNIT_EXPECT_PTR_EQ(test, find_dev(hca, 1, FULL, own, "fd00:6::1"), child);
	KUNIT_EXPECT_PTR_EQ(test, find_dev(hca, 1, BLUE, own, NULL), blue);
	KUNIT_EXPECT_NULL(test, find_dev(hca, 1, FULL, own, NULL));
	KUNIT_EXPECT_NULL(test, find_dev(hca, 1, RED, own, "10.5.0.1"));
	KUNIT_EXPECT_NULL(test, find_dev(hca, 1, FULL, gid(1, 2), "10.5.0.1"));
	KUNIT_EXPECT_NULL(test, find_dev(hca, 2, FULL, own, "10.5.0.1"));
}

static void net_dev_on_roce(struct kunit *test)
{
	union ib_gid shared = ip_gid("fe80::77"), lowers = ip_gid("10.1.0.1");
	struct net_device *upper = add_upper(test);
	struct ib_device *roce;
	char scoped[32];

	add_ip(test, lab_ether, "fe80::77");
	add_ip(test, upper, "fe80::77");
	add_ip(test, upper, "10.9.0.1");
	roce = add_roce(test, true);

	KUNIT_EXPECT_PTR_EQ(test, find_dev(roce, 1, 0, lowers, NULL), lab_ether);
	KUNIT_EXPECT_PTR_EQ(test, find_dev(roce, 1, 0, lowers, "10.9.0.1"), upper);
	KUNIT_EXPECT_PTR_EQ(test, find_dev(roce, 1, 0, ip_gid("10.9.0.1"), NULL), upper);

	KUNIT_EXPECT_PTR_EQ(test, find_dev(roce, 1, 0, shared, "fd00:1::1"), lab_ether);
	KUNIT_EXPECT_PTR_EQ(test, find_dev(roce, 1, 0, shared, "10.9.0.1"), upper);
	snprintf(scoped, sizeof(scoped), "fe80::77%%%s", upper->name);
	KUNIT_EXPECT_PTR_EQ(test, find_dev(roce, 1, 0, shared, scoped), upper);
	KUNIT_EXPECT_NULL(test, find_dev(roce, 1, 0, shared, NULL));
	KUNIT_EXPECT_NULL(test, find_dev(roce, 1, 0, shared, "10.9.0.2"));
	KUNIT_EXPECT_NULL(test, find_dev(roce, 1, 0, ip_gid("10.9.0.2"), "10.9.0.1"));
}

#define ROUNDS 8

struct churn {
	struct ib_device *steady;
	atomic_t found;
	atomic_t missed;
	atomic_t wrong;
};

/* Subnet 1 has a device that stays, and subnet 2 one that comes and goes. */
static int keep_choosing(void *data)
{
	struct sockaddr_ib dst = ib_address(gid(2, 9), FULL);
	struct churn *churn = data;
	struct rdma_addr_port port;

	while (!kthread_should_stop()) {
		struct rdma_dev_addr addr = { .net = &init_net };
		int err = rdma_resolve_ip_route(NULL, (void *)&dst, &addr) ?:
			  rdma_addr_find_port((void *)&dst, &addr, &port);

		if (err) {
			atomic_inc(err == -ENODEV ? &churn->missed : &churn->wrong);
		} else {
			/* The reference alone keeps the device meanwhile. */
			fsleep(100);
			find_dev(port.device, port.port_num, FULL, port.sgid, NULL);
			atomic_inc(port.device->node_guid == gid(2, 2).global.interface_id ?
				   &churn->found : &churn->wrong);
			ib_device_put(port.device);
		}
		if (choose(gid(1, 9), FULL).port.device != churn->steady)
			atomic_inc(&churn->wrong);
		cond_resched();
	}
	return 0;
}

static bool advances(atomic_t *counter)
{
	unsigned long deadline = jiffies + LAB_PATIENCE;
	int before = atomic_read(counter);

	while (atomic_read(counter) == before && time_before(jiffies, deadline))
		fsleep(1000);
	return atomic_read(counter) != before;
}

static void stop_thread(void *thread)
{
	kthread_stop(thread);
}

static void devices_come_and_go_under_load(struct kunit *test)
{
	struct churn *churn = kunit_kzalloc(test, sizeof(*churn), GFP_KERNEL);
	struct fabric_port fleeting = { { gid(2, 2) }, { FULL } };
	struct task_struct *thread;
	struct ib_device *hca;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, churn);
	churn->steady = add_hca(test, &(struct fabric_port){ { gid(1, 1) }, { FULL } }, 1);
	for (i = 0; i < 2; i++) {
		thread = kthread_run(keep_choosing, churn, "gid_test");
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, thread);
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_thread, thread), 0);
	}

	for (i = 0; i < ROUNDS; i++) {
		hca = add_hca(test, &fleeting, 1);
		KUNIT_ASSERT_TRUE(test, advances(&churn->found));
		fabric_set_port(hca, 1, &fleeting);

		kunit_release_action(test, remove_device, hca);
		KUNIT_EXPECT_EQ(test, choose(gid(2, 9), FULL).err, -ENODEV);
		KUNIT_ASSERT_TRUE(test, advances(&churn->missed));
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&churn->wrong), 0);
}

static struct kunit_case gid_cases[] = {
	KUNIT_CASE(subnet_and_partition_decide),
	KUNIT_CASE(own_gid_beats_an_earlier_port),
	KUNIT_CASE(follows_changes_of_a_port),
	KUNIT_CASE(a_given_source_is_kept),
	KUNIT_CASE(refuses_what_names_no_ib_port),
	KUNIT_CASE(stock_helpers_read_an_af_ib_result),
	KUNIT_CASE(ipoib_result_leads_to_its_port),
	KUNIT_CASE(roce_result_leads_to_a_v2_gid),
	KUNIT_CASE(roce_v1_stops_at_a_gateway),
	KUNIT_CASE(iwarp_port_serves_its_vlans),
	KUNIT_CASE(net_dev_on_ib),
	KUNIT_CASE(net_dev_on_roce),
	KUNIT_CASE_SLOW(devices_come_and_go_under_load),
	{}
};

LAB_SUITE(gid, gid_cases);
