# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# Installing and removing, in each of the three ways.

is_set_up() {
	dkms_installed
	[[ -s /usr/lib/udev/rules.d/90-ib-addr.rules && -s /usr/lib/sysctl.d/00-00-ib-addr.conf ]]
}

build_ulp() {
	cp -r /mnt/ulp /root/
	make -C /root/ulp KVER="$release" "$@"
	[[ $(modinfo -F depends /root/ulp/*.ko) == *ib_addr* ]]
}

a_ulp_builds_against_the_packages() { build_ulp; }

a_ulp_builds_against_a_clone() { build_ulp IB_ADDR_INCLUDE="$(echo /usr/src/ib-addr-*/include)"; }

the_tools_install_beside_it() {
	dpkg -i /mnt/deb/ib-addr-tools_*.deb
	ibaddr --version
}

the_packages_install_with_that_dkms() {
	dpkg -i "/mnt/${step% *}.deb"
	dpkg -i /mnt/deb/*.deb
	is_set_up
}

# skips RELEASE NEED: the running kernel's configuration without NEED, under
# another name. The hook is the one that a kernel's package runs.
skips() {
	local said="kernel $1, which keeps its own resolver; needs $2" excluded=77

	[[ $step != dkms-2.8* ]] || excluded=9
	mkdir -p "/lib/modules/$1/build/include"
	grep -v "^$2[=A-Z]" "/lib/modules/$release/build/.config" >"/lib/modules/$1/build/.config"
	says "$said" 0 /etc/kernel/postinst.d/dkms "$1"
	[[ $step != dkms-3.2* ]] || says "$said" 0 dkms kernel_postinst -k "$1"
	says "$said" $excluded dkms build "$(dkms_name)" -k "$1"
	rm -r "/lib/modules/${1:?}"
}

unsupported_kernels_are_skipped() {
	skips 5.9.0-1-amd64 'Linux 5.10 to 7.3'
	skips 7.4.0-1-amd64 'Linux 5.10 to 7.3'
	skips 7.3.0-1-amd64 CONFIG_INFINIBAND
	skips 5.14.0-1-amd64 CONFIG_DYNAMIC_FTRACE_WITH_
}

a_purge_cleans_the_initramfs() {
	echo ib_addr >>/etc/initramfs-tools/modules
	update-initramfs -c -k "$release"
	in_image ib_addr.ko
	dpkg --purge ib-addr-dkms ib-addr-tools
	nothing_is_left
}

purge_unloads_it() {
	dpkg --purge ib-addr-dkms ib-addr-tools
	not loaded ib_addr
	not pgrep -x ibaddrd
	nothing_is_left
}

dkms_uninstall_spares_a_module_in_use() {
	insmod /root/ulp/*.ko peer=192.0.2.1
	says 'the loaded module stays' 0 dkms uninstall "$(dkms_name)"
	rping_through_ib_addr
	rmmod /root/ulp/*.ko
	dkms install "$(dkms_name)"
}

dkms_remove_unloads_it() {
	local name

	name=$(dkms_name)
	loaded ib_addr
	dkms remove "$name" --all
	not loaded ib_addr
	rm -r "/usr/src/${name/\//-}"
	dpkg --purge ib-addr-tools
	nothing_is_left
}

# RPM's database does not know Debian's packages. The script stands in for
# RHEL's, which DKMS calls unless weak modules are off.
the_rpms_install() {
	printf '#!/bin/sh\ntouch /root/weak-modules-ran\n' | install /dev/stdin /usr/sbin/weak-modules
	rpm --install --nodeps /mnt/rpm/*.rpm
	is_set_up
	[[ ! -e /root/weak-modules-ran ]]
	systemctl is-enabled ibaddrd
}

a_reinstall_cleans_a_dracut_image() {
	dpkg --purge initramfs-tools initramfs-tools-core
	printf '%s\n' 'hostonly=no' 'compress="zstd -1"' 'dracutmodules="base kernel-modules rootfs-block"' \
		'drivers+=" crc32c_generic ext4 ib_core virtio_blk virtio_pci "' >/etc/dracut.conf.d/small.conf
	dracut --add-drivers ib_addr "$image" "$release"
	in_image ib_addr.ko
	rpm --reinstall --nodeps /mnt/rpm/*.rpm
	is_set_up
	not in_image ib_addr.ko
	systemctl is-enabled ibaddrd
}

erasing_the_rpms_unloads_it() {
	rpm --erase ib-addr-dkms ib-addr-tools
	not loaded ib_addr
	not pgrep -x ibaddrd
	# RPM keeps a configuration file that was edited.
	rm /etc/default/ibaddrd.rpmsave
	nothing_is_left
}
