# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The stock rdma_cm and ib_sa on a simulated InfiniBand fabric."""
from lib import genl
from lib.case import Case
from lib.fabric import Fabric, Port, gid
from lib.net import FAMILIES
from lib.ucma import CmId

RESOLVED = "ADDR_RESOLVED", 0


class InfiniBand(Case):
    in_initial_namespace = True

    def setUp(self):
        super().setUp()
        self.fabric = Fabric()
        self.addCleanup(self.fabric.close)
        self.fabric.add_device("hca", Port([gid(9, 1)]), Port([gid(1, 1)], [0xffff, 0x8001]))
        self.fabric.add_interface(self.host, "ib0")

    def cm_id(self):
        cm_id = CmId(self.host)
        self.addCleanup(cm_id.close)
        return cm_id

    def test_on_link(self):
        peer = self.namespace()
        self.fabric.add_interface(peer, "ib0", end=2)
        before = genl.counters(self.host)["cm"]
        for family in FAMILIES:
            cm_id = self.cm_id()
            self.assertEqual(cm_id.resolve_addr(family.address(1, 2)), RESOLVED)
            self.assertFields(cm_id.ends(), dgid=gid(1, 2), sgid=gid(1, 1), pkey=0xffff, port=2)
        self.assertEqual(genl.counters(self.host)["cm"], before + 2)
