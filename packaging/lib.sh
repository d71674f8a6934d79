# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=sh
# Shared by the scripts that run on the host where ib_addr is installed.

PATH=$PATH:/usr/sbin:/sbin

say() { echo "ib_addr: $*" >&2; }

# A chroot sees its host's kernel in /proc and /sys, and must leave it alone.
# shellcheck disable=SC3013 # dash has -ef
is_booted() { [ / -ef /proc/1/root ]; }
