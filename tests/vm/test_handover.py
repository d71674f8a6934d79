# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Loading and unloading beside a running ib_core."""
import contextlib
import errno
import re
import threading
import time
import unittest
from pathlib import Path

from lib import genl, guest
from lib.case import Case
from lib.fabric import Fabric
from lib.net import FAMILIES, V4, V6, mac
from lib.probe import CREATE_AH, RESOLVE_BY_GID
from lib.responders import Listener

FUNCTIONS = ("rdma_addr_cancel", "ib_nl_handle_ip_res_resp", "rdma_addr_find_l2_eth_by_grh",
             "rdma_resolve_ip")
TRACING = Path("/sys/kernel/tracing")


class Handover(Case):
    kernels = guest.EVERY

    def setUp(self):
        super().setUp()
        self.link()
        self.log = guest.KernelLog()
        self.addCleanup(self.log.file.close)

    def start_waiting(self, first):
        dsts = [f.address(1, n) for f in FAMILIES for n in range(first, first + 4)]
        return dict(zip(self.probe.submit_all(dsts, timeout=60000), dsts))

    def finish_waiting(self, requests):
        """Cancel every other one, and let the peers of all appear."""
        self.probe.cancel(*list(requests)[::2])
        self.host.ip("\n".join(f"neighbour replace {dst} lladdr {mac(1, 9)} dev e1"
                               for dst in requests.values()))
        # ib_core misses an event that comes during an attempt, but any later one will do.
        for number in range(100):
            self.probe.collect(0.1)
            if set(list(requests)[1::2]) <= set(self.probe.results):
                break
            self.host.ip(f"neighbour replace {V4.address(1, 99)} lladdr {mac(9, number)} dev e1")
        for id in list(requests)[1::2]:
            self.assertFields(self.probe.wait(id), status=0, mac=mac(1, 9))
        self.probe.collect(0.1)
        self.assertEqual(set(requests) & set(self.probe.results), set(list(requests)[1::2]))

    def unload(self):
        guest.use_ib_core()
        return int(re.findall(r"(\d+) waiting requests moved", self.log.read())[-1])

    def there_and_back(self):
        ours = self.start_waiting(10)
        self.assertEqual(self.unload(), len(ours))
        theirs = self.start_waiting(20)
        guest.use_ib_addr()
        self.finish_waiting(ours | theirs)
        self.assertEqual(genl.counters(self.host)["cm"], 0)
        self.assertFields(self.probe.resolve(V4.address(1, 2)), status=0, mac=mac(1, 2))
        self.assertEqual(genl.counters(self.host)["cm"], 1)

    def test_requests_wait_across_unload_and_load(self):
        self.there_and_back()

    def test_what_is_in_flight_at_unload(self):
        own, dead = V4.address(1, 1), V4.address(1, 9)
        self.host.add_rxe("e1")
        self.probe.await_gid(own, "e1")
        self.enterContext(contextlib.closing(Fabric())).add_interface(self.host, "ib0", link=2)
        self.host.ip(f"route add {V4.far_net} via {dead}\nroute add {V6.far_net} via {V6.address(2, 2)}")
        listener = self.enterContext(contextlib.closing(Listener(self.namespace(initial=True))))

        behind_router = self.probe.submit(V6.far, timeout=5500)
        timed = self.probe.submit(dead, timeout=5000, src=own, dev="e1", op=RESOLVE_BY_GID)
        for_ever = self.probe.submit(dead, timeout=2 ** 64 - 1)
        unrouted = self.probe.submit(V4.far, timeout=60000)
        self.host.ip(f"route del {V4.far_net}")
        verbs = self.probe.order(dead, src=own, dev="e1", op=CREATE_AH)
        thread = threading.Thread(target=self.probe.send, args=[[verbs]])
        thread.start()
        guest.wait_until(lambda: genl.counters(self.host)["pending"] == 5)
        slow = self.probe.submit(own, sleep=1500)

        self.assertEqual(self.unload(), 3)
        thread.join()
        self.probe.collect()
        self.assertFields(self.probe.results[slow], status=0)
        self.assertFields(self.probe.results[unrouted], status=-errno.ENETUNREACH)
        self.assertFields(self.probe.results[verbs[0]], status=-errno.ETIMEDOUT)

        # ib_core has asked anew, and keeps the reply to its own question.
        while (seq := listener.question()[0]) >> 31:
            pass
        guest.use_ib_addr()
        listener.answer(seq, "fec0:0:0:2::7")
        self.assertFields(self.probe.wait(behind_router), status=0, gid="fec0:0:0:2::7")

        self.assertFields(self.probe.wait(timed), status=-errno.ETIMEDOUT)
        self.assertTrue(4.98 < self.probe.wait(timed).seconds < 6, self.probe.wait(timed).seconds)
        self.assertNotIn(for_ever, self.probe.results)

    def test_with_function_graph_and_kprobes(self):
        """288 is how many calls a kretprobe follows at once on a host with 144 cores."""
        (TRACING / "set_ftrace_filter").write_text("rdma_resolve_ip rdma_addr_cancel")
        self.addCleanup((TRACING / "set_ftrace_filter").write_text, "")
        (TRACING / "kprobe_events").write_text("".join(f"{kind}:{kind[0]}_{name} {name}\n"
                                                       for kind in ("p", "r288") for name in FUNCTIONS[::3]))
        self.addCleanup((TRACING / "kprobe_events").write_text, "")
        with (guest.setting(TRACING / "current_tracer", "function_graph"),
              guest.setting(TRACING / "events/kprobes/enable", 1)):
            self.there_and_back()
            trace = (TRACING / "trace").read_text()
        for sign in "rdma_addr_cancel [ib_core]()", "p_rdma_resolve_ip", "r_rdma_addr_cancel":
            self.assertIn(sign, trace)

    def test_ftrace_cannot_be_turned_off_under_it(self):
        with self.assertRaises(OSError) as caught:
            Path("/proc/sys/kernel/ftrace_enabled").write_text("0")
        self.assertEqual(caught.exception.errno, errno.EOPNOTSUPP if guest.KERNEL.endswith("7.3") else errno.EBUSY)


