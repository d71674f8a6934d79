/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Every difference between the supported kernels. compat.mk finds out which apply. */
#ifndef _IB_ADDR_COMPAT_H
#define _IB_ADDR_COMPAT_H

#include <linux/ftrace.h>
#include <linux/hrtimer.h>
#include <linux/rbtree.h>
#include <linux/sched/mm.h>
#include <linux/version.h>
#include <net/genetlink.h>
#include <net/neighbour.h>
#include <uapi/linux/sched/types.h>

#define IB_ADDR_KERNEL_FROM(major, minor) (KERNEL_VERSION(major, minor, 0) <= LINUX_VERSION_CODE)

/*
 * Two of the functions that we take over are not exported, so nothing checks
 * that their prototypes still match ours.
 */
#if (!IB_ADDR_KERNEL_FROM(5, 10) || IB_ADDR_KERNEL_FROM(7, 4)) && !defined(IB_ADDR_UNTESTED_KERNEL)
#error "ib_addr supports Linux 5.10 to 7.3. To build it anyway, pass IB_ADDR_UNTESTED_KERNEL=1."
#endif

/*
 * Whether ib_core's own resolver runs callbacks side by side. No header tells,
 * and one at a time suits every caller, so that is the answer where we cannot know.
 */
#ifdef IB_ADDR_VENDOR_CORE
#define IB_ADDR_CORE_IS_PARALLEL false
#else
#define IB_ADDR_CORE_IS_PARALLEL IB_ADDR_KERNEL_FROM(7, 2)
#endif

/* Where the kernel lacks such a flag, no entry has it. */
#ifndef NTF_MANAGED
#define NTF_MANAGED 0
#endif
#ifndef NTF_EXT_VALIDATED
#define NTF_EXT_VALIDATED 0
#endif

#ifdef GENL_MCAST_CAP_NET_ADMIN
#define IB_ADDR_MCAST_NET_ADMIN GENL_MCAST_CAP_NET_ADMIN
#else
#define IB_ADDR_MCAST_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type) (!(info)->attrs[type])
#endif

#ifdef IB_ADDR_HAS_FTRACE_REGS
#define ib_addr_ftrace_regs		ftrace_regs
#define ib_addr_pt_regs(regs)		ftrace_get_regs(regs)
#else
#define ib_addr_ftrace_regs		pt_regs
#define ib_addr_pt_regs(regs)		(regs)
#endif

/* Without the full set of registers, an older ftrace ignores a jump and says nothing. */
#if defined(IB_ADDR_HAS_FTRACE_REGS_JUMP) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
#define IB_ADDR_FTRACE_FLAGS		0
#define ib_addr_ftrace_jump(regs, to)	ftrace_regs_set_instruction_pointer(regs, to)
#define ib_addr_ftrace_arg(regs, n)	ftrace_regs_get_argument(regs, n)
#else
#define IB_ADDR_FTRACE_FLAGS		FTRACE_OPS_FL_SAVE_REGS
#define ib_addr_ftrace_jump(regs, to)	instruction_pointer_set(ib_addr_pt_regs(regs), to)
#define ib_addr_ftrace_arg(regs, n)	regs_get_kernel_argument(ib_addr_pt_regs(regs), n)
#endif

/* A number for a namespace that no later one gets. It may hold a secret, so it stays in the kernel. */
static inline u64 ib_addr_net_cookie(const struct net *net)
{
#ifdef IB_ADDR_HAS_NET_COOKIE
	return net->net_cookie;
#else
	return (u64)net->hash_mix << 32 | net->ns.inum;
#endif
}

/* What a look-up of a neighbour needs besides the RCU read lock, and only for lockdep's sake */
#ifdef IB_ADDR_HAS_NEIGH_RCU_BH
#define ib_addr_neigh_rcu_lock()	rcu_read_lock_bh()
#define ib_addr_neigh_rcu_unlock()	rcu_read_unlock_bh()
#else
#define ib_addr_neigh_rcu_lock()	do { } while (0)
#define ib_addr_neigh_rcu_unlock()	do { } while (0)
#endif

/* Under the RCU read lock, visit the entries of @dev. An older kernel shows those of all devices. */
static inline void ib_addr_neigh_for_each(struct neigh_table *table, const struct net_device *dev,
					  void (*visit)(struct neighbour *, void *), void *data)
{
#ifdef IB_ADDR_HAS_NEIGH_DEV_LIST
	int list = table->family == AF_INET6 ? NEIGH_ND_TABLE : NEIGH_ARP_TABLE;
	struct neighbour *n;

	hlist_for_each_entry_rcu(n, &dev->neighbours[list], dev_list)
		visit(n, data);
#else
	neigh_for_each(table, visit, data);
#endif
}

/* The kernel's own serves interrupts too, through a variable that it may not export. */
#if defined(CONFIG_MEMCG) && !defined(IB_ADDR_HAS_SET_MEMCG)
#define set_active_memcg(memcg) xchg(&current->active_memcg, memcg)
#endif

/* Have a thread wait its turn when it is woken. Where it cannot be told to, that costs only time. */
static inline void ib_addr_never_preempt(struct task_struct *thread)
{
#ifdef IB_ADDR_HAS_SCHED_SETATTR
	sched_setattr_nocheck(thread, &(struct sched_attr){ .sched_policy = SCHED_BATCH });
#endif
}

#ifndef IB_ADDR_HAS_RB_FIND
static inline struct rb_node *rb_find(const void *key, const struct rb_root *root,
				      int (*compare)(const void *, const struct rb_node *))
{
	struct rb_node *at = root->rb_node;
	int order;

	while (at && (order = compare(key, at)))
		at = order < 0 ? at->rb_left : at->rb_right;
	return at;
}

static inline void rb_add(struct rb_node *new, struct rb_root *root,
			  bool (*before)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **slot, *above = NULL;

	for (slot = &root->rb_node; *slot;) {
		above = *slot;
		slot = before(new, above) ? &above->rb_left : &above->rb_right;
	}
	rb_link_node(new, above, slot);
	rb_insert_color(new, root);
}
#endif

#ifndef IB_ADDR_HAS_TIMER_DELETE
#define timer_delete del_timer
#endif

#ifndef IB_ADDR_HAS_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#endif /* _IB_ADDR_COMPAT_H */
