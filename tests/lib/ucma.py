# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernel's rdma_cm through its character device.

librdmacm would ask a running ibacm for paths itself, and leave ib_sa out.
"""
import ctypes
import os
import select
import socket
import struct
from typing import NamedTuple

from lib.probe import pack_sockaddr

CREATE_ID, RESOLVE_IP, RESOLVE_ROUTE, QUERY_ROUTE = 0, 3, 4, 5
GET_EVENT, SET_OPTION, QUERY = 12, 14, 19
QUERY_PATH, PS_TCP = 1, 0x106
EVENTS = "ADDR_RESOLVED", "ADDR_ERROR", "ROUTE_RESOLVED", "ROUTE_ERROR"


def gid_text(raw):
    return socket.inet_ntop(socket.AF_INET6, raw)


class Ends(NamedTuple):
    dgid: str
    sgid: str
    pkey: int
    port: int


class PathRecord(NamedTuple):
    """The selectors are part of mtu, rate and lifetime."""

    service_id: int
    dgid: str
    sgid: str
    dlid: int
    slid: int
    flow_label: int
    hop_limit: int
    tclass: int
    reversible: int
    pkey: int
    sl: int
    mtu: int
    rate: int
    lifetime: int

    @classmethod
    def unpack(cls, data):
        service, dgid, sgid, dlid, slid, flow, tclass, paths, pkey, qos, *rest = \
            struct.unpack_from("!Q16s16sHHIBBHHBBB", data)
        return cls(service, gid_text(dgid), gid_text(sgid), dlid, slid, flow >> 8, flow & 255,
                   tclass, paths >> 7, pkey, qos & 15, *rest)


class CmId:
    def __init__(self, namespace):
        self.fd = os.open("/dev/infiniband/rdma_cm", os.O_RDWR)
        with namespace.entered():
            self.id, = struct.unpack_from("I", self.ask(
                CREATE_ID, lambda reply: struct.pack("QQH6x", 1, reply, PS_TCP)))

    def tell(self, command, body, room=0):
        os.write(self.fd, struct.pack("IHH", command, len(body), room) + body)

    def ask(self, command, make_body):
        reply = ctypes.create_string_buffer(1024)
        self.tell(command, make_body(ctypes.addressof(reply)), len(reply))
        return reply.raw

    def event(self):
        """Return the next event's name and status."""
        assert select.select([self.fd], [], [], 15)[0], "no event from rdma_cm"
        reply = self.ask(GET_EVENT, lambda reply: struct.pack("Q", reply))
        event, status = struct.unpack_from("Ii", reply, 12)
        return EVENTS[event], status

    def resolve_addr(self, dst, port=0, timeout=10000):
        self.tell(RESOLVE_IP, struct.pack("28s28sII", b"", pack_sockaddr(dst, port), self.id,
                                          timeout))
        return self.event()

    def set_tos(self, tos):
        value = ctypes.c_uint8(tos)
        self.tell(SET_OPTION, struct.pack("QIIII", ctypes.addressof(value), self.id, 0, 0, 1))

    def start_route(self, timeout=10000):
        self.tell(RESOLVE_ROUTE, struct.pack("II", self.id, timeout))

    def resolve_route(self):
        self.start_route()
        return self.event()

    def ends(self):
        reply = self.ask(QUERY_ROUTE, lambda reply: struct.pack("QI4x", reply, self.id))
        pkey, = struct.unpack_from("!H", reply, 60)
        return Ends(gid_text(reply[8:24]), gid_text(reply[24:40]), pkey, reply[196])

    def path(self):
        reply = self.ask(QUERY, lambda reply: struct.pack("QII", reply, self.id, QUERY_PATH))
        return PathRecord.unpack(reply[16:])

    def close(self):
        os.close(self.fd)
