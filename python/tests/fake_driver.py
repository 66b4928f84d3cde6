"""Memory, streams and graphs of the mock driver, for the stand-ins for PyTorch and CuPy."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np

driver = ctypes.CDLL("libcuda.so.1")


def upload(values: Any) -> Any:
    """A NumPy view of a copy on the device."""
    address = ctypes.c_uint64()
    driver.cuMemAllocAsync(ctypes.byref(address), ctypes.c_size_t(values.nbytes), None)
    view = np.ndarray(values.shape, values.dtype, (ctypes.c_char * values.nbytes).from_address(address.value))
    view[...] = values
    return view


def address_of(view: Any) -> int:
    return int(view.ctypes.data) if view.size else 0


def new_stream() -> int:
    context, stream = ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    driver.cuStreamCreate(ctypes.byref(stream), 0)
    return stream.value or 0


@contextlib.contextmanager
def pushed(stack: list[Any], item: Any) -> Iterator[None]:
    stack.append(item)
    try:
        yield
    finally:
        stack.pop()


class Graph:
    def __init__(self) -> None:
        self.handle = ctypes.c_void_p()

    def begin(self, stream: int) -> None:
        self.stream = ctypes.c_void_p(stream)
        driver.cuStreamBeginCapture_v2(self.stream, 0)

    def end(self) -> None:
        driver.cuStreamEndCapture(self.stream, ctypes.byref(self.handle))

    def launch(self) -> None:
        driver.cuGraphLaunch(self.handle, None)

    replay = launch
