"""Checks and times every candidate at one size. This runs in a worker process, which a bad kernel may ruin."""

import functools
import gc
import signal
import statistics
import time
from collections.abc import Callable
from typing import Any

import candidates
import torch
import torch._inductor.config
from builds import Function, Functions
from programs import Case, Program
from torch_peers import Arrays, Run

Times = dict[str, float | str]
LIMIT_SECONDS = 120
# A first run that takes longer than this is not repeated, unless it may have compiled something.
LONG_MICROSECONDS = 2e6


def configure() -> None:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    # Block sizes that were picked while other processes shared the GPU would be unfair to torch.compile.
    torch._inductor.config.autotune_local_cache = False


def _median(time_once: Callable[[], float]) -> float:
    """Repeats for about a fifth of a second, and once only when a run takes longer."""
    times: list[float] = []
    while sum(times) < 2e5 and len(times) < 25:
        times.append(time_once())
    return statistics.median(times)


@functools.cache
def _larger_than_l2() -> torch.Tensor:
    return torch.ones(1 << 26, device="cuda")


def _device_microseconds(run: Callable[[], object]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    _larger_than_l2().sum()
    start.record()
    run()
    end.record()
    end.synchronize()
    return float(1e3 * start.elapsed_time(end))


def describe_device() -> tuple[str, float]:
    """Its name, and the bytes that a copy moves in a microsecond."""
    source, target = torch.rand(2, 1 << 29, device="cuda")
    microseconds = _median(lambda: _device_microseconds(lambda: target.copy_(source)))
    return torch.cuda.get_device_name(), 2 * int(source.nbytes) / microseconds


def _agrees(got: torch.Tensor, want: torch.Tensor, tolerance: float) -> bool:
    """Compares the leading rows, since an append leaves the rest of its array as it was."""
    pairs = zip(got[: len(want)].cuda().reshape(-1).split(1 << 28), want.cuda().reshape(-1).split(1 << 28), strict=True)
    if not want.is_floating_point():
        return all(bool((a == b).all()) for a, b in pairs)
    return all(bool((a - b).norm() <= tolerance * b.norm()) for a, b in pairs)


def _on_one_core(run: Run, values: dict[str, Any]) -> tuple[Arrays, float]:
    """The results and the time. Each repeat starts from the same inputs."""
    results: Arrays = {}

    def time_once() -> float:
        copies = {name: it.to("cpu", copy=True) if torch.is_tensor(it) else it for name, it in values.items()}
        start = time.perf_counter()
        results.update(run(**copies))
        return 1e6 * (time.perf_counter() - start)

    return results, _median(time_once)


def _check_and_time(program: Program, case: Case, label: str, run: Run, want: Arrays) -> float | str:
    values = candidates.random_values(program, case)
    got: Arrays = {}
    first = _device_microseconds(lambda: got.update(run(**values)))
    # The solvers work in double precision, and their large diagonals would hide a wrong factor.
    tolerance = 1e-10 if program.set == "solvers" else 1e-4
    wrong = [name for name in want if not _agrees(got[name], want[name], tolerance)]
    is_unordered_by_design = label.startswith("textbook") and wrong == ["solutions"]
    got.clear()
    if wrong and not is_unordered_by_design:
        return f"wrong {', '.join(wrong)}"
    if first > LONG_MICROSECONDS and not label.startswith("torch"):
        return first
    return _median(lambda: _device_microseconds(lambda: run(**values)))


def failure(error: Exception) -> str:
    reason = str(error).strip().partition("\n")[0]
    return f"fails: {reason[:100] or type(error).__name__}"


def _free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def measure(program: Program, case: Case, functions: Functions, peers: list[str], bandwidth: float) -> Times:
    """SIGALRM ends the process when one candidate hangs."""
    signal.alarm(LIMIT_SECONDS)
    _free_memory()
    # The driver clears freed memory in the background, which would slow whatever is timed next.
    time.sleep(0.2)
    values = candidates.random_values(program, case)
    fewest = candidates.fewest_bytes(program, values)
    times: Times = {"floor": fewest / bandwidth} if fewest else {}
    times |= {label: reason for label, reason in functions.items() if isinstance(reason, str)}
    built = {label: function for label, function in functions.items() if isinstance(function, Function)}
    if program.set == "solvers":
        want, times["gcc"] = _on_one_core(candidates.on_host(program, built.pop("gcc")), values)
    else:
        want = candidates.eager(program)(**values)
    del values
    runs = {label: candidates.launcher(program, function) for label, function in built.items()}
    if "torch" in peers and program.set not in ("respellings", "solvers"):
        runs["torch"] = candidates.eager(program)
    if "compile" in peers:
        runs |= candidates.compiled(program)
    for label, run in runs.items():
        signal.alarm(LIMIT_SECONDS)
        try:
            times[label] = _check_and_time(program, case, label, run, want)
        except Exception as error:  # noqa: BLE001
            times[label] = failure(error)
    signal.alarm(0)
    return times


def warm(program: Program, case: Case) -> None:
    """Leaves the kernels of one size in torch.compile's cache on disk."""
    torch._inductor.config.compile_threads = 1
    if run := candidates.compiled(program).get("torch.compile"):
        run(**candidates.random_values(program, case))
    _free_memory()
