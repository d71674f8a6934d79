# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A random host: stacked devices, VRFs, policy rules and multipath, with peers that answer."""
from lib import net
from lib.net import FAMILIES, V4, V6, mac

GATEWAYS, SILENT = (2, 3), 9


def far(family, network, host=0):
    return f"198.18.{network}.{host}" if family is V4 else f"2001:db8:{network}::{host:x}"


def far_net(family, network):
    return f"{far(family, network)}/{24 if family is V4 else 64}"


class Topology:
    """Link N is device dN, on subnet N, whose peer has the MAC that ends in N:02."""

    def __init__(self, random):
        self.random = random
        self.host, self.peer = net.Namespace(), net.Namespace()
        self.script = []
        self.vrfs = {"red": 10, "blue": 20}
        self.vrf_of, self.rdma_dev = {}, {}
        self.peer.sysctl("ipv4/conf/all/arp_ignore", 1)
        self.ip("\n".join(f"link add {name} up type vrf table {table}"
                          for name, table in self.vrfs.items()))
        self.links = range(1, random.randint(3, 4) + 1)
        for link in self.links:
            self.add_link(link)
        for link in self.links:
            net.await_link(self.host, f"d{link}")
            net.await_link(self.peer, f"d{link}")
        for family in FAMILIES:
            self.add_routes(family)

    def ip(self, commands):
        self.script.append(commands)
        self.host.ip(commands)

    def add_link(self, link):
        kind = self.random.choice(["plain", "vlan", "macvlan", "bond"])
        name = f"d{link}"
        near = name if kind == "plain" else f"e{link}"
        away = name if kind != "vlan" else f"e{link}"
        self.rdma_dev[link] = near if kind == "vlan" else name
        self.ip(f"link add {near} index {next(net.indexes)} type veth peer name {away} "
                f"index {next(net.indexes)} address {mac(link, 2)} netns {self.peer.path}")
        self.peer.ip(f"link set {away} up")
        if kind == "bond":
            self.ip(f"link add {name} type bond mode active-backup\nlink set {near} master {name}")
        elif kind == "macvlan":
            self.ip(f"link add {name} link {near} type macvlan mode bridge")
        elif kind == "vlan":
            self.ip(f"link add {name} link {near} type vlan id {link}")
            self.peer.ip(f"link add {name} link {away} up type vlan id {link}")

        vrf = self.vrf_of[link] = self.random.choice([None, None, None, "red", "red", "blue"])
        self.ip(f"link set {name} {f'master {vrf}' if vrf else ''} address {mac(link, 1)}\n"
                f"link set {near} up\nlink set {name} up")
        for f in FAMILIES:
            suffix = f"/{f.prefix} dev {name}{' nodad' * (f is V6)}"
            self.ip("\n".join(f"address add {f.address(link, n)}{suffix}" for n in (1, 5)))
            self.peer.ip("\n".join(f"address add {f.address(link, n)}{suffix}" for n in GATEWAYS))

    def via(self, family, link):
        gateway = self.random.choice([*GATEWAYS, *GATEWAYS, SILENT])
        return f"via {family.address(link, gateway)} dev d{link}"

    def add_routes(self, f):
        choice = self.random.choice
        for vrf in None, *self.vrfs:
            links = [link for link in self.links if self.vrf_of[link] == vrf]
            table = f"table {self.vrfs.get(vrf, 'main')}"
            for network in range(1, 5) if links else []:
                route = f"{far_net(f, network)} {table}"
                kind = choice(["one", "one", "metrics", "multipath", "reject", "leak", "none"])
                if kind == "one":
                    self.ip(f"route add {route} {self.via(f, choice(links))} hoplimit {network * 7}")
                elif kind == "metrics":
                    for metric in 10, 20:
                        self.ip(f"route add {route} {self.via(f, choice(links))} metric {metric}")
                elif kind == "multipath":
                    hops = [f"nexthop via {f.address(choice(links), n)}" for n in GATEWAYS]
                    self.ip(f"route add {route} {' '.join(hops)}")
                elif kind == "reject":
                    self.ip(f"route add {choice(['unreachable', 'blackhole', 'prohibit'])} {route}")
                elif kind == "leak" and not vrf:
                    self.ip(f"route add {route} dev {choice(list(self.vrfs))}")
        for link in self.links:
            if not self.vrf_of[link] and choice([True, False]):
                selector = choice([f"from {f.address(link, 5)}", f"to {far_net(f, choice([1, 2]))}",
                                   f"to {far_net(f, 3)} oif d{link}"])
                self.ip(f"route add {far(f, 0)}/{16 if f is V4 else 32} table {100 + link} {self.via(f, link)}")
                rule = f"-{f.name[-1]} rule add {selector} table {100 + link} pref {100 + link}"
                self.script.append(rule)
                self.host.run("ip", *rule.split())

    def question(self):
        """A destination, and a source and a device or None for each."""
        choice = self.random.choice
        f, link = choice(FAMILIES), choice(self.links)
        other = choice([link, link, link, choice(self.links)])
        dst = choice([f.address(other, choice([1, 5, *GATEWAYS, *GATEWAYS, SILENT])),
                      far(f, self.random.randint(1, 4), self.random.randint(1, 200))])
        return (dst, choice([None, f.address(link, choice([1, 5]))]),
                choice([None, f"d{link}", self.vrf_of[link]]), link)

    def close(self):
        self.host.close()
        self.peer.close()
