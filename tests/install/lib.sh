# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034 # the cases read the variables
# What the cases share.

# In the sandbox, uname tells of the host.
release=$(ls /lib/modules)
image=/boot/initrd.img-$release
hosts=/etc/rdma/ibaddrd_hosts.cfg

# "set -e" ignores a command that starts with "!".
not() { ! "$@"; }
loaded() { [[ -e /sys/module/$1 ]]; }
dkms_name() { dkms status -m ib-addr | sed -En '1s|^ib-addr(/\|, )([^,:]*).*|ib-addr/\2|p'; }
dkms_installed() { says ': installed' 0 dkms status -m ib-addr -k "$release"; }

# in_image NAME. An image that cannot be read ends the case.
in_image() {
	local files

	files=$("$(type -P lsinitramfs || echo lsinitrd)" "$image") && [[ $files == *ib_core.ko* ]] || exit
	[[ $files == *"$1"* ]]
}

eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-30}))

	until "$@"; do
		((SECONDS < deadline))
		sleep 0.5
	done
}

# says TEXT STATUS COMMAND...
says() {
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	[[ $output == *"$1"* && $status == "$2" ]]
}

add_rxe() {
	rdma link add rxe0 type rxe netdev e0
	udevadm settle
}

add_link() {
	modprobe rdma_rxe
	ip -batch - <<-EOF
		link add e0 up type veth peer name e1
		link set e1 up
		address add 192.0.2.1/24 dev e0
	EOF
}

start_rdma() {
	add_link
	add_rxe
	systemctl start rdma-load-modules@rdma
}

replace_rxe() {
	rdma link delete rxe0
	add_rxe
}

# copy_in_place_of_building FOLDER: a compiler takes many minutes under emulation.
copy_in_place_of_building() {
	echo "MAKE[0]='cp $1/ib_addr.ko $1/Module.symvers .' CLEAN=true" >/etc/dkms/ib-addr.conf
}

nothing_is_left() {
	rm -f /etc/dkms/ib-addr.conf
	[[ -z $(find /etc /usr /var/lib/dkms \( -name 'linux-headers-*' -o -name '*ofa_kernel*' \
		-o -name 'mlnx-*' -o -path $hosts \) -prune \
		-o \( -name '*ib[-_]addr*' -o -name 'ibaddr*' \) -print) ]]
	not in_image ib_addr
	not in_image ib-addr
}
