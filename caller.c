// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A query keeps only its caller's user and process ID. The rest is looked up
 * when somebody wants to know, so a request that succeeds never pays for it.
 */
#include <linux/cgroup.h>
#include <linux/pid_namespace.h>

#include "caller.h"

/* Numbers are reused, so a process counts only if it had started by @time. */
static struct task_struct *find_process(struct pid *pid, u64 time)
{
	struct task_struct *task = pid_task(pid, PIDTYPE_PID);

	return task && task->start_time <= time ? task : NULL;
}

/*
 * With cgroup v1 a task is in several hierarchies, and only those that the job's
 * manager uses name the job. They lead deepest. With v2 that is the default one.
 */
static void read_cgroup(struct task_struct *task, char *path, size_t size)
{
#ifdef CONFIG_CGROUPS
	struct css_set *set = rcu_dereference(task->cgroups);
	struct cgroup *deepest = set->dfl_cgrp;
	int i;

	for (i = 0; i < CGROUP_SUBSYS_COUNT; i++) {
		struct cgroup *cgroup = READ_ONCE(set->subsys[i]->cgroup);

		if (cgroup->level > deepest->level)
			deepest = cgroup;
	}
	cgroup_path(deepest, path, size);
#endif
}

/* Complete a caller that has its IDs and had @asked by then. Under the RCU read lock. */
void ib_addr_caller_describe(struct ib_addr_caller *caller, ktime_t asked)
{
	struct pid *pid = find_pid_ns(caller->pid, &init_pid_ns);
	struct task_struct *task = find_process(pid, asked);

	if (!task)
		return;

	caller->started = task->start_time;
	caller->pid_ns = ns_of_pid(pid)->ns.inum;
	caller->inner_pid = pid_nr_ns(pid, ns_of_pid(pid));
	get_task_comm(caller->comm, task);
	read_cgroup(task, caller->cgroup, sizeof(caller->cgroup));
}

/* Return: the number that the caller has or had in @ns, or 0 if it is a stranger there */
pid_t ib_addr_caller_pid(const struct ib_addr_caller *caller, struct pid_namespace *ns)
{
	struct pid *pid;
	pid_t nr = 0;

	if (ns == &init_pid_ns)
		return caller->pid;

	rcu_read_lock();
	pid = find_pid_ns(caller->pid, &init_pid_ns);
	/* A later namespace may get the same inode number, but its init is younger. */
	if (caller->pid_ns == ns->ns.inum && find_process(find_pid_ns(1, ns), caller->started))
		nr = caller->inner_pid;
	else if (find_process(pid, caller->started))
		nr = pid_nr_ns(pid, ns);
	rcu_read_unlock();

	return nr;
}
