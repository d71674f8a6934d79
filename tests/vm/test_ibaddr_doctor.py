# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ibaddr doctor: each finding appears, and its commands mend the harm that it names."""
import contextlib
import errno
import json
import os
import select
import socket
import struct
import tempfile
from pathlib import Path

from lib import guest, net
from lib.fabric import Fabric
from lib.net import FAMILIES, V4, V6, mac
from lib.switched import GATEWAY, GATEWAY_MAC, ONE_SUBNET, POLICY, RAILS, VRFS, SwitchedCase

ETH_P_ARP, NOBODY = 0x806, 65534
INFINIBAND, ETHERNET = 1, 2
DOWN, INIT, ACTIVE = 1, 2, 4
DEVICES = Path("/sys/class/infiniband")
TABLES = {f: Path("/proc/sys/net", f.name, "neigh/default") for f in FAMILIES}


class Doctor(SwitchedCase):
    kernels = {"6.12"}

    def setUp(self):
        super().setUp()
        # Other tests have overflowed the tables, and their devices go some time after them.
        for table in TABLES.values():
            for number, limit in (1, 128), (2, 512), (3, 2048):
                self.enterContext(guest.setting(table / f"gc_thresh{number}", limit))
        guest.wait_until(lambda: not any(DEVICES.glob("rxe*")))

    def doctor(self, *words, namespace=None, **options):
        done = (namespace or self.host).run("ibaddr", "-j", "doctor", *words, status=None, **options)
        self.assertEqual(done.stderr, "")
        report = json.loads(done.stdout)
        self.assertEqual((done.returncode, report["healthy"]), (2, False) if report["findings"] else (0, True))
        return report

    def finds(self, expected, *words, **options):
        """EXPECTED has the name of each finding, and its device if it has one."""
        findings = self.doctor(*words, **options)["findings"]
        self.assertCountEqual([f"{each['finding']} {each.get('dev', '')}".strip() for each in findings],
                              expected, findings)
        return findings

    def mend(self, findings, *names, namespace=None, **environment):
        commands = [command for each in findings if each["finding"] in names for command in each["commands"]]
        self.assertTrue(commands)
        (namespace or self.host).run("sh", "-ec", "\n".join(commands), env=os.environ | environment)

    def answers(self, address):
        """The MACs that answer a peer's ARP request."""
        own = bytes.fromhex(GATEWAY_MAC.replace(":", ""))
        peer = socket.inet_aton(V4.address(1, GATEWAY))
        with self.switch.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as arp:
            arp.bind(("switch", ETH_P_ARP))
            arp.sendto(struct.pack("!HHBBH6s4s6x4s", 1, 0x800, 6, 4, 1, own, peer, socket.inet_aton(address)),
                       ("switch", ETH_P_ARP, 0, 0, b"\xff" * 6))
            replies = []
            while select.select([arp], [], [], 0.05)[0]:
                replies.append(arp.recv(64))
        return {reply[8:14].hex(":") for reply in replies if reply[7] == 2}

    def leaves_by(self, f, rail, *vrf):
        words = "route", "get", f.address(1, GATEWAY), "from", self.address(f, rail), *vrf
        return json.loads(self.host.run("ip", "-j", *words).stdout)[0]["dev"]

    def to_far(self, f, rail):
        result = self.probe.resolve(f.far, src=self.address(f, rail), dev=f"e{rail}", timeout=100)
        return result.status or result.mac

    def await_carrier(self, device, present):
        guest.wait_until(lambda: ("state UP" in self.host.ip(f"address show dev {device}")) == present)

    def test_one_subnet(self):
        self.build(ONE_SUBNET)
        flux = [f"arp-flux e{rail}" for rail in RAILS]
        rules = [f"source-rule e{rail}" for rail in RAILS[1:]] * 2
        self.assertEqual(self.answers("10.1.0.2"), {mac(rail, 1) for rail in RAILS})
        text = self.host.run("ibaddr", "doctor", status=2).stdout
        self.assertEqual(text.count("\narp-flux\n"), 1, text)
        self.assertIn("\n  * e3 can answer ARP for 10.1.0.1, which is on e1\n"
                      "        sysctl -w net.ipv4.conf.e3.arp_ignore=1\n", text)

        self.host.sysctl("ipv4/conf/all/rp_filter", 1)
        self.host.sysctl("ipv4/conf/all/arp_ignore", 3)
        findings = self.finds(flux + rules + [f"rp-filter e{rail}" for rail in RAILS[1:]])
        self.mend(findings, "arp-flux")
        self.assertEqual(self.answers("10.1.0.2"), set())
        self.mend(findings, "rp-filter")
        self.assertEqual(self.answers("10.1.0.2"), {mac(2, 1)})

        self.host.ip("route add blackhole default table 101\nrule add to 192.0.2.1 table 102\n"
                     "link add spare type vrf table 103\nrule add from 10.1.0.3 table main priority 50")
        self.assertEqual([self.leaves_by(f, 3) for f in FAMILIES], ["e1", "e1"])
        findings = self.finds(rules)
        self.assertNotRegex(str(findings), "table 10[123]")
        self.mend(findings, "source-rule")
        self.assertEqual([self.leaves_by(f, 3) for f in FAMILIES], ["e3", "e3"])

        # With source rules, a strict rp_filter does no harm, and arp_filter does for arp_ignore.
        for device in "all", *(f"e{rail}" for rail in RAILS):
            for name, value in ("rp_filter", 1), ("arp_ignore", 0), ("arp_filter", 1):
                self.host.sysctl(f"ipv4/conf/{device}/{name}", value)
        self.assertEqual(self.answers("10.1.0.2"), {mac(2, 1)})
        self.finds([])

    def test_policy_routing(self):
        self.build(POLICY)
        self.host.ip("link set e2 mtu 9000")
        lines = self.host.run("ibaddr", "doctor", user=NOBODY).stdout.splitlines()
        expected = []
        for rail, device in self.rxe.items():
            mtus = "mtu 9000 rdma-mtu 4096" if rail == 2 else "mtu 1500 rdma-mtu 1024"
            for address in f"fe80::ff:fe00:{rail}01", *(self.address(f, rail) for f in FAMILIES):
                gid = socket.inet_pton(socket.AF_INET6, address if ":" in address else f"::ffff:{address}")
                expected += [f"{device}/1 index {index} type roce-v2 dev e{rail} address {address} {mtus}"
                             for index, raw in self.gid_table(device) if raw == gid]
        self.assertGreaterEqual(len(expected), 12)
        self.assertCountEqual(lines, expected)

        for f in FAMILIES:
            self.host.run("ip", f"-{f.name[-1]}", "rule", "del", "from", self.address(f, 2))
        self.assertEqual([self.to_far(f, 2) for f in FAMILIES], [-errno.ETIMEDOUT, -errno.ENETUNREACH])
        self.mend(self.finds(["source-rule e2"] * 2), "source-rule")
        self.assertEqual([self.to_far(f, 2) for f in FAMILIES], [GATEWAY_MAC] * 2)
        self.check_ports()

    def gid_table(self, device):
        """As the host's namespace sees it in sysfs"""
        script = 'mount -t sysfs sysfs /sys && cd "$0" && grep -s : 0 1 2 3 4 5 6 7; :'
        text = self.host.run("unshare", "-m", "sh", "-c", script, DEVICES / device / "ports/1/gids").stdout
        return [(line[0], socket.inet_pton(socket.AF_INET6, line[2:])) for line in text.splitlines()]

    def check_ports(self):
        self.host.ip("address flush dev e1 scope global\nlink set e2 down")
        self.switch.ip("link set e3p down")
        self.await_carrier("e3", False)
        guest.wait_until(lambda: len(self.doctor("dev", "e1")["ports"][0]["gids"]) < 3)
        findings = self.finds(["link-local-only e1", "link-down e2", "no-carrier e3"])
        self.assertEqual([each["commands"] for each in findings if each["dev"] == "e3"], [[]])

        self.mend(findings, "link-local-only", "link-down", ADDRESS="10.1.0.1/16")
        self.host.ip("address flush dev e3")
        self.probe.await_gid("10.1.0.1", "e1")
        self.await_carrier("e2", True)
        self.mend(self.finds(["no-carrier e3"]), "no-carrier")
        self.finds([])

    def test_vrfs(self):
        self.build(VRFS, dict.fromkeys(RAILS, 1))
        self.host.sysctl("ipv4/conf/all/rp_filter", 1)
        self.assertEqual(self.answers("10.1.0.2"), {mac(2, 1)})
        self.finds([])

        self.host.sysctl("ipv6/conf/e4/keep_addr_on_down", 1)
        self.host.ip("link set e4 master vrf3")
        net.await_link(self.host, "e4")
        self.assertEqual(self.answers("10.1.0.4"), {mac(3, 1)})
        findings = self.finds(["arp-flux e3", "arp-flux e4", "rp-filter e4", "source-rule e4", "source-rule e4"])
        self.mend(findings, "arp-flux", "source-rule")
        self.assertEqual(self.answers("10.1.0.4"), {mac(4, 1)})
        self.assertEqual([self.leaves_by(f, 4, "vrf", "vrf3") for f in FAMILIES], ["e4", "e4"])
        self.assertIn("local ", self.host.ip("route get 10.1.0.3 from 10.1.0.4 vrf vrf3"))
        self.check_ports()

    def test_names_stay_text(self):
        self.finds(["no-port"])
        self.link()
        device = self.host.add_rxe("e1")
        self.probe.await_gid("10.1.0.1", "e1")
        names = ["v.5", "a=b", "$(exit)'\"`;*\\", "\x1b[7m\u202e\u00e9"]
        for number, name in enumerate(names, 10):
            self.host.run("ip", "link", "add", "name", name, "index", str(number), "up", "type", "bridge")
            self.host.run("ip", "address", "add", f"10.1.0.{number}/16", "dev", name)
        shown = ["v.5", "a=b", "$(exit)'\"`;*\\x5c", "\\x1b[7m\\xe2\\x80\\xae\u00e9"]
        self.assertNotRegex(self.host.run("ibaddr", "doctor", status=2).stdout, "[\x1b\u202e]")
        self.mend(self.finds([f"arp-flux {name}" for name in shown]), "arp-flux")
        self.finds([], "dev", f"{device}/1", "dev", device)
        self.finds(["no-port"], "dev", "e1", "dev", "v.5")

    def test_containers_and_unused_ports(self):
        guest.modprobe("macvlan", "8021q")
        self.link()
        self.link(2)
        container = self.namespace()
        for device in "e1", "e2":
            self.host.add_rxe(device)
        self.host.ip("address flush dev e1 scope global")
        self.finds([])

        # The host has another device with the index of the container's.
        self.host.ip(f"route add default via 10.2.0.2\nlink add pod link e1 index 77 netns {container.path} "
                     "type macvlan\nlink add v link e2 index 77 type vlan id 5\naddress add 10.5.0.1/16 dev v")
        container.ip("link set pod up\naddress add 10.1.0.7/16 dev pod")
        self.host.ip("link set v up\nlink set v down")

        def routable(namespace):
            return {(gid["dev"], gid["gid"]) for port in self.doctor(namespace=namespace)["ports"]
                    for gid in port["gids"] if not gid["gid"].startswith("fe80")}

        guest.wait_until(lambda: routable(container) == {("pod", "::ffff:10.1.0.7")})
        self.assertEqual(routable(self.host), {("e2", "::ffff:10.2.0.1"), ("e2", V6.address(2, 1)),
                                               ("v", "::ffff:10.5.0.1")})
        self.mend(self.finds(["link-down v"]), "link-down")
        container.ip("link del pod")
        self.host.ip("link set e1 down")
        guest.wait_until(lambda: not self.doctor()["findings"])
        self.finds(["link-down e1"], "dev", "e1")

    def test_infiniband_and_iwarp(self):
        def ports(*described):
            return os.environ | {"LD_PRELOAD": f"{guest.BUILD}/programs/fake_verbs.so",
                                 "FAKE_PORTS": " ".join(str(field) for port in described for field in port)}

        self.link(9)
        fabric = self.enterContext(contextlib.closing(Fabric()))
        for link in 1, 2, 3:
            fabric.add_interface(self.host, f"ib{link}", link, port_gid=f"fe80::{link}")
        self.host.ip("link set ib1 mtu 2044")
        healthy = ports((INFINIBAND, ACTIVE, "fe80::1"), (INFINIBAND, DOWN, "fe80::5"),
                        (ETHERNET, ACTIVE, "200:0:901::"))
        self.assertEqual(self.host.run("ibaddr", "doctor", env=healthy).stdout.splitlines(), [
            "fake0/1 index 0 type ib gid fe80::1 dev ib1 address 10.1.0.1 mtu 2044 rdma-mtu 4096",
            "fake0/2 index 0 type ib gid fe80::5 rdma-mtu 4096",
            "fake0/3 index 0 type iwarp gid 200:0:901:: dev e9 address 10.9.0.1 mtu 1500 rdma-mtu 4096"])
        self.finds(["no-carrier"], "dev", "fake0:2", env=healthy)

        self.host.ip("link set ib3 down")
        self.finds(["no-subnet-manager ib1", "no-carrier ib2", "link-down ib3"], env=ports(
            (INFINIBAND, INIT, "fe80::1"), (INFINIBAND, DOWN, "fe80::2"), (INFINIBAND, ACTIVE, "fe80::3")))
        self.finds(["device-fails"], env=ports())

    def test_tables_and_module(self):
        self.link()
        self.host.add_rxe("e1")
        initial = self.namespace(initial=True)
        self.probe.await_gid("10.1.0.1", "e1")
        self.finds([], "peers", "2000")
        self.mend(self.finds(["small-table"] * 2, "peers", "100000"), "small-table", namespace=initial)
        self.assertEqual([int((TABLES[f] / "gc_thresh3").read_text()) for f in FAMILIES], [131072, 200000])
        self.finds([], "peers", "100000")

        limit = TABLES[V4] / "gc_thresh3"
        limit.write_text("512")
        self.assertIn("fewer than", self.finds(["small-table"])[0]["message"])
        limit.write_text("1100")
        self.finds([])
        self.probe.submit_many("10.1.0.0", range(10, 1200), timeout=0)
        findings = self.finds(["small-table"])
        self.assertIn("has overflowed", findings[0]["message"])
        self.mend(findings, "small-table", namespace=initial)
        self.assertFields(self.probe.resolve("10.1.0.2"), status=0, mac=mac(1, 2))

        guest.use_ib_core()
        config = self.enterContext(tempfile.NamedTemporaryFile("w", suffix=".conf"))
        print(f"install ib_addr insmod {guest.BUILD}/ib_addr.ko", file=config, flush=True)
        with guest.setting("/proc/sys/kernel/ftrace_enabled", 0):
            self.mend(self.finds(["not-serving"]), "not-serving",
                      MODPROBE_OPTIONS=f"-C {config.name} -d /mnt/kernel")
        self.finds([])