class Rivals(Case):
    kernels = {"6.12"}
    on_ib_core = True

    def refused(self, function, error=errno.EBUSY, cause=".*live patch.*kprobe.*ftrace_enabled"):
        log = guest.KernelLog()
        with log.file, self.assertRaises(OSError) as caught:
            try:
                guest.use_ib_addr()
            finally:
                text = log.read()
        self.assertEqual(caught.exception.errno, error)
        self.assertRegex(text, f"cannot take over {function}: {cause}")
        self.assertFields(self.probe.resolve("127.0.0.1"), status=0, ifindex=1)

    def test_another_owner_of_a_function(self):
        for function in FUNCTIONS:
            guest.insmod("tests/modules/inject", f"give_errno={function}")
            try:
                self.refused(function)
            finally:
                guest.rmmod("inject")
            self.assertNotIn("rdma_", (TRACING / "enabled_functions").read_text())

    def test_ftrace_that_ignores_the_jump(self):
        for function in FUNCTIONS[::3]:
            guest.insmod("tests/modules/undo", f"function={function}")
            try:
                self.refused(function, errno.EOPNOTSUPP, ".*calls still reach ib_core")
            finally:
                guest.rmmod("undo")
            self.assertNotIn("rdma_", (TRACING / "enabled_functions").read_text())

    def test_unload_stays_while_ftrace_does_not_let_go(self):
        """The injected failure leaves the function diverted, as when ftrace has shut itself down."""
        guest.insmod("tests/modules/inject", "give_errno=unregister_ftrace_function while_unloading=1")
        self.addCleanup(guest.rmmod, "inject")
        guest.use_ib_addr()
        log = guest.KernelLog()
        self.addCleanup(log.file.close)
        Path("/sys/module/inject/parameters/nth").write_text("1")

        guest.use_ib_core()
        self.assertIn("cannot give back rdma_resolve_ip", log.read())
        self.assertNotIn("rdma_", (TRACING / "enabled_functions").read_text())
        self.assertFields(self.probe.resolve("127.0.0.1"), status=0, ifindex=1)

    def test_ftrace_turned_off(self):
        with guest.setting("/proc/sys/kernel/ftrace_enabled", 0):
            self.refused(FUNCTIONS[0])


class Vendor(Case):
    kernels = {"vendor"}
    on_ib_core = True

    def test_a_build_for_the_kernels_ib_core_is_refused(self):
        log = guest.KernelLog()
        with log.file:
            self.assertRaises(OSError, guest.insmod, "stale")
            self.assertIn("ib_addr: disagrees about version of symbol", log.read())


class WithoutSymbolVersions(unittest.TestCase):
    kernels = {"debug"}

    def remove(self, name):
        """With the modules that use it"""
        while holders := list(Path("/sys/module", name, "holders").iterdir()):
            self.remove(holders[0].name)
        guest.rmmod(name)

    def test_a_foreign_ib_core_is_refused(self):
        own, = Path("/mnt/kernel/lib/modules").glob("*/kernel/drivers/infiniband/core/ib_core.ko")
        foreign = Path("/tmp/ib_core.ko")
        foreign.write_bytes(own.read_bytes().replace(b"intree=Y", b"vendor=Y"))
        self.remove("rdma_rxe")
        self.remove("ib_core")
        self.addCleanup(guest.insmod, "tests/modules/few_gids")
        self.addCleanup(guest.run, "/run/modprobe", "-a", "rdma_ucm", "rdma_rxe")
        self.addCleanup(self.remove, "ib_core")
        guest.insmod("/tmp/ib_core")

        log = guest.KernelLog()
        with log.file:
            with self.assertRaises(OSError) as caught:
                guest.use_ib_addr()
            self.assertEqual(caught.exception.errno, errno.ENOEXEC)
            self.assertIn("not the kernel's own", log.read())


class Delivery(Case):
    kernels = guest.STOCK

    def test_callbacks_overlap_only_if_those_of_ib_core_do(self):
        def overlap():
            slow = self.probe.submit("127.0.0.1", sleep=300)
            time.sleep(0.05)
            self.probe.resolve("127.0.0.1")
            overlapped = slow not in self.probe.results
            self.probe.wait(slow)
            return overlapped

        ours = overlap()
        guest.use_ib_core()
        self.assertEqual(ours, overlap())
        guest.insmod("ib_addr", f"parallel_callbacks={int(not ours)}")
        self.addCleanup(guest.use_ib_core)
        self.assertNotEqual(ours, overlap())
