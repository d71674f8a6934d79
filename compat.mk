# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What the target kernel has, for compat.h. Its headers and symbols are asked, since
# a distribution's version code says little about what has been backported.

# $(call ib_addr_has,FEATURE,HEADER,PATTERN) defines IB_ADDR_HAS_FEATURE if HEADER has those words.
ib_addr_has = $(shell grep -qswE '$(strip $3)' $(srctree)/include/$(strip $2) && echo -DIB_ADDR_HAS_$1)
# $(call ib_addr_exports,FEATURE,SYMBOL) does so if modules can use SYMBOL.
ib_addr_exports = $(shell grep -qsw $(strip $2) $(objtree)/Module.symvers && echo -DIB_ADDR_HAS_$1)

ib_addr_features := \
	$(call ib_addr_exports,SET_MEMCG,	int_active_memcg) \
	$(call ib_addr_exports,SCHED_SETATTR,	sched_setattr_nocheck) \
	$(call ib_addr_has,FTRACE_REGS,		linux/ftrace.h,		struct ftrace_regs) \
	$(call ib_addr_has,FTRACE_REGS_JUMP,	linux/ftrace.h,		ftrace_regs_set_instruction_pointer) \
	$(call ib_addr_has,HRTIMER_SETUP,	linux/hrtimer.h,	hrtimer_setup) \
	$(call ib_addr_has,NEIGH_DEV_LIST,	net/neighbour.h,	dev_list) \
	$(call ib_addr_has,NEIGH_RCU_BH,	net/neighbour.h,	rcu_dereference_bh) \
	$(call ib_addr_has,NET_COOKIE,		net/net_namespace.h,	u64\s+net_cookie) \
	$(call ib_addr_has,RB_FIND,		linux/rbtree.h,		rb_find) \
	$(call ib_addr_has,TIMER_DELETE,	linux/timer.h,		timer_delete)

ccflags-y += $(ib_addr_features)

# The folder with include/ and Module.symvers of a vendor's ib_core. Its headers
# must come before the kernel's: with a plain -I, the module would carry the
# vendor's symbol versions, and so load, with the kernel's structure layouts.
ifneq ($(IB_CORE_DIR),)
NOSTDINC_FLAGS += -I$(IB_CORE_DIR)/include $(addprefix -I,$(wildcard $(IB_CORE_DIR)/include/uapi))
override KBUILD_EXTRA_SYMBOLS += $(IB_CORE_DIR)/Module.symvers
ccflags-y += -DIB_ADDR_VENDOR_CORE
endif
