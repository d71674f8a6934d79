# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Ask ib_core and ib_addr the same questions on random hosts, and compare every field."""
import collections
import contextlib
import errno
import functools
import ipaddress
import itertools
import random
import re
from pathlib import Path

from lib import guest
from lib.case import Case
from lib.net import FAMILIES, mac
from lib.probe import CREATE_AH, RESOLVE, RESOLVE_BY_GID, Probe
from lib.topology import SILENT, Topology

BATCHES, HOSTS, QUESTIONS = (10, 4, 200) if guest.SOAK else (1, 1, 200)
REJECTS = {"unreachable": -errno.EHOSTUNREACH, "blackhole": -errno.EINVAL, "prohibit": -errno.EACCES}
ON_LINK = r"(?:10\.|fd00:)(\d+)(?:\.0\.|::)(\d+)"


def by_way_of(hop):
    """The outcome with this next hop: the number of its link, or an error."""
    link, host = map(int, re.fullmatch(ON_LINK, hop).groups())
    return -errno.ETIMEDOUT if host == SILENT else link


class Subject:
    """One host, with its questions."""

    def __init__(self, seed):
        self.seed = seed
        self.topology = Topology(random.Random(seed))
        self.host = self.topology.host
        self.mac = functools.cache(self.host.mac)
        self.probe = Probe(self.host)
        self.masters = {self.host.index(name) for name in self.topology.vrfs}
        self.questions = []
        for device in self.topology.rdma_dev.values():
            self.host.add_rxe(device)
        known_gids = set()
        between_ports = [(f.address(other, 1), f.address(link, 1), f"d{link}", link) for f in FAMILIES
                         for link, other in itertools.permutations(self.topology.links, 2)]
        for dst, src, dev, link in [self.topology.question() for _ in range(QUESTIONS)] + between_ports:
            self.questions.append({"dst": dst, "src": src, "dev": dev, "op": RESOLVE})
            if src and dev == f"d{link}":
                rdma_dev = self.topology.rdma_dev[link]
                if src not in known_gids:
                    self.probe.await_gid(src, dev, rdma_dev)
                    known_gids.add(src)
                self.questions.append(self.questions[-1] | {"op": RESOLVE_BY_GID, "rdma_dev": rdma_dev})

    def ask(self, questions):
        ids = self.probe.send([self.probe.order(timeout=300, **q) for q in questions])
        return [self.probe.wait(id)._replace(nanoseconds=0, id=0) for id in ids]

    def ask_all(self):
        """Verbs take a second over each silent peer, so they get those that answered."""
        results = self.ask(self.questions)
        self.verbs = getattr(self, "verbs", None) or [
            q | {"op": CREATE_AH} for q, result in zip(self.questions, results)
            if q["op"] == RESOLVE_BY_GID and not result.status and result.src_mac == self.mac(q["dev"])]
        return results + self.ask(self.verbs)

    def ask_from_chosen_sources(self, results):
        """What ib_core says when it is given the source that it chose itself."""
        again = {i: q | {"src": result.src} for i, (q, result) in enumerate(zip(self.questions, results))
                 if not q["src"] and not result.refused}
        self.ask(again.values())
        self.from_chosen = {str(self.questions[i]): r for i, r in zip(again, self.ask(again.values()))}

    def routes(self, dst, table):
        """What follows the table's name in each of its routes to DST, and the route's type. Best first."""
        routes = re.findall(rf"^route add (?:([a-z]+) )?(\S+) table {table}\b(.*)",
                            "\n".join(self.topology.script), re.M)
        return [(rest, kind) for kind, network, rest in routes
                if ipaddress.ip_address(dst) in ipaddress.ip_network(network)]

    def outcomes_in_vrf(self, dst, vrf):
        for rest, kind in self.routes(dst, self.topology.vrfs[vrf]):
            return {REJECTS[kind]} if kind else set(map(by_way_of, re.findall(r"via (\S+)", rest)))
        return {-errno.ENETUNREACH}

    def outcomes_on_link(self, dst, link):
        table = self.topology.vrfs.get(self.topology.vrf_of[link], "main")
        hops = [dst] + [hop for name in (table, 100 + link) for rest, _ in self.routes(dst, name)
                        for hop in re.findall(r"via (\S+)", rest)]
        return {by_way_of(hop) for hop in hops if hop.startswith(f"fd00:{link}:")}

    def outcome(self, question, result):
        """A clean failure's error, or the link whose peer the result names in full, or None."""
        if result.status:
            return None if any(result.src_dev_addr + result.dst_dev_addr) else result.status
        for link in self.topology.links:
            # A verb tells only the peer's MAC, and a request by GID not the device's index.
            if result.mac == mac(link, 2) and (question["op"] == CREATE_AH or result.src_mac == mac(link, 1)) \
                    and (question["op"] != RESOLVE or result.ifindex == self.host.index(f"d{link}")):
                return link
        return None

    def difference(self, question, theirs, ours):
        """The name, as in docs/differences.md, of the intended difference that this is, or None."""
        dst, dev = question["dst"], question["dev"]
        outcome = self.outcome(question, ours)
        if theirs.status and (theirs.status, theirs.refused) == (ours.status, ours.refused):
            return "failed-result" if outcome else None

        own = re.fullmatch(r"(?:10\.|fd00:)(\d+)(?:\.0\.|::)[15]", dst)
        vrfs = {self.mac(name): name for name in self.topology.vrfs}
        if vrf := vrfs.get(theirs.mac if question["op"] == CREATE_AH else theirs.src_mac):
            if not own:
                return "leaked-route" if outcome in self.outcomes_in_vrf(dst, vrf) else None
            sender = dev if dev and dev.startswith("d") else f"d{own[1]}"
            return "local-in-vrf" if (ours.status, ours.mac) == (0, self.mac(f"d{own[1]}")) and \
                (question["op"] == CREATE_AH or ours.src_mac == self.mac(sender)) else None
        if own and dev in self.topology.vrfs and theirs.ifindex in self.masters:
            return "local-in-vrf" if (ours.status, ours.mac) == (0, self.mac(f"d{own[1]}")) else None

        # No two links here share a subnet or a wire, and no gateway leads from one to another.
        # So IPv4 fails as it did, and IPv6 differs in the peer's MAC alone.
        if own and ":" in dst and dev and dev.startswith("d") and theirs.mac == self.mac(dev) \
                and dev != f"d{own[1]}":
            owner = bytes.fromhex(self.mac(f"d{own[1]}").replace(":", "")) + theirs.dst_dev_addr[6:]
            return "other-port" if ours == theirs._replace(dst_dev_addr=owner) else None

        if ":" in dst and dev and dev.startswith("d") and any(theirs.src_dev_addr) \
                and theirs.src_mac != self.mac(dev):
            return "bound-device" if outcome in self.outcomes_on_link(dst, int(dev[1:])) else None

        chosen = self.from_chosen.get(str(question))
        if chosen and (ours == chosen or outcome == chosen.status != 0):
            return "chosen-source"
        return None

    def close(self):
        self.probe.close()
        self.topology.close()


