# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A host with four RoCE ports on one switch, which is also their gateway, in three layouts."""
from lib import guest, net
from lib.case import Case
from lib.net import FAMILIES, V6, mac

RAILS = range(1, 5)
ONE_SUBNET, POLICY, VRFS = "one subnet", "a subnet a rail, with policy routing", "VRFs"
GATEWAY, GATEWAY_MAC = 254, mac(0, 254)


class SwitchedCase(Case):
    """Rail N is the device eN, with the MAC that ends in N:01, and is eNp at the switch."""

    def plug(self):
        guest.modprobe("bridge", "vrf", "8021q", "dummy")
        self.switch = self.namespace()
        self.switch.ip(f"link add name switch address {GATEWAY_MAC} up type bridge mcast_snooping 0")
        for rail in RAILS:
            self.host.ip(f"link add e{rail} index {next(net.indexes)} address {mac(rail, 1)} type veth "
                         f"peer name e{rail}p index {next(net.indexes)} netns {self.switch.path}")
            self.switch.ip(f"link set e{rail}p master switch up")
            for f in FAMILIES:
                self.add_address(self.switch, "switch", f, f.address(rail, GATEWAY))

    @staticmethod
    def add_address(namespace, device, f, address):
        namespace.ip(f"address add {address}/{f.prefix} dev {device}{' nodad' * (f is V6)}")

    def address(self, f, rail):
        return f.address(self.subnets[rail], rail)

    def build(self, layout, subnets=None):
        """SUBNETS gives each rail's. Only with ONE_SUBNET has a rail no default route."""
        self.subnets = subnets or {rail: 1 if layout == ONE_SUBNET else rail for rail in RAILS}
        self.plug()
        for rail in RAILS:
            if layout == VRFS:
                self.host.ip(f"link add vrf{rail} up type vrf table {100 + rail}\n"
                             f"link set e{rail} master vrf{rail}")
            self.host.ip(f"link set e{rail} up")
            for f in FAMILIES:
                self.add_address(self.host, f"e{rail}", f, self.address(f, rail))
        for rail in RAILS:
            net.await_link(self.host, f"e{rail}")
        for f in FAMILIES if layout != ONE_SUBNET else ():
            commands = []
            for rail, subnet in self.subnets.items():
                way = f"dev e{rail} table {100 + rail}"
                if layout == POLICY:
                    commands += [f"route add {f.address(subnet, 0)}/{f.prefix} {way}",
                                 f"rule add from {self.address(f, rail)} table {100 + rail}"]
                commands.append(f"route add default via {f.address(subnet, GATEWAY)} {way}")
            self.host.run("ip", f"-{f.name[-1]}", "-batch", "-", input="\n".join(commands) + "\n")
        self.rxe = {rail: self.host.add_rxe(f"e{rail}") for rail in RAILS}
        for rail in RAILS:
            for f in FAMILIES:
                self.probe.await_gid(self.address(f, rail), f"e{rail}")
