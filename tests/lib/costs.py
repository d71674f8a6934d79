# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the resolver may spend of that which the whole host shares, and how it is measured."""
import contextlib
import itertools
import threading
import time
from pathlib import Path

from lib import guest
from lib.net import FAMILIES
from lib.peers import ARP

KERNEL_PROBES = 3  # for one neigh_event_send(), a second apart
STEADY_FRAMES, STEADY_CPU = 250, 0.05  # a second, and of one core
# Seconds between the kernel's sweeps of a neighbour table. One that finds thousands of FAILED entries takes
# as long with any resolver, and as long as many seconds of probes, so a rate among them needs a whole period.
SWEEP_PERIOD = 15


def budget(seconds):
    """How many unanswered frames may go out beyond those of the in-tree resolver."""
    return 500 + 200 * seconds


def sleep_until(moment):
    time.sleep(max(0, moment - time.monotonic()))


def kernel_thread_times():
    times = {}
    for pid in Path("/proc/2/task/2/children").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/comm").read_bytes() != b"khugepaged\n":
                times[pid] = int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[0])
    return times


def rates(frames, seconds):
    """Sleep, and return the growth a second of FRAMES(), and the share of a core that kernel threads took.

    A workqueue has no thread of its own, so all of them count, but for khugepaged, which works on the test's memory.
    """
    before = kernel_thread_times()
    start, first = time.monotonic(), frames()
    time.sleep(seconds)
    sent, elapsed = frames() - first, time.monotonic() - start
    busy = sum(ns - before.get(pid, 0) for pid, ns in kernel_thread_times().items())
    return sent / elapsed, busy / 1e9 / (time.monotonic() - start)


@contextlib.contextmanager
def thresholds(**values):
    """Set gc_thresh1, 2 or 3 of both tables for a while."""
    with contextlib.ExitStack() as stack:
        for f, (name, value) in itertools.product(FAMILIES, values.items()):
            stack.enter_context(guest.setting(f"/proc/sys/net/{f.name}/neigh/default/{name}", value))
        yield


@contextlib.contextmanager
def churn(table, at_most, rate=50):
    """Change one neighbour's MAC RATE times a second, for AT_MOST seconds. It takes no slot of the table."""
    stop, start = threading.Event(), time.monotonic()

    def change():
        for number in itertools.count(1):
            table.plant(ARP, [65000], ARP.lladdr(number), table.PERMANENT)
            if stop.wait(max(0, start + number / rate - time.monotonic())) or time.monotonic() > start + at_most:
                return

    thread = threading.Thread(target=change)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
