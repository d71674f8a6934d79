# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ibaddrd as a service: reloads, overruns, privilege, and whom it listens to."""
import errno
import os
import signal
import socket
import struct
from pathlib import Path

from lib import genl, guest
from lib.fabric import gid
from lib.ibaddrd import FAR_GIDS, HOSTS, UNPRIVILEGED, RouterCase
from lib.net import V4
from lib.probe import Probe
from lib.responders import GROUP_LS, IP_RESOLVE, MANDATORY, NLA_IPV4, Listener

TO_GROUP = 0, 1 << GROUP_LS - 1
UNKNOWN = "198.51.100.8"
NLMSG_NOOP = 1


class Service(RouterCase):
    kernels = {"6.12"}

    def assertResolves(self, dst, expected, probe=None):
        self.assertFields((probe or self.probe).resolve(dst, timeout=10000), status=0, gid=expected)

    def test_reload_is_all_or_nothing(self):
        daemon = self.ibaddrd(paths="")
        self.assertResolves(V4.far, FAR_GIDS[V4])

        daemon.reload(hosts=f"{V4.far} {gid(3, 1)}\n")
        self.assertResolves(V4.far, gid(3, 1))

        log = daemon.reload(hosts=f"{V4.far} {gid(3, 2)}\n{UNKNOWN} nonsense\n")
        self.assertIn('hosts.cfg:2: "nonsense" is not a GID', log)
        self.assertResolves(V4.far, gid(3, 1))

        log = daemon.reload(hosts=HOSTS, paths="nonsense\n")
        self.assertIn("the old tables stay", log)
        self.assertResolves(V4.far, gid(3, 1))

    def test_answers_during_a_reload(self):
        daemon = self.ibaddrd()
        hosts = Path(daemon.folder.name, "hosts.cfg")
        hosts.unlink()
        os.mkfifo(hosts)
        daemon.process.send_signal(signal.SIGHUP)
        with open(hosts, "w") as slow_file:
            self.assertResolves(V4.far, FAR_GIDS[V4])
            slow_file.write(f"{V4.far} {gid(3, 1)}\n")
        daemon.log_until("reloaded")
        self.assertResolves(V4.far, gid(3, 1))

    def test_serves_a_burst_from_another_namespace(self):
        table = {f"198.51.100.{i}": gid(2, i) for i in range(1, 255)}
        self.ibaddrd(hosts="".join(f"{ip} {far_gid}\n" for ip, far_gid in table.items()))
        container = self.namespace()
        self.attach(container, end=2)
        probe = self.closing(Probe(container))
        results = [probe.wait(id) for id in probe.submit_all(table, timeout=20000)]
        self.assertEqual([(result.status, result.gid) for result in results],
                         [(0, far_gid) for far_gid in table.values()])

    def test_survives_an_overrun(self):
        daemon = self.ibaddrd()
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitpid(daemon.process.pid, os.WUNTRACED)
        flooder = self.closing(Listener(self.host))
        noise = genl.message(NLMSG_NOOP, 0, 0, bytes(60000))
        for _ in range(1300):
            flooder.sock.sendto(noise, TO_GROUP)
        daemon.process.send_signal(signal.SIGCONT)
        daemon.log_until("overflowed")
        self.assertResolves(V4.far, FAR_GIDS[V4])

    def test_heeds_only_the_kernel(self):
        self.ibaddrd()
        other = self.closing(Listener(self.host))
        request = self.probe.submit(UNKNOWN, timeout=700)
        seq, ifindex, _ = other.question()
        # An answer to this would pass for the answer about UNKNOWN.
        payload = struct.pack("I", ifindex) + genl.attribute(MANDATORY | NLA_IPV4,
                                                             socket.inet_aton(V4.far))
        other.sock.sendto(genl.message(IP_RESOLVE, 1, seq, payload), TO_GROUP)
        self.assertFields(self.probe.wait(request), status=-errno.ETIMEDOUT)

    def test_names_the_capability_that_it_lacks(self):
        done = guest.run(*UNPRIVILEGED, "ibaddrd", "--hosts", "/dev/null", status=1)
        self.assertIn("needs CAP_NET_ADMIN", done.stderr)
