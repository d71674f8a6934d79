// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A seeded mix of submit, cancel, resubmit and free from the callback, with
 * neighbour churn, and a checker of the contract. A breach is a WARN.
 *
 * Write to parameters/adopt to aim at the writer's namespace and its device s0,
 * with 10.1.0.1/16 and fd00:1::1/64. Host 2 there keeps changing its MAC, 3 to 5
 * come and go, and 6 and 7 never answer. 8 and 9 are in 203.0.113.0/24 and
 * 2001:db8:2::/64, behind an IB router whose link is left alone. No two hosts or
 * families share a MAC or a GID. Unload this module to stop.
 * tests/vm/test_stress.py flaps links, deletes things and reloads meanwhile.
 */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/prandom.h>
#include <net/arp.h>
#include <net/ndisc.h>
#include <rdma/ib_addr.h>

#define THREADS		3
#define HANDLES		64
#define MAX_LOOSE	32
#define PATIENT_MS	20000

enum { OWN = 1, FIRST_SILENT = 6, FIRST_ROUTED = 8 };

#define CHECK(condition) WARN_ONCE(!(condition), "contract broken: %s\n", #condition)

static unsigned long seed;
module_param(seed, ulong, 0);

/*
 * If ib_core may get the requests, keep to what it can bear: it deadlocks on a
 * cancel from the callback, misses a resubmitted handle, and counts in jiffies.
 */
static bool reloading;
module_param(reloading, bool, 0);

/* Set for the length of each rmmod of ib_addr */
static bool unloading;
module_param(unloading, bool, 0200);

/* Each one that is SUBMITTED ends as one of the next four. ROUTED counts ib_addr's alone. */
enum {
	SUBMITTED, RESOLVED, TIMED_OUT, FAILED, CANCELLED,
	REFUSED, ROUTED, RESUBMITTED, FREED, NR_COUNTS
};

static atomic_long_t counts[NR_COUNTS];

/* One that no thread owns is loose: nobody cancels it, and its callback frees it. */
struct handle {
	struct rdma_dev_addr addr;
	atomic_t owed;
	atomic_t running;
	ktime_t deadline;
	u32 dice;
	u8 host;
	bool ipv6;
	bool loose;
	bool patient;
};

struct thread {
	struct task_struct *task;
	struct rnd_state rnd;
	struct handle *handles[HANDLES];
};

static struct thread threads[THREADS + 1];
static atomic_t nr_loose;
static struct net *target;
static DEFINE_SPINLOCK(target_lock);

static struct net *get_target(void)
{
	struct net *net;

	spin_lock(&target_lock);
	net = get_net(target);
	spin_unlock(&target_lock);
	return net;
}

union address {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

static union address host_address(u32 host, bool ipv6)
{
	union address address = { .sa.sa_family = ipv6 ? AF_INET6 : AF_INET };
	bool routed = host >= FIRST_ROUTED;

