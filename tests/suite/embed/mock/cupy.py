"""A stand-in for the little of CuPy that the tests use. Its arrays are in the memory of the mock driver."""

import contextlib
import ctypes
import types
from typing import Any

import numpy as np

_driver = ctypes.CDLL("libcuda.so.1")
cuda = types.SimpleNamespace(Stream=lambda non_blocking: contextlib.nullcontext())


class Array:
    def __init__(self, view: Any) -> None:
        self.view, self.stream = view, 1

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {**self.view.__array_interface__, "stream": self.stream}

    def __getitem__(self, place: Any) -> "Array":
        return Array(self.view[place])

    def get(self) -> Any:
        return self.view.copy()


def asarray(values: Any) -> Array:
    address = ctypes.c_uint64()
    _driver.cuMemAllocAsync(ctypes.byref(address), ctypes.c_size_t(values.nbytes), None)
    view = np.ndarray(values.shape, values.dtype, (ctypes.c_char * values.nbytes).from_address(address.value))
    view[...] = values
    return Array(view)
