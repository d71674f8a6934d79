# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ibaddr resolve and ibaddr check."""
import contextlib
import errno
import os
import socket
import struct
from pathlib import Path

from lib import genl, guest
from lib.fabric import Fabric, Port, gid
from lib.ibaddr import IbaddrCase
from lib.net import V4, mac

HOST_FILE = """\ufeff# Every style at once\r
10.1.0.2 slots=4 max_slots = 8\r
\r
mpi@peer:4 binding=user:1  # a comment
[fd00:1::2]:4
fe80::ff:fe00:102%e1:2
\tfd00:1::2
10.1.0.9:4:mlx5_0
nobody 4
10.1.0.2"""


class Resolve(IbaddrCase):
    kernels = {"6.12"}

    def test_steps(self):
        self.link()
        self.assertRegex(self.ibaddr("resolve fd00:1::2").stdout, r"(?s)rdma port +none\n.*ENODEV")
        rxe = self.host.add_rxe("e1")
        self.probe.await_gid("10.1.0.1", "e1")
        self.host.ip(f"route add {V4.far_net} via 10.1.0.2 hoplimit 17")
        self.assertMembers(self.json(f"resolve {V4.far} from 10.1.0.1 dev e1"), resolved=True,
                           route="gateway", dev="e1", rdma_device=rxe, rdma_port=1, src="10.1.0.1",
                           next_hop="10.1.0.2", neighbour="REACHABLE", mac=mac(1, 2), hoplimit=17)
        self.assertRegex(self.ibaddr("resolve 10.1.0.9 timeout 50", status=2).stdout,
                         rf"(?s)rdma port +{rxe}/1\n.*INCOMPLETE\n.*failed at +neighbour: Connection "
                         r"timed out\ncause +neighbour-silent\n.*\ntry +Check")
        self.assertMembers(self.json("resolve 10.1.0.2 from fd00:1::1", status=2), resolved=False,
                           step="source", cause="family-mismatch", errno=errno.EINVAL)

        fabric = self.enterContext(contextlib.closing(Fabric()))
        fabric.add_device("sim0", Port([gid(2, 1)]))
        fabric.add_interface(self.host, "ib0", link=2)
        self.assertMembers(self.json("resolve 10.2.0.1"), route="local", rdma_device="sim0", mac=None,
                           gid=socket.inet_ntop(socket.AF_INET6,
                                                socket.inet_pton(socket.AF_INET6, gid(2, 1))))

    def test_host_file(self):
        self.link()
        self.replace_file("/etc/nsswitch.conf", "hosts: files\n")
        self.replace_file("/etc/hosts", "10.1.0.2 peer\n")
        report = self.json("check - echo off timeout 500", input=HOST_FILE, status=2)
        self.assertEqual([(host["line"], host["host"], host.get("mac") or host["cause"])
                          for host in report["hosts"]],
                         [(2, "10.1.0.2", mac(1, 2)), (4, "peer", mac(1, 2)),
                          (5, "fd00:1::2", mac(1, 2)), (6, "fe80::ff:fe00:102%e1", mac(1, 2)),
                          (8, "10.1.0.9", "neighbour-silent"), (9, "nobody", "unknown-name")])
        self.assertMembers(report, resolved=4, failed=2, without_rdma_port=4)

        text = self.ibaddr("check - echo off", input="peer\nlocal-not-here\n127.0.0.1\n", status=2).stdout
        self.assertRegex(text, r"(?s)^peer line 1 dst 10.1.0.2 from 10.1.0.1 dev e1 warning no-rdma-port\n"
                         r"local-not-here line 2 cause unknown-name\n.*getent.*\n"
                         r"2 of 3 resolved in \S+, 1 of them without an RDMA port; 1 failed\n$")

    def test_names_are_folded(self):
        self.replace_file("/etc/nsswitch.conf", "hosts: files\n")
        self.replace_file("/etc/hosts", "")
        hosts = "gpu-070 gpu-[001-064] login n9 n10 n12 r[1-3].dc1 x08 x9 "
        hosts += "fd00::9 fd00::a fd00::10 10.0.0.255 10.0.1.[0-1]"
        lines = self.ibaddr("check - echo off", input=hosts.replace(" ", "\n"), status=2).stdout.splitlines()
        self.assertEqual(lines[:2], ["gpu-[001-064,070],login,n[9-10,12],r[1-3].dc1,x[08,9] cause unknown-name",
                                     "10.0.0.255,10.0.1.[0-1],fd00::[9-a,10] cause no-route"])

    def test_a_device_name_cannot_turn_the_text_round(self):
        self.link()
        self.host.ip("link set e1 down\nlink set e1 name e\u202e1 up")
        self.assertMembers(self.json("resolve 10.1.0.1"), dev=r"e\xe2\x80\xae1")
        self.assertIn(r" dev e\xe2\x80\xae1 cause no-rdma-port",
                      self.ibaddr("check -", input="10.1.0.1", status=2).stdout)

    def test_malformed_requests(self):
        sock, family = self.connect()
        dst = genl.attribute(2, bytes([127, 0, 0, 1]))
        for payload, error in ((b"", errno.EINVAL), (genl.attribute(2, bytes(5)), errno.EINVAL),
                               (dst + genl.attribute(3, b""), errno.EINVAL),
                               (dst + genl.attribute(5, struct.pack("I", 600001)), errno.ERANGE)):
            with self.assertRaises(OSError) as raised:
                genl.ask(sock, family, 1, payload)
            self.assertEqual(raised.exception.errno, error, payload)


class Large(IbaddrCase):
    kernels = {"6.12"}

    def test_ten_thousand_hosts(self):
        self.link().ip("route add local 10.1.64.0/18 dev lo")
        for limit in "gc_thresh2", "gc_thresh3":
            self.enterContext(guest.setting(f"/proc/sys/net/ipv4/neigh/default/{limit}", 20000))
        self.host.add_rxe("e1")
        self.probe.await_gid("10.1.0.1", "e1")
        silent = [V4.address(1, 256 + i) for i in range(100)]
        hosts = silent + [V4.address(1, 0x4000 + i) for i in range(9900)]

        lines = self.ibaddr("check - echo off timeout 1000", input="\n".join(hosts), status=2).stdout.splitlines()
        self.assertEqual([line for line in lines if " cause " in line], ["10.1.1.[0-99] cause neighbour-silent"])
        self.assertRegex(lines[-1], r"^9900 of 10000 resolved in \S+; 100 failed$")
        print(f"# {lines[-1]}")

        before = genl.counters(self.host)["cm.immediate"]
        self.assertFields(self.probe.resolve(hosts[-1]), status=0, mac=mac(1, 2))
        self.assertEqual(genl.counters(self.host)["cm.immediate"], before + 1, "the cache is cold")

    def test_progress_and_results_that_never_come(self):
        """A callback that sleeps holds up all later ones, so the kernel says nothing."""
        guest.check(guest.libc.mount(b"devpts", b"/dev/pts", b"devpts", 0, None))
        terminal, stderr = os.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, stderr)
        Path("/tmp/two").write_text("127.0.0.1\n127.0.0.2\n")
        self.probe.submit("127.0.0.1", sleep=4000)
        check = self.start("check /tmp/two timeout 0", stderr=stderr)
        self.assertRegex(check.communicate(timeout=20)[0],
                         r"^127.0.0.\[1-2\] unchecked no-result\n")
        self.assertEqual(check.returncode, 3)
        os.set_blocking(terminal, False)
        self.assertEqual(os.read(terminal, 100), b"Resolving: 0 of 2\r\x1b[K")
