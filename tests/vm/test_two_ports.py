# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""From one port of a host to the address of another."""
import contextlib
import errno
import itertools
import select
import socket

from lib import guest, net
from lib.case import Case
from lib.fabric import Fabric, gid
from lib.net import FAMILIES, V4, V6, mac
from lib.probe import CREATE_AH, RESOLVE, RESOLVE_BY_GID
from lib.switched import GATEWAY, GATEWAY_MAC, ONE_SUBNET, POLICY, RAILS, VRFS, SwitchedCase

ETH_P_ARP, NETWORK_IB = 0x806, 0
ONE_FOR_ALL = dict.fromkeys(RAILS, 1)


class TwoPortsCase(SwitchedCase):
    shares_guest = True

    def check(self, dst, src, dev, peer_mac, network=NETWORK_IB, rdma_dev=None):
        for op in CREATE_AH, RESOLVE_BY_GID, RESOLVE:
            result = self.probe.resolve(dst, src=src, dev=dev, rdma_dev=rdma_dev, op=op)
            self.assertFields(result, status=0, mac=peer_mac)
        self.assertFields(result, src=src, ifindex=self.host.index(dev), network=network)
        return result

    def check_rails(self, f, sender, owner, peer_mac=None, **options):
        result = self.check(self.address(f, owner), self.address(f, sender), f"e{sender}",
                            peer_mac or mac(owner, 1), **options)
        self.assertFields(result, src_mac=mac(sender, 1))

    def check_all(self, by_gateway=False):
        for f, (sender, owner) in itertools.product(FAMILIES, itertools.product(RAILS, RAILS)):
            if by_gateway and sender != owner:
                self.check_rails(f, sender, owner, GATEWAY_MAC, network=f.network)
            else:
                self.check_rails(f, sender, owner)

    def assertTimesOut(self, f, sender, owner):
        self.assertFields(self.probe.resolve(self.address(f, owner), src=self.address(f, sender),
                                             dev=f"e{sender}", timeout=100), status=-errno.ETIMEDOUT)


class EveryKernel(TwoPortsCase):
    kernels = Case.kernels | {"5.10", "linked"}

    def test_policy_routing(self):
        self.build(POLICY)
        self.check_all(by_gateway=True)

    def test_vrfs_in_one_subnet(self):
        self.build(VRFS, ONE_FOR_ALL)
        self.check_all()

        for f in FAMILIES:
            self.host.ip(f"address del {self.address(f, 2)}/{f.prefix} dev e2")
        self.host.ip("link set e2 master vrf1")
        net.await_link(self.host, "e2")
        self.host.ip("neighbour flush dev e1")
        for f in FAMILIES:
            self.add_address(self.host, "e2", f, self.address(f, 2))
            self.check_rails(f, 1, 2)


