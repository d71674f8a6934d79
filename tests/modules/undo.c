// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Play an ftrace that accepts a handler and ignores its jump. Handlers run from
 * the newest to the oldest, so this one has the last word on a later module's.
 */
#include <linux/module.h>

#include "../../compat.h"

static char function[32];
module_param_string(function, function, sizeof(function), 0);

static void notrace go_back(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ib_addr_ftrace_regs *regs)
{
	ib_addr_ftrace_jump(regs, ip + MCOUNT_INSN_SIZE);
}

static struct ftrace_ops ops = { .func = go_back, .flags = IB_ADDR_FTRACE_FLAGS };

static int __init undo_init(void)
{
	return ftrace_set_filter(&ops, function, strlen(function), 0) ?: register_ftrace_function(&ops);
}

static void __exit undo_exit(void)
{
	unregister_ftrace_function(&ops);
	ftrace_set_filter(&ops, NULL, 0, 1);
}

module_init(undo_init);
module_exit(undo_exit);

MODULE_DESCRIPTION("Undoes the take-over of one function");
MODULE_LICENSE("Dual BSD/GPL");
