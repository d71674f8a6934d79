# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Print the samples of measure.py as Markdown tables, and draw time against peer count.

Usage: report.py SVG KERNEL=SAMPLES...
"""
import json
import math
import re
import sys
from pathlib import Path
from statistics import median

RESOLVERS = {"in-tree": "#c8501e", "ib_addr": "#1f6fb5"}


def figure(values, unit):
    """The median, and the range if there are several."""
    if not values:
        return "-"
    scale = 1
    if unit == "s":
        scale, unit = next((s, u) for s, u in ((1, "s"), (1e3, "ms"), (1e6, "us"))
                           if median(values) * s >= 1 or u == "us")
    low, middle, high = (f"{float(f'{f(values) * scale:.3g}'):g}" for f in (min, median, max))
    return f"{middle} {unit}".strip() + f" ({low}-{high})" * (len(values) > 1)


def table(samples):
    """An indented row explains the one above it, and a count may be 0: neither gets a ratio."""
    columns = [*RESOLVERS] + ["limit"] * any("limit" in row for row in samples.values())

    def cells(name, row, resolver):
        theirs, times = row.get("in-tree"), row.get(resolver)
        gain = theirs and times and row["unit"] and name[0] != " " and median(theirs) / median(times)
        return figure(times, row["unit"]), f"{gain:.{0 if gain >= 10 else 2}f}x" if gain else ""

    rows = [("Workload", "in-tree", *(head for resolver in columns[1:] for head in (resolver, "Gain")))]
    for name, row in samples.items():
        rows.append((name, figure(row.get("in-tree"), row["unit"]),
                     *(cell for resolver in columns[1:] for cell in cells(name, row, resolver))))
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def chart(runs):
    def x(peers):
        return 70 + 40 * math.log2(peers)

    def y(seconds):
        return 140 - 50 * math.log10(seconds)

    parts = ['<rect width="700" height="340" fill="white"/>',
             '<text x="70" y="20" font-weight="bold">Time to resolve cold peers at once through '
             'librdmacm (emulated CPU, log scales)</text>',
             '<text x="310" y="332" text-anchor="middle">peers</text>']
    for seconds in 1e-3, 1e-2, 0.1, 1, 10, 100:
        parts.append(f'<path d="M70 {y(seconds):.0f}H550" stroke="#ddd"/><text x="62" '
                     f'y="{y(seconds) + 4:.0f}" text-anchor="end">{figure([seconds], "s")}</text>')
    parts += [f'<text x="{x(n):.0f}" y="314" text-anchor="middle">{n}</text>'
              for n in (1, 16, 256, 1024, 4096)]
    for i, (kernel, samples) in enumerate(runs.items()):
        for j, (resolver, colour) in enumerate(RESOLVERS.items()):
            points = " ".join(f"{x(int(match[1])):.0f},{y(median(row[resolver])):.0f}"
                              for name, row in samples.items()
                              if resolver in row and (match := re.fullmatch(r"cold peers, librdmacm: (\d+)", name)))
            pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{6 * i}"'
            level = 60 + 70 * j + 20 * i
            parts.append(f'<polyline points="{points}" {pen}/><path d="M565 {level}h28" {pen}/>'
                         f'<text x="600" y="{level + 4}">{resolver}, {kernel}</text>')
    return ('<svg xmlns="http://www.w3.org/2000/svg" width="700" height="340" '
            'font-family="sans-serif" font-size="12">\n' + "\n".join(parts) + "\n</svg>\n")


if __name__ == "__main__":
    runs = {kernel: json.loads(Path(path).read_text())
            for kernel, path in (argument.split("=") for argument in sys.argv[2:])}
    for kernel, samples in runs.items():
        print(f"\nLinux {kernel}: median (lowest-highest)\n\n{table(samples)}")
    Path(sys.argv[1]).write_text(chart(runs))
