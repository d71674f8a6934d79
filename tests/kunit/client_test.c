// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The client API over IP. gid_test.c has its AF_IB half. */
#include <linux/delay.h>

#include "lab.h"

#define LOCAL	"10.1.0.1"
#define PEER	"10.1.0.2"
#define SILENT	"10.1.0.9"

static struct rdma_addr_client client;

static int submit(struct lab_request *req, unsigned long timeout_ms)
{
	return rdma_addr_client_resolve(&client, NULL, &req->dst.sa, &req->addr, timeout_ms,
					lab_callback, req);
}

static struct lab_request *start(struct kunit *test, const char *dst)
{
	struct lab_request *req = lab_request(test, dst);

	KUNIT_ASSERT_EQ(test, submit(req, LAB_LONG_MS), 0);
	return req;
}

static void cancel_concerns_one_client(struct kunit *test)
{
	struct lab_request *others = lab_start(test, SILENT, LAB_LONG_MS), *req;

	rdma_addr_register_client(&client);
	req = start(test, SILENT);
	rdma_addr_client_cancel(&client, &req->addr);
	rdma_addr_client_cancel(&client, &others->addr);
	rdma_addr_unregister_client(&client);

	lab_set_neighbour(SILENT, lab_mac, NUD_REACHABLE);
	KUNIT_EXPECT_EQ(test, lab_wait(test, others), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&req->calls), 0);
}

static void cancel_nowait_in_every_state(struct kunit *test)
{
	struct lab_request *reqs[3];
	int i;

	rdma_addr_register_client(&client);
	reqs[0] = start(test, SILENT);
	lab_hold_worker(test);
	reqs[1] = start(test, PEER);
	reqs[2] = start(test, LOCAL);

	local_bh_disable();
	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		KUNIT_EXPECT_TRUE(test, rdma_addr_client_cancel_nowait(&client, &reqs[i]->addr));
	local_bh_enable();
	lab_release_worker();

	for (i = 0; i < ARRAY_SIZE(reqs); i++) {
		KUNIT_EXPECT_EQ(test, lab_wait(test, reqs[i]), -ECANCELED);
		KUNIT_EXPECT_FALSE(test, rdma_addr_client_cancel_nowait(&client, &reqs[i]->addr));
	}
	rdma_addr_unregister_client(&client);
	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		KUNIT_EXPECT_EQ(test, atomic_read(&reqs[i]->calls), 1);
}

struct load {
	atomic_t owed;
	atomic_t cancelled;
	atomic_t refused;
};

static void resubmit_for_ever(struct lab_request *req)
{
	struct load *load = req->data;

	atomic_add(req->status == -ECANCELED, &load->cancelled);
	if (atomic_read(&req->calls) % 16 == 0)
		fsleep(1000);
	if (submit(req, atomic_read(&req->calls) % 3) == -ESHUTDOWN) {
		atomic_inc(&load->refused);
		atomic_dec(&load->owed);
	}
}

static void unregister_under_load(struct kunit *test)
{
	static const char * const dsts[] = { LOCAL, SILENT, "fd00:1::9" };
	struct lab_request *reqs[60];
	struct load load = {};
	int round, i;

	for (i = 0; i < ARRAY_SIZE(reqs); i++) {
		reqs[i] = lab_request(test, dsts[i % ARRAY_SIZE(dsts)]);
		reqs[i]->during = resubmit_for_ever;
		reqs[i]->data = &load;
	}
	for (round = 1; round <= 5; round++) {
		rdma_addr_register_client(&client);
		atomic_set(&load.owed, ARRAY_SIZE(reqs));
		for (i = 0; i < ARRAY_SIZE(reqs); i++)
			KUNIT_EXPECT_EQ(test, submit(reqs[i], i < 45 ? LAB_LONG_MS : 1), 0);
		msleep(10 * round);
		rdma_addr_unregister_client(&client);
		KUNIT_EXPECT_EQ(test, atomic_read(&load.owed), 0);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&load.refused), 5 * ARRAY_SIZE(reqs));
	KUNIT_EXPECT_GE(test, atomic_read(&load.cancelled), 5 * 30);
}

