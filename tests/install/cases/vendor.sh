# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# Beside the stand-in for a vendor's ib_core.

vendor=mlnx-ofed-kernel/1

# version_in FILE: of a symbol whose type reaches the structures that were shifted.
version_in() { awk '$2 == "ib_register_client" { print $1 }' "$1" | grep .; }

# built_for kernel|vendor [MODULE]
built_for() {
	local kernel vendor ours

	kernel=$(version_in "/lib/modules/$release/build/Module.symvers")
	vendor=$(version_in /mnt/stand-in/Module.symvers)
	ours=$(modprobe --dump-modversions "${2:-$(modinfo -k "$release" -n ib_addr)}" | version_in -)
	[[ $kernel != "$vendor" && $ours == "${!1}" ]]
}

follow_ib_core() { "/var/lib/dkms/$(dkms_name)/source/packaging/follow-ib-core" "$release"; }

# As for a new kernel, neither is built yet, and ours comes first by name.
dkms_builds_it_after_the_vendor() {
	if [[ ! $(dkms_name) ]]; then
		git clone file:///mnt/ib_addr.git /root/ib_addr
		dkms add /root/ib_addr
	else
		dkms unbuild "$(dkms_name)" -k "$release"
	fi
	# Its modules have no version, so DKMS would not let them replace the kernel's.
	echo "${vendor%/*}" | install -D /dev/stdin /usr/share/dkms/modules_to_force_install/stand-in
	dkms add /mnt/stand-in
	/etc/kernel/postinst.d/dkms "$release"
	built_for vendor
	follow_ib_core >/run/said
	[[ ! -s /run/said ]]
}

make_finds_the_vendor() {
	make -C /root/ib_addr -j"$(nproc)" KDIR="/lib/modules/$release/build"
	built_for vendor /root/ib_addr/ib_addr.ko
}

a_vendor_needs_symbol_versions() {
	mkdir -p /root/headers/include
	cp -rL "/lib/modules/$release/build/include/generated" /root/headers/include/
	touch /root/headers/Makefile
	grep -v ^CONFIG_MODVERSIONS= "/lib/modules/$release/build/.config" >/root/headers/.config
	says 'only with CONFIG_MODVERSIONS' 2 make -C /root/ib_addr KDIR=/root/headers
	says 'needs CONFIG_MODVERSIONS' 77 dkms build "$(dkms_name)" -k 6.1.0-0-amd64 \
		--kernelsourcedir /root/headers
}

# The vendor's headers stay behind.
it_follows_the_vendors_removal() {
	dkms uninstall $vendor -k "$release"
	built_for vendor
	follow_ib_core
	built_for kernel
}

the_vendor_returns_before_a_boot() {
	dkms install $vendor -k "$release"
	built_for kernel
	dpkg -i /mnt/deb/ib-addr-tools_*.deb
	update-initramfs -c -k "$release"
	copy_in_place_of_building /root/ib_addr
}

a_build_for_another_ib_core_never_loads() {
	not modprobe ib_addr
	says 'ib_addr: disagrees about version of symbol' 0 dmesg
}

the_first_device_has_it_built_again() {
	start_rdma
	PATIENCE=180 eventually grep -sx live /sys/module/ib_addr/initstate
	built_for vendor
}

# The name and the MAC both lie behind the stand-in's padding.
it_reads_the_vendors_structures() {
	local output

	output=$(ibaddr resolve 192.0.2.1)
	[[ $output == *rxe0* && $output == *"$(</sys/class/net/e0/address)"* ]]
}
