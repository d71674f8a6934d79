# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Peers that do not answer cost few frames and little CPU, however they are asked for."""
import errno
import math
import statistics
import time
from pathlib import Path

from lib import costs, genl, guest
from lib.case import sleeps
from lib.net import V4
from lib.peers import ARP, FOR_EVER, LS4, ND, ON_LINK, ROADS, AmongPeers, Table

PERIOD = 4  # seconds


class Crowds(AmongPeers):
    """ARP, ND and the router at once, within the bounds for one of them."""

    listening = False

    def frames(self):
        return self.host.frames_sent("e1") + self.peers.count("broadcasts", LS4, self.hosts)

    def steady_costs(self, hosts, each, after, periods=1):
        """The most frames a second in any of the PERIODS, and the share of a core over all of them"""
        self.hosts = hosts
        self.ask((ARP, ND, LS4), list(hosts) * each, timeout=FOR_EVER)
        time.sleep(after)
        rates, shares = zip(*(costs.rates(self.frames, PERIOD) for _ in range(periods)))
        frames, cpu = max(rates), statistics.mean(shares)
        print(f"# {frames:.0f} frames a second, and {cpu:.1%} of a core")
        self.assertEqual(self.pending(), 3 * len(hosts) * each)
        return frames, cpu

    def test_20000_dead_peers(self):
        with costs.thresholds(gc_thresh3=8192):
            frames, cpu = self.steady_costs(range(1000, 21000), 1, after=10,
                                            periods=math.ceil(costs.SWEEP_PERIOD / PERIOD))
        self.assertTrue(0 < frames <= costs.STEADY_FRAMES, frames)
        self.assertLessEqual(cpu, costs.STEADY_CPU)

    def test_100000_requests_for_one_dead_peer(self):
        frames, cpu = self.steady_costs(range(1000, 1001), 100000, after=1)
        self.assertTrue(0 < frames <= 3 * 2, frames)
        self.assertLess(cpu, 0.02)

    def test_a_queue_of_late_probes_wakes_the_host_seldom(self):
        """Four times a second, together with the owner's looks at its routes."""
        tracing = Path("/sys/kernel/tracing")
        self.ask([ARP], range(1000, 1400), timeout=FOR_EVER)
        time.sleep(3)
        (tracing / "trace").write_text("")
        start = time.monotonic()
        with guest.setting(tracing / "events/workqueue/workqueue_execute_start/enable", 1):
            time.sleep(2)
        seconds = time.monotonic() - start
        wakes = (tracing / "trace").read_text().count("function ring_alarms")
        self.assertTrue(0 < wakes <= 4 * seconds + 2, (wakes, seconds))


class Stale(AmongPeers):
    shares_guest = True

    @sleeps(10)
    def test_silent_peer_keeps_its_entry_and_is_waited_for_once(self):
        hosts = range(1000, 1001)
        for road in ON_LINK:
            self.table.plant(road, hosts)
        self.assertResolved(self.ask(ON_LINK, hosts, verb=True))
        time.sleep(10)
        self.assertResolved(self.ask(ON_LINK, hosts, verb=True) + self.ask(ON_LINK, hosts))

        counts = genl.counters(self.host)
        self.assertEqual((counts["verbs.waited"], counts["cm.waited"]), (2, 0))
        for road in ON_LINK:
            self.assertEqual(self.table.states(road), {hosts[0]: Table.STALE})
            self.assertEqual(self.peers.count("unicasts", road, hosts), 1)
            self.assertIn(self.peers.count("broadcasts", road, hosts), (1, 2, 3))

    @sleeps(2)
    def test_callers_that_cannot_wait_cause_no_broadcast(self):
        incoming, hurried, both = range(1000, 1040), range(1040, 1080), range(1000, 1080)
        self.peers.revive(both)
        for road in ON_LINK:
            self.table.plant(road, both)
        time.sleep(1.1)  # ARP's locktime
        self.assertResolved(self.ask(ON_LINK, incoming, verb=True, in_worker=True) +
                            self.ask(ON_LINK, hurried, timeout=0))
        time.sleep(1)

        counts = genl.counters(self.host)
        self.assertEqual((counts["verbs.waited"], counts["cm.waited"]), (0, 0))
        for road in ON_LINK:
            self.assertEqual(self.peers.count("broadcasts", road, both), 0)
            self.assertEqual(set(self.peers.column("unicasts", road, both)), {1})
            self.assertEqual(self.table.states(road), dict.fromkeys(both, Table.REACHABLE))

    def test_callers_that_cannot_wait_still_find_a_replaced_peer(self):
        hosts = range(1000, 1002)
        self.peers.revive(hosts)
        for road in ON_LINK:
            self.table.plant(road, hosts, mac=b"\2\0\0\2\0\0")
        time.sleep(1.1)  # ARP's locktime
        self.ask(ON_LINK, hosts[:1], verb=True, in_worker=True)
        self.ask(ON_LINK, hosts[1:], timeout=0)
        for road in ON_LINK:
            guest.wait_until(lambda: self.table.states(road) == dict.fromkeys(hosts, Table.REACHABLE), 3)
            self.assertEqual([self.peers.count(kind, road, hosts) for kind in ("unicasts", "broadcasts")], [2, 2])
        self.assertResolved(self.ask(ON_LINK, hosts, timeout=0))


