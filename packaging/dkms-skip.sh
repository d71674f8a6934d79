# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034,SC2154 # DKMS sets and reads the variables
# Read by dkms.conf. DKMS does not say which BUILD_EXCLUSIVE line a kernel
# fails, so say it here. DKMS 2.8 cannot test a kernel's options, so do that too.

# skip RELEASE HEADERS: if that kernel will not do, say why and succeed.
skip() {
	local needs=() option

	[[ $1 =~ $BUILD_EXCLUSIVE_KERNEL ]] || needs+=("Linux 6.1 to 7.3")
	[[ ${arch:-$(uname -m)} =~ $BUILD_EXCLUSIVE_ARCH ]] || needs+=(x86-64)
	for option in $IB_ADDR_NEEDS_CONFIG; do
		[[ ! -e $2/.config ]] || grep -q "^$option=[ym]" "$2/.config" || needs+=("$option")
	done
	"${BASH_SOURCE%/*}/find-ib-core" "$2" &>/dev/null ||
		needs+=("CONFIG_MODVERSIONS beside a vendor's ib_core")
	((${#needs[@]})) || return

	printf -v needs ', %s' "${needs[@]}"
	echo "ib_addr: skipping kernel $1, which keeps its own resolver; needs ${needs[0]#, }" >&2
}

# DKMS 2.8 takes a list of actions, and keeps the present one under another name.
case ${action_to_run:-$action} in
build | install | match)
	skip "$kernelver" "$kernel_source_dir" && BUILD_EXCLUSIVE_KERNEL='^$'
	;;
autoinstall | kernel_postinst)
	# Debian 12's DKMS counts an excluded kernel as an error, which would abort
	# the installation of that kernel's package, so stay out of the run. It
	# hides the new kernel's release behind a local variable of the same name.
	target=$(unset kernelver && echo "$kernelver")
	target=${target:-$kernelver}
	skip "$target" "$install_tree/$target/build" && AUTOINSTALL=
	;;
esac
