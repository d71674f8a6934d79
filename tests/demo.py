# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""In the guest: what `make demo` shows."""
import os
import sys

from bench import report, workloads
from bench.rig import Rig
from lib import genl, guest
from lib.loop import SERVER, Loop

sys.stdout.reconfigure(line_buffering=True)
rig = Rig()
loop = Loop(rig.host)
print(f"\nThis guest runs Debian's unmodified Linux {os.uname().release}.\n\n# insmod ib_addr.ko")
guest.use_ib_addr()

print("# {}\n{}".format(*loop.rping()))
print(f"# ip neighbour show {SERVER}\n{guest.run('ip', 'neighbour', 'show', SERVER).stdout}")
print(f"# ibaddr stats\n{guest.run('ibaddr', 'stats').stdout}")
counts = genl.counters(rig.host)
assert counts["cm.waited"] and counts["verbs"], f"ib_addr did not serve rping: {counts}"
print("ib_addr served rping: rdma_cm's request waited for ARP, and the verbs found the result.")
loop.close()

print("\nSide by side, once each, on an emulated CPU:\n")
samples = {}
for resolver, use in ("ib_addr", guest.use_ib_addr), ("in-tree", guest.use_ib_core):
    use()
    workloads.warm_up(rig)
    for name, unit, value in [*workloads.samples_of(workloads.cold, rig, [256, 4096]),
                              *workloads.verbs(rig, ["ah"], [1]), *workloads.router(rig, [1])]:
        if not name.startswith(" "):
            samples.setdefault(name, {"unit": unit})[resolver] = [value]
print(report.table(samples))
