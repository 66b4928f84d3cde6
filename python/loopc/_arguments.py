"""What the native functions call to judge an argument. Most of it is the support code of `--python`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _support
from ._host import HostArrays

_rules = _support.load()

handle, integer, note_write, part = _rules._handle, _rules._integer, _rules._note_write, _rules._part


def set_part(value: Any, route: tuple[Any, ...]) -> None:
    """`route` is an argument and then the keys that lead into it."""
    _rules._set_part(value, *route)


def require_changeable(name: str, route: tuple[Any, ...]) -> None:
    """Tries the part out by giving it the value that it has. A field that is only written need not exist yet."""
    owner, key = part(name, *route[:-1], optional=True), route[-1]
    is_missing = isinstance(key, str) and not (key in owner if isinstance(owner, Mapping) else hasattr(owner, key))
    if is_missing and (isinstance(owner, dict) or hasattr(owner, "__dict__") or hasattr(type(owner), key)):
        return
    try:
        set_part(part(name, *route, optional=True), route)
    except (AttributeError, TypeError, ValueError) as error:
        holder = "a dictionary or an object whose fields can be set" if isinstance(key, str) else "a list"
        raise TypeError(
            f"`{name}` is written, so it must be in {holder}, not in this {type(owner).__name__}"
        ) from error


@functools.cache
def _torch_stream_getter() -> Callable[[int], int]:
    torch = sys.modules["torch"]
    # The public way makes a `Stream`, which takes about as long as a launch.
    fast: Callable[[int], int] | None = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return fast or (lambda gpu: int(torch.cuda.current_stream(gpu).cuda_stream))


def torch_stream(gpu: int) -> int:
    return _torch_stream_getter()(gpu)


def cupy_stream(gpu: int) -> int:
    stream: int = sys.modules["cupy"].cuda.get_current_stream(gpu).ptr
    return stream


class Found(NamedTuple):
    """An accepted array. Its shape counts the plan's elements."""

    address: int
    shape: tuple[int, ...]
    # "host", "torch", "cupy" or "foreign".
    kind: str
    base_class: type | None = None
    gpu: int | None = None
    stream: int | None = None


def _judged(name: str, owner: Any, elements: Any, is_written: bool) -> Any:
    """`elements` names a type, or is a struct's numbers, its bytes and the bytes of one of the plan's elements."""
    if isinstance(elements, str):
        return _rules._Array(name, owner, elements, is_written)
    return _rules._structs(name, owner, *elements, is_written)


def _as_numpy(name: str, tensor: Any, is_written: bool) -> Any:
    plain = _rules._plain_tensor(name, tensor, is_written)
    try:
        return plain.numpy()
    except (RuntimeError, TypeError) as error:
        raise TypeError(
            f"`{name}` is a tensor of {tensor.dtype} on {tensor.device}, which loopc cannot take"
        ) from error


class Arrays:
    """The arrays of one call that the native function does not recognize."""

    def __init__(self) -> None:
        self.on_host = HostArrays()
        self.written_cpu_tensors: list[Any] = []

    def add(self, name: str, owner: Any, elements: Any, is_written: bool) -> Found:
        is_tensor = _rules._is_of_torch(owner, "Tensor")
        if is_tensor and not owner.is_cuda:
            self.written_cpu_tensors += [owner] if is_written else []
            owner, is_tensor = _as_numpy(name, owner, is_written), False
        if isinstance(owner, np.ndarray):
            array = _judged(name, self.on_host.add(name, owner, is_written), elements, is_written)
            return Found(array.address, array.shape, "host")
        if not is_tensor and not hasattr(owner, "__cuda_array_interface__"):
            raise TypeError(f"`{name}` must be a NumPy, PyTorch or CuPy array, not {type(owner).__name__}")
        array = _judged(name, owner, elements, is_written)
        if is_tensor:
            return Found(array.address, array.shape, "torch", sys.modules["torch"].Tensor, owner.get_device())
        if (cupy_class := getattr(sys.modules.get("cupy"), "ndarray", None)) in type(owner).__mro__:
            return Found(array.address, array.shape, "cupy", cupy_class, owner.data.device_id)
        return Found(array.address, array.shape, "foreign", stream=array.current_stream())

    def write_back(self) -> None:
        self.on_host.write_back()
        for tensor in self.written_cpu_tensors:
            note_write(tensor)
