"""A stand-in for the little of CuPy that the tests use."""

from __future__ import annotations

import types
from typing import Any

import fake_driver


class Stream:
    def __init__(self, null: bool = False, non_blocking: bool = False) -> None:
        self.ptr = 0 if null else fake_driver.new_stream()

    def __enter__(self) -> None:
        _streams.append(self)

    def __exit__(self, *_: object) -> None:
        _streams.pop()

    def begin_capture(self) -> None:
        self.graph = fake_driver.Graph()
        self.graph.begin(self.ptr)

    def end_capture(self) -> fake_driver.Graph:
        self.graph.end()
        return self.graph


_streams = [Stream(null=True)]
cuda = types.SimpleNamespace(
    Stream=Stream,
    get_current_stream=lambda device_id=-1: _streams[-1],
    runtime=types.SimpleNamespace(deviceSynchronize=lambda: None),
)


class ndarray:
    interface_reads = 0

    def __init__(self, view: Any) -> None:
        self.view, self.shape, self.strides = view, view.shape, view.strides
        self.dtype, self.itemsize = view.dtype, view.itemsize
        self.data = types.SimpleNamespace(ptr=fake_driver.address_of(view), device_id=0)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        ndarray.interface_reads += 1
        return {**self.view.__array_interface__, "data": (self.data.ptr, False), "stream": _streams[-1].ptr or 1}

    def __getitem__(self, key: Any) -> ndarray:
        return ndarray(self.view[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.view[key] = value

    @property
    def T(self) -> ndarray:
        return ndarray(self.view.T)

    def get(self) -> Any:
        return self.view.copy()


def asarray(values: Any) -> ndarray:
    return ndarray(fake_driver.upload(values))
