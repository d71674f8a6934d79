# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The stock rdma_cm, ib_sa and ibacm on a simulated InfiniBand fabric."""
import errno
import re
import select
import struct
import subprocess
import tempfile
from pathlib import Path

from lib import genl, guest
from lib.fabric import Port, gid
from lib.ibaddrd import FAR_GIDS, RouterCase
from lib.net import FAMILIES, V4, V6
from lib.responders import LS_F_ERR, Listener
from lib.ucma import CmId, PathRecord

RESOLVED, ROUTED = ("ADDR_RESOLVED", 0), ("ROUTE_RESOLVED", 0)
PATH_RESOLVE, SET_TIMEOUT, NLA_TIMEOUT = 4 << 10, 4 << 10 | 1, 2
SA_DEFAULT_WAIT_MS, SA_LONGEST_WAIT_MS = 2000, 200000
EXACTLY, MTU_2048, MTU_4096, RATE_56, RATE_100 = 0x80, 4, 5, 12, 16
TCP_SERVICES = 0x106 << 16
OWN_GID = gid(1, 1)


class CmCase(RouterCase):
    def setUp(self):
        super().setUp()
        self.fabric.add_device("hca", Port([gid(9, 1)]), Port([OWN_GID], [0xffff, 0x8001]))

    def resolved(self, dst, **options):
        cm_id = self.closing(CmId(self.host))
        self.assertEqual(cm_id.resolve_addr(dst, **options), RESOLVED)
        return cm_id

    def check_far_peers(self, **options):
        for family in FAMILIES:
            self.assertFields(self.resolved(family.far, **options).ends(), dgid=FAR_GIDS[family],
                              sgid=OWN_GID, pkey=0xffff, port=2)

    def set_sa_wait(self, milliseconds):
        listener = Listener(self.host)
        listener.sock.send(genl.message(SET_TIMEOUT, 1, 0,
                                        genl.attribute(NLA_TIMEOUT, struct.pack("I", milliseconds))))
        listener.close()

    def make_sa_patient(self):
        """From now on, only a reply makes ib_sa go on before a test gives up."""
        self.set_sa_wait(SA_LONGEST_WAIT_MS)
        self.addCleanup(self.set_sa_wait, SA_DEFAULT_WAIT_MS)


class Cm(CmCase):
    def test_on_link(self):
        peer = self.namespace()
        self.fabric.add_interface(peer, "ib0", end=2)
        self.fabric.add_interface(self.host, "ib0.8001", link=5, port_gid=OWN_GID, pkey=0x8001)
        self.fabric.add_interface(peer, "ib0.8001", link=5, end=2, port_gid=gid(1, 3), pkey=0x8001)
        before = genl.counters(self.host)["cm"]
        for family in FAMILIES:
            self.assertFields(self.resolved(family.address(1, 2)).ends(), dgid=gid(1, 2),
                              sgid=OWN_GID, pkey=0xffff, port=2)
            self.assertFields(self.resolved(family.address(5, 2)).ends(), dgid=gid(1, 3),
                              sgid=OWN_GID, pkey=0x8001, port=2)
        self.assertEqual(genl.counters(self.host)["cm"], before + 4)

    def test_follows_the_ports(self):
        own = V4.address(1, 1)
        self.fabric.set_ports("hca", Port([OWN_GID]), Port([gid(9, 1)]))
        cm_id = self.closing(CmId(self.host))
        self.assertEqual(cm_id.resolve_addr(own), RESOLVED)
        self.assertFields(cm_id.ends(), dgid=OWN_GID, sgid=OWN_GID, port=1)

        self.fabric.remove_device("hca")
        self.assertEqual(self.closing(CmId(self.host)).resolve_addr(own),
                         ("ADDR_ERROR", -errno.ENODEV))

    def test_behind_a_router(self):
        self.make_sa_patient()
        self.ibaddrd(paths=f"{OWN_GID} {FAR_GIDS[V4]} slid=3 dlid=0x1234 mtu=4096 rate=100\n"
                           f"{OWN_GID} {FAR_GIDS[V6]} slid=3 dlid=9 mtu=2048 rate=56 sl=5 "
                           "lifetime=12 hoplimit=7 tclass=32 flowlabel=0xabcde\n")
        before = genl.counters(self.host)["cm.waited"]
        self.check_far_peers()
        self.assertEqual(genl.counters(self.host)["cm.waited"], before + 2)

        common = dict(service_id=TCP_SERVICES | 4420, sgid=OWN_GID, slid=3, reversible=1,
                      pkey=0xffff)
        expected = {
            V4: PathRecord(**common, dgid=FAR_GIDS[V4], dlid=0x1234, flow_label=0, hop_limit=64,
                           tclass=0, sl=0, mtu=EXACTLY | MTU_4096, rate=EXACTLY | RATE_100,
                           lifetime=EXACTLY | 18),
            V6: PathRecord(**common, dgid=FAR_GIDS[V6], dlid=9, flow_label=0xabcde, hop_limit=7,
                           tclass=32, sl=5, mtu=EXACTLY | MTU_2048, rate=EXACTLY | RATE_56,
                           lifetime=EXACTLY | 12),
        }
        for family, record in expected.items():
            cm_id = self.resolved(family.far, port=4420)
            self.assertEqual(cm_id.resolve_route(), ROUTED)
            self.assertEqual(cm_id.path(), record)
        self.assertEqual(self.fabric.sa_path_queries(), 0)


