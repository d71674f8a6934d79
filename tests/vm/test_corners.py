# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Races and set-ups that are too rare for the stress to meet, laid out step by step."""
import contextlib
import errno
import os
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import get_native_id

from lib import genl, guest
from lib.case import Case, sleeps
from lib.fabric import Fabric
from lib.ibaddr import IbaddrCase
from lib.net import FAMILIES, V4, mac
from lib.probe import RESOLVE_BY_GID, Probe

SUBMIT, RESUBMIT, RETURN, CANCEL = range(4)
CALLS = 8
RUNNERS = 256  # on 6.12
OWN, SILENT = V4.address(1, 1), V4.address(1, 9)


def pending(namespace):
    return genl.counters(namespace)["pending"]


def load(test, parallel):
    guest.insmod("ib_addr", f"parallel_callbacks={int(parallel)}")
    test.addCleanup(guest.use_ib_core)


def add_roce(test, device, v2):
    """Needs an open Fabric."""
    parameters = f"ifindex={test.host.index(device)} v2={int(v2)}"
    with test.host.entered():
        guest.insmod("tests/modules/roce", parameters)
    test.addCleanup(guest.rmmod, "roce")


class Puppetry(Case):
    """The user-space end of tests/modules/puppet.c."""

    on_ib_core = True

    def setUp(self):
        super().setUp()
        self.link()
        if not guest.loaded("puppet"):
            guest.insmod("tests/modules/puppet")
        with self.host.entered():
            self.fd = os.open("/dev/ib_addr_puppet", os.O_RDWR)
        self.addCleanup(os.close, self.fd)
        self.pool = self.enterContext(ThreadPoolExecutor(2))

    def doCleanups(self):
        """First of all, because a cancel or an unload would wait for these callbacks for ever."""
        for call in range(CALLS) if hasattr(self, "fd") else ():
            self.order(RETURN, call)
        return super().doCleanups()

    def order(self, op, call=0, handle=0, dst=OWN):
        os.write(self.fd, struct.pack("III4s", op, call, handle, socket.inet_aton(dst)))

    def begun(self):
        return list(os.read(self.fd, 2 * CALLS))

    def begin(self, call, handle):
        self.order(SUBMIT, call, handle)
        guest.wait_until(lambda: call in self.begun())

    def start_blocking(self, function, *arguments):
        """Return its future once it sleeps in the kernel, where no signal can wake it."""
        threads = []

        def run():
            threads.append(Path(f"/proc/self/task/{get_native_id()}/status"))
            function(*arguments)
        future = self.pool.submit(run)
        guest.wait_until(lambda: future.done() or threads and "State:\tD" in threads[0].read_text())
        self.assertFalse(future.done() and (future.exception() or "it did not wait"))
        return future


class CancelAcrossUnload(Puppetry):
    """Call 0 is ib_core's. Its callback submits call 1, on the same handle, to ib_addr."""

    def setUp(self):
        super().setUp()
        self.begin(0, handle=0)
        load(self, parallel=True)

    def resubmit(self):
        self.order(RESUBMIT, 0, dst=SILENT)
        guest.wait_until(lambda: pending(self.host) == 1)

    def assertCallOneIsGone(self):
        self.order(RETURN, 1)
        witness = self.probe.submit(SILENT, timeout=3000)
        self.host.ip(f"neighbour replace {SILENT} lladdr {mac(1, 9)} dev e1")
        self.assertFields(self.probe.wait(witness), status=0, mac=mac(1, 9))
        time.sleep(0.2)
        self.assertNotIn(1, self.begun())

    def test_unload_begins_while_a_cancel_waits_for_a_callback_that_resubmits(self):
        cancel = self.start_blocking(self.order, CANCEL)
        self.resubmit()
        unload = self.start_blocking(guest.rmmod, "ib_addr")
        time.sleep(0.5)
        self.assertFalse(cancel.done())
        self.order(RETURN, 0)
        cancel.result(30)
        unload.result(30)
        self.assertCallOneIsGone()

    def test_unload_hands_back_what_a_callback_resubmitted_under_a_cancel(self):
        """ib_core then has two requests for the handle, and its own cancel ends only one."""
        self.resubmit()
        # This callback keeps the unload from getting past the hand-over.
        self.begin(2, handle=1)
        unload = self.start_blocking(guest.rmmod, "ib_addr")
        guest.wait_until(lambda: pending(self.host) == 0, 30)
        cancel = self.start_blocking(self.order, CANCEL)
        self.order(RETURN, 0)
        cancel.result(30)
        self.order(RETURN, 2)
        unload.result(30)
        self.assertCallOneIsGone()


