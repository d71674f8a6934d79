# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Host files, through a program that prints what ibaddr's reader makes of them."""
import functools
import itertools
import random
import resource
import tempfile
import unittest

from lib import guest

SOURCES = [f"tools/ibaddr/{name}.c" for name in ("hostfile", "hostrange", "words", "address", "output")]
INVENTORY = """\
; An inventory
login
[gpu]
gpu1
gpu2 ansible_user=me ansible_ssh_common_args='-o A=b # c' url=http://x/* ansible_host=10.0.0.2
gpu[03:07:2].example:2222
[all:vars]
ansible_user=root
[cluster:children]
gpu
[2027_racks]  # the rest
gpu1 ansible_user= ansible_ssh_host="gpu1-ib"
gpu2
gpu9 ansible_host=gpu9
"""
INVENTORY_HOSTS = "login 10.0.0.2 gpu03.example gpu05.example gpu07.example gpu1-ib gpu9"


@functools.cache
def build():
    folder = tempfile.TemporaryDirectory()
    flags = guest.run("pkg-config", "--cflags", "json-c", "libmnl").stdout.split()
    guest.run("cc", "-std=gnu23", "-D_GNU_SOURCE", "-Iinclude/uapi", "-Itools/ibaddr", *flags, "-ffunction-sections",
              "-Wl,--gc-sections", "-o", f"{folder.name}/hostlist", "tests/host/hostlist.c", *SOURCES)
    return folder


def run(text, **options):
    return guest.run(f"{build().name}/hostlist", input=text, **options)


def read(text, **options):
    return [tuple(line.split()) for line in run(text, **options).stdout.splitlines()]


def names(text):
    return " ".join(name for _, name, _, _ in read(text))


def random_pattern(rng, depth=0):
    """A pattern, and its names."""
    text, parts = "", []
    for _ in range(rng.randint(1, 2)):
        literal = rng.choice(["", "0", "7"] if depth else ["n", "r0", "gpu-"])
        items = []
        for _ in range(rng.randint(1, 3 - depth)):
            first, count, width = rng.randint(0, 12), rng.randint(0, 2), rng.randint(1, 3)
            items.append(random_pattern(rng, 1) if not depth and rng.random() < 0.15 else
                         (f"{first:0{width}}" + f"-{first + count:0{width}}" * bool(count),
                          [f"{n:0{width}}" for n in range(first, first + count + 1)]))
        text += f"{literal}[{','.join(item for item, _ in items)}]"
        parts.append([literal + name for _, item_names in items for name in item_names])
    return text, list(map("".join, itertools.product(*parts)))


