"""Tests the `loopc` that Python imports on a GPU, with PyTorch and CuPy. Arguments choose tests by parts of their names.

Each test has a process of its own, since an error of CUDA's ruins all that follow it.
"""

import os
import subprocess
import sys
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

MODULES = ["test_host_arrays", "test_device_arrays", "test_real_libraries"]
# It measures the GPU's free memory, so it runs alone.
LAST = "given_back"
LIMIT_SECONDS = 90


def names(tests: Any) -> Iterator[str]:
    if isinstance(tests, unittest.TestCase):
        yield tests.id()
    else:
        for test in tests:
            yield from names(test)


def passes(name: str) -> bool:
    command = [sys.executable, "-X", "faulthandler", "-m", "unittest", name]
    try:
        finished = subprocess.run(command, capture_output=True, text=True, timeout=LIMIT_SECONDS, check=False)
        complaint = finished.returncode and f"exit status {finished.returncode}\n{finished.stderr[-2500:]}"
    except subprocess.TimeoutExpired:
        complaint = f"it took more than {LIMIT_SECONDS} s"
    print(f"FAILED {name}: {complaint}" if complaint else f"ok {name}", flush=True)
    return not complaint


def main() -> int:
    os.environ["LOOPC_TEST_DEVICE"] = "cuda"
    os.chdir(Path(__file__).parent)
    found = names(unittest.defaultTestLoader.loadTestsFromNames(MODULES))
    chosen = [name for name in found if any(part in name for part in sys.argv[1:] or [""])]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 12)) as pool:
        outcomes = list(pool.map(passes, [name for name in chosen if LAST not in name]))
    outcomes += [passes(name) for name in chosen if LAST in name]
    print(f"{sum(outcomes)} of {len(outcomes)} passed")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
