# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
import re
import unittest
from pathlib import Path

from lib import guest


class Lint(unittest.TestCase):
    def test_checkpatch(self):
        guest.run("scripts/lint", "checkpatch", timeout=600)

    def test_only_its_own_files_touch_the_lock(self):
        """Dropped in any other way, it would leave a worker asleep."""
        users = {path.name for path in Path().glob("*.[ch]") if re.search(r"spin_\w+\(&ib_addr_lock", path.read_text())}
        self.assertEqual(users, {"lock.c", "lock.h"})

    def test_python(self):
        guest.run("scripts/lint", "python", timeout=600)

    def test_shellcheck(self):
        guest.run("scripts/lint", "shellcheck", timeout=600)

    def test_sparse(self):
        guest.run("scripts/lint", "sparse", timeout=3600)