static void blocking_hit_does_not_sleep(struct kunit *test)
{
	struct lab_request *req = lab_request(test, PEER);
	unsigned long switches;

	lab_set_neighbour(PEER, lab_mac, NUD_REACHABLE);
	switches = current->nvcsw;
	KUNIT_ASSERT_EQ(test, rdma_resolve_ip_wait(&req->src.sa, &req->dst.sa, &req->addr, 0), 0);
	KUNIT_EXPECT_EQ(test, current->nvcsw, switches);
	KUNIT_EXPECT_MEMEQ(test, req->addr.dst_dev_addr, lab_mac, ETH_ALEN);
	KUNIT_EXPECT_EQ(test, req->src.in.sin_addr.s_addr, lab_address(LOCAL).in.sin_addr.s_addr);
}

static void resolve_blocking(struct lab_request *outer)
{
	struct lab_request *req = outer->data;

	req->status = rdma_resolve_ip_wait(NULL, &req->dst.sa, &req->addr, 5000);
}

static void blocking_miss_from_a_callback(struct kunit *test)
{
	struct lab_request *outer = lab_request(test, LOCAL), *req = lab_request(test, PEER);

	outer->during = resolve_blocking;
	outer->data = req;
	KUNIT_ASSERT_EQ(test, lab_submit(outer, 0), 0);
	msleep(50);
	lab_set_neighbour(PEER, lab_mac, NUD_REACHABLE);
	lab_wait(test, outer);
	KUNIT_EXPECT_EQ(test, req->status, 0);
	KUNIT_EXPECT_MEMEQ(test, req->addr.dst_dev_addr, lab_mac, ETH_ALEN);
}

static void route_only_asks_nobody(struct kunit *test)
{
	struct lab_request *req = lab_request(test, "198.51.100.7");
	int frames = lab_arp_frames();

	req->addr.dst_dev_addr[0] = 0x5a;
	KUNIT_ASSERT_EQ(test, rdma_resolve_ip_route(&req->src.sa, &req->dst.sa, &req->addr), 0);
	KUNIT_EXPECT_EQ(test, req->addr.bound_dev_if, lab_ether->ifindex);
	KUNIT_EXPECT_EQ(test, req->addr.hoplimit, LAB_ROUTE_HOPS);
	KUNIT_EXPECT_EQ(test, req->addr.dst_dev_addr[0], 0x5a);
	KUNIT_EXPECT_EQ(test, req->src.in.sin_addr.s_addr, lab_address(LOCAL).in.sin_addr.s_addr);
	KUNIT_EXPECT_EQ(test, lab_arp_frames(), frames);
}

static int find_local(const char *text, int bound)
{
	struct rdma_dev_addr addr = { .net = &init_net, .bound_dev_if = bound };
	union lab_sockaddr local = lab_address(text);

	return rdma_addr_find_local(&local.sa, &addr) ?: addr.bound_dev_if;
}

static void local_address_to_device(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, find_local(LOCAL, 0), lab_ether->ifindex);
	KUNIT_EXPECT_EQ(test, find_local("fd00:2::1", 0), lab_ib->ifindex);
	KUNIT_EXPECT_EQ(test, find_local(LOCAL, lab_ib->ifindex), lab_ib->ifindex);
	KUNIT_EXPECT_EQ(test, find_local(PEER, 0), -EADDRNOTAVAIL);
	KUNIT_EXPECT_EQ(test, find_local("fd00:2::2", 0), -EADDRNOTAVAIL);
	KUNIT_EXPECT_EQ(test, find_local(LOCAL, INT_MAX), -ENODEV);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(cancel_concerns_one_client),
	KUNIT_CASE(cancel_nowait_in_every_state),
	KUNIT_CASE(unregister_under_load),
	KUNIT_CASE(blocking_hit_does_not_sleep),
	KUNIT_CASE(blocking_miss_from_a_callback),
	KUNIT_CASE(route_only_asks_nobody),
	KUNIT_CASE(local_address_to_device),
	{}
};

LAB_SUITE(client, cases);
