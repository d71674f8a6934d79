# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A failure can be traced from the host: whose it was, who may see it, and for how long."""
import contextlib
import datetime
import errno
import json
import os
import re
import time
from pathlib import Path

from lib import genl, guest, jobs, net
from lib.genl import uapi_constant
from lib.ibaddr import IbaddrCase
from lib.jobs import Cgroups, Job, PidNamespace
from lib.net import V4, V6, mac
from lib.probe import CREATE_AH, KERNEL_ID, Probe
from lib.ucma import CmId

ALICE, BOB, LONG = 1001, 1002, 600000
KEPT, SHARE = uapi_constant("FAILURES_KEPT"), 64
POD = "/kubepods.slice/kubepods-pod{}.slice/cri-containerd-" + "0123456789abcdef" * 4 + ".scope"


def column(records, key):
    return [record.get(key) for record in records]


class TraceCase(IbaddrCase):
    """The host is the initial namespace, and the module is newly loaded."""

    in_initial_namespace = True

    def setUp(self):
        guest.use_ib_core()
        super().setUp()
        self.log = guest.KernelLog()
        self.addCleanup(self.log.file.close)
        self.logged = []
        self.cgroups = None
        if guest.KERNEL != "debug" or Cgroups.available():
            self.cgroups = self.closing(Cgroups())

    def closing(self, thing):
        return self.enterContext(contextlib.closing(thing))

    def job(self, namespace, uid, comm="job", cgroup=None, **options):
        folders = [self.cgroups.add(cgroup)] if self.cgroups and cgroup else []
        return Job(namespace, uid, comm, folders, **options)

    def cgroup(self, path):
        return path if self.cgroups else None

    def lines(self, pattern="cannot resolve"):
        """What the module has logged so far."""
        self.logged += re.findall(r"^ib_addr: (.*)", self.log.read(), re.M)
        return [line for line in self.logged if re.search(pattern, line)]

    def await_lines(self, count, pattern="cannot resolve"):
        guest.wait_until(lambda: len(self.lines(pattern)) >= count)
        return self.lines(pattern)

    def flood(self, count, first=0, uid=0, probe=None):
        """That many requests to different addresses, which have no route."""
        probe = probe or self.probe
        for start in range(first, first + count, 50000):
            hosts = range(start % 50000, start % 50000 + min(50000, first + count - start))
            probe.submit_many(f"11.{start // 50000}.0.0", hosts, uid=uid)
        self.assertEqual(probe.skim()[1], [-errno.ENETUNREACH] * count)