class InTree(CmCase):
    kernels = {"6.12"}

    def test_ibaddrd_serves_ib_core(self):
        self.ibaddrd()
        guest.use_ib_core()
        # ib_core reports even a success only when the time is up.
        self.check_far_peers(timeout=1000)


class Responders(CmCase):
    kernels = {"6.12"}

    def test_other_paths_go_to_the_sa(self):
        self.make_sa_patient()
        link = "slid=3 dlid=9 mtu=4096 rate=100"
        self.ibaddrd(paths=f"{OWN_GID} {FAR_GIDS[V4]} {link}\n"
                           f"{OWN_GID} {FAR_GIDS[V6]} {link} pkey=0x8001\n")
        with_qos, in_other_partition = self.resolved(V4.far), self.resolved(V6.far)
        with_qos.set_tos(32)
        for count, cm_id in enumerate([with_qos, in_other_partition], 1):
            self.assertEqual(cm_id.resolve_route()[0], "ROUTE_ERROR")
            self.assertEqual(self.fabric.sa_path_queries(), count)

    def test_unknown_paths_are_left_to_another_while_it_listens(self):
        self.make_sa_patient()
        self.ibaddrd(paths=f"{OWN_GID} {FAR_GIDS[V6]} slid=3 dlid=9 mtu=4096 rate=100\n")
        other = self.closing(Listener(self.host))
        self.assertEqual(self.resolved(V6.far).resolve_route(), ROUTED)

        cm_id = self.resolved(V4.far)
        while select.select([other.sock], [], [], 0)[0]:
            other.sock.recv(4096)
        cm_id.start_route()
        _, kind, _, seq, _ = genl.HEADER.unpack_from(other.sock.recv(4096))
        self.assertEqual(kind, PATH_RESOLVE)

        # ibaddrd reads in order, so after this it has seen the query for the path.
        self.resolved(V6.far)
        self.assertEqual(self.fabric.sa_path_queries(), 0)
        other.sock.send(genl.message(PATH_RESOLVE, LS_F_ERR, seq, b""))
        self.assertEqual(cm_id.event()[0], "ROUTE_ERROR")
        self.assertEqual(self.fabric.sa_path_queries(), 1)

        other.close()
        self.assertEqual(self.resolved(V4.far).resolve_route()[0], "ROUTE_ERROR")
        self.assertEqual(self.fabric.sa_path_queries(), 2)

    def test_paths_can_be_left_with_nobody_listening(self):
        self.make_sa_patient()
        self.ibaddrd("--leave-paths")
        self.resolved(V4.far).start_route()
        self.resolved(V6.far)
        self.assertEqual(self.fabric.sa_path_queries(), 0)

    def start_ibacm(self):
        guest.modprobe("ib_umad")
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "addresses").touch()
        (folder / "options").write_text(f"log_file {folder}/log\nlock_file {folder}/lock\n")
        ibacm = subprocess.Popen(["ibacm", "-P", "-A", folder / "addresses",
                                  "-O", folder / "options"], stderr=subprocess.DEVNULL)
        self.addCleanup(ibacm.wait)
        self.addCleanup(ibacm.kill)

        def listening():
            if ibacm.poll() is not None:
                self.fail((folder / "log").read_text())
            return re.search(rf" 20 +{ibacm.pid} +00000004 ", Path("/proc/net/netlink").read_text())
        guest.wait_until(listening)
        return ibacm

    def test_no_loop_beside_ibacm(self):
        ibacm = self.start_ibacm()
        self.ibaddrd()
        observer = self.closing(Listener(self.host))
        self.check_far_peers()
        self.assertEqual(self.resolved(V4.far).resolve_route()[0], "ROUTE_ERROR")

        def settled():
            while len(senders) < 100 and select.select([observer.sock], [], [], 0.3)[0]:
                senders.append(observer.sock.recvfrom(4096)[1][0])
            return senders.count(ibacm.pid) >= senders.count(0)
        senders = []
        guest.wait_until(settled)

        # The group has carried the kernel's queries, one reply of ibacm to each, and no more.
        queries = senders.count(0)
        self.assertGreaterEqual(queries, 4)
        self.assertCountEqual(senders, [0, ibacm.pid] * queries)
