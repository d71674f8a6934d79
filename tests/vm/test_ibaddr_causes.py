# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Every cause is provoked, and found in "ibaddr -j failures"."""
import contextlib
import errno
import os
from pathlib import Path

from lib import guest
from lib.fabric import Fabric
from lib.ibaddr import IbaddrCase, uapi_names
from lib.net import V4, V6
from lib.probe import CREATE_AH
from lib.responders import Listener

BRIEF = 50


class Causes(IbaddrCase):
    kernels = {"7.3", "debug"}

    def expect(self, request, cause, error, **members):
        self.assertEqual(self.probe.wait(request).status, -error, cause)
        self.expected.append({"cause": cause, "errno": error, "origin": "cm", "pid": os.getpid()} |
                             members)

    def provoke_outright_failures(self):
        submit = self.probe.submit
        self.expect(submit("10.1.0.2", src="fd00:1::1"), "invalid", errno.EINVAL, dst="10.1.0.2")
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
