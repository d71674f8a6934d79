# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A job that restarts finds its peers' entries STALE, and asks for one after another."""
import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

from lib import costs, genl, guest
from lib.peers import ARP, ON_LINK, AmongPeers, Table
from lib.probe import Probe

HOSTS, SILENT, REPLACED = range(1000, 1900), range(1300, 1364), range(1700, 1704)


class Restart(AmongPeers):
    kernels = {"6.12", "7.3"}
    delay = 2

    def waits(self):
        return genl.counters(self.host)["verbs.waited"]

    def test_in_any_order_few_wait_and_a_replaced_peer_is_found(self):
        self.enterContext(costs.thresholds(gc_thresh2=4096, gc_thresh3=8192))
        for road in ON_LINK:
            with self.subTest(road=road):
                self.peers.revive(range(HOSTS.start, SILENT.start), [road])
                self.peers.revive(range(SILENT.stop, HOSTS.stop), [road])
                self.table.plant(road, HOSTS)
                self.table.plant(road, REPLACED, b"\2\0\0\2\0\0")
                Table.backdate()
                before = self.waits()
                order = random.Random(guest.SEED).sample(HOSTS, len(HOSTS))
                self.assertResolved(self.ask([road], order, verb=True))
                self.assertLess(self.waits() - before, len(HOSTS) / 5)
                self.assertEqual(max(self.peers.column("unicasts", road, HOSTS)), 1)
                # Two ahead, and two more for a request that comes over a second later
                self.assertLessEqual(max(self.peers.column("broadcasts", road, HOSTS)), 4)

    def test_several_callers_share_the_work(self):
        self.enterContext(costs.thresholds(gc_thresh2=4096, gc_thresh3=8192))
        self.peers.revive(HOSTS)
        self.table.plant(ARP, HOSTS)
        order = random.Random(guest.SEED).sample(HOSTS, len(HOSTS))
        probes = [self.enterContext(contextlib.closing(Probe(self.host))) for _ in range(4)]
        with ThreadPoolExecutor(len(probes)) as pool:
            for asked in pool.map(lambda i: self.ask([ARP], order[i::4], probes[i], verb=True, uid=1000 + i), range(4)):
                self.assertResolved(asked)
        self.assertLess(self.waits(), len(HOSTS) / 2)
        self.assertEqual(set(self.peers.column("unicasts", ARP, HOSTS)), {1})


class SlowLink(AmongPeers):
    delay = 60

    def test_answers_that_are_on_their_way_draw_no_broadcast(self):
        """Only the entries that the job itself has to wait for get one."""
        hosts = HOSTS[:300]
        self.peers.revive(hosts)
        self.table.plant(ARP, hosts)
        Table.backdate()
        self.assertResolved(self.ask([ARP], hosts, verb=True))
        self.assertEqual(set(self.peers.column("unicasts", ARP, hosts)), {1})
        self.assertLess(sum(map(bool, self.peers.column("broadcasts", ARP, hosts))), len(hosts) / 10)

    def test_silent_entries_leave_a_quarter_of_the_budget(self):
        live, silent = HOSTS[:3], HOSTS[3:400]
        self.peers.revive(live)
        self.table.plant(ARP, HOSTS[:400])
        time.sleep(1)  # for the budget to fill
        start = time.monotonic()
        self.assertResolved(self.ask([ARP], live, verb=True))
        time.sleep(0.3)
        probes = self.peers.probes(ARP, silent)
        self.assertGreater(probes, 125)
        self.assertLessEqual(probes, 375 + 200 * (time.monotonic() - start - 2 * self.delay / 1000))

    def test_a_burst_asks_for_nobody_else(self):
        self.peers.revive(HOSTS)
        self.table.plant(ARP, HOSTS[:400])
        asked = []
        for host in HOSTS[:60]:
            asked += self.ask([ARP], range(host, host + 1))
            time.sleep(0.005)
        self.assertResolved(asked)
        self.assertEqual(self.peers.probes(ARP, HOSTS[60:]), 0)


class DistantPeers(AmongPeers):
    delay = 100

    def test_answers_earn_more_probes_in_flight(self):
        """The job stops after three peers. The budget alone would let out about 1,000 before the streak is over."""
        hosts = range(1000, 2500)
        self.enterContext(costs.thresholds(gc_thresh2=4096, gc_thresh3=8192))
        self.peers.revive(hosts)
        self.table.plant(ARP, hosts)
        time.sleep(1)  # for the budget to fill
        self.assertResolved(self.ask([ARP], hosts[:3], verb=True))
        guest.wait_until(lambda: set(self.peers.column("unicasts", ARP, hosts)) == {1}, 3)


class SlowAnswers(AmongPeers):
    gap = 1

    def test_answers_that_queue_behind_others_draw_no_broadcast(self):
        hosts = HOSTS[:400]
        self.peers.revive(hosts)
        self.table.plant(ARP, hosts)
        Table.backdate()
        self.assertResolved(self.ask([ARP], hosts, verb=True))
        self.assertLess(sum(map(bool, self.peers.column("broadcasts", ARP, hosts))), len(hosts) / 10)


class Restraint(AmongPeers):
    def setUp(self):
        super().setUp()
        self.peers.revive(HOSTS)

    def assertAsked(self, count):
        time.sleep(0.2)
        self.assertEqual(sum(map(bool, self.peers.column("unicasts", ARP, HOSTS))), count)

    def test_a_pair_of_connections_and_a_slow_trickle_ask_for_nobody_else(self):
        self.table.plant(ARP, HOSTS[:400])
        self.assertAsked(0)
        for first in HOSTS[:6:2]:
            self.assertResolved(self.ask([ARP], range(first, first + 2), verb=True))
            time.sleep(0.3)
        self.assertAsked(6)

    def test_a_crowded_table_keeps_its_entries_stale(self):
        self.table.plant(ARP, HOSTS)
        self.assertResolved(self.ask([ARP], HOSTS[:20], verb=True))
        self.assertAsked(0)
        self.assertEqual(set(self.table.states(ARP).values()), {Table.STALE})


class Silence(AmongPeers):
    kernels = {"6.12", "debug"}

    def test_a_peer_that_was_silent_ahead_is_asked_again(self):
        late, mute = range(3000, 3001), range(3001, 3002)
        self.peers.revive(HOSTS)
        self.table.plant(ARP, late, b"\2\0\0\2\0\0")
        self.table.plant(ARP, [*mute, *HOSTS[:8]])
        self.assertResolved(self.ask([ARP], HOSTS[:8], verb=True))
        guest.wait_until(lambda: self.peers.count("broadcasts", ARP, late) == 2)
        time.sleep(1.1)
        self.peers.revive(late)
        self.assertResolved(self.ask([ARP], late, verb=True))

        # A caller in a hurry has a broadcast at once, before the usual two.
        self.assertResolved(self.ask([ARP], mute, timeout=20))
        guest.wait_until(lambda: self.peers.count("broadcasts", ARP, mute) == 2 + 3, 2)
