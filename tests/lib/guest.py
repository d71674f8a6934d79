# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The guest's kernel: modules, the log, and commands."""
import contextlib
import ctypes
import os
import re
import subprocess
import time
from pathlib import Path

KERNEL = os.environ["KERNEL"]
STOCK = {"6.1", "6.12", "7.3"}
# These run what may differ between kernels: the behaviour cases, the hand-over and rping.
EVERY = STOCK | {"5.10", "rt", "arm64-6.1", "arm64-7.3", "vendor"}
SEED = int(os.environ.get("SEED") or 1)
SOAK = os.environ.get("SIZE") == "soak"
BUILD = Path("/mnt/build")
ARM64 = os.uname().machine == "aarch64"
SYS_FINIT_MODULE = 273 if ARM64 else 313

libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def run(*argv, status=0, timeout=60, **options):
    """Run a command, insist on its exit status unless that is None, and return it finished."""
    done = subprocess.run(argv, capture_output=True, text=True, timeout=timeout, **options)
    assert status in (None, done.returncode), \
        f"{argv} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def modprobe(*names):
    missing = [name for name in names if not loaded(name)]
    if missing and KERNEL in EVERY | {"linked"}:
        run("/run/modprobe", "-a", *missing)


def loaded(name):
    return Path("/sys/module", name).exists()


def insmod(name, parameters=""):
    """Load build/KERNEL/NAME.ko."""
    assert Path("/mnt/out/command").exists(), "modules are loaded only in the guest"
    with open(BUILD / f"{name}.ko", "rb") as file:
        check(libc.syscall(SYS_FINIT_MODULE, file.fileno(), parameters.encode(), 0))


def rmmod(name):
    check(libc.delete_module(name.encode(), os.O_NONBLOCK))


def use_ib_addr():
    if KERNEL != "linked" and not loaded("ib_addr"):
        insmod("ib_addr")


def use_ib_core():
    if loaded("ib_addr"):
        rmmod("ib_addr")


def parameter(name):
    return Path("/sys/module", "ib_core" if KERNEL == "linked" else "ib_addr", "parameters", name)


@contextlib.contextmanager
def setting(path, value):
    """Give a file of /proc or /sys a value for a while."""
    before = Path(path).read_text()
    Path(path).write_text(str(value))
    try:
        yield
    finally:
        Path(path).write_text(before)


def wait_until(condition, seconds=10, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause)
    return value


class KernelLog:
    """What the kernel logs from now on."""

    def __init__(self):
        self.file = open("/dev/kmsg", "rb", buffering=0)
        os.set_blocking(self.file.fileno(), False)
        self.file.seek(0, os.SEEK_END)

    def read(self):
        records = iter(lambda: self.file.read(8192), None)
        return "".join(record.decode().partition(";")[2] for record in records)


@contextlib.contextmanager
def watching_for_data_races():
    """Run KCSAN. The kernel has races of its own, so fail only on an access by ib_addr."""
    log, control = KernelLog(), Path("/sys/kernel/debug/kcsan")
    with setting("/proc/sys/kernel/panic_on_warn", 0), setting("/proc/sys/kernel/printk", 1):
        control.write_text("on")
        try:
            yield
        finally:
            control.write_text("off")
    text = log.read()
    reports = re.findall(r"BUG: KCSAN: .*?Reported by", text, re.S)
    ours = [report for report in reports if re.search(r"bytes by .*\n.*\[ib_addr\]", report)]
    print(f"# KCSAN made {len(reports)} reports, {len(ours)} of them on ib_addr")
    assert not ours, "\n".join(ours)
    assert not re.search("WARNING:|BUG: (?!KCSAN)", text), text


def save_coverage():
    for path in Path("/sys/kernel/debug/gcov").rglob("build/debug/*.gcda"):
        Path("/mnt/out", path.name).write_bytes(path.read_bytes())
