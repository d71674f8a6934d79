# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module clean tools install-tools install-dkms demo test soak bench deb rpm test-install

module:
	@test -e '$(KDIR)/Makefile' || { \
		echo 'No kernel headers in $(KDIR).'; \
		echo 'Install them (Debian: apt install linux-headers-$(shell uname -r);'; \
		echo 'Fedora: dnf install kernel-devel), or give their folder as KDIR=.'; \
		exit 1; } >&2
	core=$(if $(IB_CORE_DIR),'$(abspath $(IB_CORE_DIR))',$$(packaging/find-ib-core '$(KDIR)')) && \
		$(MAKE) -C '$(KDIR)' M='$(CURDIR)' IB_CORE_DIR="$$core" modules

clean:
	rm -rf build
	test ! -e '$(KDIR)/Makefile' || $(MAKE) -C '$(KDIR)' M='$(CURDIR)' clean

tools install-tools:
	$(MAKE) -C tools O='$(CURDIR)/build/tools' $(if $(filter tools,$@),all,install)

# For the packages: what DKMS builds from, and the header for client modules.
install-dkms: SOURCE = $(DESTDIR)/usr/src/ib-addr-$(file <VERSION)
install-dkms:
	install -d '$(SOURCE)'
	cp -r --parents *.[ch] Kbuild compat.mk Makefile VERSION dkms.conf include \
		$(filter-out packaging/ibaddrd.% %.spec %.toml,$(wildcard packaging/*)) '$(SOURCE)'
	install -Dm644 -t '$(DESTDIR)/usr/include/ib_addr/rdma' include/rdma/ib_addr_client.h

demo:
	@scripts/setup demo
	@scripts/demo

test:
	@scripts/setup test
	@scripts/test

soak:
	@scripts/setup test
	@K='6.12 debug kcsan' T='stress|never_worse' SIZE=soak VM_TIMEOUT=7200 scripts/test

bench:
	@scripts/setup test
	@scripts/bench

deb:
	@scripts/setup deb
	@scripts/deb

# On an RPM system, rpmbuild names what is missing.
rpm:
	@! grep -qx ID=debian /etc/os-release || scripts/setup rpm
	@scripts/rpm

test-install: deb rpm
	@tests/install/run
