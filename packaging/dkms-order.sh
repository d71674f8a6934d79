# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034,SC2154 # DKMS sets and reads the variables
# Read by dkms.conf. For a new kernel, wait for OFED, whose headers appear only
# once it is built. To wait for a package that this run does not build is an error.

case ${action_to_run:-$action} in
autoinstall | kernel_postinst)
	for vendor in mlnx-ofed-kernel mlnx-ofa_kernel; do
		if grep -qsiE "^\s*AUTOINSTALL=[\"']?y" "$dkms_tree/$vendor"/*/source/dkms.conf; then
			BUILD_DEPENDS+=("$vendor")
		fi
	done
	;;
esac
