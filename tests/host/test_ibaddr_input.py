# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What ibaddr refuses before it turns to the kernel, and what is installed with it."""
import tempfile
import unittest
from pathlib import Path

from lib import guest


class Input(unittest.TestCase):
    def refuses(self, words, message, **options):
        done = guest.run("build/tools/ibaddr", *words, status=1, **options)
        self.assertIn(message, done.stderr)
        self.assertEqual(done.stdout, "")

    def test_command_lines(self):
        for line, message in (
                ("", "Usage:"), ("-x stats", "Usage:"), ("solve", 'unknown command "solve"'),
                ("resolve", "needs an address"), ("pending all", 'unexpected "all"'),
                ("resolve ::1 timeout", "needs a value"), ("resolve ::1 timeout 1s", "milliseconds"),
                ("resolve ::1 timeout 600001", "0 to 600000"), ("resolve ::1 dev nil0", "no net device"),
                ("resolve ::1 from localhost", "not an IP address"), ("-j stats prometheus", "either"),
                ("check", "needs a host file"), ("check tests", "Is a directory"),
                ("check tests/nil", "No such file")):
            self.refuses(line.split(), message)

    def test_rdma_words(self):
        for line, message in (
                ("gid 3", '"gid" needs "dev"'), ("dev lo gid ::1", "not an index"), ("dev lo gid 0", "no RDMA port"),
                ("dev nil0 gid 0", "no net device or RDMA device"), ("dev nil0:x", "no port number"),
                (f"from {'0:' * 15}256", "is neither"), (f"from {'0:' * 16}1", "is neither"),
                ("echo no", 'neither "on" nor "off"'), ("names ib{rail}", "needs {host}"),
                ("names {host}{node}", "braces that are none"), ("names {host}}", "braces that are none"),
                ("rails lo,", "is not a list"), ("rails lo,lo", "given twice"),
                ("rails lo dev lo", "does not go with")):
            self.refuses(["check", "-", *line.split()], message, input="::1")
        self.refuses("resolve ::1 echo off".split(), 'unexpected "echo"')

    def test_format_characters_are_escaped(self):
        for char in "\u202e\u2066\u200b\u2028\ufeff\xad\U000e0041":
            self.refuses([f"é{char}x"], '"é' + "".join(f"\\x{byte:02x}" for byte in char.encode()) + 'x"')

    def test_doctor_command_lines(self):
        for line, message in (("dev", "needs a value"), ("peers 0", "from 1 to 1000000"),
                              ("peers 1k", "from 1 to 1000000"), ("eth0", 'unexpected "eth0"')):
            self.refuses(["doctor", *line.split()], message)

    def test_faulty_host_file(self):
        self.refuses(["check", "-"], 'standard input:2: "n[4-1]" has a range', input="::1\nn[4-1]\n")

    def test_installed_completion(self):
        root = self.enterContext(tempfile.TemporaryDirectory())
        guest.run("make", "install-tools", f"DESTDIR={root}", "PREFIX=/usr")
        self.assertIn("resolve DST", guest.run(f"{root}/usr/sbin/ibaddr", "help").stdout)
        for page in "man8/ibaddr.8", "man8/ibaddr-doctor.8", "man8/ibaddrd.8", "man5/ibaddr-hostfile.5":
            self.assertIn(f".TH {Path(page).stem.upper()} {page[-1]}",
                          Path(root, "usr/share/man", page).read_text().replace("\\-", "-"))
        script = f"""source {root}/usr/share/bash-completion/completions/ibaddr
                     COMP_WORDS=(ibaddr "$@") COMP_CWORD=$#; _ibaddr; echo "${{COMPREPLY[*]}}" """
        for line, offer in (("-j f", "failures"), ("check VERS", "VERSION"), ("stats ", "prometheus"),
                            ("resolve ::1 dev lo", "lo"), ("check - ", "from dev gid timeout names rails echo")):
            self.assertEqual(guest.run("bash", "-c", script, "-", *line.split(" ")).stdout.strip(), offer)
