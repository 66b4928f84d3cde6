#!/usr/bin/env python3
"""Prints the times that `speed.py --json` kept as Markdown tables, and draws them."""

import argparse
import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Result:
    workload: str
    sizes: str
    microseconds: dict[str, float | str]
    set: str = "workloads"

    def time(self, label: str) -> float:
        """A wrong result counts as infinitely slow."""
        value = self.microseconds.get(label)
        return value if isinstance(value, float) else math.inf

    @property
    def peer(self) -> str | None:
        peers: list[str] = [label for label in self.microseconds if label != "floor" and not label.startswith("loopc")]
        return min(peers, key=self.time, default=None)

    @property
    def ratio(self) -> float:
        return self.time("loopc") / self.time(self.peer or "")

    @property
    def is_compared(self) -> bool:
        """Whether both loopc and a peer gave the right result."""
        return 0 < self.ratio < math.inf


def number(microseconds: float) -> str:
    return f"{microseconds:,.{1 if microseconds < 100 else 0}f}"


def table(results: list[Result]) -> str:
    """What went wrong stands in place of a time, and the mean says how many sizes it leaves out."""
    lines = [
        "| Program | Sizes | Floor | loopc | Best peer | Which | Ratio |",
        "| --- | --- | --: | --: | --: | --- | --: |",
    ]
    for it in results:
        peer = it.peer or ""
        cells = (it.microseconds.get(label, "") for label in ("floor", "loopc", peer))
        times = " | ".join(cell.partition(":")[0] if isinstance(cell, str) else number(cell) for cell in cells)
        ratio = format(it.ratio, ".2f" if it.ratio >= 0.1 else ".2g") if it.is_compared else ""
        lines.append(f"| {it.workload} | {it.sizes} | {times} | {peer.split(':')[0]} | {ratio} |")
    if ratios := [it.ratio for it in results if it.is_compared]:
        missing = len(results) - len(ratios)
        left_out = f", without the {missing} of {len(results)} sizes that have no ratio" if missing else ""
        lines.append(f"\nGeometric mean: {statistics.geometric_mean(ratios):.3f}{left_out}. Worst: {max(ratios):.2f}")
    return "\n".join(lines)


def tables(results: list[Result]) -> str:
    names = dict.fromkeys(it.set for it in results)
    return "\n\n".join(f"## {name.title()}\n\n{table([it for it in results if it.set == name])}" for name in names)


def chart(results: list[Result]) -> str:
    """One bar for each size, from 1 to its ratio on a logarithmic axis."""
    row, top, width = 16, 44, 860

    def x(ratio: float) -> int:
        return round(700 + 95 * math.log2(min(max(ratio, 0.16), 2.2)))

    bottom = top + row * len(results)
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 8}" font-family="sans-serif" '
            'font-size="11">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        (
            f'<text x="{x(0.7)}" y="16" text-anchor="middle" font-size="13">'
            "loopc's time over the best peer's (left is faster)</text>"
        ),
    ]
    for tick in (0.25, 0.5, 1, 2):
        parts.append(f'<path d="M{x(tick)} {top - 4}V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(tick)}" y="{top - 8}" text-anchor="middle">{tick}</text>')
    for at, it in enumerate(sorted(results, key=lambda it: it.ratio)):
        y, (left, right), wins = top + row * at, sorted([x(1), x(it.ratio)]), it.ratio <= 1
        parts += [
            f'<text x="8" y="{y + 11}"><tspan font-weight="bold">{it.workload}</tspan> {it.sizes}</text>',
            (
                f'<rect x="{left}" y="{y + 2}" width="{max(right - left, 1)}" height="{row - 4}" '
                f'fill="{"#2a7ab0" if wins else "#d9822b"}"/>'
            ),
            (
                f'<text x="{left - 4 if wins else right + 4}" y="{y + 11}" text-anchor="{"end" if wins else "start"}">'
                f"{it.ratio:.2f}</text>"
            ),
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    parser.add_argument("--set", help="the sets to show, with commas between; all by default")
    options = parser.parse_args()
    results = [Result(**row) for row in json.loads(options.json.read_text())]
    results = [it for it in results if not options.set or it.set in options.set.split(",")]
    print(tables(results))
    if options.chart:
        options.chart.write_text(chart([it for it in results if it.is_compared]))


if __name__ == "__main__":
    main()
