# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
import unittest

from lib import guest


class Lint(unittest.TestCase):
    def test_checkpatch(self):
        guest.run("scripts/lint", "checkpatch", timeout=600)

    def test_python(self):
        guest.run("scripts/lint", "python", timeout=600)

    def test_shellcheck(self):
        guest.run("scripts/lint", "shellcheck", timeout=600)

    def test_sparse(self):
        guest.run("scripts/lint", "sparse", timeout=3600)