class Pace(AmongPeers):
    def loop_on_silent_peers(self, first, quick_broadcasts):
        """One peer's callers wait for their answer. The other's give up before it."""
        waited_for, given_up = range(first, first + 1), range(first + 1, first + 2)
        for road in ON_LINK:
            self.table.plant(road, [*waited_for, *given_up])
        start = time.monotonic()
        while time.monotonic() < start + 2.5:
            asked = self.ask(ON_LINK, waited_for, timeout=100)
            for _ in range(3):
                ids = [ids[0] for *_, ids in self.ask(ON_LINK, given_up, timeout=100)]
                time.sleep(0.04)
                self.probe.cancel(*ids)
            self.assertResolved(asked)

        for road in ON_LINK:
            for hosts in waited_for, given_up:
                sent = [self.peers.count(kind, road, hosts) for kind in ("unicasts", "broadcasts")]
                most = quick_broadcasts + 1 + time.monotonic() - start
                self.assertTrue(sent[0] == 1 and sent[1] <= most, (road, hosts[0], sent, most))

    def test_loop_of_resolve_and_destroy(self):
        self.loop_on_silent_peers(1000, quick_broadcasts=2)
        with guest.setting(guest.parameter("early_retries"), "N"):
            self.loop_on_silent_peers(2000, quick_broadcasts=1)

    def ask_from_other_sources(self, roads, hosts, timeout):
        """The kernel's ARP names the primary address, and its ND needs a link-local one."""
        secondary = V4.address(1, 5)
        self.host.ip(f"address add {secondary}/16 dev e1\naddress flush dev e1 scope link")
        asked = [part for road in roads
                 for part in self.ask([road], hosts, timeout=timeout, src=secondary if road is ARP else None)]
        self.assertEqual({self.probe.wait(id).status for *_, ids in asked for id in ids}, {-errno.ETIMEDOUT})

    def test_other_source_keeps_to_the_budget(self):
        dead, start = range(1000, 1800), time.monotonic()
        self.ask_from_other_sources((ARP, ND, LS4), dead, 2500)
        frames = sum(self.peers.probes(road, dead) for road in (ARP, ND, LS4))
        extra = frames - (costs.KERNEL_PROBES + 1) * len(dead)  # in-tree: ARP, no ND, one question
        most = costs.budget(time.monotonic() - start)
        print(f"# {extra} frames beyond the in-tree resolver's, of {most:.0f} allowed")
        self.assertTrue(0 < extra <= most, (extra, most))

    def test_other_source_keeps_to_early_retries_off(self):
        dead = range(1000, 1010)
        with guest.setting(guest.parameter("early_retries"), "N"):
            start = time.monotonic()
            self.ask_from_other_sources(ROADS, dead, 700)
            sent = {road: max(self.peers.column("broadcasts", road, dead)) for road in ROADS}
            seconds = int(time.monotonic() - start)
        # One at once, then each second one of the kernel's and one of ours.
        self.assertTrue(all(count <= 1 + 2 * seconds for count in sent.values()) and sent[ARP], (sent, seconds))


class QueuedAnswers(AmongPeers):
    """The answers to a burst outlast both early retries."""

    gap = 2

    def test_only_the_lost_frame_is_sent_again(self):
        for road, first in zip(ON_LINK, (1000, 2000)):
            with self.subTest(road=road):
                lossy, others = range(first, first + 1), range(first + 1, first + 300)
                self.peers.revive(lossy, lose=1)
                self.peers.revive(others)
                # The kernel would ask again only after this timeout.
                self.host.sysctl(f"{road.family.name}/neigh/e1/retrans_time_ms", 10000)
                self.assertResolved(self.ask([road], range(first, others.stop), timeout=5000))
                self.assertLess(self.peers.probes(road, others), 1.2 * len(others))

    def start_queue(self):
        """Its answers take 1.6 s."""
        hosts = range(1000, 1800)
        self.peers.revive(hosts)
        self.ask([ARP], hosts, timeout=10000)

    def test_a_verb_keeps_its_early_retries(self):
        dead = range(2000, 2001)
        self.host.sysctl("ipv4/neigh/e1/retrans_time_ms", 10000)
        self.start_queue()
        self.ask([ARP], dead, verb=True)
        self.assertEqual(self.peers.probes(ARP, dead), 3)

    def test_asking_goes_on_when_the_kernel_has_given_up(self):
        dead = range(2000, 2001)
        self.host.sysctl("ipv4/neigh/e1/retrans_time_ms", 10000)
        self.start_queue()
        self.host.sysctl("ipv4/neigh/e1/retrans_time_ms", 20)
        self.ask([ARP], dead, timeout=10000)
        guest.wait_until(lambda: self.peers.probes(ARP, dead) > costs.KERNEL_PROBES)
        self.assertGreater(self.pending(), 100)

    def test_a_rule_for_the_device_is_followed_meanwhile(self):
        dead, live = 2000, 2001
        self.table.plant(ARP, [live], state=Table.PERMANENT)
        self.host.ip(f"route add {V4.far_net} via {ARP.address(dead)}\nrule add oif e1 lookup 100\n"
                     f"route add {V4.far_net} via {ARP.address(live)} table 100")
        self.start_queue()
        self.assertEqual(ARP.found(self.probe.resolve(V4.far, timeout=10000)), ARP.lladdr(live))
        self.assertGreater(self.pending(), 100)
