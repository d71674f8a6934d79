/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the suites share: two real net devices, and a request that keeps count.
 * The tests go through the loaded resolver's public entry points only.
 *
 * lab0 is Ethernet, with 10.1.0.1/16 and fd00:1::1/64. 198.51.100.0/24 and
 * 2001:db8::/64 lie behind its gateways 10.1.0.254 and fd00:1::fe.
 * lab1 is InfiniBand, with 10.2.0.1/16 and fd00:2::1/64, and a router to
 * 203.0.113.0/24 and 2001:db8:2::/64. Neither has anybody on its wire.
 */
#ifndef _LAB_H
#define _LAB_H

#include <kunit/test.h>
#include <linux/completion.h>
#include <linux/netdevice.h>
#include <net/neighbour.h>
#include <rdma/ib_addr_client.h>

#define LAB_LONG_MS	60000
#define LAB_PATIENCE	(10 * HZ)
#define LAB_ROUTE_HOPS	17

union lab_sockaddr {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

struct lab_request {
	struct rdma_dev_addr addr;
	union lab_sockaddr src;
	union lab_sockaddr dst;
	void (*during)(struct lab_request *req);	/* runs in the callback */
	void *data;
	struct task_struct *called_by;
	ktime_t submitted;
	ktime_t called;
	int status;
	atomic_t calls;
	struct completion entered;
	struct completion done;
};

extern struct net_device *lab_ether, *lab_ib;
extern const u8 lab_own_mac[ETH_ALEN], lab_mac[ETH_ALEN], lab_other_mac[ETH_ALEN];

int lab_open(struct kunit_suite *suite);
void lab_close(struct kunit_suite *suite);
void lab_reset(struct kunit *test);

#define LAB_SUITE(suite, cases)					\
	static struct kunit_suite suite##_suite = {		\
		.name = "ib_addr_" #suite,			\
		.suite_init = lab_open,				\
		.suite_exit = lab_close,			\
		.exit = lab_reset,				\
		.test_cases = cases,				\
	};							\
	kunit_test_suite(suite##_suite)

/* A VLAN on lab0, down, until the test ends */
struct net_device *lab_add_vlan(struct kunit *test);

union lab_sockaddr lab_address(const char *text);
void lab_set_neighbour(const char *text, const u8 *mac, u8 state);
u8 lab_neighbour_state(const char *text);
void lab_flush_neighbours(void);
int lab_arp_frames(void);

/* Keep the worker inside an attempt for a request that waits on lab0, or let it go. */
void lab_hold_worker(struct kunit *test);
void lab_release_worker(void);

struct socket *lab_netlink(int protocol, u32 groups);
int lab_send(struct socket *sock, void *message, size_t len);
int lab_receive(struct socket *sock, void *buffer, size_t len, long timeout);

/* The request is cancelled and freed when the test ends. */
struct lab_request *lab_request(struct kunit *test, const char *dst);
void lab_callback(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context);
int lab_submit(struct lab_request *req, unsigned long timeout_ms);
struct lab_request *lab_start(struct kunit *test, const char *dst, unsigned long timeout_ms);
int lab_wait(struct kunit *test, struct lab_request *req);

/* For ->during: keep the callback running until ->data, a completion, is done. */
void lab_linger(struct lab_request *req);

#endif
