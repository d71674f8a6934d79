# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Every cause is provoked, and found in "ibaddr -j failures"."""
import contextlib
import errno
import ipaddress
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lib import genl, guest
from lib.fabric import Fabric
from lib.ibaddr import IbaddrCase, uapi_names
from lib.net import FAMILIES, V4, V6
from lib.probe import CREATE_AH, RESOLVE, RESOLVE_BY_GID, Probe
from lib.responders import Listener

BRIEF, LONG = 50, 600000
LINK_LOCAL = "fe80::ff:fe00:101"  # of e1


class Causes(IbaddrCase):
    kernels = {"7.3", "debug"}

    def expect(self, request, cause, error, **members):
        self.assertEqual(self.probe.wait(request).status, -error, cause)
        self.expected.append({"cause": cause, "errno": error, "origin": "cm", "pid": os.getpid()} |
                             members)

    def provoke_outright_failures(self):
        submit = self.probe.submit
        self.expect(submit("10.1.0.2", src="fd00:1::1"), "family-mismatch", errno.EINVAL, dst="10.1.0.2",
                    src="fd00:1::1")
        self.expect(self.probe.submit_gid("fec0::7", 0), "invalid", errno.EINVAL, dst="fec0::7")
        self.expect(submit(V6.far), "no-route", errno.ENETUNREACH, dst=V6.far, route="none")
        self.host.ip("route add prohibit 192.0.2.0/24")
        self.expect(submit("192.0.2.1"), "route-rejects", errno.EACCES)
        self.expect(submit("10.1.0.2", src=V4.far), "no-source", errno.ENETUNREACH, src=V4.far)
        self.expect(submit("0.0.0.0"), "no-owner", errno.ENODEV, dst="0.0.0.0")
        self.expect(self.probe.submit_gid("fec0::7", 0x8123), "no-port", errno.ENODEV, dst="fec0::7")
        with guest.setting(guest.parameter("max_pending"), 0):
            self.expect(submit("10.1.0.9"), "over-limit", errno.ENOBUFS, waited_ns=0)

    def provoke_silence(self):
        self.expect(self.probe.submit("fd00:1::9", timeout=BRIEF), "neighbour-silent",
                    errno.ETIMEDOUT, dev="e1", src="fd00:1::1", route="link", timeout_ms=BRIEF)
        self.host.ip(f"route add {V4.far_net} via 10.1.0.254")
        self.expect(self.probe.submit(V4.far, timeout=BRIEF), "gateway-silent", errno.ETIMEDOUT,
                    dst=V4.far, next_hop="10.1.0.254", route="gateway")
        self.expect(self.probe.submit("203.0.113.1", dev="e1", timeout=BRIEF), "no-device-route", errno.ETIMEDOUT)
        self.expect(self.probe.submit("fe80::9", dev="e1", timeout=BRIEF), "link-local-silent", errno.ETIMEDOUT)

        self.probe.await_gid("10.1.0.1", "e1")
        self.expect(self.probe.submit("10.1.0.9", src="10.1.0.1", dev="e1", op=CREATE_AH),
                    "neighbour-silent", errno.ETIMEDOUT, origin="verbs", dst="10.1.0.9",
                    comm=Path("/proc/self/comm").read_text().strip())

        with guest.setting("/proc/sys/net/ipv4/neigh/default/gc_thresh3", 0):
            # The first may get the place of an entry that the kernel can drop.
            self.probe.cancel(self.probe.submit("10.1.0.10", timeout=60000))
            self.expect(self.probe.submit("10.1.0.11", timeout=0), "table-full", errno.ETIMEDOUT)

    def provoke_responder_failures(self):
        self.enterContext(contextlib.closing(Fabric())).add_interface(self.host, "ib0", link=2)
        self.host.ip(f"route add {V6.far_net} via fd00:2::2")
        self.expect(self.probe.submit(V6.far), "no-responder", errno.EADDRNOTAVAIL, dev="ib0",
                    route="ib-router")
        with contextlib.closing(Listener(self.namespace(initial=True))) as listener:
            request = self.probe.submit(V6.far, timeout=500)
            listener.refuse(listener.question()[0])
            self.expect(request, "responder-refused", errno.ETIMEDOUT)
            self.expect(self.probe.submit(V6.far, timeout=BRIEF), "responder-silent", errno.ETIMEDOUT)

    def provoke_device_failures(self, peer):
        peer.ip("link set e1p down")
        self.expect(self.probe.submit("10.1.0.12", timeout=BRIEF), "link-down", errno.ETIMEDOUT,
                    dev="e1")
        index = self.host.index("ib0")
        request = self.probe.submit("10.2.0.9", timeout=700)
        self.host.ip("link del ib0")
        self.expect(request, "device-gone", errno.ETIMEDOUT, ifindex=index, dev=None)

    def test_all_but_lack_of_memory(self):
        self.expected = []
        guest.use_ib_core()
        guest.use_ib_addr()  # It advises once in each load.
        log = guest.KernelLog()
        self.addCleanup(log.file.close)
        peer = self.link()
        self.host.add_rxe("e1")
        self.provoke_outright_failures()
        self.provoke_silence()
        self.provoke_responder_failures()
        self.provoke_device_failures(peer)

        failures = self.json("failures")
        self.assertEqual(len(failures), len(self.expected), failures)
        for failure, members in zip(failures, self.expected):
            self.assertMembers(failure, **members)

        self.assertEqual(log.read().count("raise net.ipv4.neigh.default.gc_thresh3"), 1)

        causes = [failure["cause"] for failure in failures]
        self.assertEqual(set(causes), set(uapi_names("CAUSE")) - {"none", "no-memory"})
        self.assertEqual(self.json("stats")["causes"],
                         {cause: causes.count(cause) for cause in uapi_names("CAUSE")[1:]})


