# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which ib_core a build is for, and the kernels that it refuses."""
import shutil
import tempfile
import unittest
from pathlib import Path

from lib import guest


def folder_of(*script):
    return Path(guest.run(*script, timeout=3600).stdout.strip())


class Build(unittest.TestCase):
    def setUp(self):
        self.kernel = folder_of("scripts/kernel", "6.1")
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compile(self, flags, status):
        shutil.copytree(".", self.work / "source", dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns(".git", "build", "tests", "*.o"))
        return guest.run("make", "-C", self.kernel / "build", f"M={self.work}/source", "CC=gcc-12",
                         f"KCFLAGS={flags}", "redirect.o", status=status, timeout=600).stderr

    def test_full_lto_is_refused_only_with_a_built_in_ib_core(self):
        self.compile("-DCONFIG_LTO_CLANG_FULL=1", 0)
        self.assertIn("a cancel could bypass ib_addr",
                      self.compile("-DCONFIG_LTO_CLANG_FULL=1 -DCONFIG_INFINIBAND=1", 2))

    def find_ib_core(self, release):
        """On a system whose modules and sources are in self.work"""
        guest.run("/sbin/depmod", "-b", self.work, release)
        return guest.run("bwrap", "--ro-bind", folder_of("scripts/root", "amd64"), "/", "--dev", "/dev",
                         "--ro-bind", self.work / "lib/modules", "/lib/modules",
                         "--ro-bind", self.work / "src", "/usr/src",
                         "--ro-bind", self.kernel / "build", "/run", "--ro-bind", "packaging", "/mnt",
                         "--setenv", "PATH", "/usr/bin:/bin:/sbin", "/mnt/find-ib-core", "/run").stdout

    def test_a_vendors_headers_count_only_while_its_ib_core_would_load(self):
        stand_in = folder_of("scripts/stand-in")
        modules, = (self.kernel / "lib/modules").iterdir()
        release, installed = modules.name, self.work / "lib/modules" / modules.name
        for source, folder in (modules / "kernel/drivers/infiniband/core", "kernel"), (stand_in, "updates/dkms"):
            (installed / folder).mkdir(parents=True)
            shutil.copy(source / "ib_core.ko", installed / folder)
        for name in "default", f"x86_64/{release}":
            shutil.copytree(stand_in, self.work / "src/ofa_kernel-dkms" / name, ignore=shutil.ignore_patterns("*.ko"))

        self.assertEqual(self.find_ib_core(release), f"/usr/src/ofa_kernel-dkms/x86_64/{release}\n")
        shutil.rmtree(installed / "updates")
        self.assertEqual(self.find_ib_core(release), "")
