// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Routes and neighbours, for both families */
#include <linux/delay.h>
#include <linux/if_arp.h>

#include "lab.h"

struct family {
	const char *name, *own, *peer, *gateway, *far, *unrouted;
	enum rdma_network_type network;
};

static const struct family families[] = {
	{ "ipv4", "10.1.0.1", "10.1.0.2", "10.1.0.254", "198.51.100.7", "192.0.2.7",
	  RDMA_NETWORK_IPV4 },
	{ "ipv6", "fd00:1::1", "fd00:1::2", "fd00:1::fe", "2001:db8::7", "2001:db8:7::7",
	  RDMA_NETWORK_IPV6 },
};

KUNIT_ARRAY_PARAM_DESC(family, families, name);

static void expect_result(struct kunit *test, struct lab_request *req, const u8 *mac)
{
	const struct family *f = test->param_value;
	union lab_sockaddr own = lab_address(f->own);

	KUNIT_ASSERT_EQ(test, lab_wait(test, req), 0);
	KUNIT_EXPECT_MEMEQ(test, req->addr.dst_dev_addr, mac, ETH_ALEN);
	KUNIT_EXPECT_MEMEQ(test, req->addr.src_dev_addr, lab_own_mac, ETH_ALEN);
	KUNIT_EXPECT_MEMEQ(test, &req->src, &own, rdma_addr_size(&own.sa));
	KUNIT_EXPECT_EQ(test, req->addr.bound_dev_if, lab_ether->ifindex);
	KUNIT_EXPECT_EQ(test, req->addr.dev_type, ARPHRD_ETHER);
}

static void known_neighbour(struct kunit *test)
{
	const struct family *f = test->param_value;
	struct lab_request *req;

	lab_set_neighbour(f->peer, lab_mac, NUD_REACHABLE);
	req = lab_start(test, f->peer, 0);
	expect_result(test, req, lab_mac);
	KUNIT_EXPECT_EQ(test, req->addr.network, RDMA_NETWORK_IB);
	KUNIT_EXPECT_EQ(test, req->addr.hoplimit, 64);
}

static void gateway_answers_for_the_peer(struct kunit *test)
{
	const struct family *f = test->param_value;
	struct lab_request *req = lab_start(test, f->far, LAB_LONG_MS);

	lab_set_neighbour(f->far, lab_other_mac, NUD_REACHABLE);
	lab_set_neighbour(f->gateway, lab_mac, NUD_REACHABLE);
	expect_result(test, req, lab_mac);
	KUNIT_EXPECT_EQ(test, req->addr.network, f->network);
	KUNIT_EXPECT_EQ(test, req->addr.hoplimit, LAB_ROUTE_HOPS);
}

static void crowd_behind_a_gateway(struct kunit *test)
{
	const struct family *f = test->param_value;
	struct lab_request *first = lab_start(test, f->far, LAB_LONG_MS);
	struct lab_request *second = lab_start(test, f->far, LAB_LONG_MS);

	KUNIT_EXPECT_EQ(test, lab_wait(test, lab_start(test, f->far, 20)), -ETIMEDOUT);
	lab_set_neighbour(f->gateway, lab_mac, NUD_REACHABLE);
	expect_result(test, first, lab_mac);
	expect_result(test, second, lab_mac);
}

static void local_destination(struct kunit *test)
{
	const struct family *f = test->param_value;

	expect_result(test, lab_start(test, f->own, 0), lab_own_mac);
}

static void no_route(struct kunit *test)
{
	const struct family *f = test->param_value;

	KUNIT_EXPECT_EQ(test, lab_submit(lab_request(test, f->unrouted), 0), -ENETUNREACH);
}

static void flush_during_the_wait(struct kunit *test)
{
	const struct family *f = test->param_value;
	struct lab_request *req = lab_start(test, f->peer, LAB_LONG_MS);

	lab_flush_neighbours();
	msleep(30);
	KUNIT_EXPECT_EQ(test, atomic_read(&req->calls), 0);
	lab_set_neighbour(f->peer, lab_mac, NUD_STALE);
	expect_result(test, req, lab_mac);
}

