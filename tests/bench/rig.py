# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The guest's set-up for the benchmarks, and its instruments."""
import contextlib
import os
import re
import struct
import subprocess
import time
from pathlib import Path

from lib import guest, net
from lib.net import FAMILIES, V4

RUN = Path("/sys/module/bench/parameters/run")
TRACING = Path("/sys/kernel/tracing")
OWN, GATEWAY, SILENT, FAR = V4.address(1, 1), V4.address(1, 2), "10.1.128.1", "100.64.0.1"
NOBODY = "198.18.0.1"
SYS_PERF_EVENT_OPEN, PERF_TYPE_TRACEPOINT = 241 if guest.ARM64 else 298, 2


class Rig:
    """e1 has a RoCE device. Its peers are played by bench_peers, in user space: a kernel peer
    would answer before ib_core has queued the request, which then sleeps out its timeout."""

    def __init__(self):
        guest.insmod("tests/modules/bench")
        self.host, self.far_side = net.Namespace(initial=True), net.Namespace()
        self.device = self.add_rail(1)
        self.host.ip(f"route add 100.64.0.0/10 via {GATEWAY}\nroute add 198.18.0.0/15 dev e1")
        self.host.sysctl("core/netdev_max_backlog", 100000)
        for f in FAMILIES:
            for n in 1, 2, 3:
                self.host.sysctl(f"{f.name}/neigh/default/gc_thresh{n}", 200000)
        time.sleep(2)  # for the MLD reports of a new link

    def add_rail(self, number):
        """Return the RoCE device on the new link eNUMBER."""
        net.connect(self.host, f"e{number}", self.far_side, number)
        self.far_side.ip(f"address flush dev e{number}p")
        self.far_side.sysctl(f"ipv6/conf/e{number}p/disable_ipv6", 1)
        for f in FAMILIES:
            self.host.sysctl(f"{f.name}/neigh/e{number}/base_reachable_time_ms", 3600000)
        return self.host.add_rxe(f"e{number}")

    @staticmethod
    def kernel(workload, count=0, first=GATEWAY, stride=1, timeout=60000, part=False):
        RUN.write_text(f"{workload} {count} {first} {stride} {timeout}")
        return int(RUN.read_text().split()[part]) / 1e9

    def flush(self):
        """Empty the neighbour tables. Unlike `ip neighbour flush`, this leaves no FAILED entries."""
        self.host.ip("link set e1 arp off\nlink set e1 arp on")

    @staticmethod
    def times(*argv):
        return [*map(float, guest.run(*map(str, argv), timeout=300).stdout.split())]

    def program(self, *argv):
        return self.times(*argv)[0]

    @contextlib.contextmanager
    def peers(self, gap_us=0):
        with self.far_side.entered():
            process = subprocess.Popen(["bench_peers", "e1p", str(gap_us)], stdout=subprocess.PIPE)
        with process:
            assert process.stdout.readline() == b"ready\n"
            try:
                yield process
            finally:
                process.kill()


def cpu_seconds(process=None):
    """The CPU time of a process, or of the whole guest."""
    if process:
        return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def slab_bytes():
    return int(re.search(r"SUnreclaim: *(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024


def count_events(groups, action):
    """How often the whole guest passes each group of tracepoints during ACTION."""
    def open_counter(event, cpu):
        number = int((TRACING / "events" / event / "id").read_text())
        attr = struct.pack("IIQ112x", PERF_TYPE_TRACEPOINT, 128, number)
        fd = guest.libc.syscall(SYS_PERF_EVENT_OPEN, attr, -1, cpu, -1, 0)
        guest.check(fd)
        return fd

    def read():
        return {name: sum(struct.unpack("Q", os.read(fd, 8))[0] for fd in fds)
                for name, fds in counters.items()}

    (TRACING / "kprobe_events").write_text("p:route ip_route_output_key_hash_rcu\n")
    counters = {name: [open_counter(event, cpu) for event in events for cpu in range(os.cpu_count())]
                for name, events in groups.items()}
    before = read()
    action()
    after = read()
    for fd in sum(counters.values(), []):
        os.close(fd)
    (TRACING / "kprobe_events").write_text("")
    return {name: after[name] - before[name] for name in groups}
