#!/usr/bin/env python3
"""Times loopc's kernels beside their peers on one GPU, and checks every result against PyTorch's.

Needs nvcc and PyTorch. Times are medians between CUDA events, with the L2 cache flushed before each run. TF32 is off.
"""

import argparse
import ctypes
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import report
import torch
import torch_peers
from programs import Case, Program, loopc, programs
from torch_peers import Arrays, Run

CUDA_PEERS = ("textbook", "tuned")
MAPPINGS = ("outer-serial", "inner-serial", "linear", "hybrid", "grid2d", "six-axis", "grid-stride")


class Timer:
    def __init__(self) -> None:
        self.larger_than_l2 = torch.ones(1 << 26, device="cuda")

    def microseconds(self, run: Callable[[], object]) -> float:
        """Repeats for about a fifth of a second, and once only when a run takes longer."""
        times: list[float] = []
        while sum(times) < 2e5 and len(times) < 25:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            self.larger_than_l2.sum()
            start.record()
            run()
            end.record()
            end.synchronize()
            times.append(1e3 * start.elapsed_time(end))
        return statistics.median(times)

    def copy_bytes_per_microsecond(self) -> float:
        source, target = torch.rand(2, 1 << 29, device="cuda")
        return 2 * int(source.nbytes) / self.microseconds(lambda: target.copy_(source))


def build(source: Path) -> tuple[dict[str, Any], float]:
    """The library's functions by name, and the seconds that nvcc took."""
    with tempfile.TemporaryDirectory() as folder:
        path, start = f"{folder}/library.so", time.monotonic()
        flags = ["-O3", "-std=c++17", "-arch=native", "-w", "-shared", "-Xcompiler", "-fPIC"]
        subprocess.run(["nvcc", *flags, str(source), "-o", path], check=True)
        seconds, library = time.monotonic() - start, ctypes.CDLL(path)
        symbols = subprocess.run(
            ["nm", "-D", "--defined-only", path], check=True, capture_output=True, text=True
        ).stdout
    return {symbol: library[symbol] for symbol in re.findall(r"(?m) T ([a-z]\w*)$", symbols)}, seconds


def entry_points(chosen: list[Program], builds: dict[str, str], with_peers: bool) -> dict[str, dict[str, Any]]:
    """Maps each program to {label: C function}."""
    binary = loopc()
    entries: dict[str, dict[str, Any]] = {program.name: {} for program in chosen}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(12) as pool:
        sources = [(peer, Path(__file__).parent / f"peers/{peer}.cu") for peer in CUDA_PEERS if with_peers]
        for program in chosen:
            for label, flags in builds.items():
                path = Path(folder) / f"{len(sources)}.cu"
                subprocess.run([binary, program.path, "-o", path, "--no-stub", *flags.split()], check=True)
                sources.append((label, path))
        built = list(pool.map(build, (path for _, path in sources)))
    for (label, _), (functions, _) in zip(sources, built, strict=True):
        for symbol, function in functions.items():
            name, _, variant = symbol.removesuffix("_launch").partition("__")
            if name in entries:
                entries[name][f"{label}:{variant}" if variant else label] = function
    slowest = max(seconds for (label, _), (_, seconds) in zip(sources, built, strict=True) if label in builds)
    print(f"nvcc took at most {slowest:.1f} s for a generated file")
    return entries


def random_values(program: Program, case: Case) -> dict[str, Any]:
    torch.manual_seed(0)
    values: dict[str, Any] = dict(case.scalars)
    for param in (param for param in program.params if param.extents):
        array = torch.empty(case.shape(param), dtype=getattr(torch, param.dtype), device="cuda")
        values[param.name] = (array.uniform_ if array.is_floating_point() else array.random_)(*case.value_range(param))
    return values


