# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""No user or namespace can use up max_pending, the probes or the worker for another."""
import contextlib
import errno
import os
import re
import select
import struct
import time
from pathlib import Path
from types import SimpleNamespace

from lib import guest, net
from lib.fabric import Port, gid
from lib.peers import ARP, FOR_EVER, IB_LINK, LS4, ND, ON_LINK, ROADS, AmongPeers
from lib.probe import KERNEL_ID, Probe, as_user, pack_sockaddr
from lib.ucma import RESOLVE_IP, CmId

FLOODER, BYSTANDER = 1000, 1001
DEAD, LIVE = 1000, range(5000, 6000)


class Owners(AmongPeers):
    def setUp(self):
        super().setUp()
        self.peers.revive(LIVE)
        self.cold = iter(LIVE)

    def second_host(self):
        """Return a probe in another namespace, which has the same peers."""
        host = self.peers.enter_context(contextlib.closing(net.Namespace()))
        self.peers.attach_ethernet(host)
        self.peers.attach_router(host, end=2)
        return self.enterContext(contextlib.closing(Probe(host)))


class Limit(Owners):
    delay = 20  # so that a cold peer is waited for
    LIMIT = 12

    def setUp(self):
        super().setUp()
        self.peers.fabric.add_device("fabric0", Port([gid(IB_LINK, 1)]), Port([gid(IB_LINK, 2)]))
        self.enterContext(guest.setting(guest.parameter("max_pending"), self.LIMIT))

    @contextlib.contextmanager
    def user_id(self, uid, road, host, namespace=None):
        """Resolve as librdmacm does. The id lives on, but takes orders only under these very credentials."""
        with (namespace or self.host).entered(), as_user(uid):
            id = self.enterContext(contextlib.closing(CmId(SimpleNamespace(entered=contextlib.nullcontext))))
            id.tell(RESOLVE_IP, struct.pack("28s28sII", b"", pack_sockaddr(road.address(host)), id.id, FOR_EVER))
            yield id

    def fill(self, uid):
        for number in range(self.LIMIT):
            with self.user_id(uid, ROADS[number % len(ROADS)], DEAD + number):
                pass
        self.assertEqual(self.pending(), self.LIMIT)
        for road in ROADS:
            with self.assertRaises(OSError) as caught, self.user_id(uid, road, DEAD):
                pass
            self.assertEqual(caught.exception.errno, errno.ENOBUFS)

    def test_only_the_user_who_fills_max_pending_is_refused(self):
        other = self.second_host()
        other.namespace.add_rxe("e1")
        for road in ON_LINK:
            other.await_gid(road.family.address(1, 1), "e1")
        self.fill(FLOODER)
        for uid in FLOODER, BYSTANDER, 0:
            self.assertResolved(self.ask(ON_LINK, [next(self.cold)], verb=True, uid=uid))
        for uid, namespace in (BYSTANDER, self.host), (0, self.host), (FLOODER, other.namespace):
            for road in ROADS:
                with self.user_id(uid, road, next(self.cold), namespace) as id:
                    self.assertEqual(id.event(), ("ADDR_RESOLVED", 0), (uid, road))

    def test_kernel_ulps_and_verbs_pass_when_root_fills_max_pending(self):
        self.fill(0)
        for roads, options in ((ON_LINK, {"verb": True}), (ON_LINK, {"verb": True, "in_worker": True}),
                               (ROADS, {"in_worker": True}), (ROADS, {"op": KERNEL_ID, "in_worker": True}),
                               (ROADS, {"op": KERNEL_ID})):
            with self.subTest(**options):
                self.assertResolved(self.ask(roads, [next(self.cold)], **options))