	if (!ipv6)
		address.in.sin_addr.s_addr = htonl((routed ? 0xcb007100 : 0x0a010000) + host);
	else if (routed)
		ipv6_addr_set(&address.in6.sin6_addr, htonl(0x20010db8), htonl(0x20000), 0, htonl(host));
	else
		ipv6_addr_set(&address.in6.sin6_addr, htonl(0xfd000001), 0, 0, htonl(host));
	return address;
}

/* A host has two, which differ in all but the first byte so that a torn read shows. */
static void host_mac(u8 *mac, u32 host, bool ipv6, bool second)
{
	memset(mac, second ? 0xbb : 0xaa, ETH_ALEN);
	mac[0] = 2;
	mac[4] ^= ipv6;
	mac[5] ^= host;
}

static bool is_right(const struct handle *handle)
{
	static const u8 own[ETH_ALEN] __aligned(2) = { 2, 0, 0, 0, 1, 1 };
	const u8 gid[16] = { 0xfe, 0xc0, [13] = handle->ipv6 ? 6 : 4, [15] = handle->host };
	const struct rdma_dev_addr *addr = &handle->addr;
	u8 mac[ETH_ALEN] __aligned(2);

	if (handle->host >= FIRST_ROUTED)
		return addr->dev_type == ARPHRD_INFINIBAND &&
		       !memcmp(addr->dst_dev_addr + 4, gid, sizeof(gid));
	if (addr->dev_type != ARPHRD_ETHER || !ether_addr_equal(addr->src_dev_addr, own))
		return false;
	if (handle->host == OWN)
		return ether_addr_equal(addr->dst_dev_addr, own);

	host_mac(mac, handle->host, handle->ipv6, addr->dst_dev_addr[1] == 0xbb);
	return handle->host < FIRST_SILENT && ether_addr_equal(addr->dst_dev_addr, mac);
}

/* For a callback. It is slow, so the common results do without it. */
static bool called_by_ib_core(void)
{
	char worker[64];

	if (!reloading || !current_work())
		return false;

	snprintf(worker, sizeof(worker), "%ps", current_work()->func);
	return strstr(worker, "[ib_core]");
}

/* What a first attempt can give while s0 is down, or lacks its address, or goes */
static bool is_refusal(const struct handle *handle, int err)
{
	return handle->host < FIRST_ROUTED &&
	       (err == -ENETUNREACH || err == -ENODEV || err == -EADDRNOTAVAIL);
}

static bool may_end_so(const struct handle *handle, int status)
{
	/* While a route is replaced, ib_core can read an entry of the blackhole device. */
	if (!status)
		return is_right(handle) ||
		       (handle->host < FIRST_ROUTED && is_zero_ether_addr(handle->addr.dst_dev_addr) &&
			called_by_ib_core());

	/* The responder answers all that it hears, but ib_core can lose the question or the reply. */
	if (status == -ETIMEDOUT)
		return handle->host < FIRST_ROUTED || !handle->patient || called_by_ib_core();

	/* ib_core passes on the error of a later attempt, for which it has a source already. */
	if (called_by_ib_core())
		return is_refusal(handle, status) && status != -EADDRNOTAVAIL;

	/* ib_addr waits such errors out, unless ib_core refuses a request that is handed over. */
	return READ_ONCE(unloading) && is_refusal(handle, status);
}

static void check_result(const struct handle *handle, int status)
{
	const struct rdma_dev_addr *addr = &handle->addr;

	WARN_ONCE(!may_end_so(handle, status),
		  "contract broken: %s gave host %u, IPv%d, status %d, %20phC from %pM of type %d\n",
		  called_by_ib_core() ? "ib_core" : "ib_addr", handle->host, handle->ipv6 ? 6 : 4,
		  status, addr->dst_dev_addr, addr->src_dev_addr, addr->dev_type);
}

static void resolved(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context);

static bool submit(struct handle *handle, u32 dice)
{
	static const u8 hosts[64] = { 1, 1, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8, [13 ... 63] = 2 };
	unsigned long timeout_ms = (dice >> 11) % 40;
	u8 host = hosts[dice % 64];
	union address dst;
	int err;

	/* ib_core writes a router's reply to a handle even while its callback frees it. */
	if (host == FIRST_ROUTED)
		host = reloading && handle->loose ? 2 : host + (dice >> 9) % 2;
	handle->host = host;
	handle->ipv6 = dice & 64;
	dst = host_address(host, handle->ipv6);

	/* A few wait long enough for retries, and for an unload to move them. */
	WRITE_ONCE(handle->patient, !handle->loose && host >= FIRST_SILENT && (dice >> 7) % 4 == 0);
	if (handle->patient)
		timeout_ms = PATIENT_MS;

	handle->dice = dice >> 16;
	handle->addr.bound_dev_if = 0;
	memset(handle->addr.dst_dev_addr, 0, MAX_ADDR_LEN);
	handle->deadline = ktime_add_ms(ktime_get(), timeout_ms);

	atomic_inc(&handle->owed);
	err = rdma_resolve_ip(NULL, &dst.sa, &handle->addr, timeout_ms, resolved, false, handle);
	atomic_long_inc(&counts[err ? REFUSED : SUBMITTED]);
	if (!err)
		return true;

	WARN_ONCE(!is_refusal(handle, err), "contract broken: host %u refused with %d\n", host, err);
	atomic_dec(&handle->owed);
	return false;
}

static struct handle *new_handle(void)
{
	struct handle *handle = kzalloc(sizeof(*handle), GFP_KERNEL | __GFP_NOFAIL);

