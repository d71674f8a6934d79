# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ibaddr check on four rails. A cluster takes seconds to build, so each case is a subtest."""
import contextlib
import os
import re
import socket
import subprocess
import time
from pathlib import Path

from lib import guest
from lib.cluster import HOST, ONE_SUBNET, POLICY_ROUTING, VRFS, Cluster
from lib.ibaddr import IbaddrCase
from lib.net import FAMILIES, V4

NOBODY = 65534
RAILS = range(4)
BRIEF = "timeout 300"


class OnCluster(IbaddrCase):
    """Node 2 is healthy, and node 3 has no RDMA device. Each has the names nN and nN-ibRAIL."""

    kernels = {"6.12"}
    in_initial_namespace = True

    def setUp(self):
        super().setUp()
        self.cluster = self.enterContext(Cluster(self.host, self.layout))
        self.cluster.add_node(2)
        self.cluster.add_node(3, rdma=False)
        self.address, self.mac = self.cluster.address, self.cluster.mac

        self.nsswitch = self.replace_file("/etc/nsswitch.conf", "hosts: files\n")
        self.hosts = self.replace_file("/etc/hosts", "192.168.0.2 n2 mgmt2\n192.168.0.3 n3\n" + "".join(
            f"{self.address(node, rail)} n{node}-ib{rail} all{node}\n" for node in range(1, 10) for rail in RAILS))

    def run_cases(self):
        for name in dir(self):
            if name.startswith("case_"):
                with self.subTest(name):
                    getattr(self, name)()

    def check(self, hosts, words="", status=0, **options):
        return self.ibaddr(f"check - {words}", input="\n".join(hosts), status=status, **options).stdout

    def report(self, hosts, words="", status=0, **options):
        return self.json(f"check - {words}", input="\n".join(hosts), status=status, **options)

    def assertOutcomes(self, report, expected):
        """EXPECTED has the host, the rail and the cause of each peer, or None for one that is verified."""
        self.assertEqual([(peer["host"], peer.get("rail"), peer.get("cause")) for peer in report["hosts"]],
                         [(host, rail if rail is None else str(rail), cause) for host, rail, cause in expected])
        for peer in report["hosts"]:
            self.assertTrue(peer["verified"] or peer["status"] != "passed", peer)

    def assertLines(self, text, *lines):
        for line in lines:
            self.assertIn(line, [" ".join(found.split()) for found in text.splitlines()], text)