class Twins(Puppetry):
    kernels = {"6.12"}

    def test_parallel_callbacks_for_one_handle_come_singly_and_in_order(self):
        load(self, parallel=True)
        self.begin(0, handle=0)
        for call in range(1, 5):
            self.order(SUBMIT, call, handle=0)
        # Once a later one has overtaken them, all four have had to stand back.
        self.begin(5, handle=1)
        for call in range(5):
            guest.wait_until(lambda: len(self.begun()) >= call + 2)
            time.sleep(0.05)
            self.assertEqual(self.begun(), [0, 5, *range(1, call + 1)])
            self.order(RETURN, call)


class Runners(Puppetry):
    """With parallel callbacks, a callback's thread also makes the attempts that follow a crowd's answers."""

    kernels = {"6.12"}

    def setUp(self):
        super().setUp()
        load(self, parallel=True)

    def answer(self):
        self.host.ip(f"neighbour replace {SILENT} lladdr {mac(1, 9)} dev e1")

    def test_a_callback_that_sleeps_holds_up_no_other_waiter_of_its_hop(self):
        for call in range(4):
            self.order(SUBMIT, call, handle=call, dst=SILENT)
        self.answer()
        guest.wait_until(lambda: sorted(self.begun()) == [0, 1, 2, 3])

    def test_an_answer_is_kept_while_every_runner_sleeps(self):
        requests = self.probe.submit_all([SILENT] * 2, timeout=10000)
        sleepers = self.probe.submit_many(OWN, [1] * RUNNERS, sleep=2500)
        time.sleep(1)  # for their threads to be made
        self.answer()
        time.sleep(0.3)
        self.host.ip(f"neighbour del {SILENT} dev e1")
        for request in requests:
            self.assertFields(self.probe.wait(request), status=0, mac=mac(1, 9))
        self.assertEqual({result.status for result in map(self.probe.wait, sleepers)}, {0})


