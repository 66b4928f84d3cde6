"""Builds programs and their CUDA peers as shared libraries."""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT, SETS, Program, loopc

CUDA_PEERS = {"workloads": ("textbook", "tuned"), "applications": ("by_hand",)}
NVCC = ("nvcc", "-O3", "-std=c++17", "-arch=native", "-w", "--extended-lambda", "-shared", "-Xcompiler", "-fPIC")
GCC = ("gcc", "-O3", "-march=native", "-shared", "-fPIC", "-include", "math.h", "-x", "c")
LIMIT_SECONDS = 300


@dataclass
class Function:
    library: Path
    symbol: str
    build_seconds: float = 0


# For each label, a function or the reason why there is none.
Functions = dict[str, Function | str]


def _succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, check=False, timeout=LIMIT_SECONDS).returncode == 0
    except subprocess.TimeoutExpired as error:
        print(error, file=sys.stderr)
        return False


def _generated(binary: str, path: Path, name: str, flags: str, folder: Path) -> Function | str:
    source = Path(tempfile.mkdtemp(dir=folder)) / f"{name}.cu"
    if not _succeeds(binary, path, "-o", source, "--no-stub", *flags.split()):
        return "refused"
    library, start = source.with_suffix(".so"), time.monotonic()
    if not _succeeds(*NVCC, source, "-o", library):
        return "does not build"
    return Function(library, f"{name}_launch", time.monotonic() - start)


def _cuda_peer(peer: str, folder: Path) -> list[Function]:
    """Its functions are named PROGRAM__VARIANT."""
    library = folder / f"{peer}.so"
    subprocess.run([*NVCC, str(ROOT / f"bench/peers/{peer}.cu"), "-o", str(library)], check=True)
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return [Function(library, symbol) for symbol in re.findall(r"(?m) T ([a-z]\w*__\w+)$", symbols)]


def _on_one_core(program: Program, folder: Path) -> Function:
    library = folder / f"{program.name}.gcc.so"
    subprocess.run([*GCC, str(program.path), "-o", str(library), "-lm"], check=True)
    return Function(library, program.name)


def build(chosen: list[Program], variants: dict[str, str], with_peers: bool, folder: Path) -> list[Functions]:
    """Each program's functions. `variants` gives loopc's flags for each label."""
    binary = loopc()
    # For each program, the source and flags of each label.
    recipes = [{label: (program.path, flags) for label, flags in variants.items()} for program in chosen]
    for program, recipe in zip(chosen, recipes, strict=True):
        if program.set == "respellings":
            recipe["plain"] = (SETS["workloads"] / f"{program.name}.lp", "")
    distinct = {(*source, it.name) for it, recipe in zip(chosen, recipes, strict=True) for source in recipe.values()}
    peer_names = {peer for program in chosen for peer in CUDA_PEERS.get(program.set, ()) if with_peers}
    with ThreadPoolExecutor(12) as pool:
        peers = {peer: pool.submit(_cuda_peer, peer, folder) for peer in peer_names}
        built = {
            (path, flags): pool.submit(_generated, binary, path, name, flags, folder) for path, flags, name in distinct
        }
    everything = []
    for program, recipe in zip(chosen, recipes, strict=True):
        functions: Functions = {label: built[source].result() for label, source in recipe.items()}
        for peer in CUDA_PEERS.get(program.set, ()) if with_peers else ():
            for function in peers[peer].result():
                name, _, variant = function.symbol.partition("__")
                if name == program.name:
                    functions[f"{peer}:{variant}"] = function
        if program.set == "solvers":
            functions["gcc"] = _on_one_core(program, folder)
        everything.append(functions)
    return everything
