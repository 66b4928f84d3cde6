"""What the tests share. LOOPC_TEST_DEVICE names the device, and LOOPC_TEST_FAKES puts stand-ins for the libraries."""

import importlib
import os
import runpy
import sys
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import loopc

HERE = Path(__file__).resolve().parent
SHAPES = HERE.parent.parent / "tests/suite/embed/shapes"
DEVICE: Any = os.environ.get("LOOPC_TEST_DEVICE", "emulate")


def kernels() -> loopc.Kernels:
    return loopc.load(HERE / "kernels.c", device=DEVICE)


def count_to() -> loopc.Function:
    """A host loop that ends only when the data says so. A named mapping keeps the loop out of the kernels."""
    source = """void count_to(int n, long limit, long cells[n], long spare[n]) {
        while (cells[0] < limit) {
            for (int i = 0; i < n; i++) spare[i] = cells[n - 1 - i] + 1;
            for (int i = 0; i < n; i++) cells[i] = spare[n - 1 - i];
        }
    }"""
    return loopc.compile(source, mapping="linear", device=DEVICE).count_to


def shapes() -> loopc.Kernels:
    names = ["walk", "move", "relax", "flip", "amplify", "mirror", "halve", "shift"]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "this call of `printf`")
        return loopc.load(SHAPES / "shapes.c", function=names, device=DEVICE)


def library(name: str) -> Any:
    """PyTorch or CuPy."""
    if "LOOPC_TEST_FAKES" in os.environ:
        sys.modules[name] = importlib.import_module(f"fake_{name}")
    return importlib.import_module(name)


def call_as_for_a_generated_module(upload: Callable[[Any], Any] | None) -> None:
    """Runs the test of what `--python` takes for structs, tables of rows, globals and results.

    `upload` makes arrays that have CuPy's `get`. Without it they are PyTorch's.
    """
    functions = shapes()
    module = types.SimpleNamespace(LaunchError=loopc.LaunchError, **{name: functions[name] for name in functions})
    modules: dict[str, Any] = {"kernels": module, "uploader": types.SimpleNamespace(asarray=upload)}
    sys.modules.update(modules)
    with mock.patch.object(sys, "argv", ["", "uploader" if upload else "torch"]):
        # The second time, the functions recognize the arrays by themselves.
        for _ in range(2):
            runpy.run_path(str(SHAPES / "caller.py"))