class Differential(Case):
    kernels = guest.STOCK
    on_ib_core = True

    def compare(self, seeds, seen):
        with contextlib.ExitStack() as stack:
            subjects = [stack.enter_context(contextlib.closing(Subject(seed))) for seed in seeds]

            # ib_core's retries keep the source and device of its first try, so its answer
            # depends on what is cached. Its warm answer is the one to match, even from cold.
            guest.use_ib_core()
            for subject in subjects:
                subject.ask(subject.questions)
            expected = [subject.ask_all() for subject in subjects]
            for subject, answers in zip(subjects, expected):
                subject.ask_from_chosen_sources(answers)
            guest.use_ib_addr()

            for subject, answers in zip(subjects, expected):
                subject.host.ip("\n".join(f"neighbour flush dev d{n}" for n in subject.topology.links))
                results = subject.ask_all()
                for question, theirs, ours in zip(subject.questions + subject.verbs, answers, results):
                    name = "same" if theirs == ours else subject.difference(question, theirs, ours)
                    if name:
                        seen[name + " success" * (not ours.status)] += 1
                    else:
                        self.unexplained[subject] += [str(question), f"  {theirs}", f"  {ours}"]

    def test_random_hosts(self):
        guest.modprobe("8021q", "vrf", "macvlan", "bonding")
        seen, self.unexplained = collections.Counter(), collections.defaultdict(list)
        first = guest.SEED * 1000 + 100 * sorted(guest.STOCK).index(guest.KERNEL)
        for batch in range(BATCHES):
            self.compare(range(first + batch * HOSTS, first + (batch + 1) * HOSTS), seen)
        print(f"# {dict(seen)}")
        self.assertFalse(len(self.unexplained), "\n".join(
            line for subject, lines in self.unexplained.items()
            for line in [f"host {subject.seed}", *lines, *subject.topology.script]))
        self.assertGreater(seen["same success"], seen.total() / 4)
        documented = Path("docs/differences.md").read_text()
        for name in {name.split()[0] for name in seen} - {"same"}:
            self.assertIn(f"`{name}`", documented)
