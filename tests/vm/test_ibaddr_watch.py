# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ibaddr pending, failures, monitor and stats, who may use them, and the tracepoints."""
import json
import os
import re
import struct
import subprocess
import time
from pathlib import Path

from lib import genl, guest, jobs
from lib.ibaddr import IbaddrCase
from lib.net import V4, V6, mac

LONG, NOBODY = 600000, 65534


class Watch(IbaddrCase):
    kernels = IbaddrCase.kernels | {"debug"}

    def test_records_stay_text_and_in_their_namespace(self):
        other = self.link()
        self.host.ip("link set e1 down\nlink set e1 name é\x1b[2J\nlink set é\x1b[2J up")
        comm = os.open("/proc/self/comm", os.O_RDWR)
        self.addCleanup(os.close, comm)
        self.addCleanup(os.write, comm, os.read(comm, 16).strip())
        os.write(comm, b'\x1b[m"\xff\xc2\x9b\\\n\xc3\xa9')
        name = '\\x1b[m"\\xff\\xc2\\x9b\\x5c\\x0aé'

        monitor = self.start_monitor("-j monitor")
        self.ibaddr("resolve 192.0.2.1", namespace=other, status=2)
        self.probe.submit("10.1.0.9", timeout=LONG)
        self.probe.resolve(V4.far)

        waiting, = self.json("pending")
        self.assertMembers(waiting, dst="10.1.0.9", dev="é\\x1b[2J", pid=os.getpid(), comm=name,
                           cause="neighbour-silent", timeout_ms=LONG, errno=None)
        self.assertRegex(waiting["since"], r"^\d{4}-\d\d-\d\dT[\d:.]{12}Z$")
        self.assertGreater(waiting["waited_ns"], 0)
        self.assertEqual(self.json("pending", namespace=other), [])

        self.assertMembers(json.loads(monitor.stdout.readline()), dst=V4.far, cause="no-route", comm=name)
        failures = self.ibaddr("failures")
        self.assertEqual(failures.stdout.partition(" ")[2],
                         f"dst {V4.far} cause no-route error ENETUNREACH waited 0us origin cm "
                         f"uid 0 pid {os.getpid()} comm {name}\n")
        self.assertIn("ip route get", failures.stderr)

    def test_resolve_and_monitor_name_the_capability_that_they_need(self):
        for words in "resolve 127.0.0.1", "monitor":
            done = self.ibaddr(words, user=NOBODY, status=2, timeout=20)
            self.assertIn("needs CAP_NET_ADMIN; run it as root", done.stderr)
            done = self.ibaddr(words, preexec_fn=jobs.drop_net_admin, status=2, timeout=20)
            self.assertIn("needs CAP_NET_ADMIN, which root lacks here", done.stderr)
            self.assertNotIn("as root", done.stderr)
        self.assertEqual(self.json("stats", user=NOBODY)["pending"], 0)

        # ibaddr gives up before it sends a resolve, so ask the kernel itself.
        sock, family = self.connect()
        os.seteuid(NOBODY)
        try:
            with self.assertRaises(PermissionError):
                genl.ask(sock, family, 1, genl.attribute(2, bytes([127, 0, 0, 1])))
        finally:
            os.seteuid(0)

    def test_tracepoints(self):
        self.link()
        tracing = Path("/sys/kernel/tracing")
        (tracing / "trace").write_text("")
        with guest.setting(tracing / "events/ib_addr/enable", 1):
            self.probe.resolve("fd00:1::9", timeout=50)
            self.probe.cancel(self.probe.submit("10.1.0.9", timeout=LONG))
        self.assertRegex((tracing / "trace").read_text(),
                         r"(?s)ib_addr_submit: id=(\S+) dst=fd00:1::9 timeout_ms=50 origin=cm\n"
                         r".*ib_addr_solicit: hop=fd00:1::9 ifindex=\d+ sender=kernel\n"
                         r".*ib_addr_wait: id=\1 [^\n]* status=-115 cause=neighbour-silent\n"
                         r".*ib_addr_complete: id=\1 [^\n]* status=-110 cause=neighbour-silent\n"
                         r".*ib_addr_cancel: id=\S+ dst=::ffff:10.1.0.9 ")


