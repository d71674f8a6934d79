# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""This host and a few nodes on several rails, with software RoCE that carries traffic.

rxe works only in the initial namespace, so each node is a VRF there, and its RDMA devices are
hidden from user space. The switches, with a gateway on each, have a namespace of their own.
"""
import contextlib
from pathlib import Path

from lib import genl, guest, net
from lib.net import FAMILIES, V4, V6

ONE_SUBNET, POLICY_ROUTING, VRFS = "one subnet", "a subnet a rail, with policy routing", "a VRF a rail"
HOST, GATEWAY = 1, 254
GROUP = 77


class Cluster(contextlib.ExitStack):
    """Node N has the net device nNrR and the RDMA device nN_R on rail R. This host is node 1."""

    def __init__(self, host, layout, rails=4):
        super().__init__()
        self.host, self.layout, self.rails = host, layout, range(rails)
        self.hidden, self.rdma_devices = [], []

    def __enter__(self):
        with contextlib.ExitStack() as unless_built:
            unless_built.push(self)
            self.build()
            unless_built.pop_all()
        return self

    def build(self):
        guest.modprobe("vrf", "bridge")
        if not guest.loaded("rxe_vrf"):
            guest.insmod("tests/modules/rxe_vrf")
        self.enter_context(guest.setting("/proc/sys/net/ipv4/udp_l3mdev_accept", 1))
        self.switch = self.enter_context(contextlib.closing(net.Namespace()))
        for rail in self.rails[:1] if self.layout == ONE_SUBNET else self.rails:
            self.switch.ip(f"link add {self.bridge(rail)} up type bridge mcast_snooping 0\n" +
                           self.addressing(GATEWAY, rail, self.bridge(rail)))

        # A VRF must not find the addresses of the others before its own routes.
        self.rules(lambda f: ["add pref 2000 table local", "del pref 0"] + self.source_rules(f, "add"))
        self.callback(self.rules, lambda f: ["add pref 0 table local", "del pref 2000"] + self.source_rules(f, "del"))
        self.callback(self.host.ip, f"link del group {GROUP}")
        self.callback(self.remove_rdma_devices)

        self.host.ip(f"link add mgmt group {GROUP} up index {next(net.indexes)} type veth "
                     f"peer name mgmt index {next(net.indexes)} netns {self.switch.path}\n"
                     "address add 192.168.0.1/24 dev mgmt")
        self.switch.ip("link set mgmt up\naddress add 192.168.0.2/24 dev mgmt\naddress add 192.168.0.3/24 dev mgmt")

        for rail in self.rails:
            vrf = self.add_vrf(f"rail{rail}", 100 + rail) if self.layout == VRFS else None
            self.add_port(HOST, rail, vrf)
            for f in FAMILIES:
                way = f"dev n1r{rail} " + (f"metric {rail + 1}" if self.layout == ONE_SUBNET else f"table {100 + rail}")
                if self.layout == POLICY_ROUTING:
                    self.host.ip(f"route add {self.address(0, rail, f)}/{f.prefix} {way}")
                self.host.ip(f"route add {f.far_net} via {self.address(GATEWAY, rail, f)} {way}")
            self.add_rdma(HOST, rail)

    def rules(self, commands):
        for f in FAMILIES:
            self.host.run("ip", f"-{f.name[-1]}", "-batch", "-", input="".join(f"rule {c}\n" for c in commands(f)))

    def source_rules(self, f, verb):
        return [f"{verb} pref 3000 from {self.address(HOST, rail, f)} table {100 + rail}"
                for rail in self.rails if self.layout == POLICY_ROUTING]

    def bridge(self, rail):
        return f"switch{0 if self.layout == ONE_SUBNET else rail}"

    def address(self, node, rail, f=V4):
        if self.layout != ONE_SUBNET:
            return f.address(50 + rail, node)
        return f.address(50, node if node == GATEWAY else rail << 12 | node)

    @staticmethod
    def mac(node, rail):
        return net.mac(rail, node)

    def addressing(self, node, rail, device):
        return (f"address add {self.address(node, rail)}/16 dev {device}\n"
                f"address add {self.address(node, rail, V6)}/64 dev {device} nodad")

    def add_vrf(self, name, table):
        self.host.ip(f"link add {name} group {GROUP} up type vrf table {table}\n" +
                     "\n".join(f"route replace unreachable {all} table {table} metric 9999"
                               for all in ("0.0.0.0/0", "::/0")))
        return name

    def add_port(self, node, rail, vrf):
        name = f"n{node}r{rail}"
        self.host.ip(f"link add {name} group {GROUP} index {next(net.indexes)} address {self.mac(node, rail)} "
                     f"{f'master {vrf}' if vrf else ''} type veth "
                     f"peer name {name} index {next(net.indexes)} netns {self.switch.path}")
        self.host.sysctl(f"ipv4/conf/{name}/arp_ignore", 1)
        self.switch.sysctl(f"ipv6/conf/{name}/disable_ipv6", 1)
        self.switch.ip(f"link set {name} master {self.bridge(rail)} up")
        self.host.ip(f"link set {name} up\n{self.addressing(node, rail, name)}")

    def add_rdma(self, node, rail):
        name = f"n{node}_{rail}"
        genl.add_rdma_link(name, "rxe", f"n{node}r{rail}")
        self.rdma_devices.append(name)
        if node != HOST:
            verbs, = (path.parent.name for path in Path("/sys/class/infiniband_verbs").glob("*/ibdev")
                      if path.read_text().strip() == name)
            self.hidden.append(Path("/dev/infiniband", verbs))
            self.hidden[-1].rename(f"/dev/{verbs}")

    def add_node(self, node, rdma=True):
        vrf = self.add_vrf(f"node{node}", 200 + node)
        for rail in self.rails:
            self.add_port(node, rail, vrf)
            if rdma:
                self.add_rdma(node, rail)
        for rail in self.rails:
            net.await_link(self.host, f"n{node}r{rail}")

    def show_nodes(self):
        for path in self.hidden:
            Path("/dev", path.name).rename(path)

    @contextlib.contextmanager
    def nodes_shown(self):
        """For running a program on a node."""
        self.show_nodes()
        try:
            yield
        finally:
            for path in self.hidden:
                path.rename(f"/dev/{path.name}")

    def remove_rdma_devices(self):
        self.show_nodes()
        guest.run("rdma", "-b", "-", input="".join(f"link delete {name}\n" for name in self.rdma_devices))

    @contextlib.contextmanager
    def changed(self, namespace, commands, undo):
        namespace.ip(commands)
        try:
            yield
        finally:
            namespace.ip(undo)
            self.flush()

    def cut(self, node, rail):
        """The port keeps its carrier, and the switch drops all that it sends."""
        port = f"link set n{node}r{rail}"
        return self.changed(self.switch, f"{port} nomaster", f"{port} master {self.bridge(rail)}")

    def deaf(self, node, rail):
        """The node answers ARP on that rail, but has a wrong MAC for this host."""
        entry = f"{self.address(HOST, rail)} dev n{node}r{rail}"
        return self.changed(self.host, f"neighbour replace {entry} lladdr {self.mac(99, rail)}",
                            f"neighbour del {entry}")

    def flush(self):
        self.host.ip("\n".join(f"neighbour flush dev n1r{rail}" for rail in self.rails))
