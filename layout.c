// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Refusing an ib_core whose structures may differ from those that we were built with. */
#define pr_fmt(fmt) "ib_addr: " fmt

#include <linux/kobject.h>
#include <linux/module.h>

#include "layout.h"

/* Our imports keep ib_core loaded. If it is built in, it has no struct module. */
static bool __init core_is_out_of_tree(void)
{
	struct kobject *kobj = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, "ib_core");
	const struct module *core = kobj ? container_of(kobj, struct module_kobject, kobj)->mod : NULL;
	bool found = core && test_bit(TAINT_OOT_MODULE, &core->taints);

	kobject_put(kobj);
	return found;
}

/* With symbol versions, the loader has compared the structures already. */
int __init ib_addr_check_layout(void)
{
	if (IS_ENABLED(CONFIG_MODVERSIONS) || !core_is_out_of_tree())
		return 0;

	pr_err("this ib_core is not the kernel's own, and without CONFIG_MODVERSIONS nothing shows that its structures match ours\n");
	return -ENOEXEC;
}
