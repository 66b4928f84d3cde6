#!/usr/bin/env python3
"""Times loopc's kernels beside their peers on one GPU, and checks every result.

Needs nvcc and PyTorch. Times are medians between CUDA events, with the L2 cache flushed before each run. TF32 is off.
A respelling's peer is its plain workload. A solver's peer and reference is gcc's build on one core, and every other
result is checked against PyTorch's. LOOPC_BIN names the compiler, which is otherwise built from this checkout.
"""

import argparse
import json
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import report
import timing
from builds import Function, Functions, build
from programs import SETS, Program, programs

MAPPINGS = ("outer-serial", "inner-serial", "linear", "hybrid", "grid2d", "six-axis", "grid-stride")


def workers(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), timing.configure)


def build_and_warm(
    chosen: list[Program], variants: dict[str, str], options: argparse.Namespace, folder: Path
) -> list[Functions]:
    sizes = [(program, case) for program in chosen for case in program.cases()]
    with workers(max(options.warm, 1)) as pool:
        is_wanted = options.warm > 0 and "compile" in options.peers
        warming = [(program, pool.submit(timing.warm, program, case)) for program, case in sizes if is_wanted]
        built = build(chosen, variants, "cuda" in options.peers, folder)
    for program, future in warming:
        if error := future.exception():
            print(f"{program.name} was not warmed: {error}", file=sys.stderr)
    seconds = [
        (function.build_seconds, program.path.stem)
        for program, functions in zip(chosen, built, strict=True)
        if isinstance(function := functions["loopc"], Function)
    ]
    if seconds:
        print("nvcc took at most {:.1f} s for a generated file, that of {}".format(*max(seconds)))
    return built


def measure_all(chosen: list[Program], built: list[Functions], peers: list[str]) -> Iterator[report.Result]:
    """One worker measures until something fails, since a fault in a kernel ruins its process's CUDA context."""
    worker = workers(1)
    device, bandwidth = worker.submit(timing.describe_device).result()
    print(f"{device}, copy {bandwidth / 1e6:.2f} TB/s; times in microseconds")
    for program, functions in zip(chosen, built, strict=True):
        for case in program.cases():
            try:
                times = worker.submit(timing.measure, program, case, functions, peers, bandwidth).result()
            except BrokenProcessPool:
                times = {"loopc": f"fails: it or a peer crashed, or took over {timing.LIMIT_SECONDS} s"}
            except Exception as error:  # noqa: BLE001
                times = {"loopc": timing.failure(error)}
            if any(str(it).startswith("fails") for it in times.values()):
                worker.shutdown()
                worker = workers(1)
            sizes = " ".join(f"{name}={value}" for name, value in case.scalars.items())
            yield report.Result(program.path.stem, sizes, times, program.set)
    worker.shutdown()


def parse_options() -> tuple[argparse.Namespace, list[Program]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names of programs; all by default")
    parser.add_argument("--set", default="workloads", help=f"any of {', '.join(SETS)}, with commas between")
    parser.add_argument("--peers", default="torch,compile,cuda", help="any of torch, compile (slow to start), cuda")
    parser.add_argument(
        "--warm", type=int, default=0, metavar="N", help="first fill torch.compile's cache in N processes"
    )
    parser.add_argument("--mappings", action="store_true", help="also time each named mapping")
    parser.add_argument("--flags", action="append", default=[], help="also time a build with these flags")
    parser.add_argument("--json", type=Path, help="where to keep the times, for report.py")
    options = parser.parse_args()
    options.peers, sets = options.peers.split(","), options.set.split(",")
    if unknown := set(sets) - set(SETS):
        parser.error(f"no set is called {min(unknown)}")
    if unknown := set(options.peers) - {"torch", "compile", "cuda", "none"}:
        parser.error(f"no peer is called {min(unknown)}")
    everything = [program for name in sets for program in programs(name)]
    if unknown := set(options.only) - {name for it in everything for name in (it.name, it.path.stem)}:
        parser.error(f"no program of {options.set} is called {min(unknown)}")
    return options, [it for it in everything if not options.only or {it.name, it.path.stem} & set(options.only)]


def main() -> None:
    options, chosen = parse_options()
    extra = options.flags + [f"--mapping {name}" for name in MAPPINGS if options.mappings]
    variants = {"loopc": ""} | {f"loopc {flags}": flags for flags in extra}
    results = []
    with tempfile.TemporaryDirectory() as folder:
        built = build_and_warm(chosen, variants, options, Path(folder))
        for result in measure_all(chosen, built, options.peers):
            times = result.microseconds.items()
            cells = (f"{label} {it:.1f}" if isinstance(it, float) else f"{label} ({it})" for label, it in times)
            print(f"{result.workload} [{result.sizes}] {', '.join(cells)}", flush=True)
            results.append(result)
            if options.json:
                options.json.write_text(json.dumps([vars(it) for it in results], indent=1))
    print(f"\n{report.tables(results)}")
    sys.exit(any(isinstance(result.microseconds.get(label), str) for result in results for label in variants))


if __name__ == "__main__":
    main()
