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
