# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""examples/ulp, which scripts/build has built against the public header alone."""
import contextlib
import errno

from lib import guest
from lib.case import Case
from lib.fabric import Fabric, Port, gid
from lib.net import V4, V6, mac

MODULE = "examples/ulp/ib_addr_example"


class Example(Case):
    kernels = Case.kernels | {"linked"}
    in_initial_namespace = True

    @contextlib.contextmanager
    def loaded(self, parameters):
        self.log, self.text = guest.KernelLog(), ""
        guest.insmod(MODULE, parameters)
        try:
            yield
        finally:
            guest.rmmod("ib_addr_example")

    def output(self):
        self.text += self.log.read()
        return self.text

    def report(self, peer):
        with self.loaded(f"peer={peer} timeout_ms=10000"):
            guest.wait_until(lambda: ": to " in self.output() or ": error " in self.text)
        return self.text

    def test_infiniband(self):
        fabric = Fabric()
        self.addCleanup(fabric.close)
        fabric.add_device("hca", Port([gid(1, 1)]))
        fabric.add_interface(self.host, "ib0")
        fabric.add_interface(self.namespace(), "ib0", end=2)
        report = self.report(V6.address(1, 2))
        self.assertIn(f"fd00:1::2: from fd00:1::1 on hca port 1, source GID {gid(1, 1)}\n", report)
        self.assertIn(f"fd00:1::2: to GID {gid(1, 2)}, P_Key 0xffff\n", report)

        with self.loaded(f"peer={V4.address(1, 9)} timeout_ms=600000"):
            self.assertNotIn("10.1.0.9", self.output())
        self.assertIn(f"10.1.0.9: error {-errno.ECANCELED}\n", self.output())

    def test_roce(self):
        self.link()
        rxe = self.host.add_rxe("e1")
        self.probe.await_gid("10.1.0.1", "e1")
        report = self.report("10.1.0.2")
        self.assertIn(f"from 10.1.0.1 on {rxe} port 1, source GID ::ffff:10.1.0.1\n", report)
        self.assertIn(f"10.1.0.2: to MAC {mac(1, 2)}\n", report)

    def test_refuses_a_bad_peer(self):
        with self.assertRaises(OSError) as caught:
            guest.insmod(MODULE, "peer=node7")
        self.assertEqual(caught.exception.errno, errno.EINVAL)
