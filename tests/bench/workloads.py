# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each workload takes the rig, with empty neighbour tables, and yields (name, unit, value)."""
import contextlib
import functools
import ipaddress
import subprocess
import threading
import time
from pathlib import Path

from bench.rig import FAR, GATEWAY, NOBODY, OWN, SILENT, count_events, cpu_seconds, slab_bytes
from lib import genl, guest
from lib.fabric import Fabric
from lib.loop import Loop
from lib.net import V4, V6
from lib.peers import ARP, ND, Peers, Table

ROUTED = "172.16.0.1"
JOB = range(1000, 1900)
IN_TURN = "900 peers in turn, ibv_create_ah"


def ours():
    return guest.loaded("ib_addr")


def bare():
    return guest.loaded("bare")


def telling_bare(parameter):
    return guest.setting(f"/sys/module/bare/parameters/{parameter}", "Y") if bare() else contextlib.nullcontext()


def resolve(rig, count, first=GATEWAY):
    # A short timeout, where it is enough, bounds what a wake-up that ib_core misses can cost.
    return rig.program("bench_cm", "resolve", count, first, 2000 if count <= 256 else 60000)


def samples_of(workload, rig, *sizes):
    """On a slow host, ib_core's quadratic retries outlast even a timeout of a minute."""
    try:
        yield from workload(rig, *sizes)
    except AssertionError as error:
        if ours() or bare() or "ADDR_ERROR, -110" not in str(error):
            raise
        print(f"{workload.__name__}: the in-tree resolver timed out, so this round lacks its time", flush=True)


def warm_up(rig):
    """QEMU translates code when it first runs, and a module that was just loaded is all new."""
    rig.flush()
    with rig.peers():
        if bare():  # which can miss the answer to a request that it is queuing
            rig.kernel("plant", 64)
        else:
            resolve(rig, 64, V6.address(1, 2))
        resolve(rig, 64)
        rig.kernel("burst", 64)
        for order in "resolve", "serial":
            rig.kernel("stale", 64)
            rig.program("bench_cm", order, 64, GATEWAY, 2000)
        verb(rig, "ah", calls=64)


def cold(rig, counts=(*[1] * 7, *[16] * 5, 256, 256, 1024, 4096)):
    with rig.peers() as peers:
        for count in counts:
            rig.flush()
            before = cpu_seconds(peers)
            yield f"cold peers, librdmacm: {count}", "s", resolve(rig, count)
        yield "  the responder's own CPU time in that", "s", cpu_seconds(peers) - before
        yield "  the same on a warm cache", "s", resolve(rig, count)


def cold_others(rig):
    with rig.peers():
        yield "cold peers, one after another, kernel: each", "s", \
            rig.kernel("serial", 300, timeout=50) / 300
        rig.flush()
        yield "cold IPv6 peers, librdmacm: 1024", "s", resolve(rig, 1024, V6.address(1, 2))
        yield "4096 peers behind a cold gateway, librdmacm", "s", resolve(rig, 4096, FAR)


def paced(rig):
    with rig.peers(gap_us=200):
        before = cpu_seconds()
        resolve(rig, 4096)
        yield "4096 cold peers, replies 200 us apart: CPU time", "s", cpu_seconds() - before


def stale(rig):
    with rig.peers():
        for count in 1, 1, 1, 256:
            rig.kernel("stale", count)
            yield f"STALE peers, librdmacm: {count}", "s", resolve(rig, count)


def verb(rig, kind, threads=1, calls=4000):
    return rig.program("bench_verbs", kind, threads, calls // threads, rig.device,
                       f"::ffff:{OWN}", f"::ffff:{GATEWAY}")


def verbs(rig, kinds=("ah", "qp"), threads=(1, 8)):
    rig.kernel("plant", 1)
    for kind in kinds:
        for count in threads:
            name = {"ah": "ibv_create_ah", "qp": "ibv_modify_qp to RTR"}[kind]
            yield f"{name}, {count} thread{'s' * (count > 1)}", "s", verb(rig, kind, count)


def in_turn(rig, road, threads=1, processes=1):
    """The time for all 900"""
    calls = len(JOB) // threads // processes
    words = [word for i in range(processes) for word in gids(rig.device, road, 1, JOB[i * calls])]
    return rig.program("bench_verbs", "peers", threads, calls, *words) * calls


def gids(device, road, link, first):
    return device, *(f"::ffff:{ip}" if road.family is V4 else ip
                     for ip in (road.family.address(link, 1), road.address(first)))