class Ethernet(TwoPortsCase):
    kernels = {"6.12"}

    def test_one_subnet_needs_no_frame(self):
        self.build(ONE_SUBNET)
        with self.switch.entered():
            arp = self.enterContext(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ARP)))
        self.check_all()
        self.assertFalse(select.select([arp], [], [], 0)[0])
        self.assertNotRegex(self.host.ip("neighbour show"), r"10\.1\.|fd00:")

        for rail in 1, 2:
            self.host.ip(f"link add v{rail} link e{rail} address {mac(50, rail)} up type vlan id 5")
            for f in FAMILIES:
                self.add_address(self.host, f"v{rail}", f, f.address(5, rail))
        for f in FAMILIES:
            self.probe.await_gid(f.address(5, 1), "v1", "e1")
            self.check(f.address(5, 2), f.address(5, 1), "v1", mac(50, 2), rdma_dev="e1")

    def test_entries_and_routes_in_one_subnet(self):
        self.build(ONE_SUBNET)
        for f in FAMILIES:
            entry = f"neighbour replace {self.address(f, 2)} dev e1 lladdr"
            # With accept_local, ARP brings the MAC of whichever port is the first to answer.
            for state in ("reachable", "stale") if f is V4 else ("stale",):
                self.host.ip(f"{entry} {mac(3, 1)} nud {state}")
                self.check_rails(f, 1, 2)
            for lladdr, state in (GATEWAY_MAC, "reachable"), (mac(3, 1), "permanent"):
                self.host.ip(f"{entry} {lladdr} nud {state}")
                self.check_rails(f, 1, 2, lladdr)

            self.host.ip(f"route add {self.address(f, 3)} via {f.address(1, GATEWAY)} dev e1")
            self.check_rails(f, 1, 3, GATEWAY_MAC, network=f.network)

        self.switch.ip("link set e4p down")
        guest.wait_until(lambda: "NO-CARRIER" in self.host.ip("address show dev e4"))
        for f in FAMILIES:
            self.assertTimesOut(f, 1, 4)
            self.assertTimesOut(f, 4, 1)

    def test_subnets_with_no_route_between_them(self):
        self.build(ONE_SUBNET, {rail: rail for rail in RAILS})
        self.check_all()
        self.host.ip("neighbour flush dev e1")
        self.assertLess(self.probe.resolve(self.address(V4, 2), dev="e1").seconds, 0.19)

        # The rails become separate links. On the first, a proxy then answers for the others.
        self.switch.ip("\n".join(f"link set e{rail}p nomaster" for rail in RAILS[1:]))
        self.host.ip("neighbour flush dev e1")
        self.assertTimesOut(V4, 1, 2)
        self.switch.ip(f"route add {self.address(V4, 3)} dev e3p")
        for name, value in ("ip_forward", 1), ("conf/switch/proxy_arp", 1), ("neigh/switch/proxy_delay", 0):
            self.switch.sysctl(f"ipv4/{name}", value)
        self.check_rails(V4, 1, 3, GATEWAY_MAC)

    def test_vrfs(self):
        self.build(VRFS)
        self.check_all(by_gateway=True)

    def test_own_addresses_that_a_real_neighbour_has_too(self):
        self.link(1).ip("address add 10.1.0.3/16 dev e1p\naddress add 10.1.0.4/16 dev e1p\n"
                        "address add fe80::7/64 dev e1p nodad\naddress add 169.254.0.7/16 dev e1p")
        self.link(2)
        self.link(3)
        guest.modprobe("vrf", "dummy")
        self.host.ip("link add blue up type vrf table 20\nlink set e2 master blue\n"
                     "link add spare up type dummy\naddress add 10.1.0.3/32 dev spare\n"
                     "address add 10.1.0.4/32 dev lo\naddress add fe80::7/64 dev e3 nodad\n"
                     "address add 169.254.0.1/16 dev e1\naddress add 169.254.0.7/16 dev e3")
        for f in FAMILIES:
            self.add_address(self.host, "e2", f, f.address(1, 2))
        for dst in "10.1.0.2", "10.1.0.3", "10.1.0.4", "fd00:1::2", "fe80::7", "169.254.0.7":
            src = (V6 if ":" in dst else V4).address(1, 1)
            self.assertFields(self.probe.resolve(dst, src=src, dev="e1"), status=0, mac=mac(1, 2))


class InfiniBand(Case):
    kernels = Case.kernels | {"5.10", "linked"}

    def test_gid_on_the_link_and_behind_a_router(self):
        fabric = self.enterContext(contextlib.closing(Fabric()))
        for name, link, end in ("ib0", 1, 1), ("ib1", 1, 2), ("ib2", 2, 1):
            fabric.add_interface(self.host, name, link, end)
        for f in FAMILIES:
            self.host.ip(f"route add {f.address(2, 1)} via {f.address(1, GATEWAY)} dev ib0")
            for link, end in (1, 1), (1, 2), (2, 1):
                self.assertFields(self.probe.resolve(f.address(link, end), src=f.address(1, 1), dev="ib0"),
                                  status=0, gid=gid(link, end), ifindex=self.host.index("ib0"))
