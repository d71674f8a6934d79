# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The base of the tests that run in a guest."""
import unittest

from lib import guest, net
from lib.probe import Probe


def sleeps(seconds):
    """Mark a test that shares the guest and mostly waits, so that it starts early."""
    def mark(test):
        test.sleeps = seconds
        return test
    return mark


class Case(unittest.TestCase):
    """ib_addr is loaded, and self.probe asks in self.host, a namespace of the test's own."""

    kernels = guest.STOCK
    in_initial_namespace = False
    on_ib_core = False  # if it starts without ib_addr
    shares_guest = False  # if it changes nothing outside its namespaces

    def setUp(self):
        (guest.use_ib_core if self.on_ib_core else guest.use_ib_addr)()
        self.host = self.namespace(self.in_initial_namespace)
        self.probe = Probe(self.host)
        self.addCleanup(self.probe.close)

    def namespace(self, initial=False):
        namespace = net.Namespace(initial)
        self.addCleanup(namespace.close)
        if self.shares_guest:
            self.addCleanup(namespace.remove_rxe)
        return namespace

    def link(self, number=1, peer=None):
        """Connect the host's device eNUMBER to a peer, and return the peer."""
        peer = peer or self.namespace()
        net.connect(self.host, f"e{number}", peer, number)
        if self.in_initial_namespace:
            self.addCleanup(self.host.ip, f"link del e{number}")
        return peer

    def assertFields(self, result, **expected):
        self.assertEqual({name: getattr(result, name) for name in expected}, expected, result)
