# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Everything at once, while tests/modules/stress.c holds the resolver to its contract."""
import contextlib
import errno
import itertools
import os
import random
import re
import select
import threading
import time
from pathlib import Path

from lib import guest, net
from lib.case import Case
from lib.fabric import Fabric
from lib.net import V4, V6, mac
from lib.probe import CREATE_AH
from lib.responders import Listener

PARAMETERS = Path("/sys/module/stress/parameters")
COUNTS = "submitted", "resolved", "timed_out", "failed", "cancelled", "refused", "routed", "resubmitted", "freed"
DEVICE = f"""link add s0 address {mac(1, 1)} arp on up type dummy
address add {V4.address(1, 1)}/16 dev s0
address add {V6.address(1, 1)}/64 dev s0 nodad"""
ROUTED_GIDS = {f"{network}{host}": f"fec0::{version}:{host}"
               for network, version in (("203.0.113.", 4), ("2001:db8:2::", 6)) for host in (8, 9)}
# Requests in each delivery mode, then requests and reloads together.
SOAKS = {"debug": (50_000, 900_000, 200), "kcsan": (20_000, 20_000, 5)}
STEADY, RELOADING, RELOADS = SOAKS.get(guest.KERNEL, (0, 0, 0)) if guest.SOAK else (4000, 4000, 2)


class Stress(Case):
    kernels = {"debug", "kcsan"} if guest.SOAK else {"debug"}

    def setUp(self):
        super().setUp()
        self.random = random.Random(guest.SEED)
        self.log = guest.KernelLog()
        self.addCleanup(self.log.file.close)
        self.stopping, self.errors, self.arena = threading.Event(), [], None
        guest.modprobe("dummy")
        self.fabric = self.enterContext(contextlib.closing(Fabric()))
        self.link()
        self.host.add_rxe("e1")
        self.probe.await_gid(V4.address(1, 1), "e1")
        self.listener = Listener(self.namespace(initial=True))
        self.addCleanup(self.listener.close)
        if guest.KERNEL == "kcsan":
            self.enterContext(guest.watching_for_data_races())

    def counts(self):
        return dict(zip(COUNTS, map(int, (PARAMETERS / "counts").read_text().split())))

    def new_arena(self):
        arena = net.Namespace()
        arena.sysctl("ipv6/conf/default/keep_addr_on_down", 1)
        arena.ip(DEVICE)
        self.fabric.add_interface(arena, "ib0", link=2)
        arena.ip("route add 203.0.113.0/24 via 10.2.0.254\nroute add 2001:db8:2::/64 via fd00:2::fe")
        if self.arena:
            with arena.entered():
                (PARAMETERS / "adopt").write_text("1")
            self.arena.close()
        self.arena = arena

    def disturb(self):
        choice = self.random.randrange(8)
        if choice == 0:
            self.new_arena()
        elif choice == 1:
            self.arena.ip(f"link del s0\n{DEVICE}")
        elif choice < 4:
            self.arena.ip("link set s0 down\nlink set s0 up")
        else:
            self.arena.ip("link set s0 carrier off\nlink set s0 carrier on")
        self.stopping.wait(4 if guest.SOAK else 1)

    def use_verbs(self):
        """One peer that answers, and one that keeps a caller asleep in the resolver."""
        for peer, expected in (2, {"status": 0, "mac": mac(1, 2)}), (9, {"status": -errno.ETIMEDOUT}):
            self.assertFields(self.probe.resolve(V4.address(1, peer), src=V4.address(1, 1), dev="e1",
                                                 op=CREATE_AH), **expected)

    def answer(self):
        with contextlib.suppress(OSError):  # no question, or too many
            seq, _, address = self.listener.question()
            self.listener.answer(seq, ROUTED_GIDS[address])
            # Slow enough for requests to share a question, but a backlog would starve them all.
            if not select.select([self.listener.sock], [], [], 0)[0]:
                time.sleep(0.02)

    def repeat(self, action):
        try:
            while not self.stopping.is_set():
                action()
        except Exception as error:
            self.errors.append(error)

    def stress(self, modes, requests, reloads=0):
        if guest.parameter("parallel_callbacks").read_text().strip() != (mode := next(modes)):
            guest.rmmod("ib_addr")
            guest.insmod("ib_addr", f"parallel_callbacks={mode}")
        self.listener.sock.settimeout(0.2)
        self.new_arena()
        with self.arena.entered():
            guest.insmod("tests/modules/stress", f"seed={guest.SEED} reloading={int(reloads > 0)}")
        threads = [threading.Thread(target=self.repeat, args=[action])
                   for action in (self.disturb, self.use_verbs, self.answer)]
        for thread in threads:
            thread.start()

        number, moved, start = 0, 0, time.monotonic()
        os.nice(-10)  # This thread alone: a reload takes seconds of CPU time here.
        self.addCleanup(os.nice, 10)
        try:
            # An unload may happen to find nothing waiting.
            while number < reloads or (reloads and not moved and number < reloads + 10):
                number += 1
                time.sleep(0.4 + self.random.random() / 2)
                (PARAMETERS / "unloading").write_text("Y")
                guest.rmmod("ib_addr")
                (PARAMETERS / "unloading").write_text("N")
                guest.insmod("ib_addr", f"parallel_callbacks={next(modes)}")
                moved += sum(map(int, re.findall(r"(\d+) waiting requests moved", self.log.read())))
                if number % 20 == 0:
                    print(f"# {number} reloads, {self.counts()['submitted']} requests")
            guest.wait_until(lambda: self.errors or self.counts()["submitted"] >= requests,
                             3600 if guest.SOAK else 120, pause=0.3)
            # Few go to the router, and between two loads none is ib_addr's.
            guest.wait_until(lambda: self.errors or self.counts()["routed"], 30, pause=0.3)
            counts, seconds = self.counts(), time.monotonic() - start
        finally:
            self.stopping.set()
            for thread in threads:
                thread.join()
            guest.rmmod("stress")
            self.arena.close()

        print(f"# seed {guest.SEED}: {counts}, {number} reloads moved {moved}, in {seconds:.0f} s")
        self.assertEqual(self.errors, [])
        # Only a request that meets a disturbance is refused or fails, and that is up to chance.
        self.assertLessEqual({name for name in COUNTS if not counts[name]}, {"refused", "failed"}, counts)
        self.assertEqual(moved > 0, reloads > 0)

    def test_ordered(self):
        self.stress(itertools.repeat("N"), STEADY)

    def test_parallel(self):
        self.stress(itertools.repeat("Y"), STEADY)

    def test_reloading(self):
        self.stress(itertools.cycle("YN"), RELOADING, RELOADS)