class MistakeCase(IbaddrCase):
    """Failures whose last attempt stops at a step that is not to blame."""

    def setUp(self):
        super().setUp()
        self.link()
        self.rxe = self.host.add_rxe("e1")
        # This one lets go of its GIDs before the RDMA device goes.
        self.probe = self.enterContext(contextlib.closing(Probe(self.host)))
        for address in LINK_LOCAL, *(f.address(1, 1) for f in FAMILIES):
            self.probe.await_gid(address, "e1")
        self.pool = self.enterContext(ThreadPoolExecutor(10))

    def index_of(self, address):
        gid = ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}").exploded
        folder = Path("/sys/class/infiniband", self.rxe, "ports/1/gids")
        return next(i for i in range(16) if (folder / str(i)).read_text().strip() == gid)

    def ask_all_ways(self, questions, timeout=BRIEF):
        """Start each (DST, SRC) by device, by GID, as a verb and as ibaddr. Return what waits for their end."""
        index = self.host.index("e1")
        ids, tasks = [], []
        for dst, src in questions:
            *quick, verb = (self.probe.order(dst, src=src, dev=index, op=op, timeout=timeout)
                            for op in (RESOLVE, RESOLVE_BY_GID, CREATE_AH))
            ids += self.probe.send(quick) + [verb[0]]
            tasks.append(self.pool.submit(self.probe.send, [verb]))
            tasks.append(self.pool.submit(self.inquire, dst, src, index, timeout))

        def finish():
            for task in tasks:
                task.result()
            return {self.probe.wait(id).status for id in ids}
        return finish

    def inquire(self, dst, src, index, timeout):
        values = (ipaddress.ip_address(dst).packed, ipaddress.ip_address(src).packed,
                  index.to_bytes(4, "little"), timeout.to_bytes(4, "little"))
        with self.host.entered(), genl.open_socket() as sock:
            genl.ask(sock, genl.family_id(sock), 1, b"".join(map(genl.attribute, range(2, 6), values)))

    def assertAllWays(self, failures, dst, src, **members):
        found = [failure for failure in failures if failure["dst"] == dst]
        self.assertEqual(sorted(failure["origin"] for failure in found for _ in range(failure["count"])),
                         ["cm", "cm", "ibaddr", "verbs"], found)
        for failure in found:
            self.assertMembers(failure, src=src, dev="e1", **members)


class Routes(MistakeCase):
    kernels = {"5.10", "6.12", "7.3"}

    def test_no_route_on_this_rail(self):
        self.link(2)
        self.host.ip("route add prohibit 192.0.2.0/24")
        questions = {(f.address(2, 9), f.address(1, 1)): "no-device-route" for f in FAMILIES}
        questions |= {(f.address(1, 9), f.address(1, 1)): "neighbour-silent" for f in FAMILIES}
        questions["192.0.2.1", "10.1.0.1"] = "route-rejects"
        self.assertEqual(self.ask_all_ways(questions)(), {-errno.ETIMEDOUT})

        failures = self.json("failures")
        for (dst, src), cause in questions.items():
            self.assertAllWays(failures, dst, src, cause=cause, rdma_device=self.rxe, rdma_port=1,
                               gid_index=self.index_of(src), better_gid_index=None)

        for f in FAMILIES:
            self.probe.submit(f.address(2, 9), src=f.address(1, 1), dev="e1", timeout=LONG)
        self.assertEqual([(each["cause"], each["dev"]) for each in self.json("pending")],
                         [("no-device-route", "e1")] * 2)