def job(rig, road=ARP, delay=0, silent=0, stale=True, callers=()):
    """Return the time for all 900, and the frames for each."""
    rig.flush()
    with Peers(delay) as peers, contextlib.closing(Table(rig.host)) as table:
        peers.listen(rig.far_side)
        peers.revive(JOB[silent:])
        if stale:
            table.plant(road, JOB)
        result = in_turn(rig, road, *callers), peers.probes(road, JOB) / len(JOB)
    if silent:
        time.sleep(1.5)  # for the probe budget to fill again
    return result


def restart(rig):
    seconds, frames = job(rig)
    yield f"{IN_TURN}: STALE", "s", seconds
    yield "  frames for each", "", frames
    for name, how in {
            "STALE, IPv6": {"road": ND}, "STALE, 8 threads": {"callers": (8,)},
            "STALE, 8 processes": {"callers": (1, 8)}, "STALE, replies 2 ms late": {"delay": 2},
            "STALE, 64 silent": {"silent": 64}, "cold": {"stale": False},
            "cold, replies 2 ms late": {"stale": False, "delay": 2}}.items():
        yield f"{IN_TURN}: {name}", "s", job(rig, **how)[0]


def slow_link(rig):
    """The resolvers' one time stands beside two limits."""
    name = f"{IN_TURN}: STALE, replies 20 ms late"
    seconds, _ = job(rig, delay=20)
    yield name, "s", seconds
    if bare():
        with telling_bare("sparing"):
            seconds, _ = job(rig, delay=20)
    yield f"{name}, sparing limit", "s", seconds


def rails(rig):
    """A process for each rail"""
    devices = {number: rig.add_rail(number) for number in range(11, 19)}
    time.sleep(2)  # for the MLD reports of the new links
    with Peers() as peers:
        peers.revive(JOB)
        words = []
        for number, device in devices.items():
            road = ARP._replace(network=V4.address(number, 0))
            peers.listen(rig.far_side, f"e{number}p")
            with contextlib.closing(Table(rig.host, f"e{number}")) as table:
                table.plant(road, JOB)
            words += gids(device, road, number, JOB[0])
        each, whole = rig.times("bench_verbs", "peers", 1, len(JOB), *words)
        yield "900 STALE peers in turn on each of 8 rails", "s", each * len(JOB)
        yield "900 STALE peers on each of 8 rails, until all are done", "s", whole
    genl.delete_rdma_links(devices.values())
    rig.host.ip("\n".join(f"link del e{number}" for number in devices))
    for side in rig.host, rig.far_side:
        side.forget_devices()


def verbs_beside_dead_peers(rig):
    rig.kernel("plant", 1)
    rig.kernel("submit", 4096, SILENT)

    # Each event sends ib_core's verb to the back of the queue, so the churn has to end.
    thread = threading.Thread(target=rig.kernel, args=["churn", 200, V4.address(1, 3)])
    thread.start()
    yield "ibv_create_ah beside 4096 dead peers and churn", "s", \
        verb(rig, "ah", calls=30000 if ours() else 3)
    thread.join()
    rig.kernel("cancel", 4096)


def cancel(rig):
    with telling_bare("for_cancel"):
        for count in 12000, 16000:
            rig.kernel("submit", count, SILENT)
            yield f"cancel {count}, kernel", "s", rig.kernel("cancel", count)
            rig.flush()
    if not bare():
        yield "cancel 16000, rdma_destroy_id", "s", rig.program("bench_cm", "destroy", 16000, SILENT, 60000)


@functools.cache
def router_table(rig):
    rig.fabric = Fabric()
    rig.fabric.add_interface(rig.host, "ib0", link=2)
    rig.host.ip(f"route add 172.16.0.0/16 via {V4.address(2, 2)}")
    table = Path("/tmp/hosts.cfg")
    table.write_text("".join(f"{ipaddress.ip_address(ROUTED) + i} fec0::1:{i + 1:x}\n"
                             for i in range(4096)))
    return table


def router(rig, counts=(1, 4096)):
    def answers():
        with contextlib.suppress(OSError):
            return rig.kernel("serial", 1, ROUTED, timeout=100)

    with subprocess.Popen(["ibaddrd", "--hosts", router_table(rig)], stderr=subprocess.DEVNULL) as daemon:
        try:
            guest.wait_until(answers)
            for count in counts:
                calls = 1000 if count == 1 and ours() else count
                for _ in range(3 if ours() else 1):
                    seconds = rig.kernel("serial" if count == 1 else "burst", calls, ROUTED, timeout=1000,
                                         part=count == 1)
                    yield f"IB router, 1 s timeout: {count}", "s", seconds * count / calls
                calls = max(2 * count, 1000)
                yield f"  bare netlink round trips: {count}", "s", \
                    rig.program("bench_netlink", calls, count) * count / calls
        finally:
            daemon.kill()


