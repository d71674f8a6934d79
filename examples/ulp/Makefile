# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A client of ib_addr needs its header, and the symbol versions of its build for this kernel.

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
IB_ADDR_INCLUDE ?= /usr/include/ib_addr
IB_ADDR_SYMVERS ?= /var/lib/dkms/ib-addr/kernel-$(KVER)-$(shell uname -m)/module/Module.symvers

.PHONY: modules clean

modules: $(IB_ADDR_INCLUDE)/rdma/ib_addr_client.h $(IB_ADDR_SYMVERS)
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' IB_ADDR_INCLUDE='$(abspath $(IB_ADDR_INCLUDE))' \
		KBUILD_EXTRA_SYMBOLS='$(abspath $(IB_ADDR_SYMVERS))' modules

clean:
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' clean

$(IB_ADDR_INCLUDE)/rdma/ib_addr_client.h $(IB_ADDR_SYMVERS):
	$(error $@ is missing. Install ib_addr, or set IB_ADDR_INCLUDE and IB_ADDR_SYMVERS)
