# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Every allocation and every step of loading fails once. kmemleak looks for what that leaves."""
import contextlib
import errno
import itertools
import re
import struct
from pathlib import Path

from lib import genl, guest, net
from lib.case import Case
from lib.fabric import Fabric
from lib.net import V4, V6, mac
from lib.responders import Listener

PARAMETERS = Path("/sys/module/inject/parameters")
RESOLVE, STATS_GET, DST, ERROR = 1, 6, 2, 14
# What ib_addr.ko imports is sorted by name, so a new allocation is not forgotten here.
GIVE_NULL = re.compile(r"alloc|memdup|(?<!neigh)(?<!kthread)_create")
GIVE_ERRNO = re.compile(r"^(?!un|.*_un).*register|^ftrace_set_filter|xa_insert|(neigh|kthread)_create")


class Faults(Case):
    kernels = {"debug"}
    on_ib_core = True

    def setUp(self):
        # This waits until other tests' namespaces are gone. Each changes the count of a load's calls.
        for mode in "exclusive", "shared":
            net.set_netns_mode(mode)
        super().setUp()
        self.link()
        self.host.add_rxe("e1")
        imports = guest.run("nm", "-uj", guest.BUILD / "ib_addr.ko").stdout.split()
        imports = [name for name in imports if not re.search("asan|caches|^trace|^perf|free", name)]
        self.imports = [[name for name in imports if kind.search(name)]
                        for kind in (GIVE_NULL, GIVE_ERRNO)]
        # No module ib_core is found, as when it is built in. Only then is ftrace given names.
        guest.insmod("tests/modules/inject", "always=1 give_null=kset_find_obj,{} give_errno={}".format(
            *map(",".join, self.imports)))
        self.addCleanup(guest.rmmod, "inject")
        self.addCleanup(guest.use_ib_core)
        self.failed = set()

    def each_failure(self, action, prepare=lambda: None):
        """Run ACTION with its first call failing, then its second, until it has no more. PREPARE's do not count."""
        for nth in itertools.count(1):
            prepare()
            (PARAMETERS / "nth").write_text(str(nth))
            action()
            if (PARAMETERS / "nth").read_text() != "0\n":
                (PARAMETERS / "nth").write_text("0")
                return self.assertGreater(nth, 1, action)
            self.failed.add((PARAMETERS / "failed").read_text().strip())

    def load(self):
        log = guest.KernelLog()
        try:
            guest.insmod("ib_addr", "parallel_callbacks=1")
        except OSError as error:
            self.assertEqual(error.errno, errno.ENOMEM)
            self.assertRegex(log.read(), "ib_addr: cannot .*: -(ENOMEM|12)")
            self.assertNotIn("rdma_", Path("/sys/kernel/tracing/enabled_functions").read_text())
            self.assertFields(self.probe.resolve("127.0.0.1"), status=0, ifindex=1)
        log.file.close()

    def resolve(self):
        self.host.ip(f"neighbour replace {V6.address(1, 2)} lladdr {mac(1, 2)} dev e1 nud stale")
        result = self.probe.resolve(V6.address(1, 2))
        self.assertIn((result.status, result.mac), [(0, mac(1, 2)), (-errno.ENOMEM, "00" + ":00" * 5)])

    def lose_the_entry(self):
        request = self.probe.submit(V4.address(1, 9), timeout=1000)
        self.host.ip(f"link set e1 address {mac(1, 1)}")  # which flushes the device's entries
        self.assertIn(self.probe.wait(request).status, [-errno.ETIMEDOUT, -errno.ENOMEM])

    def fail_to_resolve(self):
        self.assertIn(self.probe.resolve(V6.far).status, [-errno.ENETUNREACH, -errno.ENOMEM])

    def ask_router(self):
        request = self.probe.submit(V4.far, timeout=5000)
        self.probe.collect()
        if request in self.probe.results:
            return self.assertFields(self.probe.wait(request), status=-errno.ENOMEM, refused=1)
        self.listener.answer(self.listener.question()[0], "fec0::7")
        self.assertFields(self.probe.wait(request), status=0, gid="fec0::7")
        self.listener.drain()

    def ask_by_netlink(self):
        with self.host.entered(), genl.open_socket() as sock:
            family = genl.family_id(sock)
            sock.settimeout(1)
            try:
                self.assertTrue(genl.ask(sock, family, STATS_GET))
                reply = genl.ask(sock, family, RESOLVE, genl.attribute(DST, bytes([10, 1, 0, 1])))
                self.assertIn(struct.unpack("I", reply[ERROR])[0], [0, errno.ENOMEM])
            except TimeoutError:  # The result's own buffer is __GFP_NOFAIL, which the injector ignores.
                self.assertEqual((PARAMETERS / "failed").read_text(), "__alloc_skb\n")
            except OSError as error:
                self.assertEqual(error.errno, errno.ENOMEM)

    def test_each_call_fails_once(self):
        self.each_failure(self.load, prepare=guest.use_ib_core)

        self.enterContext(contextlib.closing(Fabric())).add_interface(self.host, "ib0", link=2)
        self.host.ip(f"route add {V4.far_net} via {V4.address(2, 2)}")
        self.listener = Listener(self.namespace(initial=True))
        self.addCleanup(self.listener.close)
        with self.host.entered():
            monitor = genl.monitor()
        self.addCleanup(monitor.close)
        for action in (self.resolve, self.lose_the_entry, self.fail_to_resolve, self.ask_router,
                       self.ask_by_netlink):
            self.each_failure(action)
        self.assertEqual(self.failed, set(itertools.chain(*self.imports)))
