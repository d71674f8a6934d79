# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/link-into-kernel, and the ib_core that comes of it."""
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from lib import guest

CORE = "drivers/infiniband/core"


def kernel(name):
    return Path(guest.run("scripts/kernel", name, timeout=3600).stdout.strip())


def exports(symvers):
    return set(re.findall(r"^\w+\t(\w+)\t\S*/ib_core\t(\w+)", symvers.read_text(), re.M))


class Linked(unittest.TestCase):
    def test_ib_core_exports_what_it_did_and_the_client_api(self):
        guest.run("scripts/build", "linked", timeout=3600)
        core = Path("build/linked/linux", CORE)
        api = re.findall(r"^\w.*\b(rdma_\w+)\(", Path("include/rdma/ib_addr_client.h").read_text(), re.M)
        self.assertEqual(exports(core / "Module.symvers"),
                         exports(kernel("6.12") / "build/Module.symvers") |
                         {(name, "EXPORT_SYMBOL_GPL") for name in api})

        symbols = guest.run("nm", core / "ib_core.ko").stdout
        self.assertIn(" T ib_addr_submit\n", symbols)
        self.assertNotRegex(symbols, "process_one_req|ftrace_function")
        self.assertIn(" U rdma_resolve_ip\n", guest.run("nm", core / "rdma_cm.ko").stdout)

    def test_removal_restores_the_tree(self):
        original = kernel("source") / CORE
        with tempfile.TemporaryDirectory(prefix="a tree ") as tree:
            shutil.copytree(original, Path(tree, CORE))
            for _ in range(2):
                guest.run("scripts/link-into-kernel", tree)
            self.assertEqual(Path(tree, CORE, "Makefile").read_text().count("ib_addr: begin"), 1)
            guest.run("scripts/link-into-kernel", "--remove", tree)
            guest.run("diff", "-r", original, Path(tree, CORE))

    def test_folder_that_is_no_kernel_tree(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assertIn("not a kernel source tree",
                          guest.run("scripts/link-into-kernel", folder, status=1).stderr)
