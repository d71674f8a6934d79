# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A task that sleeps for each request is called back on its own CPU, and cannot starve anybody there."""
import contextlib
import os
import select
import time
from pathlib import Path

from lib import guest
from lib.case import Case
from lib.probe import REPORT

OWN, HERE, BOTH = "127.0.0.1", {0}, {0, 1}
# The kernel lets a real-time task have its CPU for 0.95 s.
PROMPT, TRIES = 0.4, 20


class CourierCase(Case):

    def setUp(self):
        super().setUp()
        self.courier, = (int(pid) for pid in Path("/proc/2/task/2/children").read_text().split()
                         if self.comm(pid) == "ib_addr_courier\n")
        os.sched_setaffinity(0, HERE)
        self.addCleanup(os.sched_setaffinity, 0, BOTH)
        self.enterContext(self.host.entered())

    @staticmethod
    def comm(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/comm").read_text()

    def runs(self):
        return int(Path(f"/proc/{self.courier}/schedstat").read_text().split()[2])

    def in_turn(self, count, then=None):
        """THEN is an order that follows the last at once."""
        for _, order in [self.probe.order(OWN) for _ in range(count)]:
            os.write(self.probe.fd, order)
            select.select([self.probe.fd], [], [], 10)
            self.assertEqual(len(os.read(self.probe.fd, 4096)), REPORT.size)
        if then:
            os.write(self.probe.fd, then[1])

    def until_pinned(self):
        guest.wait_until(lambda: self.in_turn(100) or os.sched_getaffinity(self.courier) == HERE, pause=0)

    def poll_in_real_time(self, id):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(50))
        try:
            deadline = time.monotonic() + 2 * PROMPT
            while id not in self.probe.results and time.monotonic() < deadline:
                self.probe.collect()
        finally:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        self.assertLess(self.probe.wait(id).seconds, PROMPT)

    def until_recalled(self, action):
        """It is up to chance whether the courier takes a given request."""
        for _ in range(TRIES):
            self.until_pinned()
            action()
            time.sleep(0.05)
            if os.sched_getaffinity(self.courier) == BOTH:
                return
        self.fail("the courier was never recalled")


class Submitters(CourierCase):
    kernels = {"6.12", "7.3", "rt"}

    def test_a_submitter_that_turns_to_polling_gets_its_callback(self):
        def poll():
            order = self.probe.order(OWN)
            self.in_turn(100, then=order)
            self.poll_in_real_time(order[0])
        self.until_recalled(poll)

    def test_neither_a_burst_nor_an_isolated_cpu_gets_it(self):
        self.until_pinned()
        time.sleep(0.05)
        before = self.runs()
        self.probe.wait(self.probe.submit_many("127.0.0.0", [1] * 2000)[-1])
        # With PREEMPT_RT, even a burst sleeps on a lock now and then.
        self.assertLess(self.runs() - before, 100)

        with guest.setting("/sys/devices/virtual/workqueue/cpumask", 2):
            time.sleep(1.1)
            before = self.runs()
            self.in_turn(300)
        self.assertEqual(self.runs(), before)


class Callbacks(CourierCase):
    # With PREEMPT_RT, the busy task would starve the timer of the callback's sleep.
    kernels = {"6.12", "7.3"}

    def test_a_callback_that_has_begun_moves_off_a_busy_cpu(self):
        """The next one waits for it only if callbacks go one at a time."""
        def hold():
            slow = self.probe.order(OWN, sleep=30)
            self.in_turn(100, then=slow)
            time.sleep(0.01)
            quick = self.probe.submit(OWN)
            self.poll_in_real_time(quick)
            parallel = guest.parameter("parallel_callbacks").read_text() == "Y\n"
            self.assertTrue(parallel or slow[0] in self.probe.results)
            self.poll_in_real_time(slow[0])
        self.until_recalled(hold)