class PodCase(TraceCase):
    def add_pod(self, kind, link):
        """It has a device "net1" on one of the host's, with the address of that link that ends in 11."""
        pod = net.Namespace()
        pod.life = self.enterContext(contextlib.ExitStack())
        pod.life.callback(pod.close)
        # The ip(8) that serves self.host would keep the namespace open.
        guest.run(*f"ip link add net1 link e{link} netns {pod.path} type {kind}".split())
        pod.ip(f"address add {V4.address(link, 11)}/16 dev net1\nlink set net1 up")
        pod.inode = os.fstat(pod.fd).st_ino
        return pod

    def fail_in_pods(self, first, second, rxe):
        """Return what each failure is to look like."""
        alice = self.job(first, ALICE, "nccl_test", POD.format("a"))
        bob = self.job(second, BOB, "rping", POD.format("b"))
        first.ip(f"route add {V4.far_net} via 10.1.0.254")
        with contextlib.closing(Probe(first)) as probe:
            lower = self.host.index("e1")
            probe.await_gid("10.1.0.11", "net1", lower)
            verb = probe.order(V4.far, src="10.1.0.11", dev="net1", rdma_dev=lower, op=CREATE_AH)
            self.assertEqual(alice.ask(probe, verb), [-errno.ETIMEDOUT])
        self.assertEqual(bob.run(lambda: CmId(jobs.Here).resolve_addr("10.2.0.9", timeout=100)),
                         ("ADDR_ERROR", -errno.ETIMEDOUT))

        both = {"dev": "net1", "errno": errno.ETIMEDOUT}
        return [both | {"dst": V4.far, "cause": "gateway-silent", "origin": "verbs", "uid": ALICE,
                        "pid": alice.pid, "comm": "nccl_test", "cgroup": self.cgroup(POD.format("a")),
                        "netns": first.inode, "host_dev": "e1", "rdma_device": rxe, "rdma_port": 1},
                both | {"dst": "10.2.0.9", "cause": "neighbour-silent", "origin": "cm", "uid": BOB,
                        "pid": bob.pid, "comm": "rping", "cgroup": self.cgroup(POD.format("b")),
                        "netns": second.inode, "host_dev": "e2"}]

    def trace_pods(self):
        self.link(2, self.link())
        rxe = self.host.add_rxe("e1")
        guest.modprobe("macvlan", "ipvlan")
        pods = [self.add_pod("macvlan", 1), self.add_pod("macvlan" if guest.KERNEL == "debug" else "ipvlan mode l2", 2)]
        monitor = self.start_monitor("-j --all monitor")
        expected = self.fail_in_pods(*pods, rxe)
        for members in expected:
            self.assertMembers(json.loads(monitor.stdout.readline()), netns_gone=None, **members)

        with contextlib.closing(Probe(pods[1])) as probe:
            probe.submit("10.2.0.9", timeout=LONG)
            waiting, = self.json("--all pending")
            self.assertMembers(waiting, dst="10.2.0.9", netns=pods[1].inode, host_dev="e2", uid=0)
            self.assertEqual([genl.counters(self.host, all)["pending"] for all in (False, True)], [0, 1])
        self.assertEqual(self.json("failures"), [])
        for pod, seen in zip(pods, ([ALICE], [])):
            self.assertEqual(column(self.json("failures", namespace=pod, user=ALICE), "uid"), seen)

        for pod in pods:
            pod.life.close()
        if self.cgroups:
            self.cgroups.clear()
        guest.wait_until(lambda: column(self.json("--all failures"), "netns_gone") == [True, True], 30)
        for failure, members in zip(self.json("--all failures"), expected):
            self.assertMembers(failure, **members)
        return expected


class Pods(PodCase):
    kernels = {"5.10", "7.3", "debug"}

    def test_failures_outlive_their_pods(self):
        verb, cm = self.trace_pods()
        rxe = verb["rdma_device"]
        cgroup = f" cgroup {verb['cgroup']}" if self.cgroups else ""
        index = self.json("--all failures")[0]["gid_index"]
        way = f"dev net1 host-dev e1 rdma {rxe}/1 gid-index {index} cause gateway-silent"
        self.assertRegex(self.ibaddr("--all failures").stdout,
                         rf"^\S+ dst {V4.far} from 10.1.0.11 via 10.1.0.254 {way} error ETIMEDOUT waited 1\S+ "
                         rf"origin verbs deleted-netns {verb['netns']} uid {ALICE}{cgroup} pid {verb['pid']} "
                         r"comm nccl_test\n")
        self.assertEqual(self.await_lines(2)[0],
                         f"cannot resolve {V4.far} from 10.1.0.11 {way} netns {verb['netns']} uid {ALICE} "
                         f"pid {verb['pid']} comm nccl_test{cgroup}")

        stats = self.json("--all stats")
        self.assertMembers(stats["causes"], **{"gateway-silent": 1, "neighbour-silent": 1})
        self.assertEqual((stats["outcomes"]["verbs"]["failed"], stats["outcomes"]["cm"]["cancelled"]), (1, 1))
        self.assertEqual(sorted((row["dev"], row["origin"], row["cause"], row["count"]) for row in stats["devices"]),
                         [("e1", "verbs", "gateway-silent", 1), ("e2", "cm", "neighbour-silent", 1)])
        self.assertRegex(self.ibaddr("--all stats").stdout, rf"\n  e1 +{rxe}/1 +verbs +gateway-silent +1\n")


class ExclusivePods(PodCase):
    kernels = {"6.12"}

    def setUp(self):
        net.set_netns_mode("exclusive")
        self.addCleanup(net.set_netns_mode, "shared")
        super().setUp()

    def test_failures_outlive_pods_that_see_no_rdma_device(self):
        self.trace_pods()


