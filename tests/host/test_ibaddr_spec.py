# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The netlink specification, the tracepoints and the docs agree with the uapi header."""
import re
import unittest
from pathlib import Path

import yaml

from lib import guest
from lib.ibaddr import HEADER, uapi_names


def names(items):
    return [item["name"] for item in items]


def constant(*words):
    return "_".join(("IB_ADDR", *words)).upper().replace("-", "_")


class Spec(unittest.TestCase):
    def test_names_and_numbers(self):
        spec = yaml.safe_load(Path("docs/ib_addr.yaml").read_text())
        values = {constant("family-version"): spec["version"]}
        lists = [("cmd", 1, spec["operations"]["list"])]
        lists += [(f"a-{each['name']}", 1, each["attributes"]) for each in spec["attribute-sets"]]
        for each in spec["definitions"]:
            if each["type"] == "const":
                values[constant(each["name"])] = each["value"]
            else:
                lists.append((each["name"], 0, each["entries"]))
        for prefix, first, items in lists:
            values |= {constant(prefix, name): i for i, name in enumerate(names(items), first)}
        strings = {constant("mcgrp", name): name for name in names(spec["mcast-groups"]["list"])}
        strings[constant("family-name")] = spec["name"]

        declared = set(re.findall(r"\bIB_ADDR_\w+", HEADER.read_text()))
        self.assertEqual({name for name in declared if not name.endswith("_MAX")}, {*values, *strings})
        program = [f'_Static_assert({name} == {value}, "{name}");' for name, value in values.items()]
        program += [f'_Static_assert(!__builtin_strcmp({name}, "{value}"), "{name}");'
                    for name, value in strings.items()]
        guest.run("gcc", "-fsyntax-only", "-include", HEADER, "-xc", "-", input="\n".join(program))

    def test_every_cause_is_traced_and_documented(self):
        traced = re.findall(r'\(CAUSE_\w+, "(.*)"\)', Path("include/trace/events/ib_addr.h").read_text())
        self.assertEqual(traced, uapi_names("CAUSE"))
        rows = re.findall(r"^\| `([a-z-]+)` \|", Path("docs/troubleshooting.md").read_text(), re.M)
        self.assertEqual(set(uapi_names("CAUSE")[1:]) - set(rows), set())

    def test_released_numbers_stay(self):
        """Each list only grows at its end, so the last member that 0.1.1 had holds all in place."""
        for prefix, last, position in (("CAUSE", "no-port", 16), ("A_REQUEST", "rdma-port", 20),
                                       ("A_STATS", "probes", 6), ("CMD", "stats-get", 5)):
            self.assertEqual(uapi_names(prefix).index(last), position, prefix)
        # A longer row of outcomes would move the later origins.
        self.assertEqual(len(uapi_names("OUTCOME")), 4)

    def test_every_json_member_and_metric_is_documented(self):
        page = Path("tools/ibaddr/ibaddr-failures.8").read_text()
        code = "".join(Path("tools/ibaddr", name).read_text() for name in ("request.c", "stats.c", "prometheus.c"))
        members = set(re.findall(r'(?:json_add\w*\(\w+|add_object\(\w+|IB_ADDR_A_REQUEST_\w+), "(\w+)"', code))
        metrics = {f"ib_addr_{name}" for name in re.findall(r'(?:describe|print_counter)\("(\w+)"', code)}
        self.assertGreater(min(len(members), len(metrics)), 5)
        only_of_resolve = {"neighbour", "mac", "gid", "hoplimit"}
        self.assertEqual((members | metrics) - only_of_resolve - set(re.findall(r"\w+", page)), set())

    def test_alert_rules(self):
        guest.run("scripts/root", "amd64", "promtool", "test", "rules", "examples/prometheus/alerts_test.yml",
                  timeout=900)

    def test_times_that_since_refuses(self):
        for text in "", "5", "5w", "5ms", "-5m", "@", "@1x", "@" + "9" * 30, "2027-13-01", "2027-01-02T1", "9999-01-01":
            done = guest.run("build/tools/ibaddr", "--", "failures", "since", text, status=1)
            self.assertIn("is not a time such as", done.stderr, text)
