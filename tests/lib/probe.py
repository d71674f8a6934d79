# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The user-space end of tests/modules/probe.c."""
import array
import contextlib
import itertools
import os
import select
import socket
import struct
import time
from typing import NamedTuple

from lib import guest

RESOLVE, RESOLVE_BY_GID, CANCEL, CREATE_AH, KERNEL_ID = range(5)
AF_IB, SYS_SETRESUID = 27, 147 if guest.ARM64 else 117
ORDER = struct.Struct("HHIQIIII28s28s")
REPORT = struct.Struct("QIiIIIII28s32s32s32s")


def pack_sockaddr(address, port=0):
    address, _, scope = address.partition("%")
    if ":" in address:
        return (struct.pack("H", socket.AF_INET6) + struct.pack("!HI", port, 0) +
                socket.inet_pton(socket.AF_INET6, address) + struct.pack("I", int(scope or 0)))
    return struct.pack("H", socket.AF_INET) + struct.pack("!H", port) + socket.inet_aton(address)


@contextlib.contextmanager
def as_user(uid):
    """Unlike os.seteuid(), this changes only the calling thread."""
    guest.check(guest.libc.syscall(SYS_SETRESUID, -1, uid, -1))
    try:
        yield
    finally:
        guest.check(guest.libc.syscall(SYS_SETRESUID, -1, 0, -1))


class Result(NamedTuple):
    nanoseconds: int
    id: int
    status: int
    refused: int  # rdma_resolve_ip() returned the status
    ifindex: int
    dev_type: int
    network: int
    hoplimit: int
    sockaddr: bytes
    src_dev_addr: bytes
    dst_dev_addr: bytes
    broadcast: bytes

    def __repr__(self):
        shown = {name: value.rstrip(b"\0").hex(":") if isinstance(value, bytes) else value
                 for name, value in self._asdict().items()} | {"sockaddr": self.src}
        return " ".join(f"{name}={value}" for name, value in shown.items())

    @property
    def seconds(self):
        return self.nanoseconds / 1e9

    @property
    def mac(self):
        return self.dst_dev_addr[:6].hex(":")

    @property
    def src_mac(self):
        return self.src_dev_addr[:6].hex(":")

    @property
    def gid(self):
        return socket.inet_ntop(socket.AF_INET6, self.dst_dev_addr[4:20])

    @property
    def src(self):
        if self.sockaddr[0] == socket.AF_INET:
            return socket.inet_ntoa(self.sockaddr[4:8])
        return socket.inet_ntop(socket.AF_INET6, self.sockaddr[8:24])


class Probe:
    """Asks in one namespace. Devices are given by name."""

    def __init__(self, namespace):
        if not guest.loaded("probe"):
            guest.insmod("tests/modules/probe")
        self.namespace = namespace
        self.fd = os.open("/dev/ib_addr_probe", os.O_RDWR)
        self.ids = itertools.count()
        self.results = {}

    def order(self, dst, src=None, dev=None, timeout=1000, op=RESOLVE, rdma_dev=None, sleep=0,
              port=0, id=None, in_worker=False):
        ifindex, lower = (self.namespace.index(d) if isinstance(d, str) else d or 0
                          for d in (dev, rdma_dev or dev))
        id = next(self.ids) if id is None else id
        return id, ORDER.pack(op, in_worker, id, timeout, ifindex, lower, sleep, src is not None,
                              pack_sockaddr(src, port) if src else b"", pack_sockaddr(dst))

    def send(self, orders, uid=0):
        with self.namespace.entered(), as_user(uid) if uid else contextlib.nullcontext():
            os.write(self.fd, b"".join(order for _, order in orders))
        return [id for id, _ in orders]

    def submit(self, dst, **options):
        return self.send([self.order(dst, **options)])[0]

    def submit_all(self, dsts, **options):
        return self.send([self.order(dst, **options) for dst in dsts])

    def submit_many(self, network, hosts, uid=0, **options):
        """One request for each of HOSTS, a number that replaces the last 16 bits of NETWORK.

        Packing the orders one by one would take longer than the kernel does to carry them out.
        """
        first, order = self.order(network, **options)
        ids = range(first, first + len(hosts))
        self.ids = itertools.count(ids.stop)
        numbers = array.array("H", hosts)
        numbers.byteswap()
        orders = memoryview(bytearray(order) * len(ids))
        orders.cast("I")[1::ORDER.size // 4] = array.array("I", ids)
        orders.cast("H")[(ORDER.size - (6 if ":" in network else 22)) // 2::ORDER.size // 2] = numbers
        self.send([(None, orders)], uid)
        return ids

    def submit_gid(self, gid, pkey):
        """An AF_IB destination. As far as the resolver reads it, it is laid out as for IPv6."""
        id, order = self.order(gid)
        dst = struct.pack("H", AF_IB) + pack_sockaddr(gid, pkey)[2:]
        return self.send([(id, order[:-len(dst)] + dst)])[0]

    def cancel(self, *ids):
        self.send([self.order("::", op=CANCEL, id=id) for id in ids])

    def collect(self, seconds=0):
        """Take in the reports that are there. Two for one request is always a fault."""
        select.select([self.fd], [], [], seconds)
        while data := os.read(self.fd, 1024 * REPORT.size):
            for result in map(Result._make, REPORT.iter_unpack(data)):
                assert result.id not in self.results, f"a second callback: {result}"
                self.results[result.id] = result

    def skim(self):
        """Take only the ids and statuses of the reports that are there, in order. It is far faster."""
        words = memoryview(b"".join(iter(lambda: os.read(self.fd, 8192 * REPORT.size), b""))).cast("i")
        return words[2::REPORT.size // 4].tolist(), words[3::REPORT.size // 4].tolist()

    def wait(self, id, seconds=30):
        deadline = time.monotonic() + seconds
        while id not in self.results:
            assert time.monotonic() < deadline, f"no callback for request {id}"
            self.collect(0.05)
        return self.results[id]

    def resolve(self, dst, **options):
        return self.wait(self.submit(dst, **options))

    def await_gid(self, src, dev, rdma_dev=None):
        """GIDs follow addresses by way of a workqueue."""
        def exists():
            try:
                return self.resolve(src, src=src, dev=dev, rdma_dev=rdma_dev, op=CREATE_AH)
            except OSError:
                return None
        guest.wait_until(exists)

    def close(self):
        try:
            self.collect()
        finally:
            os.close(self.fd)