	handle->addr.net = get_target();
	return handle;
}

static void free_handle(struct handle *handle)
{
	put_net(handle->addr.net);
	kfree(handle);
}

static bool submit_loose(u32 dice)
{
	struct handle *handle;

	if (!atomic_add_unless(&nr_loose, 1, MAX_LOOSE))
		return false;

	handle = new_handle();
	handle->loose = true;
	if (submit(handle, dice))
		return true;

	free_handle(handle);
	atomic_dec(&nr_loose);
	return false;
}

static void resolved(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context)
{
	struct handle *handle = context;
	u32 dice = handle->dice;

	CHECK(atomic_inc_return(&handle->running) == 1);
	CHECK(atomic_dec_return(&handle->owed) == 0);
	check_result(handle, status);
	if (!status) {
		atomic_long_inc(&counts[RESOLVED]);
		if (handle->host >= FIRST_ROUTED && !called_by_ib_core())
			atomic_long_inc(&counts[ROUTED]);
	} else if (status == -ETIMEDOUT) {
		atomic_long_inc(&counts[TIMED_OUT]);
		CHECK(ktime_add_ms(ktime_get(), reloading ? 100 : 0) >= handle->deadline);
	} else {
		atomic_long_inc(&counts[FAILED]);
	}

	if (dice % 128 == 1)
		fsleep(200);
	if (!reloading && dice % 16 == 2)
		rdma_addr_cancel(addr);
	if (dice % 8 == 2) {
		bool taken = reloading || handle->loose ? submit_loose(hash_32(dice, 32)) :
			     submit(handle, hash_32(dice, 32) & ~(2 << 16));

		atomic_long_add(taken, &counts[RESUBMITTED]);
	}

	if (handle->loose) {
		free_handle(handle);
		atomic_long_inc(&counts[FREED]);
		atomic_dec(&nr_loose);
	} else {
		atomic_dec(&handle->running);
	}
}

struct rival {
	struct work_struct work;
	struct handle *handle;
};

static void cancel_as_rival(struct work_struct *work)
{
	struct handle *handle = container_of(work, struct rival, work)->handle;

	rdma_addr_cancel(&handle->addr);
	CHECK(!atomic_read(&handle->running));
}

/* A callback that comes after this finds nothing owed, or freed memory. */
static void cancel(struct handle *handle, bool with_rival)
{
	struct rival rival = { .handle = handle };

	INIT_WORK_ONSTACK(&rival.work, cancel_as_rival);
	if (with_rival)
		queue_work(system_unbound_wq, &rival.work);
	cancel_as_rival(&rival.work);
	if (with_rival)
		flush_work(&rival.work);
	destroy_work_on_stack(&rival.work);

	atomic_long_add(atomic_xchg(&handle->owed, 0), &counts[CANCELLED]);
}

static void step(struct handle **slot, u32 choice, u32 dice)
{
	struct handle *handle = *slot;

	if (choice % 16 == 0) {
		submit_loose(dice);
		return;
	}
	/* Give most of those in flight the time to finish. */
	if (atomic_read(&handle->owed) && choice >> 22 > (READ_ONCE(handle->patient) ? 4 : 100))
		return;

	cancel(handle, !reloading && (choice >> 8) % 64 == 0);
	if (handle->addr.net != READ_ONCE(target) || (choice >> 16) % 32 == 0) {
		free_handle(handle);
		handle = new_handle();
		*slot = handle;
	}

	/* Some are cancelled on their way to the callback. */
	if (submit(handle, dice) && (choice >> 4) % 8 == 0) {
		udelay((choice >> 12) % 16 * 20);
		cancel(handle, false);
	}
}

static int run_requests(void *data)
{
	struct thread *thread = data;
	int i;

	/* Or the worker and the reloads would hardly get a turn. */
	set_user_nice(current, 8);
	for (i = 0; i < HANDLES; i++)
		thread->handles[i] = new_handle();

	while (!kthread_should_stop()) {
		for (i = 0; i < HANDLES; i++)
			step(&thread->handles[prandom_u32_state(&thread->rnd) % HANDLES],
			     prandom_u32_state(&thread->rnd), prandom_u32_state(&thread->rnd));
		fsleep(20000);
	}

	for (i = 0; i < HANDLES; i++) {
		cancel(thread->handles[i], false);
		free_handle(thread->handles[i]);
	}
	return 0;
}

static void update(struct net_device *dev, u32 number, u8 state, u32 dice)
{
	union address host = host_address(number, dice & 4);
	struct neigh_table *table = dice & 4 ? &nd_tbl : &arp_tbl;
	u8 mac[ETH_ALEN];
	struct neighbour *n;

	host_mac(mac, number, dice & 4, dice & 8);
	n = __neigh_lookup(table, dice & 4 ? (void *)&host.in6.sin6_addr : &host.in.sin_addr, dev,
			   true);
	if (n) {
		neigh_update(n, mac, state, NEIGH_UPDATE_F_OVERRIDE, 0);
		neigh_release(n);
	}
}

static void churn(struct net_device *dev, u32 dice)
{
	static const u8 states[] = { NUD_STALE, NUD_FAILED, NUD_DELAY, [3 ... 7] = NUD_REACHABLE };

	if ((dice >> 8) % 64 == 0)
		neigh_changeaddr(dice & 4 ? &nd_tbl : &arp_tbl, dev);
	update(dev, 2, NUD_REACHABLE, dice);
	update(dev, 3 + (dice >> 16) % 3, states[(dice >> 4) % 8], dice);
}

static int run_churn(void *data)
{
	struct thread *thread = data;

	while (!kthread_should_stop()) {
		struct net *net = get_target();
		struct net_device *dev;

		rcu_read_lock();
		dev = dev_get_by_name_rcu(net, "s0");
		if (dev && netif_running(dev))
			churn(dev, prandom_u32_state(&thread->rnd));
		rcu_read_unlock();
		put_net(net);
		/* Each event makes ib_core retry everything, which would take all the time. */
		fsleep(reloading ? 50000 : 10000);
	}
	return 0;
}

static int adopt(const char *value, const struct kernel_param *param)
{
	struct net *old;

	spin_lock(&target_lock);
	old = target;
	WRITE_ONCE(target, get_net(current->nsproxy->net_ns));
	spin_unlock(&target_lock);
	if (old)
		put_net(old);
	return 0;
}

static int show_counts(char *buffer, const struct kernel_param *param)
{
	int i, len = 0;

	for (i = 0; i < NR_COUNTS; i++)
		len += sprintf(buffer + len, "%ld ", atomic_long_read(&counts[i]));
	return len;
}

static const struct kernel_param_ops adopt_ops = { .set = adopt };
static const struct kernel_param_ops counts_ops = { .get = show_counts };
module_param_cb(adopt, &adopt_ops, NULL, 0200);
module_param_cb(counts, &counts_ops, NULL, 0444);

static int __init stress_init(void)
{
	int i;

	adopt(NULL, NULL);
	for (i = 0; i <= THREADS; i++) {
		prandom_seed_state(&threads[i].rnd, seed * 16 + i);
		threads[i].task = kthread_run(i ? run_requests : run_churn, &threads[i], "stress");
		CHECK(!IS_ERR(threads[i].task));
	}
	return 0;
}

static void __exit stress_exit(void)
{
	long ended = 0;
	int i, lost;

	for (i = 0; i <= THREADS; i++)
		kthread_stop(threads[i].task);
	for (i = 0; i < 300 && (lost = atomic_read(&nr_loose)); i++)
		msleep(100);
	CHECK(!lost);

	/* The last callback has to return before its code goes. */
	msleep(200);
	for (i = RESOLVED; i <= CANCELLED; i++)
		ended += atomic_long_read(&counts[i]);
	CHECK(ended == atomic_long_read(&counts[SUBMITTED]));
	put_net(target);
}

module_init(stress_init);
module_exit(stress_exit);

MODULE_DESCRIPTION("Stress test of the RDMA address resolver");
MODULE_LICENSE("Dual BSD/GPL");
