// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's half of the benchmarks. Write "WORKLOAD COUNT FIRST STRIDE
 * TIMEOUT_MS" to parameters/run, then read two times in nanoseconds from it.
 *
 * The destinations are FIRST, FIRST + STRIDE, and so on. Every result is checked:
 * a host's MAC or GID ends in the last two bytes of its address, and everything
 * else on Ethernet is behind the gateway 10.1.0.2.
 */
#include <linux/delay.h>
#include <linux/if_arp.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/vmalloc.h>
#include <net/arp.h>
#include <net/ndisc.h>
#include <rdma/ib_addr_client.h>

#define GATEWAY 0x0a010002

union address {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_storage storage;
};

static struct {
	union address first;
	unsigned int count, stride, timeout_ms, sleep_ms;
	struct rdma_dev_addr *handles;
	struct net_device *dev;
	atomic_t left, wrong;
	struct completion done;
	ktime_t called;		/* the time of the last callback */
	u64 ns, part_ns;	/* of the whole run, and of what the workload singles out */
} job;

static __be32 *last_word(union address *address)
{
	return address->sa.sa_family == AF_INET ? &address->in.sin_addr.s_addr :
						  &address->in6.sin6_addr.s6_addr32[3];
}

static u32 host(unsigned int i)
{
	return ntohl(*last_word(&job.first)) + i * job.stride;
}

static void check(int status, const struct rdma_dev_addr *addr)
{
	const u8 *end = addr->dst_dev_addr + (addr->dev_type == ARPHRD_INFINIBAND ? 18 : 4);
	u32 expected = addr->network == RDMA_NETWORK_IB ? host(addr - job.handles) : GATEWAY;

	if (status || (end[0] << 8 | end[1]) != (expected & 0xffff))
		atomic_inc(&job.wrong);
}

static void resolved(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *context)
{
	check(status, addr);
	if (job.sleep_ms)
		msleep(job.sleep_ms);
	if (atomic_dec_and_test(&job.left)) {
		job.called = ktime_get();
		complete(&job.done);
	}
}

static void submit(unsigned int from, unsigned int to)
{
	union address dst = job.first;

	atomic_set(&job.left, to - from);
	for (; from < to; from++) {
		*last_word(&dst) = htonl(host(from));
		if (rdma_resolve_ip(NULL, &dst.sa, &job.handles[from], job.timeout_ms, resolved,
				    false, NULL))
			resolved(-EINVAL, NULL, &job.handles[from], NULL);
		cond_resched();
	}
}

static void set_neighbour(union address *address, u8 state)
{
	u32 number = ntohl(*last_word(address));
	u8 mac[ETH_ALEN] = { 2, 0, 0, 0, number >> 8, number };
	bool ipv4 = address->sa.sa_family == AF_INET;
	struct neighbour *n;

	n = __neigh_lookup(ipv4 ? &arp_tbl : &nd_tbl,
			   ipv4 ? (void *)&address->in.sin_addr : &address->in6.sin6_addr, job.dev,
			   true);
	if (!n) {
		atomic_inc(&job.wrong);
		return;
	}
	neigh_update(n, mac, state, NEIGH_UPDATE_F_OVERRIDE | NEIGH_UPDATE_F_ADMIN, 0);
	neigh_release(n);
}

static void plant(u8 state)
{
	union address address = job.first;
	unsigned int i;

	for (i = 0; i < job.count; i++) {
		*last_word(&address) = htonl(host(i));
		set_neighbour(&address, state ?: i & 1 ? NUD_STALE : NUD_NOARP);
		cond_resched();
	}
}

static void run_plant(void)
{
	plant(NUD_REACHABLE);
}

static void run_stale(void)
{
	plant(NUD_STALE);
}

/* With a stride of 0, every update changes the entry and so raises an event. */
static void run_update(void)
{
	plant(0);
}

static void run_churn(void)
{
	unsigned int i;

	for (i = 0; i < job.count; i++) {
		set_neighbour(&job.first, i & 1 ? NUD_STALE : NUD_NOARP);
		fsleep(10000);
	}
}

static void run_burst(void)
{
	submit(0, job.count);
	wait_for_completion(&job.done);
}

static void run_sleepy(void)
{
	job.sleep_ms = 10;
	run_burst();
	job.sleep_ms = 0;
}

/* The part is from each submit to its callback, without the wake-up of this task. */
static void run_serial(void)
{
	unsigned int i;

	for (i = 0; i < job.count; i++) {
		ktime_t start = ktime_get();

		submit(i, i + 1);
		wait_for_completion(&job.done);
		job.part_ns += job.called - start;
	}
}

