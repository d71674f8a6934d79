# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A running ibaddrd, and the base of the tests that have an IB router."""
import select
import signal
import subprocess
import tempfile
from pathlib import Path

from lib.case import Case
from lib.fabric import Fabric, gid
from lib.net import FAMILIES, V4, V6

UNPRIVILEGED = "setpriv --reuid=65534 --regid=65534 --clear-groups".split()
FAR_GIDS = {V4: gid(2, 4), V6: gid(2, 6)}
HOSTS = "".join(f"{family.far} {far_gid}\n" for family, far_gid in FAR_GIDS.items())


class Ibaddrd:
    """Runs as nobody, with CAP_NET_ADMIN alone. Each keyword is a table and its text."""

    def __init__(self, *options, **tables):
        self.folder = tempfile.TemporaryDirectory()
        Path(self.folder.name).chmod(0o755)
        self.write(**tables)
        self.process = subprocess.Popen(
            [*UNPRIVILEGED, "--inh-caps=+net_admin", "--ambient-caps=+net_admin", "ibaddrd",
             *options, *(f"--{name}={name}.cfg" for name in tables)],
            cwd=self.folder.name, stderr=subprocess.PIPE, bufsize=0)
        self.log_until("ready")

    def write(self, **tables):
        for name, text in tables.items():
            Path(self.folder.name, f"{name}.cfg").write_text(text)

    def log_until(self, word):
        log = ""
        while word not in log:
            assert select.select([self.process.stderr], [], [], 20)[0], f"no '{word}' in:\n{log}"
            line = self.process.stderr.readline().decode()
            assert line, f"ibaddrd ended:\n{log}"
            log += line
        return log

    def reload(self, **tables):
        self.write(**tables)
        self.process.send_signal(signal.SIGHUP)
        return self.log_until("reloaded")

    def close(self):
        self.process.kill()
        self.process.communicate()
        self.folder.cleanup()


class RouterCase(Case):
    """The host has ib0 on link 1, and reaches the far networks through a router there."""

    in_initial_namespace = True

    def setUp(self):
        super().setUp()
        self.fabric = self.closing(Fabric())
        self.attach(self.host)

    def closing(self, thing):
        self.addCleanup(thing.close)
        return thing

    def attach(self, namespace, end=1):
        self.fabric.add_interface(namespace, "ib0", end=end)
        for family in FAMILIES:
            namespace.ip(f"route add {family.far_net} via {family.address(1, 254)}")

    def ibaddrd(self, *options, hosts=HOSTS, **tables):
        return self.closing(Ibaddrd(*options, hosts=hosts, **tables))