class Floods(Owners):
    def test_early_retries_of_others_go_on(self):
        """The flood wants several times the budget, and fits into the tables."""
        other, lossy = self.second_host(), range(7000, 7100)
        self.peers.revive(lossy, lose=1)
        hosts, asked = iter(lossy), []
        for wave in range(3):
            self.ask((LS4, ARP, ND), range(DEAD + 250 * wave, DEAD + 250 * (wave + 1)), uid=FLOODER, timeout=FOR_EVER)
            asked += self.ask(ROADS, [next(hosts)], uid=BYSTANDER, timeout=5000)
            asked += self.ask(ROADS, [next(hosts)], other, uid=FLOODER, timeout=5000)
        asked += self.ask(ON_LINK, [next(hosts)], verb=True, uid=BYSTANDER)
        slowest = max(result.seconds for result in self.assertResolved(asked))
        print(f"# a lost frame cost at most {slowest:.2f} s")
        self.assertLess(slowest, 1)

    def test_a_late_gateway_is_found_during_its_owners_flood(self):
        gateway = range(7000, 7001)
        self.host.sysctl("ipv4/neigh/e1/retrans_time_ms", 100)
        self.host.ip(f"route add 100.64.0.0/10 via {ARP.address(gateway[0])}")
        self.ask([LS4], range(DEAD, DEAD + 600), uid=FLOODER, timeout=FOR_EVER)
        order, start = self.probe.order("100.64.0.1", timeout=30000), time.monotonic()
        self.probe.send([order], FLOODER)
        for first in range(10000, 20000, 100):
            self.ask([LS4], range(first, first + 100), uid=FLOODER, timeout=FOR_EVER)
            time.sleep(0.03)
            if time.monotonic() > start + 0.7:
                self.peers.revive(gateway)
            self.probe.collect()
            if order[0] in self.probe.results:
                break
        else:
            self.fail("the gateway was not asked again while the flood lasted")
        self.assertEqual(ARP.found(self.probe.wait(order[0])), ARP.lladdr(gateway[0]))

    def flood_with_one_deadline(self, count, part=1000):
        start = time.monotonic()
        self.ask([ARP], [DEAD] * 3 * part, uid=FLOODER, timeout=FOR_EVER)
        deadline = start + 1 + 1.5 * (time.monotonic() - start) * count / (3 * part)
        for n in range(count // part):
            self.ask([ROADS[n % len(ROADS)]], [DEAD] * part, uid=FLOODER,
                     timeout=max(1, int((deadline - time.monotonic()) * 1000)))

    def test_callbacks_of_others_overtake_100000_timeouts(self):
        """Time is told in the flood's callbacks: all reports are in one queue."""
        count, warm = 100000, next(self.cold)
        self.assertResolved(self.ask(ROADS, [warm]))
        self.flood_with_one_deadline(count)
        # A request without a route is reported in the caller's context, and so marks the time.
        orders = [self.probe.order("192.0.2.1")]
        orders += [self.probe.order(road.address(host), timeout=30000)
                   for road in ROADS for host in (warm, next(self.cold))]
        self.assertTrue(select.select([self.probe.fd], [], [], 60)[0])
        time.sleep(0.05)
        self.probe.send(orders, BYSTANDER)

        ids, statuses = [], []
        while len(ids) < count + len(orders):
            time.sleep(0.5)
            more_ids, more_statuses = self.probe.skim()
            self.assertTrue(more_ids, "the callbacks have stopped")
            ids += more_ids
            statuses += more_statuses
        mark, *places = (ids.index(id) for id, _ in orders)
        print(f"# {max(places) - mark} of the {count - mark} callbacks that were left came first")
        self.assertEqual({statuses[place] for place in places}, {0})
        self.assertEqual(statuses.count(-errno.ETIMEDOUT), count)
        self.assertLess(max(places) - mark, (count - mark) / 2)


class Memory(AmongPeers):
    kernels = guest.STOCK
    listening = False

    def enter_new_cgroup(self):
        root = Path("/sys/fs/cgroup")
        if not (root / "cgroup.procs").exists():
            guest.check(guest.libc.mount(b"cgroup2", bytes(root), b"cgroup2", 0, None))
        (root / "cgroup.subtree_control").write_text("+memory")
        group = root / "submitter"
        group.mkdir()
        self.addCleanup(group.rmdir)
        (group / "cgroup.procs").write_text(str(os.getpid()))
        self.addCleanup((root / "cgroup.procs").write_text, str(os.getpid()))
        return group

    def test_waiting_requests_are_charged_to_the_submitter(self):
        def slab():
            return int(re.search(r"^slab_unreclaimable (\d+)", (group / "memory.stat").read_text(), re.M)[1])

        group, count, least = self.enter_new_cgroup(), 2500, 128
        with contextlib.closing(Probe(self.host)) as probe:
            for number, road in enumerate(ROADS, 1):
                before = slab()
                self.ask([road], [DEAD] * count, probe, uid=FLOODER, timeout=FOR_EVER)
                # The kernel brings the figures up to date every two seconds, or when they are far off.
                guest.wait_until(lambda: slab() - before >= least * count, 5)
            print(f"# {slab() / count / number:.0f} bytes a request")
        guest.wait_until(lambda: slab() < least * count, 10)
