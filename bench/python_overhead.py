"""What a warm call of the Python package adds to a launch, on the host. It needs a GPU, PyTorch and CuPy.

The direct launch is `cuLaunchKernel` on an empty kernel through ctypes, less what ctypes takes for such a call.
"""

import ctypes
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import loopc

torch, cupy = (importlib.import_module(name) for name in ("torch", "cupy"))

MOST_ADDED_MICROSECONDS = 10
# Few enough that the driver's queue never fills.
CALLS = 200
ROUNDS = 300

SOURCE = """
void axpy(int n, float a, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}

void rowsum(int n, int m, const float A[n][m], float sums[n]) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < m; j++) sum += A[i][j];
        sums[i] = sum;
    }
}

void matmul(int n, int m, int p, const float A[n][p], const float B[p][m], float C[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int k = 0; k < p; k++) sum += A[i][k] * B[k][j];
            C[i][j] = sum;
        }
}
"""


Call = tuple[Callable[..., Any], Sequence[Any]]


def microseconds(calls: dict[str, Call]) -> dict[str, float]:
    """Each call's time in its median round. The calls take turns, so that a busy moment of the host slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, (function, arguments) in calls.items():
            start = time.perf_counter()
            for _ in range(CALLS):
                function(*arguments)
            times[name].append((time.perf_counter() - start) / CALLS * 1e6)
            torch.cuda.synchronize()
    return {name: statistics.median(rounds) for name, rounds in times.items()}


def direct_launch(kernel: Any) -> dict[str, Call]:
    driver = ctypes.CDLL("libcuda.so.1")
    kernel((1,), (32,), ())
    arguments = [ctypes.c_void_p(kernel.kernel.ptr), *map(ctypes.c_uint, (1, 1, 1, 32, 1, 1, 0)), None, None, None]
    if status := driver.cuLaunchKernel(*arguments):
        sys.exit(f"the direct launch failed with the status {status}")
    # `getpagesize` ignores the arguments, and does next to nothing.
    return {"driver": (driver.cuLaunchKernel, arguments), "ctypes": (ctypes.CDLL(None).getpagesize, arguments)}


def main() -> int:
    kernels = loopc.compile(SOURCE, device="cuda")
    empty = cupy.RawKernel('extern "C" __global__ void empty() {}', "empty")
    calls = direct_launch(empty)
    makers: dict[str, Callable[..., Any]] = {
        "torch": lambda *shape: torch.zeros(shape, device="cuda"),
        "cupy": lambda *shape: cupy.zeros(shape, "float32"),
    }
    for library, zeros in makers.items():
        arguments = {
            "axpy": (2.0, zeros(256), zeros(256)),
            "rowsum": (zeros(64, 32), zeros(64)),
            "matmul": (zeros(16, 16), zeros(16, 16), zeros(16, 16)),
        }
        calls |= {f"{library:6} {name}": (kernels[name], own) for name, own in arguments.items()}
    times = microseconds(calls)
    direct = times.pop("driver") - times.pop("ctypes")
    print(f"{'direct launch':16} {direct:5.1f} µs")
    for name, took in times.items():
        print(f"{name:16} {took:5.1f} µs, which adds {took - direct:4.1f}")
    return int(max(times.values()) - direct > MOST_ADDED_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(main())
