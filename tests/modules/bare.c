// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The benchmarks' limit: a resolver that does nothing but what any must. It asks
 * the kernel for the route and the neighbour, calls back from another thread, and
 * waits for the answer to one frame if the peer is cold or STALE.
 *
 * Unless it is told to spare the link, it probes all STALE entries at the first. It has
 * no deadline, retry, failure or fairness, and knows only the initial namespace.
 */
#include <linux/hashtable.h>
#include <linux/module.h>
#include <net/ip6_route.h>
#include <net/netevent.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "../../budget.h"
#include "../../frame.c"

#define GRACE	msecs_to_jiffies(150)
#define MAX_STALE 1024

struct waiter {
	union {
		struct llist_node node;
		struct hlist_node index;
	};
	union ib_addr_sockaddr src, dst;
	struct rdma_dev_addr *addr;
	rdma_addr_callback_t callback;
	void *context;
};

struct sweep {
	const struct net_device *dev;
	struct neighbour *found[MAX_STALE];
	int count;
};

/* It is told what comes, and calls a burst back on the other CPU, once a tick. */
static bool in_bursts;
module_param(in_bursts, bool, 0600);

/* Or that one task will cancel all that waits, which is then only indexed, without a lock. */
static bool for_cancel;
module_param(for_cancel, bool, 0600);

/* Or to ask only for the first two peers of one caller, and then to keep within the probe budget. */
static bool sparing;
module_param(sparing, bool, 0600);

static unsigned int nr_spared;
static atomic_t unanswered;

static DEFINE_HASHTABLE(doomed, 16);
static DECLARE_WAIT_QUEUE_HEAD(answers);
static LLIST_HEAD(waiting);
static LLIST_HEAD(finished);

static bool is_valid(const struct neighbour *n)
{
	return READ_ONCE(n->nud_state) & NUD_VALID;
}

static struct neighbour *look_up(const union ib_addr_sockaddr *to, union ib_addr_sockaddr *from,
				 struct rdma_dev_addr *addr)
{
	struct flowi4 flow4 = { .daddr = to->in.sin_addr.s_addr };
	bool ipv4 = to->sa.sa_family == AF_INET;
	struct dst_entry *dst;
	struct neighbour *n;

	from->sa.sa_family = to->sa.sa_family;
	if (ipv4) {
		struct rtable *rt = __ip_route_output_key(&init_net, &flow4);

		dst = &rt->dst;
		from->in.sin_addr.s_addr = flow4.saddr;
		addr->network = rt->rt_uses_gateway ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IB;
	} else {
		struct flowi6 flow6 = { .daddr = to->in6.sin6_addr };

		dst = ip6_dst_lookup_flow(&init_net, NULL, &flow6, NULL);
		from->in6.sin6_addr = flow6.saddr;
	}
	n = dst_neigh_lookup(dst, ipv4 ? (const void *)&flow4.daddr : &to->in6.sin6_addr);
	dst_release(dst);

	if (!is_valid(n))
		neigh_event_send(n, NULL);
	return n;
}

static bool try(struct waiter *waiter)
{
	struct rdma_dev_addr *addr = waiter->addr;
	struct neighbour *n = look_up(&waiter->dst, &waiter->src, addr);
	bool valid = is_valid(n);

	addr->bound_dev_if = n->dev->ifindex;
	addr->dev_type = n->dev->type;
	memcpy(addr->dst_dev_addr, n->ha, ETH_ALEN);
	neigh_release(n);
	return valid;
}

static void finish(struct waiter *waiter)
{
	waiter->callback(0, &waiter->src.sa, waiter->addr, waiter->context);
	kfree(waiter);
}

static void finish_all(struct work_struct *work)
{
	struct waiter *waiter, *next;

	llist_for_each_entry_safe(waiter, next, llist_del_all(&finished), node)
		finish(waiter);
}

static void retry_all(struct work_struct *work)
{
	struct waiter *waiter, *next;

	llist_for_each_entry_safe(waiter, next, llist_del_all(&waiting), node) {
		if (try(waiter))
			finish(waiter);
		else
			llist_add(&waiter->node, &waiting);
	}
}

static DECLARE_DELAYED_WORK(finish_work, finish_all);
static DECLARE_WORK(retry_work, retry_all);