static void stale_entry_that_changes(struct kunit *test)
{
	const struct family *f = test->param_value;
	struct lab_request *req;

	lab_set_neighbour(f->peer, lab_other_mac, NUD_STALE);
	req = lab_start(test, f->peer, LAB_LONG_MS);
	lab_set_neighbour(f->peer, lab_mac, NUD_STALE);
	expect_result(test, req, lab_mac);
}

static void stale_entry_that_is_evicted_during_the_grace(struct kunit *test)
{
	const struct family *f = test->param_value;
	struct lab_request *req;

	lab_set_neighbour(f->peer, lab_mac, NUD_STALE);
	req = lab_start(test, f->peer, LAB_LONG_MS);
	lab_flush_neighbours();
	expect_result(test, req, lab_mac);
}

static void stale_entry_never_times_out(struct kunit *test)
{
	const struct family *f = test->param_value;

	lab_set_neighbour(f->peer, lab_mac, NUD_STALE);
	expect_result(test, lab_start(test, f->peer, 0), lab_mac);
	expect_result(test, lab_start(test, f->peer, 10), lab_mac);
}

/* A check by the kernel would end with the address dropped, and ARP would not change it at once. */
static void silence_leaves_the_entry_as_it_is(struct kunit *test)
{
	const struct family *f = test->param_value;

	lab_set_neighbour(f->peer, lab_other_mac, NUD_STALE);
	expect_result(test, lab_start(test, f->peer, 5), lab_other_mac);
	KUNIT_EXPECT_EQ(test, lab_neighbour_state(f->peer), NUD_STALE);
	expect_result(test, lab_start(test, f->peer, LAB_LONG_MS), lab_other_mac);
	KUNIT_EXPECT_EQ(test, lab_neighbour_state(f->peer), NUD_STALE);
}

struct incoming {
	struct work_struct work;
	struct lab_request *req;
	unsigned long switches;
};

static void serve_incoming(struct work_struct *work)
{
	struct incoming *incoming = container_of(work, struct incoming, work);
	struct lab_request *req = incoming->req;
	unsigned long before = current->nvcsw;

	req->status = rdma_resolve_ip_wait(NULL, &req->dst.sa, &req->addr, 1000);
	incoming->switches = current->nvcsw - before;
}

static void stale_entry_does_not_hold_up_a_workqueue(struct kunit *test)
{
	struct incoming incoming = { .req = lab_request(test, "10.1.0.2") };
	int frames;

	lab_set_neighbour("10.1.0.2", lab_mac, NUD_STALE);
	msleep(200);
	frames = lab_arp_frames();

	INIT_WORK_ONSTACK(&incoming.work, serve_incoming);
	schedule_work(&incoming.work);
	flush_work(&incoming.work);
	destroy_work_on_stack(&incoming.work);

	KUNIT_EXPECT_EQ(test, incoming.req->status, 0);
	KUNIT_EXPECT_MEMEQ(test, incoming.req->addr.dst_dev_addr, lab_mac, ETH_ALEN);
	KUNIT_EXPECT_EQ(test, incoming.switches, 0);
	KUNIT_EXPECT_EQ(test, lab_arp_frames(), frames + 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(known_neighbour, family_gen_params),
	KUNIT_CASE_PARAM(gateway_answers_for_the_peer, family_gen_params),
	KUNIT_CASE_PARAM(crowd_behind_a_gateway, family_gen_params),
	KUNIT_CASE_PARAM(local_destination, family_gen_params),
	KUNIT_CASE_PARAM(no_route, family_gen_params),
	KUNIT_CASE_PARAM(flush_during_the_wait, family_gen_params),
	KUNIT_CASE_PARAM(stale_entry_that_changes, family_gen_params),
	KUNIT_CASE_PARAM(stale_entry_that_is_evicted_during_the_grace, family_gen_params),
	KUNIT_CASE_PARAM(stale_entry_never_times_out, family_gen_params),
	KUNIT_CASE_PARAM(silence_leaves_the_entry_as_it_is, family_gen_params),
	KUNIT_CASE(stale_entry_does_not_hold_up_a_workqueue),
	{}
};

LAB_SUITE(neigh, cases);
