# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The base of the tests that run ibaddr, and the names in its uapi header."""
import json
import re
import subprocess
from pathlib import Path

from lib import genl, guest
from lib.case import Case

MS_BIND = 4096
HEADER = Path(__file__).parents[2] / "include/uapi/rdma/ib_addr_netlink.h"


def uapi_names(prefix):
    """The members of one enum, in order, as the specification and ibaddr spell them."""
    names = re.findall(rf"^\tIB_ADDR_{prefix}_(\w+)(?: = 1)?,", HEADER.read_text(), re.M)
    return [name.lower().replace("_", "-") for name in names]


class IbaddrCase(Case):
    def ibaddr(self, words, namespace=None, **options):
        return (namespace or self.host).run("ibaddr", *words.split(), **options)

    def json(self, words, **options):
        return json.loads(self.ibaddr(f"-j {words}", **options).stdout)

    def start(self, words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        with self.host.entered():
            process = self.enterContext(subprocess.Popen(["ibaddr", *words.split()], **options))
        self.addCleanup(process.kill)
        return process

    def start_monitor(self, words):
        """Return it once it has joined its groups and sleeps, waiting for a message."""
        monitor = self.start(words)
        stack = Path(f"/proc/{monitor.pid}/stack")
        guest.wait_until(lambda: "wait_for_more_packets" in stack.read_text())
        return monitor

    def connect(self):
        """Return a socket of the test's own, and the family's number."""
        with self.host.entered():
            sock = self.enterContext(genl.open_socket())
        sock.settimeout(10)
        return sock, genl.family_id(sock)

    def replace_file(self, path, text):
        """Until the test ends. Return the copy, which may be written again."""
        copy = Path("/tmp", Path(path).name)
        copy.write_text(text)
        guest.check(guest.libc.mount(bytes(copy), path.encode(), None, MS_BIND, None))
        self.addCleanup(guest.libc.umount, path.encode())
        return copy

    def assertMembers(self, record, **expected):
        self.assertEqual({key: record.get(key) for key in expected}, expected, record)
