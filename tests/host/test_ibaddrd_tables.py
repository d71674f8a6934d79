# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ibaddrd's command line, and how it reads its tables."""
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
HOSTS = "10.0.0.1 fe80::a:1\nfd00::1 fe80::a:2\n"
ENDS = "fec0::1:0:0:0:1 fec0::1:0:0:0:2"
LINK = "slid=1 dlid=2 mtu=4096 rate=100"


class Tables(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def ibaddrd(self, *options, status=0, **tables):
        for name, text in tables.items():
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = subprocess.run([TOP / "build/tools/ibaddrd", *options,
                               *(f"--{name}={name}" for name in tables)],
                              cwd=self.folder, capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def dump(self, **tables):
        return self.ibaddrd("--dump", **tables).stdout

    def faults(self, **tables):
        done = self.ibaddrd("--dump", status=1, **tables)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def test_spellings_of_one_table(self):
        for text in (HOSTS, HOSTS.rstrip(), HOSTS.upper(), "\ufeff" + HOSTS, HOSTS + HOSTS,
                     HOSTS.replace("\n", "\r\n"), "# old Mac\r" + HOSTS.replace("\n", "\r"),
                     HOSTS.replace(" ", "\t \t"), HOSTS.replace("\n", " # Zoë's\n\n \t\n  "),
                     "fd00:0::0001 fe80:0000:0000:0000:0000:0000:000a:0002\n"
                     "::ffff:10.0.0.1 fe80::a:1\n"):
            with self.subTest(text):
                self.assertEqual(self.dump(hosts=text), HOSTS)

    def test_host_names_are_counted_and_ignored(self):
        done = self.ibaddrd("--dump", hosts=f"node-3 fe80::3\n{HOSTS}4u.example.org fe80::4\n")
        self.assertEqual(done.stdout, HOSTS)
        self.assertEqual(done.stderr, "ibaddrd: hosts: addresses: 2, host names ignored: 2\n")

    def test_empty_table(self):
        done = self.ibaddrd("--check", hosts="# none yet\n")
        self.assertEqual((done.stdout, done.stderr), ("", "ibaddrd: hosts: addresses: 0\n"))

    def test_bad_hosts(self):
        mistyped = "10.0.0.256", "10.0.0", "10.0.0.1O", "l0.0.0.1", "010.0.0.1", "10.0.0.0/8", "f::g"
        for line, cause in {
            **{f"{ip} fe80::1": f'"{ip}" is not an IPv4 or IPv6 address' for ip in mistyped},
            "10.0.0.2": 'expected an address and a GID, found only "10.0.0.2"',
            "10.0.0.2 fe80::1 more": 'unexpected "more"',
            "fe80::1 10.0.0.2": '"10.0.0.2" is not a GID',
            "node 0x0002c903": '"0x0002c903" is not a GID',
            "10.0.0.2 ::": '"::" is not the GID of a port',
            "10.0.0.2 ff12::1": '"ff12::1" is not the GID of a port',
            "10.0.0.1 fe80::b": "disagrees with line 1, which has the same address",
            "10.0.0.2 fe80::1\0": "a NUL byte",
            "#" * 1025: "the line is longer than 1024 bytes",
        }.items():
            with self.subTest(line):
                text = (HOSTS + line).replace("\n", "\r\n")
                self.assertIn(f"ibaddrd: hosts:3: {cause}", self.faults(hosts=text))

    def test_paths_and_their_defaults(self):
        every = "slid=49151 dlid=2 mtu=256 rate=2.5 pkey=0x8001 sl=15 lifetime=63 hoplimit=255 " \
                "tclass=255 flowlabel=1048575"
        self.assertEqual(self.dump(paths=f"fe80::1 fe80::2 {every}\n"
                                         "fe80::1 fe80::2 RATE=1600 MTU=512 DLID=0X1f SLID=010\n"
                                         f"fe80::1 fec0::2 {LINK}\n").splitlines(), [
            f"fe80::1 fe80::2 {every}",
            "fe80::1 fe80::2 slid=10 dlid=31 mtu=512 rate=1600 pkey=0xffff sl=0 lifetime=18 "
            "hoplimit=0 tclass=0 flowlabel=0",
            f"fe80::1 fec0::2 {LINK} pkey=0xffff sl=0 lifetime=18 hoplimit=64 tclass=0 flowlabel=0"])

    def test_bad_paths(self):
        for settings, cause in {
            "slid=1 dlid=2 mtu=4096": "rate= is missing",
            "slid=0": 'slid is "0"; expected a LID',
            "dlid=0xc000": 'dlid is "0xc000"',
            "mtu=1500": 'mtu is "1500"; expected 256,',
            "rate=16": 'rate is "16"',
            "pkey=8001": 'pkey is "8001"',
            "pkey=0x8000": 'pkey is "0x8000"',
            "sl=16": 'sl is "16"',
            "sl=-1": 'sl is "-1"',
            "sl=": 'sl is ""',
            "sl=4294967296": 'sl is "4294967296"',
            "sl = 1": 'expected NAME=VALUE without spaces, found "sl"',
            "sl=1 sl=1": "sl is given twice",
            "speed=100": 'unknown setting "speed"',
            f"{LINK} pkey=0x7fff": "disagrees with line 1, which has the same GIDs and partition",
        }.items():
            with self.subTest(settings):
                self.assertIn(f"ibaddrd: paths:2: {cause}",
                              self.faults(paths=f"{ENDS} {LINK}\n{ENDS} {settings}\n"))

    def test_one_run_shows_the_faults_of_both_files(self):
        lines = self.faults(hosts=f"x\n{HOSTS}y\n", paths="z\n" * 1000).splitlines()
        self.assertEqual([line.split()[1] for line in lines[:3]],
                         ["hosts:1:", "hosts:4:", "paths:1:"])
        self.assertEqual(lines[22:], ["ibaddrd: paths: giving up after 20 errors"])

    def test_file_contents_stay_text_in_the_log(self):
        self.assertIn(r'"\x1b[2J%n\xc2\xa0" is not a GID',
                      self.faults(hosts="10.0.0.1 \x1b[2J%n\xa0\n"))

    def test_files_that_are_no_tables(self):
        self.assertIn("must be ASCII or UTF-8", self.faults(hosts=HOSTS.encode("utf-16")))
        self.assertIn("more than 10000000 lines", self.faults(hosts="\n" * 10_000_001))
        for file, cause in {"absent": "absent: No such file", ".": ".: Is a directory",
                            "/dev/zero": "/dev/zero:1: a NUL byte"}.items():
            self.assertIn(cause, self.ibaddrd("--check", "--hosts", file, status=1).stderr)

    def test_a_million_addresses(self):
        lines = [f"10.{i >> 16}.{i >> 8 & 255}.{i & 255} fe80::{1 + (i >> 16):x}:{i & 65535:x}\n"
                 for i in range(1_000_000)]
        self.assertTrue(self.dump(hosts="".join(lines[1::2] + lines[-2::-2])) == "".join(lines))

    def test_command_line(self):
        self.assertEqual(self.ibaddrd("--version").stdout,
                         f"ibaddrd {(TOP / 'VERSION').read_text()}")
        self.assertIn("--leave-paths", self.ibaddrd("--help").stdout)
        for options, cause in {"": "give a table", "file": 'unexpected "file"',
                               "--hosts a --hosts b": "only once", "--bogus": "--bogus",
                               "--paths a --leave-paths": "exclude each other"}.items():
            self.assertIn(cause, self.ibaddrd("--check", *options.split(), status=2).stderr)
