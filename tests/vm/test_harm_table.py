# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The neighbour tables, at their default size, keep room for whoever needs it."""
import contextlib
import socket
import time
from pathlib import Path

from lib import costs, guest
from lib.peers import ARP, LS4, ND, ON_LINK, ROADS, AmongPeers, Table


class MoreLivePeersThanSlots(AmongPeers):
    """They fit only if the kernel can evict the STALE ones."""

    def prepare(self, stale, cold):
        self.stale, self.cold = range(1000, 1000 + stale), range(3000, 3000 + cold)
        self.peers.revive(range(1000, 4000))
        for road in ON_LINK:
            self.table.plant(road, self.stale)
        Table.backdate()

    def test_900_stale_and_400_cold_at_once(self):
        self.prepare(900, 400)
        self.assertResolved(self.ask(ON_LINK, self.stale, timeout=4000) + self.ask(ON_LINK, self.cold, timeout=4000))
        self.assertEqual([self.peers.probes(road, self.stale) for road in ON_LINK], [0, 0])

    def test_900_stale_and_400_cold_in_turn_by_verbs(self):
        self.prepare(900, 400)
        self.assertResolved(self.ask(ON_LINK, self.stale, verb=True))
        # Each failure takes a second, so stop at the first few.
        for first in range(0, len(self.cold), 10):
            self.assertResolved(self.ask(ON_LINK, self.cold[first:first + 10], verb=True))

    def test_500_confirmed_make_way_for_900_cold(self):
        others = max(int(Path("/proc/net/stat", name).read_text().splitlines()[1].split()[0], 16)
                     for name in ("arp_cache", "ndisc_cache"))
        self.prepare(min(500, 508 - others), 900)
        self.assertResolved(self.ask(ON_LINK, self.stale, timeout=4000))
        # A reply that is late draws a multicast, whose entry can lift IPv6's table over gc_thresh2.
        for road in ON_LINK:
            guest.wait_until(lambda: list(self.table.states(road).values()).count(Table.REACHABLE) >= 100, 2)
        self.assertResolved(self.ask(ON_LINK, self.cold, timeout=4000))


class MoreDeadPeersThanSlots(AmongPeers):
    def ping(self, road, host):
        with self.host.entered(), socket.socket(Table.domain(road), socket.SOCK_DGRAM) as sock:
            sock.sendto(b"", (road.address(host), 9))
        guest.wait_until(lambda: self.peers.column("datagrams", road)[host], 3)

    def test_1100_dead_leave_room_for_new_neighbours(self):
        dead, live = range(1000, 2100), iter(range(3000, 4000))
        self.peers.revive(range(3000, 4000))
        self.ask((ARP, ND, LS4), dead, timeout=20000)
        start = time.monotonic()

        # Each half spans one of the kernel's rounds of three seconds.
        for begin, traffic in (5, contextlib.nullcontext()), (8, costs.churn(self.table, 30)):
            with traffic:
                for step in range(10):
                    costs.sleep_until(start + begin + 0.3 * step)
                    for road in ON_LINK:
                        self.ping(road, next(live))
                    self.assertResolved(self.ask(ROADS, [next(live)], timeout=2000) +
                                        self.ask(ON_LINK, [next(live)], verb=True))
        for road in ON_LINK:
            guest.wait_until(lambda: self.table.pinned(road).isdisjoint(dead), 1)
        self.assertEqual(self.pending(), 3 * len(dead))
