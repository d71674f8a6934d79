# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Scripted far ends: a station that answers ARP and ND, and a listener on the LS group."""
import select
import socket
import struct
import threading

from lib import genl

NETLINK_RDMA, GROUP_LS, IP_RESOLVE, LS_F_ERR = 20, 3, 4 << 10 | 2, 0x100
NLA_DGID, NLA_IPV4, NLA_IPV6, MANDATORY = 4, 9, 10, 1 << 13


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    return struct.pack("!H", 0xffff - (total % 0xffff))


class Station(threading.Thread):
    """Answers for every address with one MAC, but ignores the first LOSE probes for each."""

    def __init__(self, namespace, device, mac, lose=0, delay=0):
        super().__init__(daemon=True)
        with namespace.entered():
            self.sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
            self.sock.bind((device, 3))
        self.mac = bytes.fromhex(mac.replace(":", ""))
        self.lose, self.delay = lose, delay
        self.probes = {}  # address -> the destination MAC of each probe for it
        self.stopped = False
        self.start()

    def run(self):
        while not self.stopped:
            if select.select([self.sock], [], [], 0.05)[0]:
                frame, source = self.sock.recvfrom(2048)
                if source[2] != socket.PACKET_OUTGOING:
                    self.hear(frame)

    def hear(self, frame):
        if frame[12:14] == b"\x08\x06" and frame[21] == 1:
            target = socket.inet_ntoa(frame[38:42])
            reply = frame[12:21] + b"\x02" + self.mac + frame[38:42] + frame[22:32]
        elif frame[12:14] == b"\x86\xdd" and frame[20] == 58 and frame[54] == 135:
            target = socket.inet_ntop(socket.AF_INET6, frame[62:78])
            addresses, body = frame[62:78] + frame[22:38], frame[62:78] + b"\x02\x01" + self.mac
            body = b"\x60\0\0\0" + body
            total = checksum(addresses + struct.pack("!II", 32, 58) + b"\x88\0" + body)
            reply = b"\x86\xdd\x60\0\0\0\0\x20\x3a\xff" + addresses + b"\x88\0" + total + body
        else:
            return
        seen = self.probes.setdefault(target, [])
        seen.append(frame[:6].hex(":"))
        if len(seen) > self.lose and (frame[0] & 1 or frame[:6] == self.mac):
            threading.Timer(self.delay, self.sock.send, [frame[6:12] + self.mac + reply]).start()

    def close(self):
        self.stopped = True
        self.join()


class Listener:
    """A socket on the LS group, to be read and answered step by step."""

    def __init__(self, initial_namespace):
        with initial_namespace.entered():
            self.sock = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA)
        self.sock.bind((0, 1 << GROUP_LS - 1))
        self.sock.settimeout(10)

    def question(self):
        """Return the next question's sequence number, ifindex and address."""
        data = self.sock.recv(4096)
        _, kind, flags, seq, _ = genl.HEADER.unpack_from(data)
        assert (kind, flags) == (IP_RESOLVE, 1), data
        (kind, address), = genl.attributes(data[20:]).items()
        family = {MANDATORY | NLA_IPV4: socket.AF_INET, MANDATORY | NLA_IPV6: socket.AF_INET6}[kind]
        return seq, struct.unpack_from("I", data, 16)[0], socket.inet_ntop(family, address)

    def answer(self, seq, gid):
        payload = genl.attribute(NLA_DGID, socket.inet_pton(socket.AF_INET6, gid))
        self.sock.send(genl.message(IP_RESOLVE, 0, seq, payload))

    def drain(self):
        while select.select([self.sock], [], [], 0)[0]:
            self.question()

    def refuse(self, seq):
        self.sock.send(genl.message(IP_RESOLVE, LS_F_ERR, seq, b""))

    def close(self):
        self.sock.close()
