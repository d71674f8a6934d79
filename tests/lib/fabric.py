# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The user-space end of the simulated InfiniBand fabric, tests/modules/fabric_*.c."""
import itertools
import os
import socket
import struct
from typing import NamedTuple

from lib import guest, net
from lib.net import V4, V6

ADD, SET_PORTS, REMOVE = range(3)
DEFAULT_PKEY = 0xffff
qp_numbers = itertools.count(0x100)


def raw(gid):
    return socket.inet_pton(socket.AF_INET6, gid)


def gid(link, end):
    """The GID that add_interface() gives to one end of a link. Each link is a subnet."""
    return f"fec0::{link:x}:2:c903:1:{end:x}"


class Port(NamedTuple):
    gids: list
    pkeys: list = [DEFAULT_PKEY]
    down: bool = False

    def pack(self):
        return struct.pack("64s8sQ", b"".join(map(raw, self.gids)),
                           struct.pack(f"{len(self.pkeys)}H", *self.pkeys), self.down)


class Fabric:
    """One at a time. Closing it removes all its devices and interfaces."""

    def __init__(self):
        if not guest.loaded("fabric"):
            guest.insmod("tests/modules/fabric")
        self.fd = os.open("/dev/ib_fabric", os.O_RDWR)

    def add_interface(self, namespace, name, link=1, end=1, port_gid=None, pkey=DEFAULT_PKEY):
        """Add an IPoIB-like interface, up, with 10.LINK.0.END/16 and fd00:LINK::END/64.

        It needs no device and no peer. It hears the others of its subnet prefix and P_Key.
        """
        address = struct.pack("!I", next(qp_numbers)) + raw(port_gid or gid(link, end))
        broadcast = b"\0\xff\xff\xff" + raw(f"ff12:401b:{pkey:x}::ffff:ffff")
        namespace.ip(f"link add {name} address {address.hex(':')} "
                     f"broadcast {broadcast.hex(':')} type fabric\n"
                     f"address add {V4.address(link, end)}/16 dev {name}\n"
                     f"address add {V6.address(link, end)}/64 dev {name} nodad\n"
                     f"link set {name} up")
        net.await_link(namespace, name)

    def order(self, op, name, ports=()):
        os.write(self.fd, struct.pack("II64s", op, len(ports), name.encode()) +
                 b"".join(port.pack() for port in ports))

    def add_device(self, name, *ports):
        """rdma_cm needs a device, with a port that has the interface's GID and P_Key."""
        self.order(ADD, name, ports)

    def set_ports(self, name, *ports):
        self.order(SET_PORTS, name, ports)

    def remove_device(self, name):
        self.order(REMOVE, name)

    def sa_path_queries(self):
        """How many path-record queries went to the subnet administrator, where they fail."""
        return struct.unpack("I", os.pread(self.fd, 4, 0))[0]

    def close(self):
        os.close(self.fd)
