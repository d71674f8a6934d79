# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# The service.

daemon() { systemctl show --value -p "$1" ibaddrd; }
daemon_said() { [[ $(journalctl -b -u ibaddrd) == *"ibaddrd: $1"* ]]; }
daemon_is() { [[ $(daemon ActiveState) == "$1" ]]; }
active_since() { systemctl show --value -p ActiveEnterTimestampMonotonic "$1"; }

ibaddrd_stays_off_without_a_table() {
	systemctl start ibaddrd
	[[ $(daemon ActiveState) == inactive && $(daemon ConditionResult) == no ]]
}

ibaddrd_runs_confined() {
	local status

	echo '192.0.2.7 fe80::7' >"$hosts"
	: >/etc/rdma/paths.cfg
	echo 'OPTIONS="--paths /etc/rdma/paths.cfg"' >>/etc/default/ibaddrd
	systemctl start ibaddrd
	eventually daemon_said ready
	daemon_said /etc/rdma/paths.cfg

	status=/proc/$(daemon MainPID)/status
	grep -P '^Uid:\t[1-9]' "$status"
	grep -P '^CapEff:\t0+1000$' "$status"
	grep -P '^CapBnd:\t0+1000$' "$status"
	grep -P '^Seccomp:\t2$' "$status"
}

ibaddrd_reloads_only_good_tables() {
	local pid

	pid=$(daemon MainPID)
	echo nonsense >"$hosts"
	not systemctl reload ibaddrd
	echo '192.0.2.8 fe80::8' >"$hosts"
	systemctl reload ibaddrd
	eventually daemon_said reloaded
	[[ $(daemon MainPID) == "$pid" ]]
}

# A FIFO is a table that takes as long to read as we like.
ibaddrd_holds_back_the_hardware_target() {
	rdma link delete rxe0
	eventually not systemctl is-active rdma-hw.target
	systemctl stop ibaddrd
	rm "$hosts"
	mkfifo -m 644 "$hosts"
	add_rxe
	eventually daemon_is activating
	sleep 2
	not systemctl is-active rdma-hw.target

	echo '192.0.2.7 fe80::7' | timeout 30 tee "$hosts"
	eventually systemctl is-active rdma-hw.target
	daemon_is active
	rm "$hosts"
	echo '192.0.2.7 fe80::7' >"$hosts"

	# For the next boot: as if udev had found an RDMA card early.
	systemctl add-wants sysinit.target rdma-hw.target
}

ibaddrd_was_ready_before_the_network() {
	rm /etc/systemd/system/sysinit.target.wants/rdma-hw.target
	daemon_is active
	(($(active_since ibaddrd) <= $(active_since network-pre.target)))
	(($(active_since ibaddrd) <= $(active_since sysinit.target)))
	[[ $(journalctl -b) != *'ordering cycle'* ]]
}
