# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run the tests meant for $KERNEL whose names match a regular expression, one line each.

Usage: run.py [--count] PATTERN. With --count, only print how many there are.
"""
import importlib
import re
import sys
import time
import unittest
from pathlib import Path

from lib import guest, kunit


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
    test.run(result)
    problems = result.errors + result.failures + result.skipped
    verdict = "not ok" if problems else "ok"
    print(f"{verdict} {guest.KERNEL} {name_of(test)} ({time.monotonic() - start:.1f} s)")
    for case, text in problems:
        print("\n".join(f"#   {line}" for line in [str(case), *text.splitlines()]))
    return not problems


def main():
    sys.stdout.reconfigure(line_buffering=True)
    pattern = sys.argv[-1]
    tests = list(find(pattern))
    if "--count" in sys.argv:
        print(len(tests) + kunit.wanted(pattern))
        return True
    results = [kunit.run(pattern)] if kunit.wanted(pattern) else []
    results += [run(test) for test in tests]
    if guest.KERNEL == "debug":
        guest.save_coverage()
    return all(results)


sys.exit(not main())