class Lifetime(IbaddrCase):
    kernels = {"6.12"}

    def test_stats(self):
        self.link()
        for dst, timeout in ("10.1.0.2", 5000), ("10.1.0.2", 0), ("10.1.0.9", 70), (V6.far, 0):
            self.probe.resolve(dst, timeout=timeout)
        self.probe.cancel(self.probe.submit_all(["10.1.0.9"] * 2, timeout=LONG)[0])

        stats = self.json("stats")
        self.assertEqual(stats["outcomes"]["cm"],
                         {"immediate": 1, "waited": 1, "failed": 2, "cancelled": 1})
        self.assertEqual(stats["pending"], 1)
        waited_us = self.json("failures")[0]["waited_ns"] // 1000
        self.assertTrue(next(b["count"] for b in stats["latency"] if waited_us < b["under_us"]))

        text = self.ibaddr("stats").stdout
        self.assertRegex(text, r"(?s)\ncm +1 +1 +2 +1\n.*no-route +1\n +neighbour-silent +1\n.*#{50}\n")

        text = self.ibaddr("stats prometheus").stdout
        samples = {key: float(value) for key, value in re.findall(r"^ib_addr_(\S+) (\S+)$", text, re.M)}
        self.assertEqual(len(samples), len(re.findall(r"^[^#]", text, re.M)))
        self.assertMembers(samples, pending_requests=1, wait_seconds_count=2, **{
            'requests_total{origin="cm",outcome="failed"}': 2, 'failures_total{cause="no-route"}': 1,
            'wait_seconds_bucket{le="16.777216"}': 2, 'wait_seconds_bucket{le="+Inf"}': 2})
        self.assertAlmostEqual(samples["wait_seconds_sum"], stats["latency_sum_ns"] / 1e9, places=5)

    def test_ibaddr_pushes_out_no_failure_of_an_application(self):
        self.probe.resolve(V4.far)
        kept = genl.uapi_constant("FAILURES_KEPT")
        sock, family = self.connect()
        self.probe.submit_many("11.0.0.0", range(99))
        for i in range(kept):
            genl.ask(sock, family, 1, genl.attribute(genl.DST, bytes([12, 0, i >> 8, i & 255])))
        dsts = re.findall(r" dst (\S+)", self.ibaddr("failures").stdout)
        self.assertEqual(dsts[:100], [V4.far] + [f"11.0.0.{i}" for i in range(99)])
        self.assertEqual(dsts[-1], f"12.0.{kept - 1 >> 8}.255")
        self.assertNotIn("12.0.0.99", dsts)

    def test_unloading_under_a_check_and_a_monitor(self):
        self.link()
        Path("/tmp/silent").write_text("\n".join(V4.address(1, 9 + i) for i in range(20)))
        monitor = self.start_monitor("monitor")
        check = self.start(f"check /tmp/silent timeout {LONG}")
        guest.wait_until(lambda: genl.counters(self.host)["pending"] == 20)
        guest.use_ib_core()

        self.assertIn("0 of 20 resolved", check.communicate(timeout=20)[0])
        self.assertIn("was unloaded", monitor.communicate(timeout=20)[1])
        self.assertEqual((check.returncode, monitor.returncode), (3, 2))
        self.assertIn("modprobe ib_addr", self.ibaddr("stats", status=2).stderr)


class Large(IbaddrCase):
    kernels = {"6.12"}

    def test_dump_of_100000_while_the_engine_serves(self):
        count = 100000
        self.link()
        self.host.ip("route add 11.0.0.0/8 via 10.1.0.254")
        # Packing each order by itself would take longer than all the rest.
        order = self.probe.order("11.0.0.0", timeout=LONG)[1]
        pack, middle = struct.Struct(f">4x4s{len(order) - 32}sI20x").pack, order[8:-24]
        self.probe.send([(i, pack((count + i).to_bytes(4, "little"), middle, 11 << 24 | i))
                         for i in range(count)])

        # A dump of the test's own, which stays under way since nobody reads on.
        sock, family = self.connect()
        sock.send(genl.message(family, 0x301, 1, struct.pack("BBH", 3, 1, 0)))
        self.assertEqual(genl.HEADER.unpack_from(sock.recv(65536))[1], family)
        self.assertFields(self.probe.resolve("10.1.0.2", timeout=LONG), status=0, mac=mac(1, 2))

        start = time.monotonic()
        dump = self.start("pending", text=False, stderr=subprocess.DEVNULL)
        text = dump.stdout.read()
        self.assertEqual(dump.wait(), 0)
        print(f"# the dump took {time.monotonic() - start:.1f} s")

        dsts = re.findall(rb" dst (11\S+)", text)
        self.assertEqual((len(dsts), len(set(dsts))), (count, count))