static void run_blocking(void)
{
	typeof(rdma_resolve_ip_wait) *resolve = symbol_get(rdma_resolve_ip_wait);
	union address dst = job.first;
	unsigned int i;

	if (!resolve) {
		run_serial();
		return;
	}
	for (i = 0; i < job.count; i++) {
		*last_word(&dst) = htonl(host(i));
		check(resolve(NULL, &dst.sa, &job.handles[i], job.timeout_ms), &job.handles[i]);
	}
	symbol_put(rdma_resolve_ip_wait);
}

/* The requests stay, for a later "cancel" or "release". */
static void run_submit(void)
{
	submit(0, job.count);
}

static void run_cancel(void)
{
	unsigned int i;

	/* A prime step visits them all, far apart. */
	for (i = 0; i < job.count; i++) {
		rdma_addr_cancel(&job.handles[(u64)i * 7919 % job.count]);
		cond_resched();
	}
	if (atomic_read(&job.left) != job.count)
		atomic_inc(&job.wrong);
}

/* The gateway answers. The part is the one update, as a softirq would see it. */
static void run_release(void)
{
	union address gateway = { .in = { .sin_family = AF_INET, .sin_addr = { htonl(GATEWAY) } } };
	ktime_t start = ktime_get();

	set_neighbour(&gateway, NUD_REACHABLE);
	job.part_ns = ktime_get() - start;
	wait_for_completion(&job.done);
}

static void wake(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *done)
{
	job.called = ktime_get();
	complete(done);
}

/* For two seconds, how long a hit takes to be called back at worst, whatever else waits */
static void run_watch(void)
{
	union address own = { .in = { .sin_family = AF_INET, .sin_addr = { htonl(GATEWAY - 1) } } };
	ktime_t start, end = ktime_add_ms(ktime_get(), 2000);
	DECLARE_COMPLETION_ONSTACK(done);

	while ((start = ktime_get()) < end) {
		struct rdma_dev_addr addr = { .net = &init_net };

		if (rdma_resolve_ip(NULL, &own.sa, &addr, 0, wake, false, &done))
			atomic_inc(&job.wrong);
		else
			wait_for_completion(&done);
		job.part_ns = max_t(u64, job.part_ns, job.called - start);
		fsleep(1000);
	}
}

static const struct workload {
	const char *name;
	void (*run)(void);
	bool fresh;	/* needs handles of its own */
} workloads[] = {
	{ "plant", run_plant }, { "stale", run_stale }, { "update", run_update },
	{ "churn", run_churn }, { "cancel", run_cancel }, { "release", run_release },
	{ "watch", run_watch }, { "burst", run_burst, true }, { "sleepy", run_sleepy, true },
	{ "serial", run_serial, true }, { "blocking", run_blocking, true },
	{ "submit", run_submit, true },
};

static int start(const char *line, const struct kernel_param *param)
{
	const struct workload *workload = workloads;
	char name[16], first[48];
	unsigned int i;
	ktime_t begin;

	if (sscanf(line, "%15s %u %47s %u %u", name, &job.count, first, &job.stride,
		   &job.timeout_ms) != 5 ||
	    inet_pton_with_scope(&init_net, AF_UNSPEC, first, NULL, &job.first.storage))
		return -EINVAL;
	while (strcmp(workload->name, name))
		if (++workload == workloads + ARRAY_SIZE(workloads))
			return -EINVAL;

	if (workload->fresh) {
		vfree(job.handles);
		job.handles = vzalloc(array_size(job.count, sizeof(*job.handles)));
		if (!job.handles)
			return -ENOMEM;
		for (i = 0; i < job.count; i++)
			job.handles[i].net = &init_net;
		init_completion(&job.done);
	}
	job.dev = dev_get_by_name(&init_net, "e1");
	if (!job.dev)
		return -ENODEV;

	job.part_ns = 0;
	begin = ktime_get();
	workload->run();
	job.ns = ktime_get() - begin;

	dev_put(job.dev);
	return atomic_xchg(&job.wrong, 0) ? -EBADMSG : 0;
}

static int show(char *buffer, const struct kernel_param *param)
{
	return sprintf(buffer, "%llu %llu\n", job.ns, job.part_ns);
}

static const struct kernel_param_ops run_ops = { .set = start, .get = show };
module_param_cb(run, &run_ops, NULL, 0600);

MODULE_DESCRIPTION("Benchmarks of the RDMA address resolver");
MODULE_LICENSE("Dual BSD/GPL");