class Users(TraceCase):
    kernels = {"6.12"}

    def test_users_see_their_own(self):
        self.link()
        other = self.namespace()
        for uid, last in (ALICE, 1), (BOB, 2), (0, 3):
            self.probe.send([self.probe.order(f"192.0.2.{last}"),
                             self.probe.order(f"10.1.9.{last}", timeout=LONG)], uid)
        self.probe.send([self.probe.order("192.0.2.4", op=KERNEL_ID)], ALICE)
        with contextlib.closing(Probe(other)) as probe:
            probe.send([probe.order("192.0.2.5")], ALICE)

        self.assertEqual([(each.get("uid"), each.get("kernel")) for each in self.json("failures")],
                         [(ALICE, None), (BOB, None), (0, None), (None, True)])
        for uid, last in (ALICE, 1), (BOB, 2):
            self.assertEqual(column(self.json("failures", user=uid), "dst"), [f"192.0.2.{last}"])
            self.assertEqual(column(self.json("pending", user=uid), "dst"), [f"10.1.9.{last}"])

        def by_id():
            with genl.open_socket() as sock:
                return [genl.has_failure(sock, id) for id in range(1, 7)]
        self.assertEqual(Job(self.host, BOB).run(by_id), [False, True, False, False, False, False])

        for words, options in (("failures", {"user": ALICE}), ("pending", {"namespace": other}),
                               ("monitor", {"namespace": other}), ("stats", {"user": ALICE})):
            done = self.ibaddr(f"--all {words}", status=2, timeout=20, **options)
            self.assertIn("--all needs CAP_NET_ADMIN on the host", done.stderr)
            self.assertEqual(done.stdout, "")

        def as_container_root():
            jobs.enter_user_namespace()
            return jobs.ibaddr("failures")
        failure, = Job(self.host, ALICE).run(as_container_root)
        self.assertMembers(failure, dst="192.0.2.1", uid=0)


class Containers(TraceCase):
    kernels = {"6.12"}

    def test_no_process_of_the_host_shows_in_a_container(self):
        """The container has the host's network, and so hears of all its failures."""
        self.link()
        pids = self.closing(PidNamespace())
        inside = self.job(self.host, 0, "inside", "/pod", pids=pids)
        with pids.entered():
            monitor = self.start_monitor("-j monitor")
        listener = self.enterContext(genl.monitor())

        self.probe.submit("10.1.0.9", timeout=LONG)
        self.job(self.host, 0, "outside", "/service").ask(self.probe, self.probe.order("192.0.2.1"))
        order = self.probe.order("192.0.2.2")
        inner_pid = inside.run(lambda: os.write(self.probe.fd, order[1]) and os.getpid())
        host_pid = inside.pid

        def callers(records):
            return [(each["dst"], each.get("pid"), each.get("comm"), each.get("cgroup")) for each in records]
        stranger, own = ("192.0.2.1", None, None, None), ("192.0.2.2", inner_pid, "inside", None)
        self.assertEqual(callers(inside.ibaddr("failures")), [stranger, own])
        self.assertEqual(callers(inside.ibaddr("pending")), [("10.1.0.9", None, None, None)])
        self.assertEqual(callers(json.loads(monitor.stdout.readline()) for _ in range(2)), [stranger, own])
        self.assertEqual(callers(self.json("failures"))[1], ("192.0.2.2", host_pid, "inside", "/pod"))
        for _ in range(2):
            self.assertFalse({"pid", "comm", "uid", "cgroup"} & genl.read_request(listener).keys())

        def without_capability():
            jobs.drop_net_admin()
            return jobs.ibaddr("failures")
        self.assertEqual(callers(inside.run(without_capability)), [own])

        # The next container gets the first free inode number, which soon is that of this one.
        inode = os.stat(f"/proc/{pids.init}/ns/pid").st_ino
        monitor.kill()
        monitor.wait()
        pids.close()

        def successor():
            later = self.closing(PidNamespace())
            return later if os.stat(f"/proc/{later.init}/ns/pid").st_ino == inode else later.close()
        later = guest.wait_until(successor, pause=0.2)
        self.assertEqual(column(Job(self.host, pids=later).ibaddr("failures"), "comm"), [None, None])