def through_c(program: Program, function: Any) -> Run:
    scalar_types = {param.name: np.ctypeslib.as_ctypes_type(np.dtype(param.dtype)) for param in program.params}

    def run(**values: Any) -> Arrays:
        arguments = [
            ctypes.c_void_p(values[it.name].data_ptr()) if it.extents else scalar_types[it.name](values[it.name])
            for it in program.params
        ]
        if status := function(*arguments, ctypes.c_void_p(None)):
            raise RuntimeError(f"status {status}")
        return values

    return run


def agrees(got: torch.Tensor, want: torch.Tensor) -> bool:
    """Compares the leading rows, since an append leaves the rest of its array as it was."""
    pairs = zip(got[: len(want)].cuda().reshape(-1).split(1 << 28), want.cuda().reshape(-1).split(1 << 28), strict=True)
    if not want.is_floating_point():
        return all(bool((a == b).all()) for a, b in pairs)
    return all(bool((a - b).norm() <= 1e-4 * b.norm()) for a, b in pairs)


def measure(program: Program, case: Case, label: str, run: Run, want: Arrays, timer: Timer) -> float | str:
    values = random_values(program, case)
    try:
        got = run(**values)
    except RuntimeError as error:
        return f"fails: {str(error).splitlines()[0][:40]}"
    wrong = [name for name in want if not agrees(got[name], want[name])]
    is_unordered_by_design = label.startswith("textbook") and wrong == ["solutions"]
    del got
    return f"wrong {wrong}" if wrong and not is_unordered_by_design else timer.microseconds(lambda: run(**values))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names of programs; all by default")
    parser.add_argument("--set", default="workloads", help="folders of tests/programs: workloads, kinds or both")
    parser.add_argument("--peers", default="torch,compile,cuda", help="any of torch, compile (slow to start), cuda")
    parser.add_argument("--mappings", action="store_true", help="also time each named mapping")
    parser.add_argument("--flags", action="append", default=[], help="also time a build with these flags")
    parser.add_argument("--json", type=Path, help="where to keep the times, for report.py")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    everything = [program for folder in options.set.split(",") for program in programs(folder)]
    chosen = [program for program in everything if program.name in options.only or not options.only]
    variants = options.flags + [f"--mapping {name}" for name in MAPPINGS if options.mappings]
    builds = {"loopc": ""} | {f"loopc {flags}": flags for flags in variants}
    entries, timer = entry_points(chosen, builds, "cuda" in options.peers), Timer()
    bandwidth, results = timer.copy_bytes_per_microsecond(), []
    print(f"{torch.cuda.get_device_name()}, copy {bandwidth / 1e6:.2f} TB/s; times in microseconds")
    for program in chosen:
        for case in program.cases():
            candidates = {label: through_c(program, function) for label, function in entries[program.name].items()}
            if "torch" in options.peers:
                candidates["torch"] = torch_peers.eager(program.name)
            if "compile" in options.peers and (compiled := torch_peers.compiled(program.name)):
                candidates["torch.compile"] = compiled
            values = random_values(program, case)
            fewest, want = torch_peers.fewest_bytes(program.name, values), torch_peers.eager(program.name)(**values)
            del values
            times: dict[str, float | str] = {"floor": fewest / bandwidth} if fewest else {}
            times |= {label: measure(program, case, label, run, want, timer) for label, run in candidates.items()}
            del want
            torch.cuda.empty_cache()
            # The driver clears freed memory in the background, which would slow whatever is timed next.
            time.sleep(0.2)
            sizes = " ".join(f"{name}={value}" for name, value in case.scalars.items())
            cells = (f"{label} {it:.1f}" if isinstance(it, float) else f"{label} ({it})" for label, it in times.items())
            print(f"{program.name} [{sizes}] {', '.join(cells)}", flush=True)
            results.append(report.Result(program.name, sizes, times))
            if options.json:
                options.json.write_text(json.dumps([vars(result) for result in results], indent=1))
    if all(result.peer for result in results):
        print(report.table(results))
    sys.exit(any(isinstance(result.microseconds[label], str) for result in results for label in builds))


if __name__ == "__main__":
    main()
