# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""In the guest: run the workloads that match PATTERN on each resolver in turn, ROUNDS times.

Usage: measure.py PATTERN ROUNDS. The samples go to /mnt/out/samples.json.
"""
import json
import re
import sys
from pathlib import Path

from bench import workloads
from bench.rig import Rig
from lib import guest

pattern, rounds = sys.argv[1], int(sys.argv[2])
resolvers = [("ib_addr", "ib_addr", workloads.ALL), ("in-tree", None, workloads.ALL),
             ("limit", "tests/modules/bare", workloads.LIMITED)]
rig, samples = Rig(), {}

for number in range(1, rounds + 1):
    for resolver, module, offered in resolvers:
        # Counts hardly vary, and tracing them is slow.
        chosen = [workload for workload in offered
                  if re.search(pattern, workload.__name__) and (number == 1 or workload != workloads.counts)]
        if not chosen:
            continue
        print(f"{guest.KERNEL}: round {number} of {rounds}, {resolver}", flush=True)
        if module:
            guest.insmod(module)
        workloads.warm_up(rig)
        for workload in chosen:
            rig.flush()
            for name, unit, value in workloads.samples_of(workload, rig):
                samples.setdefault(name, {"unit": unit}).setdefault(resolver, []).append(value)
        if module:
            guest.rmmod(Path(module).name)
        Path("/mnt/out/samples.json").write_text(json.dumps(samples))
    resolvers.reverse()
