# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Processes of other users, in cgroups and containers."""
import contextlib
import json
import os
import pickle
import signal
import traceback
from pathlib import Path

from lib import guest

CLONE_NEWPID, CLONE_NEWUSER, PR_SET_NAME, PR_CAPBSET_DROP, CAP_NET_ADMIN = 0x20000000, 0x10000000, 15, 24, 12


def ibaddr(words):
    """The JSON of a command, as this process gets it."""
    return json.loads(guest.run("ibaddr", "-j", *words.split()).stdout)


def drop_net_admin():
    """For the programs that this process starts, as a container runtime does."""
    guest.check(guest.libc.prctl(PR_CAPBSET_DROP, CAP_NET_ADMIN, 0, 0, 0))


def enter_user_namespace():
    """Become root of a new one, in which no other user has a number."""
    uid = os.getuid()
    guest.libc.prctl(4, 1, 0, 0, 0)  # PR_SET_DUMPABLE, or /proc/self would not be ours
    guest.check(guest.libc.unshare(CLONE_NEWUSER))
    Path("/proc/self/uid_map").write_text(f"0 {uid} 1")


class Here:
    """Stands for the namespace that a job is in already, and may not enter again."""

    entered = contextlib.nullcontext


class Cgroups:
    """A mounted hierarchy: that of v2, or of one CONTROLLER of v1."""

    def __init__(self, controller=None):
        self.root = Path("/tmp", f"cgroup-{controller}")
        self.root.mkdir(exist_ok=True)
        guest.check(guest.libc.mount(b"none", bytes(self.root), b"cgroup" if controller else b"cgroup2", 0,
                                     controller and controller.encode()))

    @staticmethod
    def available():
        return "cgroup2" in Path("/proc/filesystems").read_text()

    def add(self, path):
        folder = self.root / path.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def clear(self):
        for folder, _, _ in list(os.walk(self.root, topdown=False))[:-1]:
            os.rmdir(folder)

    def close(self):
        self.clear()
        guest.check(guest.libc.umount(bytes(self.root)))


class PidNamespace:
    """Its init only sleeps."""

    def __init__(self):
        with self.restoring():
            guest.check(guest.libc.unshare(CLONE_NEWPID))
            self.init = os.fork()
            if not self.init:
                os.closerange(3, 1024)
                signal.pause()
                os._exit(0)

    @staticmethod
    @contextlib.contextmanager
    def restoring():
        parent = os.getpid()
        with open("/proc/self/ns/pid") as before:
            try:
                yield
            finally:
                if os.getpid() == parent:
                    guest.check(guest.libc.setns(before.fileno(), CLONE_NEWPID))

    @contextlib.contextmanager
    def entered(self):
        """Have the children of this thread in it."""
        with self.restoring(), open(f"/proc/{self.init}/ns/pid") as file:
            guest.check(guest.libc.setns(file.fileno(), CLONE_NEWPID))
            yield

    def close(self):
        if self.init:
            os.kill(self.init, signal.SIGKILL)
            os.waitpid(self.init, 0)
        self.init = None


class Job:
    """Runs each function in a process of its own. self.pid is the latest, as the host sees it."""

    def __init__(self, namespace, uid=0, comm="job", cgroups=(), pids=Here):
        self.namespace, self.uid, self.comm, self.cgroups, self.pids = namespace, uid, comm, cgroups, pids

    def become(self):
        for folder in self.cgroups:
            (folder / "cgroup.procs").write_text("0")
        guest.check(guest.libc.setns(self.namespace.fd, 0))
        guest.check(guest.libc.prctl(PR_SET_NAME, self.comm.encode(), 0, 0, 0))
        os.setuid(self.uid)

    def run(self, function):
        reader, writer = os.pipe()
        with self.pids.entered():
            self.pid = os.fork()
        if not self.pid:
            try:
                self.become()
                outcome = None, function()
            except BaseException:
                outcome = traceback.format_exc(), None
            with open(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
            os._exit(0)

        os.close(writer)
        with open(reader, "rb") as pipe:
            error, result = pickle.load(pipe)
        os.waitpid(self.pid, 0)
        assert not error, error
        return result

    def ask(self, probe, *orders):
        """Carry out orders of the probe, and return their statuses."""
        def ask():
            os.write(probe.fd, b"".join(order for _, order in orders))
            return [probe.wait(id).status for id, _ in orders]
        return self.run(ask)

    def ibaddr(self, words):
        return self.run(lambda: ibaddr(words))
