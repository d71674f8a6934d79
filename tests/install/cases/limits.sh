# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# The limits of the neighbour tables.

v4=net.ipv4.neigh.default v6=net.ipv6.neigh.default

limit_is() { [[ $(sysctl -n "$1") == "$2" ]]; }

# Before an installation: one limit raised by hand, and one kept low on purpose.
tune_some_limits() {
	sysctl -w $v6.gc_thresh3=200000
	echo 'net/ipv6/neigh/default/gc_thresh1=200' >/etc/sysctl.d/00-cluster.conf
	sysctl -p /etc/sysctl.d/00-cluster.conf
}

installing_raised_only_the_default_limits() {
	for _ in before after; do
		limit_is $v4.gc_thresh1 8192
		limit_is $v4.gc_thresh2 49152
		limit_is $v4.gc_thresh3 65536
		limit_is $v6.gc_thresh1 200
		limit_is $v6.gc_thresh2 49152
		limit_is $v6.gc_thresh3 200000
		systemctl restart systemd-sysctl
	done
}

the_limits_yield_to_other_files() {
	local install=(/usr/src/ib-addr-*/packaging/neigh-limits install)

	sysctl -w $v4.gc_thresh3=1024
	ln -s /dev/null /etc/sysctl.d/00-00-ib-addr.conf
	"${install[@]}"
	limit_is $v4.gc_thresh3 1024

	rm /etc/sysctl.d/00-00-ib-addr.conf
	echo "#$v4.gc_thresh3 = 1024" >>/etc/sysctl.conf
	"${install[@]}"
	limit_is $v4.gc_thresh3 65536
}

an_administrators_limit_wins_at_boot() {
	limit_is $v6.gc_thresh1 200
	limit_is $v4.gc_thresh1 8192
}

# One namespace answers ARP for the whole subnet.
a_fresh_host_finds_4096_peers() {
	ip netns add peers
	ip link set e1 netns peers
	ip address add 10.9.255.254/16 dev e0
	ip -n peers -batch - <<-EOF
		link set lo up
		link set e1 up
		address add 10.9.255.253/16 dev e1
		route add local 10.9.0.0/18 dev lo
	EOF
	printf '%s\n' 10.9.{1..32}.{1..128} >/run/peers
	ibaddr check /run/peers echo off timeout 30000
	(($(ip -4 neighbour show dev e0 | grep -c lladdr) >= 4096))
}