class History(TraceCase):
    kernels = {"debug"}

    def test_a_flood_erases_only_its_own_records(self):
        pod = self.namespace()
        self.probe.send([self.probe.order("192.0.2.1", op=KERNEL_ID)])
        self.probe.send([self.probe.order("192.0.2.2")], BOB)
        for last, namespace in (3, self.host), (4, pod):
            Job(namespace, ALICE).ask(self.probe, self.probe.order(f"192.0.2.{last}"))
        self.probe.skim()
        self.flood(KEPT + 100, uid=ALICE)

        failures = genl.failures(all=True)
        self.assertEqual(column(failures, "dst"), [f"192.0.2.{last}" for last in range(1, 5)] +
                         [f"11.0.{i >> 8}.{i & 255}" for i in range(104, KEPT + 100)])
        self.assertEqual([genl.counters(*where)["lost"] for where in ((self.host,), (pod,), (self.host, True))],
                         [104, 0, 104])
        self.assertIn("no longer on record: 104\n", self.ibaddr("failures since 0s").stderr)


class Repeats(IbaddrCase):
    kernels = {"6.12"}

    def test_repeats_fold_and_since_selects(self):
        self.probe.submit_many("192.0.0.0", [1] * 3)
        self.probe.resolve("192.0.0.2")
        time.sleep(0.01)
        middle = datetime.datetime.now(datetime.timezone.utc)
        self.probe.resolve("192.0.0.1")
        for _ in range(2):
            self.probe.resolve("192.0.0.3", in_worker=True)

        once, folded, kernels = self.json("failures")
        self.assertMembers(once, dst="192.0.0.2", count=1, first_time=once["time"])
        self.assertMembers(folded, dst="192.0.0.1", count=4)
        self.assertMembers(kernels, count=2, kernel=True)
        self.assertTrue(folded["first_time"] <= once["time"] < folded["time"], folded)

        for since, count in (f"{middle:%FT%T.%f}Z", 2), (f"@{middle.timestamp()}", 2), ("1m", 3), ("0s", 0):
            self.assertEqual(len(self.json(f"failures since {since}")), count, since)
        local = middle + datetime.timedelta(hours=9)
        text = self.ibaddr(f"failures since {local:%FT%T.%f}", env=os.environ | {"TZ": "JST-9"}).stdout
        self.assertRegex(text, rf"^{local:%FT}\S+ dst 192.0.0.1 .* count 4 first \S+ origin cm .*\n.* uid kernel .*\n$")


