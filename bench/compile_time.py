#!/usr/bin/env python3
"""Times the compiler beside `gcc -O2 -c`, and on functions with more and more nests. Needs no GPU."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from programs import loopc, programs

NESTS = [
    "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) A[i][j] = B[i][j] * {k} + x[j];",
    "for (int i = 0; i < n; i++) {{ float s = {k}; for (int j = 0; j < m; j++) s += A[i][j]; y[i] = s; }}",
    "for (int i = 1; i < n - 1; i++) for (int j = 0; j < m; j++) B[i][j] = A[i - 1][j] + {k} * A[i + 1][j];",
    "{{ float t = 0; for (int i = 0; i < n; i++) t += y[i] * {k}; for (int j = 0; j < m; j++) x[j] /= t; }}",
]


def cost(command: list[str], runs: int) -> tuple[float, float]:
    """The least milliseconds of several runs, and the peak mebibytes."""
    times = []
    for _ in range(runs):
        start, process = time.perf_counter(), subprocess.Popen(command)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(1e3 * (time.perf_counter() - start))
        if status:
            sys.exit(f"{' '.join(command)} failed")
    return min(times), usage.ru_maxrss / 1024


def main() -> None:
    binary = loopc()
    with tempfile.TemporaryDirectory() as folder:
        print("| Workload | loopc, ms | gcc -O2 -c, ms | Ratio |\n| --- | --: | --: | --: |")
        for program in programs("workloads"):
            own, _ = cost([binary, str(program.path), "-o", f"{folder}/out.cu"], 9)
            # gcc gets the headers that loopc has built in, where the program uses their names.
            uses_math = any(name in program.text for name in ("sqrtf(", "expf(", "fminf(", "INFINITY"))
            flags = ["-O2", "-c", "-w", "-x", "c", *(["-include", "math.h"] if uses_math else [])]
            peer, _ = cost(["gcc", *flags, str(program.path), "-o", f"{folder}/out.o"], 9)
            print(f"| {program.name} | {own:.1f} | {peer:.1f} | {own / peer:.2f} |")

        print("\n| Nests | ms | MiB |\n| --: | --: | --: |")
        for count in (10, 100, 1000):
            nests = "\n".join(NESTS[k % len(NESTS)].format(k=k + 2) for k in range(count))
            path = Path(folder) / "nests.lp"
            signature = "int n, int m, float A[n][m], float B[n][m], float x[m], float y[n]"
            path.write_text(f"void nests({signature}) {{\n{nests}\n}}\n")
            milliseconds, mebibytes = cost([binary, str(path), "-o", f"{folder}/out.cu"], 3)
            print(f"| {count} | {milliseconds:.0f} | {mebibytes:.0f} |")


if __name__ == "__main__":
    main()
