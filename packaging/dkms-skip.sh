# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034,SC2154 # DKMS sets and reads the variables
# Read by dkms.conf. DKMS does not say which BUILD_EXCLUSIVE line a kernel
# fails, so say it here. DKMS 2.8 cannot test a kernel's options, so do that too.

# skip RELEASE HEADERS: if that kernel will not do, say why and succeed.
skip() {
	local needs=()

	[[ $1 =~ $BUILD_EXCLUSIVE_KERNEL ]] || needs+=("Linux 5.10 to 7.3")
	[[ ${arch:-$(uname -m)} =~ $BUILD_EXCLUSIVE_ARCH ]] || needs+=("x86-64 or arm64")
	if [[ -e $2/.config ]]; then
		grep -q '^CONFIG_INFINIBAND=' "$2/.config" || needs+=(CONFIG_INFINIBAND)
		grep -qE '^CONFIG_DYNAMIC_FTRACE_WITH_(ARGS|REGS)=' "$2/.config" ||
			needs+=("CONFIG_DYNAMIC_FTRACE_WITH_ARGS or _WITH_REGS")
		[[ $(grep -cxE 'CONFIG_(LTO_CLANG_FULL|INFINIBAND)=y' "$2/.config") != 2 ]] ||
			needs+=("CONFIG_INFINIBAND=m under full LTO")
	fi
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
