# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Network namespaces, and what goes into them."""
import contextlib
import fcntl
import itertools
import os
import re
import socket
import subprocess
from pathlib import Path

from lib import genl, guest

CLONE_NEWNET = 0x40000000
HERE = "/proc/thread-self/ns/net"
# What `stdbuf -oL` does, without the time that it takes to start
BY_LINE = os.environ | {"LD_PRELOAD": "/usr/libexec/coreutils/libstdbuf.so", "_STDBUF_O": "L"}
indexes = itertools.count(100000)


@contextlib.contextmanager
def alone():
    """ib_core refuses a new namespace while one of its devices is going away, and each try holds that up."""
    with open("/tmp/namespaces", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def set_netns_mode(mode):
    """ib_core refuses a change while a namespace is left, and those of the last test take a while to go."""
    guest.wait_until(lambda: genl.share_rdma_devices(mode == "shared"), 30)


class Namespace:
    """A new namespace, or the initial one. It has no DAD or router solicitation."""

    def __init__(self, initial=False):
        self.shell, self.rxe = None, []
        if initial:
            self.fd = os.open("/proc/1/ns/net", os.O_RDONLY)
        else:
            with self.restoring(), alone():
                guest.wait_until(lambda: guest.libc.unshare(CLONE_NEWNET) == 0)
                self.fd = os.open(HERE, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self.fd}"
        self.sysctl("ipv6/conf/default/accept_dad", 0)
        self.sysctl("ipv6/conf/default/router_solicitations", 0)
        self.ip("link set lo up")

    @staticmethod
    @contextlib.contextmanager
    def restoring():
        with open(HERE) as before:
            try:
                yield
            finally:
                guest.check(guest.libc.setns(before.fileno(), CLONE_NEWNET))

    @contextlib.contextmanager
    def entered(self):
        """Have this thread, and what it starts, in the namespace."""
        with self.restoring():
            guest.check(guest.libc.setns(self.fd, CLONE_NEWNET))
            yield self

    def ip(self, commands):
        """Run ip(8) commands, one a line, and return their output.

        One process serves all. Avoid "link show", after which it shows no more addresses.
        """
        if not self.shell:
            with self.entered():
                self.shell = subprocess.Popen(["ip", "-force", "-batch", "-"], env=BY_LINE, text=True,
                                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                              stderr=subprocess.STDOUT)
        # An unknown object marks the end. An unknown device would have the kernel run modprobe.
        self.shell.stdin.write(f"{commands}\nthe-end\n")
        self.shell.stdin.flush()
        output = ""
        while "the-end" not in (line := self.shell.stdout.readline()):
            assert line, f"ip ended on:\n{commands}\n{output}"
            output += line
        self.shell.stdout.readline()
        assert "Command failed" not in output, f"{commands}\n{output}"
        return output

    def run(self, *argv, **options):
        with self.entered():
            return guest.run(*argv, **options)

    def sysctl(self, name, value):
        with self.entered():
            Path("/proc/sys/net", name).write_text(str(value))

    def index(self, device):
        with self.entered():
            return socket.if_nametoindex(device)

    def mac(self, device):
        return re.search(r"link/\w+ (\S+)", self.ip(f"address show dev {device}"))[1]

    def frames_sent(self, device):
        with self.entered():
            table = Path("/proc/thread-self/net/dev").read_text()
        return int(re.search(rf"\b{device}:(.*)", table)[1].split()[9])

    def add_rxe(self, device):
        """Put a software RoCE device on a net device, and return its name."""
        name = f"rxe{self.fd}_{device}_{os.urandom(2).hex()}"
        with self.entered():
            genl.add_rdma_link(name, "rxe", device)
        self.rxe.append(name)
        return name

    def remove_rxe(self):
        """At once. They would go some time after the namespace, while the next test makes its own."""
        if self.rxe:
            with alone():
                genl.delete_rdma_links(self.rxe)

    def forget_devices(self):
        """ip(8) remembers the index of each name."""
        if self.shell:
            self.shell.stdin.close()
            self.shell.wait()
        self.shell = None

    def close(self):
        self.forget_devices()
        os.close(self.fd)


def connect(host, device, peer, number):
    """Join two namespaces by a veth pair, with the addresses of link NUMBER.

    The host's end, DEVICE, is 10.NUMBER.0.1/16, fd00:NUMBER::1/64 and 02:00:00:00:NUMBER:01.
    The other, DEVICE with a "p" added, ends in 2 throughout.
    """
    # The kernel takes up to a second to see the carrier of a pair whose indexes are equal.
    host.ip(f"link add {device} index {next(indexes)} address {mac(number, 1)} type veth peer "
            f"name {device}p index {next(indexes)} address {mac(number, 2)} netns {peer.path}")
    for side, name, end in (host, device, 1), (peer, f"{device}p", 2):
        side.ip(f"address add {V4.address(number, end)}/16 dev {name}\n"
                f"address add {V6.address(number, end)}/64 dev {name} nodad\n"
                f"link set {name} up")
    for side, name in (host, device), (peer, f"{device}p"):
        await_link(side, name)


def await_link(namespace, device):
    """IPv6 starts on a link only after the kernel has got round to noticing its carrier."""
    guest.wait_until(lambda: re.search(r"fe80:.* scope link (?!tentative)",
                                       namespace.ip(f"address show dev {device}")))


def mac(link, end):
    return f"02:00:00:00:{link:02x}:{end:02x}"


class V4:
    name, network, prefix, bits = "ipv4", 2, 16, 32
    far, far_net = "198.51.100.7", "198.51.100.0/24"

    @staticmethod
    def address(link, end):
        return f"10.{link}.{end >> 8}.{end & 255}"


class V6:
    name, network, prefix, bits = "ipv6", 3, 64, 128
    far, far_net = "2001:db8::7", "2001:db8::/64"

    @staticmethod
    def address(link, end):
        return f"fd00:{link}::{end:x}"


FAMILIES = V4, V6
