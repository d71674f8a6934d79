// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Make one call of ib_addr.ko into the kernel fail: the @nth, counted over all
 * the functions named. Their kprobes have a post-handler, so with nth=0 this
 * module also plays a rival that holds a function's instruction pointer.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

#define MAX_FUNCTIONS 24

static char *give_null[MAX_FUNCTIONS], *give_errno[MAX_FUNCTIONS];
static int nr_give_null, nr_give_errno;
module_param_array(give_null, charp, &nr_give_null, 0);
module_param_array(give_errno, charp, &nr_give_errno, 0);

/* So many of give_null, from the first, fail at every call and are not counted */
static int always;
module_param(always, int, 0);

/* Counts down, and is 0 once the call has failed */
static int nth;
module_param(nth, int, 0644);

/* Whether the module's exit function is fair game too */
static bool while_unloading;
module_param(while_unloading, bool, 0);

static char failed[KSYM_NAME_LEN];
module_param_string(failed, failed, sizeof(failed), 0444);

static struct kprobe kprobes[2 * MAX_FUNCTIONS], *registered[2 * MAX_FUNCTIONS];
static int nr_kprobes;
static struct module *victim;

static notrace long return_null(void)
{
	return 0;
}

static notrace long return_errno(void)
{
	return -ENOMEM;
}

/* Only a slow load moves ib_core's notifier. Those calls would shift the count, and spare another. */
static bool is_hushing(const struct kprobe *kprobe, const struct pt_regs *regs, struct module *module)
{
	return !strcmp(kprobe->symbol_name, "register_netevent_notifier") &&
	       !within_module(regs->di, module);
}

static int before_call(struct kprobe *kprobe, struct pt_regs *regs)
{
	unsigned long caller = READ_ONCE_NOCHECK(*(unsigned long *)regs->sp);
	struct module *module = READ_ONCE(victim);

	if (!module || !within_module(caller, module) || is_hushing(kprobe, regs, module))
		return 0;

	if (kprobe - kprobes >= always) {
		if (!nth || --nth)
			return 0;
		strscpy(failed, kprobe->symbol_name, sizeof(failed));
	}
	regs->ip = (unsigned long)(kprobe - kprobes < nr_give_null ? return_null : return_errno);
	return 1;
}

static void after_call(struct kprobe *kprobe, struct pt_regs *regs, unsigned long flags)
{
}

static int module_event(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *module = data;

	if (!strcmp(module->name, "ib_addr"))
		WRITE_ONCE(victim, state == MODULE_STATE_GOING && !while_unloading ? NULL : module);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = {
	.notifier_call = module_event,
};

static int __init inject_init(void)
{
	int i, err;

	nr_kprobes = nr_give_null + nr_give_errno;
	for (i = 0; i < nr_kprobes; i++) {
		kprobes[i].symbol_name = i < nr_give_null ? give_null[i] :
							    give_errno[i - nr_give_null];
		kprobes[i].pre_handler = before_call;
		kprobes[i].post_handler = after_call;
		registered[i] = &kprobes[i];
	}
	err = register_kprobes(registered, nr_kprobes);
	return err ?: register_module_notifier(&module_notifier);
}

static void __exit inject_exit(void)
{
	unregister_module_notifier(&module_notifier);
	unregister_kprobes(registered, nr_kprobes);
}

module_init(inject_init);
module_exit(inject_exit);

MODULE_DESCRIPTION("Fault injection for ib_addr");
MODULE_LICENSE("Dual BSD/GPL");
