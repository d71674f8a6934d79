# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Just enough netlink for the tests' own needs, such as ib_addr's counters."""
import os
import socket
import struct

NETLINK_GENERIC, GENL_ID_CTRL, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP = 16, 16, 270, 1
NETLINK_RDMA, NLDEV_NEWLINK = 20, 5 << 10 | 3
HEADER = struct.Struct("IHHII")
ORIGINS = "cm", "verbs", "client", "ibaddr"
OUTCOMES = "immediate", "waited", "failed", "cancelled"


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


def add_rdma_link(name, kind, device):
    """As `rdma link add`, without the time that a process takes to start."""
    payload = b"".join(attribute(key, f"{text}\0".encode())
                       for key, text in ((2, name), (65, kind), (51, device)))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as sock:
        sock.send(message(NLDEV_NEWLINK, 5, 1, payload))
        error, = struct.unpack_from("i", sock.recv(4096), HEADER.size)
    assert not error, os.strerror(-error)


def open_socket():
    return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)


def look_up_family(sock):
    return ask(sock, GENL_ID_CTRL, 3, attribute(2, b"ib_addr\0"))


def family_id(sock):
    return struct.unpack("H", look_up_family(sock)[1])[0]


def monitor():
    """A socket that has joined the family's one multicast group."""
    sock = open_socket()
    group, = attributes(look_up_family(sock)[7]).values()
    sock.setsockopt(SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, attributes(group)[2])
    return sock


def counters(namespace):
    """Counts by "ORIGIN.OUTCOME" and by ORIGIN, and "pending" and "probes"."""
    with namespace.entered(), open_socket() as sock:
        family = family_id(sock)
        reply = {kind: memoryview(data).cast("Q") for kind, data in ask(sock, family, 6).items()}
    counts = {"pending": reply[6][0], "probes": reply[7][0]}
    for i, origin in enumerate(ORIGINS):
        row = reply[2][i * len(OUTCOMES):(i + 1) * len(OUTCOMES)]
        counts |= {origin: sum(row)} | {f"{origin}.{name}": n for name, n in zip(OUTCOMES, row)}
    return counts
