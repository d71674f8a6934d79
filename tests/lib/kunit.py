# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run the KUnit suites, as kunit.SUITE.CASE, and restate their results."""
import re
from pathlib import Path

from lib import guest


def wanted(pattern):
    return guest.KERNEL == "debug" and (not pattern or pattern.startswith("kunit"))


def run(pattern):
    suite, _, case = pattern.removeprefix("kunit").lstrip(".").partition(".")
    Path("/sys/module/kunit/parameters/filter_glob").write_text(f"ib_addr_{suite}*.{case}*")
    guest.use_ib_addr()
    guest.insmod("tests/modules/fabric")
    guest.insmod("tests/ib_addr_kunit", f"seed={guest.SEED}")
    reports = {path.parent.name.removeprefix("ib_addr_"): path.read_text()
               for path in Path("/sys/kernel/debug/kunit").glob("*/results")}
    guest.rmmod("ib_addr_kunit")
    guest.rmmod("fabric")

    good = bool(reports)
    for name, text in sorted(reports.items()):
        results = re.findall(r"^ {4}(ok|not ok) \d+ (\w+)( # SKIP)?", text, re.M)
        for verdict, case, skipped in results:
            print(f"{'not ok' if skipped else verdict} {guest.KERNEL} kunit.{name}.{case}")
        planned = re.search(r"^ {4}1\.\.(\d+)", text, re.M)
        if not planned or int(planned[1]) != sum(v == "ok" and not s for v, _, s in results):
            print("\n".join(f"#   {line}" for line in text.splitlines()))
            good = False
    return good
