# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Shared by the scripts: the cache, and fetching from Debian's archive.

set -euo pipefail
shopt -s inherit_errexit

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ib_addr
PATH=$PATH:/usr/sbin:/sbin
export TOP CACHE

say() { printf '==> %s\n' "$*" >&2; }
die() { printf '%s: %s\n' "${0##*/}" "$*" >&2; exit 1; }

# locked NAME COMMAND...: run COMMAND while no other script holds NAME.
locked() {
	mkdir -p "$CACHE/locks"
	(
		flock 9
		"${@:2}"
	) 9>"$CACHE/locks/$1"
}

# cached DIR COMMAND...: unless DIR is complete, have COMMAND fill it. The
# marker is written last, so an interrupted run is started again.
cached() { locked "${1##*/}" fill_once "$@"; }

fill_once() {
	[[ -e $1/.complete ]] && return
	rm -rf "$1"
	mkdir -p "$1"
	(cd "$1" && "${@:2}") >&2
	touch "$1/.complete"
}

digest() { sha256sum | cut -c1-12; }

# mirror LABEL: where the host's own apt finds Debian or Debian-Security.
mirror() {
	# shellcheck disable=SC2016 # apt expands the field
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p | grep . ||
		die "apt knows no $1 archive: name a mirror, as in DEBIAN_MIRROR=https://deb.debian.org/debian"
}

# sources SUITE: the sources.list of bullseye, bookworm or trixie.
sources() {
	local deb='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local main=${DEBIAN_MIRROR-} security=${DEBIAN_SECURITY_MIRROR-}

	[[ ! $main ]] || : "${security:=${main%/}-security}"
	main=${main:-$(mirror Debian)}
	security=${security:-$(mirror Debian-Security)}
	echo "$deb $main $1 main"
	echo "$deb $security $1-security main"
	[[ $1 != trixie ]] || echo "$deb $main $1-backports main"
}

# suite_apt SUITE[-ARCH] get|cache ARGS...: apt with private state, as if nothing
# were installed. ARCH is amd64 unless given.
suite_apt() {
	local state=$CACHE/apt/$1 arch=amd64

	[[ $1 != *-* ]] || arch=${1#*-}
	"apt-$2" -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::State::Lists="$state/lists" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$state" -o Dir::Cache::pkgcache=pkgcache.bin \
		-o Dir::Cache::srcpkgcache=srcpkgcache.bin -o Debug::NoLocking=true \
		-o APT::Architecture="$arch" -o APT::Architectures="$arch" \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "${@:3}"
}

# refresh SUITE[-ARCH]: fetch the package lists if they are over a day old.
refresh() { locked "apt-$1" refresh_locked "$1"; }

refresh_locked() {
	local state=$CACHE/apt/$1

	[[ -e $state/fresh && -n $(find "$state/fresh" -mtime -1) ]] && return
	say "Reading the package lists of $1"
	mkdir -p "$state/lists/partial"
	sources "${1%-*}" >"$state/sources.list"
	suite_apt "$1" get -q --error-on=any update >&2
	touch "$state/fresh"
}

# Unpack every package in this folder into it, and delete the packages.
unpack() {
	printf '%s\0' ./*.deb | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} .
	rm ./*.deb
}

# unpack_with_dependencies SUITE[-ARCH] PACKAGE...: into this folder. No script of theirs runs.
unpack_with_dependencies() {
	refresh "$1"
	suite_apt "$1" get -qqy --no-install-recommends --download-only \
		-o Dir::Cache::archives="$PWD" install "${@:2}"
	unpack
}

# The architecture of a kernel that scripts/kernel knows, in Debian's words and in GNU's
arch_of() { [[ $1 == arm64-* ]] && echo arm64 || echo amd64; }
machine_of() { [[ $1 == arm64 ]] && echo aarch64 || echo x86_64; }

# qemu ARCH SECONDS CONSOLE-LOG CMDLINE ARGUMENT...: boot a guest with two vCPUs and no
# network device. It panics at any warning, and its second serial port is our output.
qemu() {
	# With norandmaps, QEMU can reuse the code it translated for an earlier process.
	local cmdline='loglevel=5 panic=-1 oops=panic panic_on_warn=1 norandmaps'
	local machine=(-accel "tcg,thread=multi")

	if [[ $1 == arm64 ]]; then
		machine+=(-M "virt,gic-version=3" -cpu "max,pauth-impdef=on,sve=off")
		cmdline+=' console=ttyAMA0'
	else
		! grep -qwE 'vmx|svm' /proc/cpuinfo || [[ ! -w /dev/kvm ]] || machine=(-accel kvm -cpu host)
		cmdline+=' console=ttyS0 tsc=reliable no_timer_check'
	fi
	timeout --foreground -k 5 "$2" "$TOP/scripts/trixie" "qemu-system-$(machine_of "$1")" \
		-nodefaults -no-user-config -no-reboot -display none -nic none "${machine[@]}" -smp 2 \
		-append "$cmdline $4" -serial "file:$3" -serial stdio "${@:5}" </dev/null
}
