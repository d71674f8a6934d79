# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Device, source, MAC and hop limit over the topologies that hosts run, by every entry point."""
import errno
import time

from lib import genl, guest, net
from lib.case import Case
from lib.net import FAMILIES, V4, V6, mac
from lib.probe import CREATE_AH, RESOLVE_BY_GID

ETHER, NETWORK_IB = 1, 0


class Routes(Case):
    kernels = guest.EVERY | {"linked"}
    shares_guest = True

    def setUp(self):
        guest.modprobe("8021q", "vrf", "dummy", "macvlan")
        super().setUp()
        self.peer = self.link()
        self.host.add_rxe("e1")

    def check(self, dst, dev, src, peer_mac, hoplimit=64, network=NETWORK_IB, rdma_dev="e1",
              bound=None, source=None):
        """Resolve with a cold cache, by rdma_resolve_ip() and, from the same source, by verbs."""
        flush = f"neighbour flush dev {dev}"
        self.host.ip(flush)
        self.assertFields(self.probe.resolve(dst, dev=bound, src=source), status=0, mac=peer_mac, src=src,
                          ifindex=self.host.index(dev), src_mac=self.host.mac(dev), dev_type=ETHER,
                          hoplimit=hoplimit, network=network)
        if not rdma_dev:
            return
        self.probe.await_gid(src, dev, rdma_dev)
        for op in CREATE_AH, RESOLVE_BY_GID:
            self.host.ip(flush)
            result = self.probe.resolve(dst, src=src, dev=dev, rdma_dev=rdma_dev, op=op)
            self.assertFields(result, status=0, mac=peer_mac, hoplimit=hoplimit)
        self.assertFields(result, ifindex=0, network=network)

    def enter_vrf(self):
        self.host.sysctl("ipv6/conf/e1/keep_addr_on_down", 1)
        self.host.ip("link add red up type vrf table 10\nlink set e1 master red")
        net.await_link(self.host, "e1")

    def test_on_link(self):
        for f in FAMILIES:
            self.check(f.address(1, 2), "e1", f.address(1, 1), mac(1, 2))
        counts = genl.counters(self.host)
        self.assertEqual((counts["cm.waited"], counts["verbs.waited"]), (4, 2))

    def test_source_port_and_broadcast_address(self):
        for f in FAMILIES:
            result = self.probe.resolve(f.address(1, 2), src=f.address(1, 1), port=4420)
            self.assertEqual(result.sockaddr[2:4], (4420).to_bytes(2, "big"))
            self.assertEqual(result.broadcast, b"\xff" * 6 + bytes(26))

    def test_gateway_with_the_hop_limit_of_its_route(self):
        for f in FAMILIES:
            self.host.ip(f"route add {f.far_net} via {f.address(1, 2)} hoplimit 17")
            self.check(f.far, "e1", f.address(1, 1), mac(1, 2), hoplimit=17, network=f.network)

    def test_ipv4_through_an_ipv6_next_hop(self):
        self.host.ip(f"route add {V4.far_net} via inet6 {V6.address(1, 2)} dev e1")
        self.check(V4.far, "e1", V4.address(1, 1), mac(1, 2), network=V4.network)

        # Between the retries at 0.5 s and 1.5 s, only the neighbour's event can end the wait.
        self.host.ip(f"route replace {V4.far_net} via inet6 {V6.address(1, 9)} dev e1")
        request = self.probe.submit(V4.far, timeout=5000)
        time.sleep(0.6)
        self.host.ip(f"neighbour replace {V6.address(1, 9)} lladdr {mac(1, 9)} dev e1")
        self.assertFields(self.probe.wait(request), status=0, mac=mac(1, 9))
        self.assertLess(self.probe.wait(request).seconds, 1.45)

    def test_one_link_local_address_on_two_links(self):
        other = self.link(2)
        self.peer.ip("address add fe80::7/64 dev e1p nodad")
        other.ip("address add fe80::7/64 dev e2p nodad")
        for link in 1, 2:
            index = self.host.index(f"e{link}")
            for dst, dev in ("fe80::7", index), (f"fe80::7%{index}", None):
                self.assertFields(self.probe.resolve(dst, dev=dev), status=0, mac=mac(link, 2),
                                  ifindex=index, src=f"fe80::ff:fe00:{link}01")

    def test_vlan(self):
        for side, lower, end in (self.host, "e1", 1), (self.peer, "e1p", 2):
            side.ip(f"link add v link {lower} address {mac(5, end)} up type vlan id 5\n"
                    f"address add {V4.address(5, end)}/16 dev v\n"
                    f"address add {V6.address(5, end)}/64 dev v nodad")
        for f in FAMILIES:
            self.check(f.address(5, 2), "v", f.address(5, 1), mac(5, 2))

    def test_remote_peer_in_a_vrf(self):
        self.enter_vrf()
        for f in FAMILIES:
            for bound in "red", "e1":
                self.check(f.address(1, 2), "e1", f.address(1, 1), mac(1, 2), bound=bound)

    def test_route_leaked_into_a_vrf(self):
        self.enter_vrf()
        for f in FAMILIES:
            self.host.ip(f"route add {f.address(1, 2)} dev red")
            self.check(f.address(1, 2), "e1", f.address(1, 1), mac(1, 2))

    def test_route_leaked_into_a_vrf_that_has_none(self):
        self.enter_vrf()
        for f in FAMILIES:
            self.host.ip(f"route add {f.far_net} dev red")
            self.assertFields(self.probe.resolve(f.far), status=-errno.ENETUNREACH, refused=1)

    def test_local_ipv6_outside_the_vrf_of_the_bound_device(self):
        self.link(2)
        self.enter_vrf()
        self.assertFields(self.probe.resolve(V6.address(2, 1), src=V6.address(1, 1), dev="e1"),
                          status=0, mac=mac(2, 1), src_mac=mac(1, 1), ifindex=self.host.index("e1"))

    def test_local(self):
        for f in FAMILIES:
            self.check(f.address(1, 1), "e1", f.address(1, 1), mac(1, 1))
        for loopback in "127.0.0.9", "::1":
            self.assertFields(self.probe.resolve(loopback), status=0, ifindex=1, mac="00" + ":00" * 5)

    def test_local_in_a_vrf_that_another_device_repeats(self):
        self.enter_vrf()
        self.host.ip(f"link add twin address {mac(9, 1)} up type dummy")
        for f in FAMILIES:
            own = f.address(1, 1)
            self.host.ip(f"address add {own} dev twin")
            self.host.run("ip", f"-{f.name[-1]}", "rule", "add", "pref", "2000", "table", "local")
            self.host.run("ip", f"-{f.name[-1]}", "rule", "del", "pref", "0")
            for bound in "red", "e1":
                self.check(own, "e1", own, mac(1, 1), bound=bound)
            self.check(own, "twin", own, mac(9, 1), rdma_dev=None)

    def test_subnet_broadcast_and_multicast(self):
        self.check("10.1.255.255", "e1", V4.address(1, 1), "ff:ff:ff:ff:ff:ff")
        self.assertFields(self.probe.resolve("239.1.2.3", dev="e1"), mac="01:00:5e:01:02:03")
        self.assertFields(self.probe.resolve("ff0e::1:2", dev="e1"), mac="33:33:00:01:00:02")

    def test_noarp_device_with_a_permanent_entry(self):
        self.host.ip("link set e1 arp off")
        for f in FAMILIES:
            self.host.ip(f"neighbour add {f.address(1, 9)} lladdr {mac(1, 9)} dev e1 nud permanent")
            self.check(f.address(1, 9), "e1", f.address(1, 1), mac(1, 9))

    def test_bound_device_beats_a_better_metric(self):
        self.link(2)
        for f in FAMILIES:
            self.host.ip(f"route add {f.far_net} via {f.address(2, 2)} metric 10\n"
                         f"route add {f.far_net} via {f.address(1, 2)} metric 20")
            self.check(f.far, "e1", f.address(1, 1), mac(1, 2), network=f.network, bound="e1",
                       source=f.address(1, 1))

    def test_rule_for_the_source_that_gets_chosen(self):
        for f in FAMILIES:
            self.host.ip(f"route add {f.far_net} via {f.address(1, 9)}\n"
                         f"route add {f.far_net} via {f.address(1, 2)} table 7")
            self.host.run("ip", f"-{f.name[-1]}", "rule", "add", "from", f.address(1, 1), "table", "7")
            self.check(f.far, "e1", f.address(1, 1), mac(1, 2), network=f.network)

    def test_peer_that_answers_only_the_given_source(self):
        self.host.ip("address add 192.0.2.1/32 dev e1")
        self.peer.ip("address flush dev e1p\naddress add 10.1.0.2 peer 192.0.2.1 dev e1p")
        self.peer.sysctl("ipv4/conf/all/rp_filter", 1)
        self.check("10.1.0.2", "e1", "192.0.2.1", mac(1, 2), source="192.0.2.1")

    def test_device_without_a_link_local_address(self):
        self.host.ip("address flush dev e1 scope link")
        self.check(V6.address(1, 2), "e1", V6.address(1, 1), mac(1, 2))

    def test_errors_of_routes(self):
        for f in FAMILIES:
            self.assertFields(self.probe.resolve(f.far), status=-errno.ENETUNREACH, refused=1)
            for kind, error in (("unreachable", errno.EHOSTUNREACH), ("blackhole", errno.EINVAL),
                                ("prohibit", errno.EACCES)):
                self.host.ip(f"route replace {kind} {f.far_net}")
                self.assertFields(self.probe.resolve(f.far), status=-error, refused=1)

    def test_errors_of_callers(self):
        for dst, options, error in (
                (V4.address(1, 2), {"src": V6.address(1, 1)}, errno.EINVAL),
                (V6.address(1, 2), {"src": V4.address(1, 1)}, errno.EINVAL),
                (V4.address(1, 2), {"src": V4.far}, errno.ENETUNREACH),
                (V4.address(1, 2), {"dev": 999}, errno.ENODEV),
                ("0.0.0.0", {}, errno.ENODEV)):
            self.assertFields(self.probe.resolve(dst, **options), status=-error, refused=1)

    def test_ipv6_source_that_the_host_does_not_own(self):
        self.assertFields(self.probe.resolve(V6.address(1, 2), src="fe80::99", dev="e1"),
                          status=0, mac=mac(1, 2), src="fe80::99")
