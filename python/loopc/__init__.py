"""Compiles sequential C loop nests to CUDA kernels, and runs them on NumPy, PyTorch and CuPy arrays.

>>> kernels = loopc.compile('''
...     void twice(int n, float x[n]) {
...         for (int i = 0; i < n; i++) x[i] *= 2;
...     }''')
>>> kernels.twice(x)
"""

from ._compile import CompileWarning, compile, load
from ._explanation import Explanation
from ._kernels import Kernels
from ._native import VERSION, CompileError, Function, LaunchError, check_replays, release_scratch
from ._options import Options

__version__ = VERSION
__all__ = [
    "CompileError",
    "CompileWarning",
    "Explanation",
    "Function",
    "Kernels",
    "LaunchError",
    "Options",
    "check_replays",
    "compile",
    "load",
    "release_scratch",
]
