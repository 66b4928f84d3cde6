#!/usr/bin/env python3
"""Times the programs of bench/whole as whole processes, built by `loopc cc` and by gcc, and compares what they print.

Needs a GPU, nvcc and gcc. A program's `// bench:` line gives its arguments, and its `// case:` lines give small ones.
LOOPC_BIN names the compiler, which is otherwise built from this checkout.
"""

import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT, loopc

FLAGS = ("-O3", "-march=native")
FLOAT = re.compile(r"([-+]?\d+\.\d+(?:[eE][-+]?\d+)?)")
SMALL_RUNS = 5


@dataclass
class Program:
    name: str
    sources: list[Path]
    folder: Path

    def arguments(self, tag: str) -> list[list[str]]:
        text = "".join(source.read_text() for source in self.sources)
        return [line.split() for line in re.findall(rf"(?m)^// {tag}:(.*)", text)]

    def build(self, binary: str) -> None:
        for label, compiler in (("gcc", ["gcc"]), ("loopc", [binary, "cc"])):
            output = self.folder / f"{self.name}.{label}"
            subprocess.run([*compiler, *FLAGS, *self.sources, "-o", output, "-lm"], check=True)

    def run(self, label: str, arguments: list[str]) -> tuple[float, str]:
        """The seconds that the process takes, and what it prints."""
        start = time.perf_counter()
        printed = subprocess.check_output([self.folder / f"{self.name}.{label}", *arguments], text=True)
        return time.perf_counter() - start, printed

    def most_added_seconds(self) -> float:
        """At the small sizes, where CUDA should not start."""

        def least(label: str, case: list[str]) -> float:
            return min(self.run(label, case)[0] for _ in range(SMALL_RUNS))

        return max(least("loopc", case) - least("gcc", case) for case in self.arguments("case"))


def agrees(got: str, want: str) -> bool:
    """Long time loops carry regrouped sums into the third digit."""
    ours, theirs = FLOAT.split(got), FLOAT.split(want)
    floats = zip(ours[1::2], theirs[1::2], strict=False)
    return ours[::2] == theirs[::2] and all(math.isclose(float(a), float(b), rel_tol=1e-2) for a, b in floats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names of programs; all by default")
    parser.add_argument("--at-once", type=int, default=1, metavar="N", help="run N of gcc's builds side by side")
    options = parser.parse_args()
    paths = [it for it in sorted((ROOT / "bench/whole").iterdir()) if not options.only or it.stem in options.only]
    binary, ratios = loopc(), []
    with tempfile.TemporaryDirectory() as folder:
        chosen = [Program(it.stem, sorted(it.glob("*.c")) or [it], Path(folder)) for it in paths]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda it: it.build(binary), chosen))
        with ThreadPoolExecutor(options.at_once) as pool:
            references = list(pool.map(lambda it: it.run("gcc", it.arguments("bench")[0]), chosen))
        print("| Program | gcc, s | loopc cc, s | Times as fast | Added when small, ms |")
        print("| --- | --: | --: | --: | --: |")
        for program, (on_cpu, want) in zip(chosen, references, strict=True):
            on_gpu, got = program.run("loopc", program.arguments("bench")[0])
            ratios.append(on_cpu / on_gpu if agrees(got, want) else math.nan)
            added = 1e3 * program.most_added_seconds()
            print(f"| {program.name} | {on_cpu:.2f} | {on_gpu:.2f} | {ratios[-1]:.1f} | {added:.1f} |", flush=True)
    if any(map(math.isnan, ratios)):
        sys.exit("the programs whose ratio is nan print something else than gcc's builds")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}. Worst: {min(ratios):.2f}")


if __name__ == "__main__":
    main()
