# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Peers behind an IB router, with a scripted responder."""
import contextlib
import errno
import os
import time

from lib import guest
from lib.case import Case
from lib.fabric import Fabric
from lib.net import FAMILIES, V4
from lib.responders import Listener

GID, WRONG, INFINIBAND = "fec0:0:0:2::7", "fec0::bad", 32


class BehindRouter(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.closing(Fabric())).add_interface(self.host, "ib0")
        for f in FAMILIES:
            self.host.ip(f"route add {f.far_net} via {f.address(1, 2)} hoplimit 9")
        self.initial = self.namespace(initial=True)

    def listen(self):
        listener = Listener(self.initial)
        self.addCleanup(listener.close)
        return listener


class Responders(BehindRouter):
    kernels = Case.kernels | {"linked"}

    def test_reply_is_delivered_at_once_even_after_a_refusal(self):
        for f in FAMILIES:
            self.assertFields(self.probe.resolve(f.far), status=-errno.EADDRNOTAVAIL, refused=1)
        listener = self.listen()
        for f in FAMILIES:
            request = self.probe.submit(f.far, timeout=60000)
            seq, ifindex, address = listener.question()
            self.assertEqual((ifindex, address), (self.host.index("ib0"), f.far))
            listener.refuse(seq)
            listener.answer(seq, GID)
            self.assertFields(self.probe.wait(request, 5), status=0, gid=GID, dev_type=INFINIBAND,
                              ifindex=ifindex, src=f.address(1, 1), hoplimit=9, network=0)
            listener.drain()

    def test_responder_restarts(self):
        listener = self.listen()
        requests = self.probe.submit_all([f.far for f in FAMILIES], timeout=5000)
        listener.close()
        time.sleep(1)
        listener = self.listen()
        for _ in requests:
            listener.answer(listener.question()[0], GID)
        for result in map(self.probe.wait, requests):
            self.assertFields(result, status=0, gid=GID)
            self.assertLess(result.seconds, 3)

    def test_request_that_lost_its_route_keeps_no_answer_alive(self):
        listener, gone = self.listen(), V4.address(1, 5)
        self.host.ip(f"address add {gone}/16 dev ib0")
        self.probe.submit(V4.far, src=gone, timeout=60000)
        seq, *_ = listener.question()
        self.host.ip(f"address del {gone}/16 dev ib0")
        listener.answer(seq, WRONG)
        time.sleep(0.1)
        listener.drain()

        request = self.probe.submit(V4.far, timeout=60000)
        listener.answer(listener.question()[0], GID)
        self.assertFields(self.probe.wait(request), status=0, gid=GID)

    def test_unprivileged_and_late_replies(self):
        listener, log = self.listen(), guest.KernelLog()
        self.addCleanup(log.file.close)
        request = self.probe.submit(V4.far, timeout=60000)
        seq, *_ = listener.question()

        os.seteuid(65534)
        try:
            listener.answer(seq, WRONG)
        finally:
            os.seteuid(0)
        listener.answer(seq, GID)
        self.assertFields(self.probe.wait(request), status=0, gid=GID)
        for _ in range(200):
            listener.answer(seq, WRONG)
        self.assertNotRegex(log.read(), "(?i)gid|ib_addr|netlink")
