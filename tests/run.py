# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Choose the tests meant for $KERNEL whose names match a regular expression, or run them, one line each.

Usage: run.py --choose PATTERN, or run.py ID... with what that has printed.
"""
import faulthandler
import importlib
import multiprocessing
import re
import sys
import time
import unittest
from pathlib import Path

from lib import guest, kunit
from lib.leaks import Leaks

WORKERS = 4


def name_of(test):
    module, _, method = test.id().split(".")[-3:]
    return f"{module.removeprefix('test_')}.{method.removeprefix('test_')}"


def find(pattern):
    folder = "host" if guest.KERNEL == "host" else "vm"
    for path in sorted((Path(__file__).parent / folder).glob("test_*.py")):
        module = importlib.import_module(f"{folder}.{path.stem}")
        for suite in unittest.defaultTestLoader.loadTestsFromModule(module):
            for test in suite:
                if re.search(pattern, name_of(test)) and (folder == "host" or guest.KERNEL in test.kernels):
                    yield test


def run(test):
    result = unittest.TestResult()
    start = time.monotonic()
    # To show where a test hangs
    faulthandler.dump_traceback_later(3600 if guest.SOAK or guest.KERNEL == "host" else 100)
    test.run(result)
    faulthandler.cancel_dump_traceback_later()
    problems = result.errors + result.failures + result.skipped
    verdict = "not ok" if problems else "ok"
    lines = [f"{verdict} {guest.KERNEL} {name_of(test)} ({time.monotonic() - start:.1f} s)"]
    lines += [f"#   {line}" for case, text in problems for line in [str(case), *text.splitlines()]]
    print("\n".join(lines) + "\n", end="")
    return not problems


def run_together(tests):
    """Several at a time, since they spend most of it asleep. The longest sleepers go first."""
    if not tests:
        return []
    guest.use_ib_addr()
    guest.insmod("tests/modules/probe")
    with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
        return pool.map(run_named, [test.id() for test in sorted(tests, key=sleep_of, reverse=True)], chunksize=1)


def sleep_of(test):
    return getattr(getattr(test, test.id().split(".")[-1]), "sleeps", 0)


def load(name):
    test, = unittest.defaultTestLoader.loadTestsFromName(name)
    return test


def run_named(name):
    return run(load(name))


def choose(pattern):
    if kunit.wanted(pattern):
        print(pattern or "kunit")
    for test in find(pattern):
        print(test.id())


def main():
    sys.stdout.reconfigure(line_buffering=True)
    if sys.argv[1] == "--choose":
        choose(sys.argv[2])
        return True
    if guest.KERNEL != "host":
        guest.insmod("tests/modules/few_gids")
    results = [kunit.run(name) for name in sys.argv[1:] if name.startswith("kunit")]
    tests = [load(name) for name in sys.argv[1:] if not name.startswith("kunit")]
    together = [test for test in tests if getattr(test, "shares_guest", False)]
    results += run_together(together) + [run(test) for test in tests if test not in together]
    if guest.KERNEL == "debug":
        results.append(run(Leaks("test_kmemleak_finds_none_after_unloading")))
        guest.save_coverage()
    return all(results)


sys.exit(not main())
