# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Just enough netlink for the tests' own needs, such as ib_addr's counters."""
import os
import re
import socket
import struct
from pathlib import Path

NETLINK_GENERIC, GENL_ID_CTRL, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP = 16, 16, 270, 1
NETLINK_RDMA = 20
NLDEV_GET, NLDEV_NEWLINK, NLDEV_DELLINK, NLDEV_SYS_SET = (5 << 10 | command for command in (1, 3, 4, 7))
HEADER = struct.Struct("IHHII")
ORIGINS = "cm", "verbs", "client", "ibaddr"
OUTCOMES = "immediate", "waited", "failed", "cancelled"
UAPI = Path(__file__).parents[2] / "include/uapi/rdma/ib_addr_netlink.h"
FAILURE_GET, STATS_GET, DUMP, DONE = 4, 6, 0x301, 3
DST, PID, COMM, UID, CGROUP, ID, ALL, STATS_ALL = 2, 10, 11, 27, 29, 30, 33, 11


def uapi_constant(name):
    return int(re.search(rf"#define IB_ADDR_{name}\s+(\d+)", UAPI.read_text())[1])


def attribute(kind, data):
    return struct.pack("HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)


def attributes(data):
    found = {}
    while data:
        length, kind = struct.unpack_from("HH", data)
        found[kind] = data[4:length]
        data = data[length + -length % 4:]
    return found


def message(kind, flags, seq, payload):
    return HEADER.pack(HEADER.size + len(payload), kind, flags, seq, 0) + payload


def ask(sock, family, command, payload=b""):
    sock.send(message(family, 1, 1, struct.pack("BBH", command, 1, 0) + payload))
    reply = sock.recv(65536)
    if HEADER.unpack_from(reply)[1] == 2:
        errno = -struct.unpack_from("i", reply, HEADER.size)[0]
        raise OSError(errno, os.strerror(errno))
    return attributes(reply[HEADER.size + 4:])


def dump(sock, kind, payload=b""):
    """Yield each message of the reply."""
    sock.send(message(kind, DUMP, 1, payload))
    while True:
        data, offset = sock.recv(65536), 0
        while offset < len(data):
            length, kind = HEADER.unpack_from(data, offset)[:2]
            if kind == DONE:
                return
            yield data[offset:offset + length]
            offset += length


def order(sock, kind, payload):
    """Return the errno, or 0."""
    sock.send(message(kind, 5, 1, payload))
    return -struct.unpack_from("i", sock.recv(4096), HEADER.size)[0]


def add_rdma_link(name, kind, device):
    """As `rdma link add`, without the time that a process takes to start."""
    payload = b"".join(attribute(key, f"{text}\0".encode())
                       for key, text in ((2, name), (65, kind), (51, device)))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as sock:
        error = order(sock, NLDEV_NEWLINK, payload)
    assert not error, os.strerror(error)


def delete_rdma_links(names):
    """Those that have not gone with their net devices."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as sock:
        for device in [attributes(data[HEADER.size:]) for data in dump(sock, NLDEV_GET)]:
            if device[2][:-1].decode() in names:
                order(sock, NLDEV_DELLINK, attribute(1, device[1]))


def share_rdma_devices(shared):
    """As `rdma system set netns`. Return whether ib_core agreed."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as sock:
        return not order(sock, NLDEV_SYS_SET, attribute(66, bytes([shared])))


def open_socket():
    return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)


def look_up_family(sock):
    return ask(sock, GENL_ID_CTRL, 3, attribute(2, b"ib_addr\0"))


def family_id(sock):
    return struct.unpack("H", look_up_family(sock)[1])[0]


def monitor():
    """A socket that hears of the failures of its namespace."""
    sock = open_socket()
    groups = map(attributes, attributes(look_up_family(sock)[7]).values())
    number, = (group[2] for group in groups if group[1] == b"failures\0")
    sock.setsockopt(SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, number)
    return sock


def parse_request(data):
    """The destination and the caller in a message about an IPv4 request."""
    found = attributes(data[HEADER.size + 4:])
    numbers = {key: struct.unpack("I", found[kind])[0] for key, kind in (("pid", PID), ("uid", UID)) if kind in found}
    texts = {key: found[kind][:-1] for key, kind in (("comm", COMM), ("cgroup", CGROUP)) if kind in found}
    return {"dst": socket.inet_ntoa(found[DST])} | numbers | texts


def read_request(sock):
    return parse_request(sock.recv(65536))


def failures(all=False):
    """As the kernel lists them, which for thousands is quicker than ibaddr's JSON."""
    with open_socket() as sock:
        return list(map(parse_request, dump(sock, family_id(sock),
                                            struct.pack("BBH", FAILURE_GET, 1, 0) + attribute(ALL, b"") * all)))


def has_failure(sock, id):
    try:
        return ask(sock, family_id(sock), FAILURE_GET, attribute(ID, struct.pack("Q", id)))[ID] == struct.pack("Q", id)
    except ProcessLookupError:
        return False


def counters(namespace, all=False):
    """Counts by "ORIGIN.OUTCOME" and by ORIGIN, and those that have a name of their own."""
    with namespace.entered(), open_socket() as sock:
        reply = ask(sock, family_id(sock), STATS_GET, attribute(STATS_ALL, b"") * all)
    reply = {kind: memoryview(data).cast("Q") for kind, data in reply.items()}
    names = "pending", "probes", "unconfirmed", "changed", "lost"
    counts = {name: reply[kind][0] for kind, name in enumerate(names, 6)}
    for i, origin in enumerate(ORIGINS):
        row = reply[2][i * len(OUTCOMES):(i + 1) * len(OUTCOMES)]
        counts |= {origin: sum(row)} | {f"{origin}.{name}": n for name, n in zip(OUTCOMES, row)}
    return counts
