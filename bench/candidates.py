"""The ways to run a program, its inputs, and which PyTorch peers each set has."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import application_peers
import numpy as np
import pipeline_peers
import torch
import torch_peers
from builds import Function
from programs import Case, Program
from torch_peers import Arrays, Run

# The sets whose peers mark the parts that torch.compile should see.
FUSING_PEERS = {"applications": application_peers, "pipelines": pipeline_peers}


def random_values(program: Program, case: Case) -> dict[str, Any]:
    torch.manual_seed(0)
    values: dict[str, Any] = dict(case.scalars)
    for param in (param for param in program.params if param.extents):
        array = torch.empty(case.shape(param), dtype=getattr(torch, param.dtype), device="cuda")
        values[param.name] = (array.uniform_ if array.is_floating_point() else array.random_)(*case.value_range(param))
    if peers := FUSING_PEERS.get(program.set):
        peers.prepare(program.name, values)
    return values


def fewest_bytes(program: Program, values: dict[str, Any]) -> int | None:
    peers = FUSING_PEERS.get(program.set, torch_peers)
    return None if program.set == "solvers" else peers.fewest_bytes(program.name, values)


def _caller(program: Program, function: Function) -> Callable[..., int]:
    entry = ctypes.CDLL(str(function.library))[function.symbol]
    scalar_types = {param.name: np.ctypeslib.as_ctypes_type(np.dtype(param.dtype)) for param in program.params}

    def call(values: dict[str, Any], *rest: object) -> int:
        arguments = [
            ctypes.c_void_p(values[it.name].data_ptr()) if it.extents else scalar_types[it.name](values[it.name])
            for it in program.params
        ]
        return int(entry(*arguments, *rest))

    return call


def launcher(program: Program, function: Function) -> Run:
    call, default_stream = _caller(program, function), ctypes.c_void_p(None)

    def run(**values: Any) -> Arrays:
        if status := call(values, default_stream):
            raise RuntimeError(f"status {status}")
        return values

    return run


def on_host(program: Program, function: Function) -> Run:
    """The program's own function, for arrays in the host's memory."""
    call = _caller(program, function)

    def run(**values: Any) -> Arrays:
        call(values)
        return {param.name: values[param.name] for param in program.params if param.is_written}

    return run


def eager(program: Program) -> Run:
    run: Run = getattr(FUSING_PEERS.get(program.set, torch_peers), program.name)
    return run


def compiled(program: Program) -> dict[str, Run]:
    """The peers that use torch.compile, with fixed shapes. Each is good for one size."""
    if program.set in ("respellings", "solvers"):
        return {}
    peers = FUSING_PEERS.get(program.set)
    if peers is None:
        whole = torch_peers.compiled(program.name)
        return {"torch.compile": whole} if whole else {}
    if program.name in peers.EAGER_ONLY:
        return {}
    torch.compiler.reset()
    run = functools.partial(eager(program), fuse=functools.cache(functools.partial(torch.compile, dynamic=False)))
    if program.name in peers.WAITS_FOR_THE_DEVICE:
        return {"torch.compile": run}
    return {"torch.compile": run, "torch.compile+graph": _graphed(run)}


def _graphed(run: Run) -> Run:
    """Runs once, then replays the same launches on the same arrays as a CUDA graph."""
    graph = None

    def replay(**values: Any) -> Arrays:
        nonlocal graph
        if graph is not None:
            graph.replay()
            return {}
        result = {name: array.clone() for name, array in run(**values).items()}
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            run(**values)
        return result

    return replay
