/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Every difference between the supported kernels. */
#ifndef _IB_ADDR_COMPAT_H
#define _IB_ADDR_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/version.h>
#include <net/genetlink.h>
#include <net/neighbour.h>

#define IB_ADDR_KERNEL_FROM(major, minor) (KERNEL_VERSION(major, minor, 0) <= LINUX_VERSION_CODE)

/*
 * Two of the functions that we take over are not exported, so nothing checks
 * that their prototypes still match ours.
 */
#if (!IB_ADDR_KERNEL_FROM(6, 1) || IB_ADDR_KERNEL_FROM(7, 4)) && !defined(IB_ADDR_UNTESTED_KERNEL)
#error "ib_addr supports Linux 6.1 to 7.3. To build it anyway, pass IB_ADDR_UNTESTED_KERNEL=1."
#endif

/* Whether ib_core's own resolver runs callbacks side by side */
#define IB_ADDR_CORE_IS_PARALLEL IB_ADDR_KERNEL_FROM(7, 2)

#ifdef NTF_EXT_VALIDATED
#define IB_ADDR_NTF_EXT_VALIDATED NTF_EXT_VALIDATED
#else
#define IB_ADDR_NTF_EXT_VALIDATED 0
#endif

#ifdef GENL_MCAST_CAP_NET_ADMIN
#define IB_ADDR_MCAST_NET_ADMIN GENL_MCAST_CAP_NET_ADMIN
#else
#define IB_ADDR_MCAST_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

#if IB_ADDR_KERNEL_FROM(6, 2)
#define ib_addr_ftrace_jump(fregs, to) ftrace_regs_set_instruction_pointer(fregs, to)
#define ib_addr_ftrace_arg(fregs, n) ftrace_regs_get_argument(fregs, n)
#else
#define ib_addr_ftrace_jump(fregs, to) ftrace_instruction_pointer_set(fregs, to)
#define ib_addr_ftrace_arg(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#endif

#if !IB_ADDR_KERNEL_FROM(6, 2)
#define timer_delete del_timer
#endif

static inline void ib_addr_hrtimer_setup(struct hrtimer *timer,
					 enum hrtimer_restart (*function)(struct hrtimer *),
					 enum hrtimer_mode mode)
{
#if IB_ADDR_KERNEL_FROM(6, 13)
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

#endif /* _IB_ADDR_COMPAT_H */
