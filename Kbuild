# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

obj-m := ib_addr.o

# scripts/link-into-kernel reads this list, and puts linked.o in place of redirect.o.
ib_addr-y := addr.o blocking.o client.o control.o core.o gid.o main.o neigh.o nl.o
ib_addr-y += probe.o query.o redirect.o route.o runner.o stats.o wait.o

ccflags-y := -I$(src)/include -DIB_ADDR_VERSION='"$(file <$(src)/VERSION)"'
ccflags-$(if $(IB_ADDR_UNTESTED_KERNEL),y) += -DIB_ADDR_UNTESTED_KERNEL
