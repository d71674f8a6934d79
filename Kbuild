# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

obj-m := ib_addr.o

# scripts/link-into-kernel reads this list, and puts linked.o in place of the last line.
ib_addr-y := addr.o blocking.o budget.o client.o clock.o entry.o frame.o genl.o hop.o
ib_addr-y += inquiry.o message.o neigh.o netns.o nl.o owner.o ports.o query.o record.o
ib_addr-y += route.o runner.o solicit.o startup.o stats.o table.o
ib_addr-y += redirect.o hush.o

ccflags-y := -I$(src)/include -DIB_ADDR_VERSION='"$(file <$(src)/VERSION)"'
ccflags-$(if $(IB_ADDR_UNTESTED_KERNEL),y) += -DIB_ADDR_UNTESTED_KERNEL

# The folder with include/ and Module.symvers of a vendor's ib_core. Its headers
# must come before the kernel's: with a plain -I, the module would carry the
# vendor's symbol versions, and so load, with the kernel's structure layouts.
ifneq ($(IB_CORE_DIR),)
NOSTDINC_FLAGS += -I$(IB_CORE_DIR)/include -I$(IB_CORE_DIR)/include/uapi
KBUILD_EXTRA_SYMBOLS += $(IB_CORE_DIR)/Module.symvers
endif
