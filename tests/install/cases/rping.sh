# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Which resolver serves a connection.

cm_listens() { [[ $(rdma resource show cm_id) == *LISTEN* ]]; }

cm_resolved() { ibaddr stats | awk '$1 == "cm" { print $2 + $3 }'; }

# On its way out, rping may close its event channel under its own thread.
three_pings() {
	local output

	output=$(timeout 60 rping "$1" -a 192.0.2.1 -C 3 -Vv 2>&1) ||
		[[ $output == *'rdma_get_cm_event: Bad file descriptor'* ]]
	[[ $output == *rdma-ping-2* ]]
}

ping_rdma() {
	three_pings -s &
	eventually cm_listens
	three_pings -c
	wait $!
}

rping_through_ib_addr() {
	local before

	before=$(cm_resolved)
	ping_rdma
	(($(cm_resolved) > before))
}

rping_through_ib_core() {
	not loaded ib_addr
	ping_rdma
}
