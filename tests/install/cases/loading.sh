# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# When the module loads, and how to keep it from loading.

off_switch=/etc/modprobe.d/ib-addr-off.conf

it_loads_with_the_first_device() {
	modprobe rdma_rxe
	not loaded ib_addr
	start_rdma
	loaded ib_addr
}

an_administrators_rule_for_ib_core_holds() {
	rmmod ib_core
	echo 'install ib_core /bin/false' >/etc/modprobe.d/no-rdma.conf
	not modprobe rdma_rxe
	not modprobe ib_addr
	not loaded ib_core

	echo 'softdep ib_core post: veth' >/etc/modprobe.d/no-rdma.conf
	not loaded veth
	modprobe ib_core
	loaded veth
	rm /etc/modprobe.d/no-rdma.conf
}

rmmod_outlasts_a_modprobe() {
	rmmod ib_addr
	modprobe -a ib_core rdma_ucm
	not loaded ib_addr
	replace_rxe
	loaded ib_addr
}

the_off_switch_works_at_once() {
	echo 'blacklist ib_addr' >$off_switch
	rmmod ib_addr
	replace_rxe
	not loaded ib_addr
}

the_off_switch_outlasts_a_reboot() {
	start_rdma
	not loaded ib_addr
	dkms uninstall "$(dkms_name)"
	dkms install "$(dkms_name)"
	not loaded ib_addr
}

it_can_be_switched_on_again() {
	rm $off_switch
	replace_rxe
	loaded ib_addr
}

module_blacklist_keeps_it_out() {
	start_rdma
	not loaded ib_addr
	says 'Module ib_addr is blacklisted' 0 dmesg
}

autoinstall_survives_a_failed_load() {
	dkms uninstall "$(dkms_name)"
	says 'ib_core keeps its own resolver' 0 /etc/kernel/postinst.d/dkms "$release"
	says ': installed' 0 dkms status
}

no_boot_loads_it_any_more() {
	loaded ib_core
	start_rdma
	not loaded ib_addr
	(($(sysctl -n net.ipv4.neigh.default.gc_thresh3) == 1024))
}