class HostFile(unittest.TestCase):
    def check(self, *cases):
        for text, expected in cases:
            with self.subTest(text):
                self.assertEqual(names(text), expected)

    def refuses(self, text, message):
        with self.subTest(text[:80]):
            done = run(text, status=1, timeout=20)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")

    def test_fields(self):
        self.assertEqual(read("node01\n10.1.0.2 slots=4 max_slots = 8  # Open MPI\n\nmpi@node03 4\nnode04:4\n"
                              "[fd00:1::5]:4\nfd00:1::5:4\nfe80::6%lo:2\n10.1.0.9:4:mlx5_0:1\n[::1]\n"
                              "node01\nfe80::[7-8]%1\na:2:ifhn=fd00::9"),
                         [("1", "node01", "-", "0"), ("2", "10.1.0.2", "10.1.0.2", "0"), ("4", "node03", "-", "0"),
                          ("5", "node04", "-", "0"), ("6", "fd00:1::5", "fd00:1::5", "0"),
                          ("7", "fd00:1::5:4", "fd00:1::5:4", "0"), ("8", "fe80::6%lo", "fe80::6", "1"),
                          ("9", "10.1.0.9", "10.1.0.9", "0"), ("10", "::1", "::1", "0"),
                          ("12", "fe80::7%1", "fe80::7", "1"), ("12", "fe80::8%1", "fe80::8", "1"),
                          ("13", "fd00::9", "fd00::9", "0")])

    def test_lists_and_ranges(self):
        self.check(("gpu-[001-064,070]", " ".join(f"gpu-{n:03}" for n in [*range(1, 65), 70])),
                   ("cn1,cn2,cn3", "cn1 cn2 cn3"), ("cn1, cn2,\ncn3,", "cn1 cn2 cn3"),
                   ("a:4,me@b:2,[::1]:3,c[1,2]:8 slots=1", "a b ::1 c1 c2"),
                   ("n[8-10],m[08-10],k[98-101],j[099-100]", "n8 n9 n10 m08 m09 m10 k98 k99 k100 k101 j099 j100"),
                   ("r[1-2]n[01-02]-ib0", "r1n01-ib0 r1n02-ib0 r2n01-ib0 r2n02-ib0"),
                   ("n[1[0-1],[2-3]5,7]", "n10 n11 n25 n35 n7"),
                   ("10.0.[1-2].7:4,[10-11].0.0.1", "10.0.1.7 10.0.2.7 10.0.0.1 11.0.0.1"),
                   ("fd00::[1-2],[fd00::[3-4]]:4,fd00:0:0:0:0:0:[5-6]:7",
                    "fd00::1 fd00::2 fd00::3 fd00::4 fd00:0:0:0:0:0:5:7 fd00:0:0:0:0:0:6:7"))

    def test_random_ranges(self):
        rng = random.Random(guest.SEED)
        patterns = [random_pattern(rng) for _ in range(200)]
        self.assertEqual(names("\n".join(text for text, _ in patterns)).split(),
                         list(dict.fromkeys(name for _, expected in patterns for name in expected)))

    def test_open_mpi_and_mpich(self):
        self.check(("rank 0=n1 slot=0\nrank 1 = n2 slot=1:0-2\nRANK 2=n1 slots=0,1", "n1 n2"),
                   ("rank slots=4\nrank 4", "rank"),
                   ("// note\na// b\n/* c */ d /* e\nf\n# */ g slots=4/* h */\ni slots=2// j", "a d g i"),
                   ("a # /* b\nc", "a c"),
                   ("gpu1:8:ifhn=10.0.0.9", "10.0.0.9"), ("gpu1:8 ifhn=gpu1-ib\ngpu1", "gpu1-ib gpu1"),
                   ("a:ifhn=fd00::9:user=me\nb:2:binding=user:0,1:IFHN=c\nd:2:user=me", "fd00::9 c d"))

    def test_ansible(self):
        self.check((INVENTORY, INVENTORY_HOSTS), ("[all]\ngpu1 ansible_host=10.0.0.9", "10.0.0.9"))

    def test_spelling_makes_no_difference(self):
        for name, text in (("CRLF", INVENTORY.replace("\n", "\r\n")), ("CR", INVENTORY.replace("\n", "\r")),
                           ("BOM", "\ufeff" + INVENTORY), ("tabs", INVENTORY.replace(" ", "\t")),
                           ("blanks", INVENTORY.replace("\n", " \n\n\t")), ("case", INVENTORY.upper()),
                           ("twice", INVENTORY + "\ufeff" + INVENTORY.upper())):
            self.assertEqual(names(text).lower(), INVENTORY_HOSTS, name)

    def test_faults(self):
        for line, message in (
                ("127.1", '"127.1" is not an IPv4 address'),
                ("127.0.0.01", '"127.0.0.01" is not an IPv4 address'),
                ("127.0.0.256:4", '"127.0.0.256" is not an IPv4 address'),
                ("[127.0.0.256]", '"127.0.0.256" is not an IPv4 address'),
                ("10.0.0.[255-256]", '"10.0.0.256" is not an IPv4 address'),
                ("cn1,4", '"4" is not an IPv4 address'),
                ("::1::1", '"::1::1" is neither'),
                ("[::1::1]", '"::1::1" is neither'),
                ("1:2:3", '"1:2:3" is neither'),
                ("fd00:1:2:3:4:5:6:7/64", '"fd00:1:2:3:4:5:6:7/64" is neither'),
                ("localhost:x", '"localhost:x" is neither'),
                ("localhost:2;me@localhost:2", '"localhost:2;me@localhost:2" is neither'),
                ("localhost localhost", '"localhost" is not a setting'),
                ("fe80::1%nil0", '"fe80::1%nil0" has a zone that is no net device'),
                ("fe80::1%lo,fe80::1%LO", '"fe80::1%LO" has a zone that is no net device'),
                ("n[1-4", '"n[1-4" has a bracket that is not closed'),
                ("n1-4]", '"n1-4]" has a bracket that was not opened'),
                ("n[1,]", '"n[1,]" has an empty place'),
                ("n[4-1]", '"n[4-1]" has a range that runs backwards'),
                ("n[1-004]", '"n[1-004]" has a range whose ends are padded to different widths'),
                ("n[1-]", '"n[1-]" has a range that is not like'),
                ("n[1-2-3]", '"n[1-2-3]" has a range that is not like'),
                ("n[1:4:0]", '"n[1:4:0]" has a range that is not like'),
                ("n[1-18446744073709551617]", '"n[1-18446744073709551617]" has a range that is not like'),
                ("n[a:f]", '"n[a:f]" has something other than numbers'),
                ("rank 0=+n1 slot=0", '"+n1" is a place in the job\'s allocation'),
                ("rank 0= slot=0", '"0" is a rank without a host'),
                ("NodeName=n[1-4]", '"NodeName" is a setting, where a host should be'),
                ("n[1-2] ansible_host=a", '"a" is one address for a list or a range'),
                ("m, n ifhn=a", '"a" is one address for a list or a range'),
                ("n:1:ifhn=a ifhn=b", '"b" is a second address'),
                ("n ansible_host='{{ x }}'", '"{{ x }}" is neither'),
                ("n a='b", '"\'b" has a quote that is not closed'),
                ("[all] n", '"[all]" is a group\'s heading'),
                ("/* a\nb", "this comment is not closed"),
                ("a\x1b/", r'"a\x1b/"'),
                ("a\0", "this is not text")):
            self.refuses(f"::1\r\n{line}\n", f"standard input:2: {message}")
        self.refuses("n\n[all:vars]\nansible_host=x\n", ':3: "ansible_host" is set for a whole group')
        self.refuses("# nobody\n\n[all]\n", "names no host")

    def test_limits(self):
        for pattern in "n[0-100000]", "n[1-999999999999999999]", "n" + "[1-65536]" * 4, "n" + "[0,1]" * 64:
            self.refuses(pattern, "stands for more than 100000 hosts")
        self.refuses("n" + "[" * 65 + "1" + "]" * 65, "more than 64 pairs of brackets")
        self.refuses("n[1-100000]\nm", ":2: more than 100000 different hosts")
        self.refuses("n[1-1000]\n" * 2000, ':1001: "n[1-1000]" takes the ranges of this file beyond 1000000')
        self.refuses("".join(f"n{i} ansible_host=a\n" for i in range(100001)), ":100001: more than 100000")
        self.refuses("#" * 131073, "the line is longer than 131072")
        scattered = ",".join(f"{n:05}" for n in range(0, 40000, 2))
        self.assertEqual(len(read(f"nid[{scattered}]")), 20000)

    def test_100000_hosts_fit_in_32_megabytes(self):
        hosts = read("rack[001-100]-node[0001-1000].cluster.example",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (32 << 20,) * 2))
        self.assertEqual((len(hosts), hosts[-1][1]), (100000, "rack100-node1000.cluster.example"))
