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

    def test_host_files(self):
        for line, message in (
                ("127.1", '"127.1" is not an IPv4 address'),
                ("127.0.0.01", '"127.0.0.01" is not an IPv4 address'),
                ("127.0.0.256:4", '"127.0.0.256" is not an IPv4 address'),
                ("::1::1", '"::1::1" is neither'),
                ("1:2:3", '"1:2:3" is neither'),
                ("fd00:1:2:3:4:5:6:7/64", '"fd00:1:2:3:4:5:6:7/64" is neither'),
                ("localhost:x", '"localhost:x" is neither'),
                ("localhost:1,localhost:2", '"localhost:1,localhost:2" is neither'),
                ("localhost,me@localhost", '"localhost,me@localhost" is neither'),
                ("localhost:2;me@localhost:2", '"localhost:2;me@localhost:2" is neither'),
                ("localhost localhost", '"localhost" is not a setting'),
                ("node[1-4]", '"node[1-4]" looks like a range'),
                ("fe80::1%nil0", '"fe80::1%nil0" has a zone that is no net device'),
                ("a\x1b[m", r'"a\x1b[m"'),
                ("a\0", "this is not text"),
                ("#" * 4097, "the line is longer than 4096")):
            self.refuses(["check", "-"], f"standard input:2: {message}", input=f"::1\r\n{line}\n")
        self.refuses(["check", "-"], "names no host", input="# nobody\n\n")
        self.refuses(["check", "-"], ":100001: more than 100000 different hosts",
                     input="\n".join(f"127.{i >> 16}.{i >> 8 & 255}.{i & 255}" for i in range(100001)))

    def test_installed_completion(self):
        root = self.enterContext(tempfile.TemporaryDirectory())
        guest.run("make", "install-tools", f"DESTDIR={root}", "PREFIX=/usr")
        self.assertIn("resolve DST", guest.run(f"{root}/usr/sbin/ibaddr", "help").stdout)
        self.assertIn(".TH IBADDR 8", Path(root, "usr/share/man/man8/ibaddr.8").read_text())
        script = f"""source {root}/usr/share/bash-completion/completions/ibaddr
                     COMP_WORDS=(ibaddr "$@") COMP_CWORD=$#; _ibaddr; echo "${{COMPREPLY[*]}}" """
        for line, offer in (("-j f", "failures"), ("check VERS", "VERSION"), ("stats ", "prometheus"),
                            ("resolve ::1 dev lo", "lo"), ("check - ", "from dev timeout")):
            self.assertEqual(guest.run("bash", "-c", script, "-", *line.split(" ")).stdout.strip(), offer)
