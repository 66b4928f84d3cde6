"""call.py FUNCTION NAME=VALUE...: calls a function of `kernels`, and saves its arrays in the working folder.

It passes no size that the function can take from a shape.
"""

import ast
import importlib
import inspect
import sys
from typing import Any

import cupy
import numpy as np

function = getattr(importlib.import_module("kernels"), sys.argv[1])
implied = {name.rstrip("_") for name in inspect.getfullargspec(function).kwonlyargs} - {"stream"}
arguments: dict[str, Any] = {}
for name, value in (argument.split("=") for argument in sys.argv[2:]):
    if value.endswith(".npy"):
        arguments[name] = cupy.asarray(np.load(value))
    elif name not in implied:
        arguments[name] = ast.literal_eval(value)
function(*arguments.values())
for name, argument in arguments.items():
    if isinstance(argument, cupy.Array):
        np.save(name, argument.get())