class Rows:
    """What a job would fail on, and mere resolution passes."""

    def case_healthy_rails_pass_without_privilege(self):
        report = self.report(["all1", "all2"], user=NOBODY)
        self.assertOutcomes(report, [(host, rail, None) for host in ("all1", "all2") for rail in RAILS])
        for rail, peer in zip(RAILS, report["hosts"][4:]):
            self.assertMembers(peer, dst=self.address(2, rail), src=self.address(HOST, rail), mac=self.mac(2, rail),
                               dev=f"n1r{rail}", rdma_device=f"n1_{rail}", rdma_port=1)
        self.assertMembers(report, peers=8, verified=8, failed=0, duplicates_checked=False)

    def case_nobody_behind_a_live_gateway(self):
        text = self.check([f"198.51.100.{i}" for i in range(1, 251)], f"dev n1_1 {BRIEF}", 2)
        self.assertLines(text, "198.51.100.[1-250] cause no-echo")
        self.assertRegex(text, r"\n250 of 250 resolved and 0 verified in \S+; 250 failed\n$")

    def case_node_died_and_its_entry_is_stale(self):
        with self.cluster.cut(2, 1):
            self.host.ip(f"neighbour replace {self.address(2, 1)} dev n1r1 lladdr {self.mac(2, 1)} nud stale")
            report = self.report(["all2"], BRIEF, 2)
        self.assertOutcomes(report, [("all2", rail, "no-echo" if rail == 1 else None) for rail in RAILS])
        self.assertMembers(report["hosts"][1], resolved=True, mac=self.mac(2, 1))

    def case_management_names(self):
        self.assertLines(self.check(["n2"], status=2),
                         "n2 line 1 dst 192.168.0.2 from 192.168.0.1 dev mgmt cause no-rdma-port")
        self.assertOutcomes(self.report(["N2"], "names {host}-ib{rail}"), [("N2", rail, None) for rail in RAILS])

    def case_one_nic_answers_for_all(self):
        """All of the node's rails but the first are unplugged, and share a switch with that."""
        hosts = [self.address(2, rail) for rail in RAILS]
        cluster = self.cluster
        with contextlib.ExitStack() as stack:
            stack.enter_context(guest.setting("/proc/sys/net/ipv4/conf/n2r0/arp_ignore", 0))
            stack.enter_context(cluster.cut(2, 1))
            if self.layout != ONE_SUBNET:
                stack.enter_context(cluster.changed(cluster.switch, f"link set n1r1 master {cluster.bridge(0)}",
                                                    f"link set n1r1 master {cluster.bridge(1)}"))
            cluster.flush()
            self.assertLines(self.check(["all2"], BRIEF, 2), f"{hosts[1]} on n1r1 is at {self.mac(2, 0)}",
                             f"all2 line 1 dst {hosts[1]} from {self.address(HOST, 1)} dev n1r1 "
                             "rail 1 cause shared-mac")

    def case_two_stations_have_one_address(self):
        hosts = [self.address(2, 3, f) for f in FAMILIES]
        add = f"address add {hosts[0]}/16 dev n3r3\naddress add {hosts[1]}/64 dev n3r3 nodad"
        with self.cluster.changed(self.host, add, add.replace(" add ", " del ")):
            text = self.check(hosts, f"dev n1r3 {BRIEF}", 2)
        self.assertLines(text, f"{','.join(hosts)} cause duplicate-address",
                         *(f"{host} on n1r3 is at {self.mac(2, 3)} and at {self.mac(3, 3)}" for host in hosts))

    def case_our_rail_is_cut_off(self):
        hosts = [self.address(2, rail, f) for f in FAMILIES for rail in RAILS]
        with self.cluster.cut(HOST, 2):
            text = self.check(hosts, BRIEF, 2)
            peer, = self.report(hosts[2:3], f"from {self.address(HOST, 2)} {BRIEF}", 2)["hosts"]
        each = 8 if self.layout == ONE_SUBNET else 2
        self.assertLines(text, f"2 n1_2/1 n1r2 {each} 0 {each} no peer answers: suspect this rail",
                         *(f"{rail} n1_{rail}/1 n1r{rail} {each} {each} 0" for rail in (0, 1, 3)))
        self.assertEqual(len(re.findall(" rail 2 cause neighbour-silent\n", text)), 1, text)
        self.assertMembers(peer, dev="n1r2", cause="neighbour-silent")

    def case_more_peers_than_the_table_holds(self):
        network = self.address(0, 0).removesuffix("0.0")
        hosts = [f"{network}{128 + (i >> 8)}.{i & 255}" for i in range(3072)]
        route = f"local {network}128.0/18 dev lo"
        overflows = table_overflows()
        with self.cluster.changed(self.cluster.switch, f"route add {route}", f"route del {route}"):
            text = self.check(hosts, "dev n1r0 echo off", 2)
            self.assertNotIn(f"{network}1", self.host.ip("neighbour show dev n1r0"))
        self.assertRegex(text, r"^ipv4 neighbour table need 3(0[7-9]|1[0-4])\d limit 1024 cause small-table\n"
                         r" +sysctl -w \S+gc_thresh2=4096 \S+gc_thresh3=8192\n")
        self.assertIn("\n3072 of 3072 resolved in ", text)
        self.assertEqual(table_overflows(), overflows)

    def case_dead_name_server(self):
        """Each look-up would take 150 s."""
        self.nsswitch.write_text("hosts: files dns\n")
        self.replace_file("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
        with socket.socket(type=socket.SOCK_DGRAM) as server:
            server.bind(("127.0.0.1", 53))
            try:
                text = self.check([f"gpu-{i:03}" for i in range(1, 513)], "timeout 500", 3, timeout=25)
            finally:
                self.nsswitch.write_text("hosts: files\n")
            self.assertIn(b"gpu-", server.recv(512, socket.MSG_DONTWAIT))
        self.assertLines(text, "gpu-[001-512] unchecked name-timeout")

    def case_broadcast_address(self):
        hosts = [self.address(0, 0).replace(".0.0", ".255.255"), "255.255.255.255", "224.0.0.1", "0.0.0.0", "ff02::1"]
        self.assertOutcomes(self.report(hosts, "dev n1r0", 2), [(host, 0, "not-a-host") for host in hosts])

    def case_rping_agrees(self):
        peers = (2, 0), (2, 1), (2, 2), (2, 3), (3, 0)
        with self.cluster.cut(2, 1), self.cluster.deaf(2, 2):
            report = self.report(["all2"], BRIEF, 2)["hosts"]
            report += self.report(["n3-ib0"], f"dev n1_0:1 {BRIEF}", 2)["hosts"]
            outputs = self.rping(peers)
        self.assertEqual([peer.get("cause") for peer in report], [None, "neighbour-silent", "no-echo", None, "no-echo"])
        self.assertEqual([peer["verified"] for peer in report], ["ping data" in text for text in outputs], outputs)

    def rping(self, peers):
        """Return each client's output. One that would take a minute to fail gets twice what the healthy took."""
        with self.cluster.nodes_shown(), contextlib.ExitStack() as stack:
            def start(words):
                process = stack.enter_context(subprocess.Popen(f"stdbuf -oL rping -C 1 -v {words}".split(), text=True,
                                                               stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
                stack.callback(process.kill)
                return process

            for port in range(len(peers)):
                start(f"-s -a 0.0.0.0 -p {7000 + port}")
            guest.wait_until(lambda: len(set(re.findall(r"LISTEN .*:(700\d)", guest.run(
                "rdma", "resource", "show", "cm_id").stdout))) == len(peers), 30)

            begun = time.monotonic()
            clients = [start(f"-c -I {self.address(HOST, rail)} -a {self.address(node, rail)} -p {7000 + port}")
                       for port, (node, rail) in enumerate(peers)]
            guest.wait_until(lambda: clients[0].poll() is not None and clients[3].poll() is not None, 30)
            time.sleep(time.monotonic() - begun)
            for client in clients:
                client.kill()
            return [client.stdout.read() for client in clients]


def preloading(name):
    return os.environ | {"LD_PRELOAD": str(guest.BUILD / "programs" / f"{name}.so")}


def table_overflows():
    head, *rows = (line.split() for line in Path("/proc/net/stat/arp_cache").read_text().splitlines())
    return sum(int(row[head.index("table_fulls")], 16) for row in rows)


class OneSubnet(Rows, OnCluster):
    layout = ONE_SUBNET

    def test_one_subnet(self):
        self.run_cases()

    def case_every_nic_answers_for_all(self):
        with contextlib.ExitStack() as stack:
            for rail in RAILS:
                stack.enter_context(guest.setting(f"/proc/sys/net/ipv4/conf/n2r{rail}/arp_ignore", 0))
            stack.callback(self.cluster.flush)
            report = self.report([self.address(2, rail) for rail in RAILS], f"dev n1_0 {BRIEF}", 2)
        self.assertEqual([(peer["cause"], peer["answered_by"]) for peer in report["hosts"]],
                         4 * [("shared-mac", [self.mac(2, 0), self.mac(2, 1)])])

    def case_resolve_takes_rdma_words(self):
        """The routes alone would choose rail 0."""
        dst, src = self.address(2, 2), self.address(HOST, 2)
        gids = Path("/sys/class/infiniband/n1_2/ports/1/gids")
        long_form = f"{'0000:' * 5}ffff:{socket.inet_aton(src).hex(':', 2)}"
        index = next(i for i in range(8) if (gids / str(i)).read_text().strip() == long_form)
        for words in (f"::ffff:{dst} from {long_form}", f"{dst} dev n1_2/1",
                      f"{'00:' * 10}255:255:{dst.replace('.', ':')} dev n1r2 gid {index}"):
            self.assertMembers(self.json(f"resolve {words}"), dst=dst, src=src, dev="n1r2", rdma_device="n1_2",
                               mac=self.mac(2, 2), gid_index=index)

        peer, = self.report([f"::ffff:{dst}"], f"dev n1_2:1 gid {index}")["hosts"]
        self.assertMembers(peer, dst=dst, src=src, verified=True)
        self.assertMembers(self.json(f"resolve {V4.far} dev n1_2 gid {index}", status=2, env=preloading("roce_v1")),
                           route="gateway", cause="roce-v1")
        self.assertLines(self.ibaddr(f"resolve {dst} dev n1_2 gid 0", status=2).stdout,
                         "gid index 0, RoCE v2", f"better gid {index}", "cause family-mismatch")
        for words, message in (("dev n1_2 gid 99", "n1_2/1 has no GID at index 99"),
                               (f"dev n1_1 from {src}", "is on n1r2, which does not have the RDMA port n1_1")):
            self.assertIn(message, self.ibaddr(f"resolve {dst} {words}", status=1).stderr)


class PolicyRouting(Rows, OnCluster):
    layout = POLICY_ROUTING

    def test_policy_routing(self):
        self.run_cases()

    def case_without_the_module(self):
        guest.use_ib_core()
        try:
            report = self.report(["n2-ib0", "n3-ib0", "n4-ib0", "mgmt2"], "timeout 500", 2)
        finally:
            guest.use_ib_addr()
        self.assertOutcomes(report, [("n2-ib0", 0, None), ("n3-ib0", 0, "no-echo"), ("n4-ib0", 0, "no-mac"),
                                     ("mgmt2", None, "no-rdma-port")])

    def case_the_module_gives_a_user_causes(self):
        report = self.report(["n4-ib0", "n3-ib0", "203.0.113.1"], BRIEF, 2, user=NOBODY)
        self.assertOutcomes(report, [("n4-ib0", 0, "neighbour-silent"), ("n3-ib0", 0, "no-echo"),
                                     ("203.0.113.1", None, "no-route")])

    def case_a_lost_datagram_is_not_a_dead_host(self):
        Path("/tmp/one").write_text("n2-ib0")
        heard = Path("/sys/class/infiniband/n2_0/ports/1/hw_counters/rcvd_pkts")
        before = heard.read_text()
        with self.cluster.cut(2, 0):
            self.host.ip(f"neighbour replace {self.address(2, 0)} dev n1r0 lladdr {self.mac(2, 0)} nud reachable")
            sent = Path("/sys/class/infiniband/n1_0/ports/1/hw_counters/sent_pkts")
            unsent = sent.read_text()
            check = self.start("check /tmp/one dev n1_0 timeout 3000")
            guest.wait_until(lambda: sent.read_text() != unsent)
            self.assertEqual(heard.read_text(), before)
        self.assertIn("1 of 1 resolved and 1 verified", check.communicate(timeout=20)[0])

    def case_a_late_answer_counts(self):
        """It takes longer than any of the repeats has."""
        pin = "\n".join(f"neighbour replace {self.address(other, 0)} dev n{node}r0 lladdr {self.mac(other, 0)}"
                        for node, other in ((HOST, 2), (2, HOST)))
        self.host.run(*"tc qdisc add dev n1r0 root netem delay 900ms".split())
        try:
            with self.cluster.changed(self.host, pin, pin.replace("replace", "del")):
                self.assertOutcomes(self.report(["n2-ib0"], "dev n1_0 timeout 1200"), [("n2-ib0", 0, None)])
        finally:
            self.host.run(*"tc qdisc del dev n1r0 root".split())

    def case_rails_that_were_not_checked(self):
        text = self.check(["n2-ib0", "n2-ib1", "n2-ib2"], status=3)
        self.assertLines(text, "3 n1_3/1 n1r3 0 0 0 unchecked unused-rail")
        with self.cluster.changed(self.cluster.switch, "link set n1r3 down", "link set n1r3 up"):
            guest.wait_until(lambda: "NO-CARRIER" in self.host.ip("address show dev n1r3"))
            self.assertLines(self.check(["n2-ib0"], "rails n1_0,n1_3", 2), "1 n1_3/1 n1r3 0 0 0 cause link-down")
        guest.wait_until(lambda: "state UP" in self.host.ip("address show dev n1r3"))

    def case_ways_to_name_rails(self):
        with self.hosts.open("a") as hosts:
            hosts.write(f"{self.address(2, 3)} n2-a-n1r3\n"
                        f"{self.address(2, 1)} n2-b-n1r1 few\n{self.address(2, 0)} few\n")
        self.assertOutcomes(self.report(["n2.example"], "rails a=n1_3:1,b=n1r1 names {short}-{rail}-{dev}"),
                            [("n2.example", "a", None), ("n2.example", "b", None)])
        zoned = "fe80::ff:fe00:302%n1r3"
        self.assertOutcomes(self.report(["all2", "few", zoned], "rails n1_0,n1_1,n1_2", 2),
                            [("all2", 0, None), ("all2", 1, None), ("all2", 2, None),
                             ("few", 0, None), ("few", 1, None), ("few", 2, "no-address"), (zoned, "n1r3", None)])


class Vrfs(Rows, OnCluster):
    layout = VRFS

    def test_vrfs(self):
        self.run_cases()

    def case_prolog_of_the_manual(self):
        """It drains the node for a rail of its own, and not for a peer."""
        script = re.search(r"#!/bin/sh.*?esac", Path("docs/multi-rail.md").read_text(), re.S)[0]
        script = "logger() { cat; }\n" + script.replace("mlx5_", "n1_").replace(" 2>&1", f" {BRIEF} 2>&1")

        def prolog(status):
            job = os.environ | {"SLURM_JOB_NODELIST": "n[1-3]"}
            return guest.run("sh", "-c", script, env=job, status=status).stdout
        self.assertLines(prolog(0), "n3 line 1 rail 0,1,2,3 cause no-echo")
        with self.cluster.cut(HOST, 2):
            self.cluster.flush()
            self.assertLines(prolog(1), "n[2-3] rail 2 cause neighbour-silent", "n3 line 1 rail 0,1,3 cause no-echo")

    def case_another_name_service_comes_first(self):
        """Then the C library has the say, which gives only the first of a name's lines."""
        self.nsswitch.write_text("hosts: none files\n")
        try:
            report = self.report(["ALL2"], status=3, env=os.environ | {"RESOLV_MULTI": "off"})
        finally:
            self.nsswitch.write_text("hosts: files\n")
        self.assertOutcomes(report, [("ALL2", 0, None)])

    def case_iwarp_has_no_echo(self):
        text = self.check(["n2-ib1"], "dev rail1", 3, env=preloading("iwarp"))
        self.assertRegex(text, r"(?s) dev n1r1 unchecked iwarp\n.*not\s+verified.*\n1 of 1 resolved and 0 verified")

    def case_one_address_in_two_vrfs(self):
        add = f"address add {self.address(HOST, 0)}/32 dev n1r1"
        with self.cluster.changed(self.host, add, add.replace(" add ", " del ")):
            self.assertOutcomes(self.report(["n2-ib0"], "dev n1_0", 3), [("n2-ib0", 0, "ambiguous-source")])

    def case_no_access_to_rdma_cm(self):
        os.chmod("/dev/infiniband/rdma_cm", 0o600)
        try:
            done = self.ibaddr("check -", input="n2-ib0", user=NOBODY, status=3)
        finally:
            os.chmod("/dev/infiniband/rdma_cm", 0o666)
        self.assertIn("cannot use rdma_cm; it needs the module rdma_ucm, access to /dev/infiniband", done.stderr)

    def case_a_user_leaves_room_in_the_table(self):
        hosts = [V4.address(50, 0x8000 + i) for i in range(1100)]
        route = "local 10.50.128.0/18 dev lo"
        overflows = table_overflows()
        with self.cluster.changed(self.cluster.switch, f"route add {route}", f"route del {route}"):
            report = self.report(hosts, "dev n1r0 echo off", 2, user=NOBODY)
            self.assertEqual(self.probe.resolve(self.address(3, 0), dev="n1r0").status, 0)
        self.assertEqual(table_overflows(), overflows)
        self.assertEqual({peer.get("cause") for peer in report["hosts"]}, {None, "no-room"})
        self.assertIn(report["resolved"], range(700, 897))
        self.assertMembers(report["neighbour_tables"][0], limit=1024, cause="small-table")
