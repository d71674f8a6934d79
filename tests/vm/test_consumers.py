# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Unmodified programs and ULPs, each shown by the counters to have been served by ib_addr."""
import contextlib
import gzip
import mmap
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lib import genl, guest
from lib.case import Case
from lib.loop import CLIENT, SERVER, Loop

RDMA_CORE_TESTS = Path("/usr/share/doc/rdma-core/tests")
NVMET = Path("/sys/kernel/config/nvmet")
NQN = "nqn.2014-08.org.example:ib-addr"


class OnLoop(Case):
    kernels = guest.STOCK
    in_initial_namespace = True

    def setUp(self):
        super().setUp()
        self.loop = Loop(self.host)
        self.addCleanup(self.loop.close)

    @contextlib.contextmanager
    def served(self, *counters):
        self.loop.flush()
        before = genl.counters(self.host)
        yield
        after = genl.counters(self.host)
        for name in counters:
            self.assertGreater(after[name], before[name], f"{name} in {after}")

    def pair(self, server, client, *counters, ends=True):
        with self.served(*counters), self.loop.serve(*server.split()) as process:
            try:
                output = guest.run(*client.split()).stdout
                if ends:
                    self.assertEqual(process.wait(30), 0, server)
            finally:
                process.kill()
        return output


class Rping(OnLoop):
    kernels = guest.EVERY | {"linked"}

    def test_rping(self):
        with self.served("cm.waited", "verbs"):
            self.loop.rping()


class Programs(OnLoop):
    kernels = {"6.12"}

    def test_ucmatose_cmtime_and_ib_write_bw(self):
        self.assertIn("return status 0", self.pair(
            f"ucmatose -b {SERVER} -c 4", f"ucmatose -b {CLIENT} -s {SERVER} -c 4", "cm.waited"))
        self.assertRegex(self.pair(
            f"cmtime -b {SERVER} -c 20", f"cmtime -b {CLIENT} -s {SERVER} -c 20", "cm.waited",
            ends=False), r"resolve addr *: *\d")

        client, server = (f"ib_write_bw -d {device} -F -n 5 -s 64 -x 1" for device in self.loop.devices)
        self.assertRegex(self.pair(server, f"{client} 127.0.0.1", "verbs.waited"), r"\n 64 +5 ")
        self.assertRegex(self.write_bw_by_rdma_cm(f"{server} -R"), r"\n 64 +5 ")

    def write_bw_by_rdma_cm(self, command, tries=8):
        """Its client makes a second connection without waiting for the server to listen again."""
        try:
            return self.pair(command, f"{command} {SERVER}", "cm")
        except AssertionError as error:
            if tries == 1 or "RDMA_CM_EVENT_REJECTED; error: 8" not in str(error):
                raise
        return self.write_bw_by_rdma_cm(command, tries - 1)

    def test_nvme_over_fabrics_across_a_reload(self):
        guest.modprobe("nvmet_rdma", "nvme_rdma")
        if not NVMET.exists():
            guest.run("mount", "-t", "configfs", "configfs", NVMET.parent)
        self.export_disk()
        with self.served("cm.waited"), open("/dev/nvme-fabrics", "r+b", buffering=0) as fabrics:
            fabrics.write(f"transport=rdma,traddr={SERVER},trsvcid=4420,host_traddr={CLIENT},"
                          f"nqn={NQN}".encode())
            name = "nvme" + re.search(rb"instance=(\d+)", fabrics.read(100))[1].decode()
        controller = Path("/sys/class/nvme", name)
        self.addCleanup((controller / "delete_controller").write_text, "1")
        disk, = guest.wait_until(lambda: list(Path("/dev").glob("nvme*n1")))

        def reload():
            guest.rmmod("ib_addr")
            guest.insmod("ib_addr")
        with ThreadPoolExecutor() as pool:
            reloading = pool.submit(reload)
            while not reloading.done():
                self.write_and_verify(disk)
        reloading.result()
        with self.served("cm", "verbs"):
            (controller / "reset_controller").write_text("1")
        self.write_and_verify(disk)

    def export_disk(self):
        Path("/tmp/disk").write_bytes(bytes(1 << 20))
        subsystem, port = NVMET / "subsystems" / NQN, NVMET / "ports/1"
        for folder, values in (
                (subsystem, {"attr_allow_any_host": 1}),
                (subsystem / "namespaces/1", {"device_path": "/tmp/disk", "buffered_io": 1, "enable": 1}),
                (port, {"addr_trtype": "rdma", "addr_adrfam": "ipv4", "addr_traddr": SERVER,
                        "addr_trsvcid": 4420})):
            folder.mkdir()
            self.addCleanup(folder.rmdir)
            for name, value in values.items():
                (folder / name).write_text(str(value))
        (port / "subsystems" / NQN).symlink_to(subsystem)
        self.addCleanup((port / "subsystems" / NQN).unlink)

    def write_and_verify(self, disk):
        data, offset = random.randbytes(8192), random.randrange(128) * 8192
        fd = os.open(disk, os.O_RDWR | os.O_DIRECT)
        with mmap.mmap(-1, len(data)) as written, mmap.mmap(-1, len(data)) as read:
            written[:] = data
            os.pwrite(fd, written, offset)
            os.preadv(fd, [read], offset)
            os.close(fd)
            self.assertEqual(read[:], data)
        self.assertEqual(Path("/tmp/disk").read_bytes()[offset:offset + len(data)], data)


class RdmaCore(OnLoop):
    kernels = {"6.12"}

    def test_its_own_cm_and_address_tests(self):
        folder = Path("/tmp/rdma-core/tests")
        folder.mkdir(parents=True)
        for path in RDMA_CORE_TESTS.iterdir():
            name = path.name.removesuffix(".gz")
            if name.startswith("test_") and name not in ("test_rdmacm.py", "test_addr.py"):
                continue
            text = (gzip.open if name != path.name else open)(path, "rt").read()
            # They look for the net device where only hardware has it, and skip without it.
            text = re.sub(r"/sys/class/infiniband/\{\}/device/net/", "/tmp/rdma-core/{}/", text)
            # rxe cannot send to a multicast group that has to be routed.
            (folder / name).write_text(re.sub(r"mc_addr = MC_IP_PREFIX.*", "mc_addr = '224.0.0.200'", text))
        device = self.loop.devices[1]
        (folder.parent / device / "server").mkdir(parents=True)

        with self.served("cm", "verbs"):
            report = guest.run("/usr/bin/python3", folder / "run_tests.py", "-v", "--dev", device,
                               "--gid", "1", timeout=90).stderr
        self.assertNotIn("skip", report)
        self.assertGreaterEqual(int(re.search(r"Ran (\d+) tests", report)[1]), 13, report)
