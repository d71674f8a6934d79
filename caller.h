/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Who made a request, in a form that outlives the process and pins nothing. */
#ifndef _IB_ADDR_CALLER_H
#define _IB_ADDR_CALLER_H

#include "addr.h"

struct ib_addr_caller {
	kuid_t uid;		/* invalid for the kernel's own */
	pid_t pid;		/* in the initial namespace */

	/* The rest is zero if the process had gone. */
	u64 started;
	unsigned int pid_ns;	/* the inode number of its own namespace */
	pid_t inner_pid;	/* and its number there */
	char comm[TASK_COMM_LEN];
	char cgroup[IB_ADDR_CGROUP_SIZE];
};

void ib_addr_caller_describe(struct ib_addr_caller *caller, ktime_t asked);
pid_t ib_addr_caller_pid(const struct ib_addr_caller *caller, struct pid_namespace *ns);

#endif /* _IB_ADDR_CALLER_H */