class Nodes(Case):
    kernels = {"rt"}  # the guest with two nodes, each of which may run half of the runners
    on_ib_core = True

    def test_callbacks_that_fill_one_node_hold_up_none_on_another(self):
        load(self, parallel=True)
        self.assertEqual(Path("/sys/devices/system/node/has_cpu").read_text(), "0-1\n")
        self.addCleanup(os.sched_setaffinity, 0, {0, 1})
        os.sched_setaffinity(0, {0})
        sleepers = self.probe.submit_many("127.0.0.0", [1] * (RUNNERS // 2 + 8), sleep=5000)
        time.sleep(2)  # for their threads to be made
        os.sched_setaffinity(0, {1})
        self.assertFields(self.probe.resolve("127.0.0.1"), status=0)
        self.assertEqual(self.probe.results.keys() & sleepers, set())
        self.assertEqual({result.status for result in map(self.probe.wait, sleepers)}, {0})


class LateWorker(Case):
    kernels = {"6.12"}
    on_ib_core = True

    def test_late_worker_gives_no_mac_that_a_reply_contradicted(self):
        """ARP discards the replies within its locktime, and the worker is held until that is long over."""
        load(self, parallel=False)
        peer = self.link()
        # The hold begins in each of the gaps between the probes of a STALE entry.
        for host, hold_after_ms in enumerate((15, 55, 105, 130), 10):
            address = V4.address(1, host)
            peer.ip(f"address add {address} dev e1p")
            orders = [self.probe.order(address, timeout=10000),
                      self.probe.order(SILENT, timeout=hold_after_ms, sleep=1500)]
            self.host.ip(f"neighbour replace {address} lladdr {mac(7, 1)} dev e1 nud stale")
            request, holder = self.probe.send(orders)
            self.assertFields(self.probe.wait(request), status=0, mac=mac(1, 2))
            self.assertFields(self.probe.wait(holder), status=-errno.ETIMEDOUT)


class Gauge(Case):
    """Requests by GID wait, and the GID's net device leaves their namespace."""

    kernels = {"6.12"}
    shares_guest = True

    def setUp(self):
        super().setUp()
        self.other = self.namespace()
        self.link()
        self.link(3, self.other)

    def start(self, dev, rdma_dev, timeouts):
        """From a probe that lets go of the GID before the RDMA device goes."""
        probe = self.enterContext(contextlib.closing(Probe(self.host)))
        orders = [probe.order(V4.address(2, 10 + i), src=V4.address(2, 1), dev=dev, rdma_dev=rdma_dev,
                              op=RESOLVE_BY_GID, timeout=timeout) for i, timeout in enumerate(timeouts)]
        ids = probe.send(orders)
        self.assertEqual(pending(self.host), len(ids))
        return probe, ids

    def assertNoDrift(self):
        """A gauge below zero reads as zero, so each also has to count one new waiter."""
        for namespace, link in (self.host, 1), (self.other, 3):
            self.assertEqual(pending(namespace), 0)
            with contextlib.closing(Probe(namespace)) as probe:
                probe.submit(V4.address(link, 9), timeout=60000)
                self.assertEqual(pending(namespace), 1)

    def lose_gid(self, command):
        guest.modprobe("8021q")
        self.host.add_rxe("e1")
        self.host.ip(f"link add v2 link e1 up type vlan id 2\naddress add {V4.address(2, 1)}/16 dev v2")
        self.probe.await_gid(V4.address(2, 1), "v2", "e1")
        probe, (timed, cancelled) = self.start("v2", "e1", (2000, 60000))
        self.host.ip(command)
        self.assertFields(probe.wait(timed), status=-errno.ETIMEDOUT)
        self.assertEqual(pending(self.host), 1)
        probe.cancel(cancelled)
        self.assertNoDrift()

    @sleeps(2)
    def test_gauge_when_the_device_goes(self):
        self.lose_gid("link del v2")

    @sleeps(2)
    def test_gauge_when_the_device_moves_and_loses_its_gid(self):
        self.lose_gid(f"link set v2 netns {self.other.path}")

    @sleeps(2)
    def test_gauge_when_the_device_moves_with_its_gid(self):
        """An Ethernet device keeps it only until a work item runs. ib_core ignores other kinds."""
        self.enterContext(contextlib.closing(Fabric())).add_interface(self.host, "ib0", link=2)
        add_roce(self, "ib0", v2=True)
        probe, (answered, timed, cancelled) = self.start("ib0", "ib0", (60000, 3000, 60000))
        self.host.ip(f"link set ib0 netns {self.other.path}")
        time.sleep(0.6)  # for the requests to be tried while there is no route
        self.other.ip(f"address add {V4.address(2, 1)}/16 dev ib0\nlink set ib0 up")
        self.assertFields(probe.wait(timed), status=-errno.ETIMEDOUT)
        self.assertEqual(pending(self.host) + pending(self.other), 2)

        lladdr = bytes(range(1, 21))
        self.other.ip(f"neighbour replace {V4.address(2, 10)} lladdr {lladdr.hex(':')} dev ib0")
        self.assertFields(probe.wait(answered), status=0, dst_dev_addr=lladdr + bytes(12))
        probe.cancel(cancelled)
        self.assertNoDrift()


class RoceV1(IbaddrCase):
    kernels = {"6.12"}

    def test_ibaddr_shows_no_roce_v1_port_behind_a_gateway(self):
        self.link()
        self.enterContext(contextlib.closing(Fabric()))
        add_roce(self, "e1", v2=False)
        for f in FAMILIES:
            peer = f.address(1, 2)
            self.host.ip(f"route add {f.far_net} via {peer}")
            self.assertMembers(self.json(f"resolve {peer}"), mac=mac(1, 2), rdma_device="roce0", rdma_port=1)
            self.assertMembers(self.json(f"resolve {f.far}"), route="gateway", mac=mac(1, 2),
                               rdma_device=None, rdma_port=None)
