# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The last test of every run on the debug kernel."""
import time
import unittest
from pathlib import Path

from lib import guest

KMEMLEAK = Path("/sys/kernel/debug/kmemleak")


class Leaks(unittest.TestCase):
    def test_kmemleak_finds_none_after_unloading(self):
        guest.use_ib_core()
        # It reports an object that is over five seconds old and the same in two scans.
        start = time.monotonic()
        KMEMLEAK.write_text("scan")
        time.sleep(max(0, start + 5 - time.monotonic()))
        KMEMLEAK.write_text("scan")
        self.assertEqual(KMEMLEAK.read_text(), "")