class Gids(MistakeCase):
    kernels = {"6.12"}

    def test_link_local_gid_and_a_peer_that_is_not_on_the_link(self):
        self.assertEqual(self.ask_all_ways([("fe80::9", LINK_LOCAL), ("169.254.0.9", "10.1.0.1")])(),
                         {-errno.ETIMEDOUT})
        failures = self.json("failures")
        better = min(self.index_of(f.address(1, 1)) for f in FAMILIES)
        self.assertAllWays(failures, "fe80::9", LINK_LOCAL, cause="link-local-silent",
                           gid_index=self.index_of(LINK_LOCAL), better_gid_index=better)
        self.assertAllWays(failures, "169.254.0.9", "10.1.0.1", cause="link-local-silent")
        text = self.ibaddr("failures")
        self.assertIn(f" cause link-local-silent better-gid-index {better} ", text.stdout)
        self.assertIn("cannot cross a router", " ".join(text.stderr.split()))

    def test_gids_of_two_families(self):
        questions = {("10.1.0.2", LINK_LOCAL): "10.1.0.1", ("fd00:1::2", "10.1.0.1"): "fd00:1::1"}
        self.assertEqual(self.ask_all_ways(questions)(), {-errno.EINVAL})
        failures = self.json("failures")
        for (dst, src), right in questions.items():
            self.assertAllWays(failures, dst, src, cause="family-mismatch", rdma_device=self.rxe,
                               gid_index=self.index_of(src), better_gid_index=self.index_of(right))

    def test_source_is_deleted_during_the_wait(self):
        questions = [(f.address(1, 9), f.address(1, 1)) for f in FAMILIES]
        finish = self.ask_all_ways(questions, timeout=1000)
        guest.wait_until(lambda: genl.counters(self.host)["pending"] == 8)
        self.host.ip("address del 10.1.0.1/16 dev e1\naddress del fd00:1::1/64 dev e1")
        self.assertEqual(finish(), {-errno.ETIMEDOUT})
        failures = self.json("failures")
        for dst, src in questions:
            self.assertAllWays(failures, dst, src, cause="no-source")


class Pod(MistakeCase):
    kernels = {"6.12"}
    in_initial_namespace = True

    def test_a_pod_that_uses_a_gid_of_the_host(self):
        pod, lower = self.namespace(), self.host.index("e1")
        guest.modprobe("macvlan")
        self.host.ip(f"link add net1 link e1 netns {pod.path} type macvlan")
        pod.ip("address add 10.1.0.11/16 dev net1\nlink set net1 up")
        probe = self.enterContext(contextlib.closing(Probe(pod)))
        probe.await_gid("10.1.0.11", "net1", lower)
        own = self.index_of("10.1.0.11")

        before = genl.counters(self.host)
        self.assertFields(probe.resolve("10.1.0.2", src=LINK_LOCAL, dev=lower, op=CREATE_AH), status=-errno.EINVAL)
        probe.resolve("10.1.0.9", src="10.1.0.1", dev=lower, op=RESOLVE_BY_GID, timeout=BRIEF)
        probe.submit("10.1.0.9", src="10.1.0.1", dev=lower, op=RESOLVE_BY_GID, timeout=LONG)

        mismatch, silent = self.json("failures", namespace=pod)
        self.assertMembers(mismatch, cause="family-mismatch", src=LINK_LOCAL, dst="10.1.0.2",
                           gid_index=self.index_of(LINK_LOCAL), better_gid_index=own)
        self.assertMembers(silent, cause="neighbour-silent", dev="e1")
        self.assertEqual(len(self.json("pending", namespace=pod)), 1)
        del before["probes"]  # which the host's device sends
        self.assertMembers(genl.counters(self.host), **before)


class Memory(IbaddrCase):
    kernels = {"debug"}

    def test_lack_of_memory(self):
        failslab = Path("/sys/kernel/debug/failslab")
        self.enterContext(guest.setting(failslab / "verbose", 0))
        self.enterContext(guest.setting(failslab / "ignore-gfp-wait", "N"))
        fail_nth = os.open("/proc/thread-self/fail-nth", os.O_WRONLY)
        self.addCleanup(os.close, fail_nth)

        # With its handle made beforehand, the probe leaves the first allocation to the resolver.
        id, order = self.probe.order("127.0.0.1")
        self.probe.cancel(id)
        os.write(fail_nth, b"1")
        os.write(self.probe.fd, order)
        os.write(fail_nth, b"0")

        self.assertEqual(self.probe.wait(id).status, -errno.ENOMEM)
        failure, = self.json("failures")
        self.assertMembers(failure, cause="no-memory", errno=errno.ENOMEM, dst="127.0.0.1")