class Storm(TraceCase):
    kernels = {"6.12"}

    def test_many_small_holders_leave_a_new_one_its_share(self):
        for uid in range(2000, 2000 + KEPT // 16):
            self.flood(16, uid=uid)
        self.flood(SHARE, first=100, uid=ALICE)
        users = column(genl.failures(), "uid")
        self.assertEqual((len(users), users[0], users.count(ALICE)), (KEPT, 2000 + SHARE // 16, SHARE))

    def test_100000_failures_stay_cheap_and_pin_nothing(self):
        count = 100000
        (self.cgroups.root / "cgroup.subtree_control").write_text("+memory")
        self.addCleanup((self.cgroups.root / "cgroup.subtree_control").write_text, "-memory")

        def storm():
            start = time.monotonic()
            self.flood(count)
            return time.monotonic() - start
        seconds = self.job(self.host, 0, "\u202egnp.a b\n\\", "/storm").run(storm)
        print(f"# {count} failures took {seconds:.1f} s")

        # Memory that is charged to a cgroup would keep it from being freed.
        slab = re.search(r"slab_unreclaimable (\d+)", (self.cgroups.root / "storm/memory.stat").read_text())
        self.assertLess(int(slab[1]), 256 * 1024)

        self.assertEqual(genl.counters(self.host)["lost"], count - KEPT)
        self.assertRegex(self.await_lines(1)[0],
                         r"^cannot resolve 11.0.0.0 cause no-route .* comm "
                         r"\\x5cxe2\\x5cx80\\x5cxaegnp.a\\x5cx20b\\x5cx0a\\x5cx5c cgroup /storm$")
        guest.use_ib_core()
        counts = [int(line.split()[3][:-1]) for line in self.lines("failures not logged")]
        self.assertEqual((len(self.lines()), sum(counts)), (1, count - 1))
        self.assertLessEqual(len(counts), 3)

    def test_rails_and_log_lines_are_bounded(self):
        """Each name of the device is a rail, and a kind of failure."""
        most = uapi_constant("MAX_RAILS")
        self.host.ip("link add r0 type veth peer name rp")
        self.addCleanup(self.host.ip, "link del rp")
        index = self.host.index("r0")
        for i in range(most + 2):
            self.probe.send([self.probe.order("192.0.2.1", dev=index)], ALICE if i < 20 else 2000 + i)
            self.host.ip(f"link set r{i} name r{i + 1}")

        rows = self.json("--all stats")["devices"]
        self.assertEqual([(row.get("dev"), row["count"]) for row in rows],
                         [(None, 2)] + [(f"r{i}", 1) for i in range(most)])
        with guest.setting(guest.parameter("log_failures"), "N"):
            self.probe.resolve("192.0.2.1")
        guest.use_ib_core()
        self.assertEqual([int(re.search(r" dev r(\d+)", line)[1]) for line in self.lines()],
                         [*range(8), *range(20, 44)])
        self.assertEqual(sum(int(line.split()[3][:-1]) for line in self.lines("not logged")), most + 2 - 32)


class Names(TraceCase):
    kernels = {"6.12"}

    def test_cgroup_v1_names_the_slurm_job(self):
        path = "/slurm/uid_1001/job 7/step_0"
        folders = self.closing(Cgroups("freezer")).add(path), self.cgroups.add("/system.slice/slurmd.service")
        Job(self.host, ALICE, cgroups=folders).ask(self.probe, self.probe.order(V4.far))
        self.assertEqual(column(self.json("failures"), "cgroup"), [path])
        self.assertIn(r" cgroup /slurm/uid_1001/job\x207/step_0 pid ", self.ibaddr("failures").stdout)

    def test_metrics_pass_promtool(self):
        self.link()
        rxe = self.host.add_rxe("e1")
        self.probe.await_gid("10.1.0.1", "e1")
        self.probe.resolve("10.1.0.9", timeout=0)
        self.host.ip("link add odd type veth peer name oddp")
        self.addCleanup(self.host.ip, "link del oddp")
        index = self.host.index("odd")
        guest.run("ip", "link", "set", "odd", "name", b'"\\\xff\xe2\x80\xae')
        self.probe.resolve(V6.far, dev=index)

        text = self.ibaddr("--all stats prometheus").stdout
        self.assertIn(f'\nib_addr_device_failures_total{{device="e1",rdma_device="{rxe}",rdma_port="1",'
                      'origin="cm",cause="neighbour-silent"} 1\n', text)
        self.assertIn(r'{device="\"\\x5c\\xff\\xe2\\x80\\xae",rdma_device="",rdma_port="",', text)
        self.assertIn('\nib_addr_failures_total{cause="link-down"} 1\n', text)
        guest.run("promtool", "check", "metrics", input=text)

        rules = Path("examples/prometheus/alerts.yml").read_text()
        self.assertEqual({name for name in re.findall(r"\bib_addr_\w+", rules) if f"\n{name}" not in text}, set())


class Stale(IbaddrCase):
    kernels = {"6.12"}
    shares_guest = True

    def test_unconfirmed_answers_and_changed_macs_are_counted(self):
        peer = self.link()
        for f in net.FAMILIES:
            peer.ip(f"address add {f.address(1, 3)}/{f.prefix} dev e1p" + " nodad" * (f is V6))
            # Right and confirmed, wrong and corrected, and silent
            for host, cached, answer, added in ((2, mac(1, 2), mac(1, 2), (0, 0)), (3, mac(7, 7), mac(1, 2), (0, 1)),
                                                (9, mac(1, 9), mac(1, 9), (1, 0))):
                before = genl.counters(self.host)
                self.host.ip(f"neighbour replace {f.address(1, host)} lladdr {cached} dev e1 nud stale")
                self.assertFields(self.probe.resolve(f.address(1, host), timeout=5000), status=0, mac=answer)
                after = genl.counters(self.host)
                self.assertEqual(tuple(after[key] - before[key] for key in ("unconfirmed", "changed")), added,
                                 f.address(1, host))
        self.assertMembers(self.json("stats"), unconfirmed=2, changed=2)
