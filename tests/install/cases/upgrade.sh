# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# Upgrades from 0.1.1, whose softdep rule put the module into the initramfs.

the_initramfs_takes_0_1_1() {
	update-initramfs -c -k "$release"
	in_image ib_addr.ko
	in_image ib-addr-softdep.conf
}

the_packages_of_0_1_1_enter_the_initramfs() {
	dpkg -i /mnt/deb-0.1.1/*.deb
	the_initramfs_takes_0_1_1
}

a_clone_of_0_1_1_enters_the_initramfs() {
	dkms install /mnt/0.1.1 -k "$release"
	the_initramfs_takes_0_1_1
}

the_new_packages_source_builds() {
	local source

	dpkg-deb -x /mnt/deb/ib-addr-dkms_*.deb /root/new
	source=$(echo /root/new/usr/src/*)
	make -j"$(nproc)" -C "/lib/modules/$release/build" M="$source"
	copy_in_place_of_building "$source"
}

an_upgrade_replaces_the_running_module() {
	local old

	old=$(stat -c %i /sys/module/ib_addr)
	start_rdma
	tune_some_limits
	dpkg -i /mnt/deb/*.deb
	loaded ib_addr
	[[ $(stat -c %i /sys/module/ib_addr) != "$old" ]]
}

a_clone_replaces_0_1_1() {
	git clone file:///mnt/ib_addr.git /root/ib_addr
	dkms install /root/ib_addr -k "$release"
	no_softdep_is_left
	dkms remove ib-addr/0.1.1 --all
	rm -r /usr/src/ib-addr-0.1.1
	[[ $(modinfo -k "$release" -F version ib_addr) == "$(</root/ib_addr/VERSION)" ]]
}

no_softdep_is_left() {
	[[ $(cat /etc/modprobe.d/* /lib/modprobe.d/*) != *ib_addr* ]]
	not in_image ib_addr.ko
	not in_image ib-addr-softdep.conf
}