def warm(rig):
    rig.kernel("plant", 20000)
    with telling_bare("in_bursts"):
        for _ in range(5):
            yield "warm burst of 20000, kernel: each", "s", rig.kernel("burst", 20000) / 20000
        yield "warm burst of 20000, librdmacm: each", "s", resolve(rig, 20000) / 20000
    for _ in range(3):
        yield "warm, one at a time, kernel", "s", rig.kernel("serial", 1500) / 1500
        yield "warm, one at a time, librdmacm", "s", rig.program("bench_cm", "serial", 1500, GATEWAY, 2000) / 1500
    yield "warm, one at a time, blocking client call", "s", rig.kernel("blocking", 3000) / 3000
    for _ in range(0 if bare() else 2):
        yield "64 callbacks that sleep 10 ms", "s", rig.kernel("sleepy", 64)


def updates(rig):
    yield "a neighbour update while nothing waits", "s", rig.kernel("update", 50000, stride=0) / 50000


def server(rig):
    with Loop.serve("cmtime", "-b", OWN, "-c", "200") as process:
        start = time.monotonic()
        guest.run("cmtime", "-s", OWN, "-c", "200")
        yield "cmtime, 200 connections: the whole run", "s", time.monotonic() - start
        process.kill()


def perftest(rig):
    """Both ends look up each QP's MAC, one QP after another."""
    gids = Path("/sys/class/infiniband", rig.device, "ports/1/gids")
    index = next(i for i in range(8) if ipaddress.ip_address((gids / str(i)).read_text().strip()).ipv4_mapped)
    argv = f"ib_write_bw -d {rig.device} -x {index} -F -n 5 -t 5 -s 64 -q 1000".split()
    with Loop.serve(*argv) as process:
        listener = threading.Thread(target=process.stdout.read)
        listener.start()
        start = time.monotonic()
        guest.run(*argv, "127.0.0.1", timeout=120)
        yield "ib_write_bw, 1000 QPs: the whole run", "s", time.monotonic() - start
        listener.join()


def scale(rig):
    """ib_core is left out of the cancels, which would take it minutes."""
    for count in 1000, 10000, 100000:
        rig.flush()
        before = slab_bytes()
        yield f"{count} wait for a gateway: submit, each", "s", rig.kernel("submit", count, FAR) / count
        if count == 100000 and not bare():
            yield "  memory for each", "B", (slab_bytes() - before) / count
            yield "  the slowest hit meanwhile", "s", rig.kernel("watch", part=True)
            yield "  the neighbour update that wakes them", "s", rig.kernel("release", count, part=True)
            rig.flush()
            rig.kernel("submit", count, FAR)
        yield f"{count} wait for a gateway: finish, each", "s", rig.kernel("release", count) / count
        if ours():
            rig.flush()
            rig.kernel("submit", count, FAR)
            yield f"{count} wait for a gateway: cancel, each", "s", rig.kernel("cancel", count) / count


def scale_apart(rig):
    """ib_core is left out: each entry that fails makes it retry every request."""
    for count in (1000, 10000, 100000) * ours():
        rig.flush()
        yield f"{count} wait for a peer each: submit, each", "s", rig.kernel("submit", count, NOBODY) / count
        yield f"{count} wait for a peer each: cancel, each", "s", rig.kernel("cancel", count) / count


def counts(rig):
    groups = {"route look-ups": ["kprobes/route"], "wake-ups": ["sched/sched_wakeup"],
              "allocations": ["kmem/kmalloc", "kmem/kmem_cache_alloc"]}
    with rig.peers(gap_us=200):
        for name, workload in ("cold", "burst"), ("warm", "burst"), ("blocking", "blocking"):
            for kind, total in count_events(groups, lambda: rig.kernel(workload, 1024)).items():
                yield f"{kind} a request, 1024 {name}", "", total / 1024


def reloading(rig):
    if ours():
        for name, action in ("rmmod", guest.use_ib_core), ("insmod", guest.use_ib_addr):
            start = time.monotonic()
            action()
            yield f"{name} ib_addr", "s", time.monotonic() - start


ALL = [cold, cold_others, paced, stale, restart, slow_link, rails, verbs, verbs_beside_dead_peers, cancel, router,
       warm, updates, server, perftest, scale, scale_apart, counts, reloading]
# These also run on tests/modules/bare.c, to show what any resolver must spend.
LIMITED = [restart, slow_link, rails, cancel, warm, scale]