static int resolve(struct sockaddr *src, const struct sockaddr *dst, struct rdma_dev_addr *addr,
		   unsigned long timeout_ms, rdma_addr_callback_t callback, bool by_gid, void *context)
{
	struct waiter *waiter = kmalloc(sizeof(*waiter), GFP_KERNEL | __GFP_NOFAIL);

	*waiter = (struct waiter){ .addr = addr, .callback = callback, .context = context };
	memcpy(&waiter->dst, dst, ib_addr_sockaddr_size(dst));

	if (try(waiter)) {
		if (llist_add(&waiter->node, &finished))
			queue_delayed_work_on(raw_smp_processor_id() ^ in_bursts, system_long_wq,
					      &finish_work, in_bursts);
	} else if (for_cancel) {
		hash_add(doomed, &waiter->index, (unsigned long)addr);
	} else {
		llist_add(&waiter->node, &waiting);
	}
	return 0;
}

static void cancel(struct rdma_dev_addr *addr)
{
	struct waiter *waiter;

	hash_for_each_possible(doomed, waiter, index, (unsigned long)addr) {
		if (waiter->addr == addr) {
			hash_del(&waiter->index);
			kfree(waiter);
			break;
		}
	}
}

static void gather(struct neighbour *n, void *data)
{
	struct sweep *sweep = data;

	if (n->dev == sweep->dev && n->nud_state == NUD_STALE && sweep->count < MAX_STALE &&
	    !atomic_xchg(&n->probes, 1)) {
		n->used = jiffies;
		sweep->found[sweep->count++] = neigh_clone(n);
	}
}

static void probe_all(struct neighbour *first, const struct in6_addr *src)
{
	struct sweep *sweep = kzalloc(sizeof(*sweep), GFP_KERNEL | __GFP_NOFAIL);

	sweep->dev = first->dev;
	if (sparing && ++nr_spared % 3)
		gather(first, sweep);
	else
		neigh_for_each(first->tbl, gather, sweep);
	while (sweep->count--) {
		struct neighbour *n = sweep->found[sweep->count];

		if (sparing) {
			if (!wait_event_timeout(answers,
						atomic_read(&unanswered) < IB_ADDR_PROBES_AT_ONCE, GRACE))
				atomic_set(&unanswered, 0);
			atomic_inc(&unanswered);
		}
		ib_addr_frame_send(n, src, n->ha);
		neigh_release(n);
	}
	kfree(sweep);
}

static int find_mac(const union ib_gid *sgid, const union ib_gid *dgid, u8 *dmac,
		    const struct ib_gid_attr *sgid_attr, int *hoplimit)
{
	union ib_addr_sockaddr src, dst;
	struct rdma_dev_addr addr;
	struct neighbour *n;

	rdma_gid2ip((struct sockaddr *)&dst, dgid);
	n = look_up(&dst, &src, &addr);
	if (n->nud_state == NUD_STALE && !atomic_read(&n->probes))
		probe_all(n, (const struct in6_addr *)sgid);
	wait_event(answers, is_valid(n));
	wait_event_timeout(answers, READ_ONCE(n->nud_state) != NUD_STALE,
			   max_t(long, n->used + GRACE - jiffies, 0));
	memcpy(dmac, n->ha, ETH_ALEN);
	neigh_release(n);
	return 0;
}

static int neigh_event(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == NETEVENT_NEIGH_UPDATE) {
		if (sparing)
			atomic_dec_if_positive(&unanswered);
		wake_up(&answers);
		if (!llist_empty(&waiting))
			queue_work(system_long_wq, &retry_work);
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = neigh_event };

static struct hook {
	char name[32];
	const void *ours;
	struct ftrace_ops ops;
} hooks[] = {
	{ "rdma_resolve_ip", resolve }, { "rdma_addr_cancel", cancel },
	{ "rdma_addr_find_l2_eth_by_grh", find_mac },
};

static void notrace divert(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			   struct ib_addr_ftrace_regs *regs)
{
	ib_addr_ftrace_jump(regs, (unsigned long)container_of(ops, struct hook, ops)->ours);
}

static int __init bare_init(void)
{
	struct hook *hook;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		hook->ops.func = divert;
		hook->ops.flags = FTRACE_OPS_FL_IPMODIFY | IB_ADDR_FTRACE_FLAGS;
		/* The guest panics at a warning. */
		WARN_ON(ftrace_set_filter(&hook->ops, hook->name, strlen(hook->name), 0) ||
			register_ftrace_function(&hook->ops));
	}
	return register_netevent_notifier(&notifier);
}

static void __exit bare_exit(void)
{
	struct hook *hook;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		unregister_ftrace_function(&hook->ops);
		ftrace_set_filter(&hook->ops, NULL, 0, 1);
	}
	unregister_netevent_notifier(&notifier);
	flush_work(&retry_work);
	flush_delayed_work(&finish_work);
}

module_init(bare_init);
module_exit(bare_exit);

MODULE_DESCRIPTION("The least that an RDMA address resolver can do");
MODULE_LICENSE("Dual BSD/GPL");
