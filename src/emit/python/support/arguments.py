"""Tests the arguments of a call, and takes them apart."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from .arithmetic import _Size, _wrap


class DeviceArray(Protocol):
    """A PyTorch tensor on a GPU, a CuPy array, or anything else with their interface."""

    @property
    def __cuda_array_interface__(self) -> Any: ...


def _integer(name: str, value: Any, code: str) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"`{name}` must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if number != _wrap(number, code):
        raise ValueError(f"`{name}` is {number}, which does not fit its C type")
    return number


def _is_of_torch(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), kind, ()))


_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}


def _plain_tensor(name: str, tensor: Any, is_written: bool) -> Any:
    """The tensor without its gradient, unless its memory does not hold just what it shows."""
    if str(tensor.layout) != "torch.strided":
        raise TypeError(f"`{name}` must be a dense tensor, not {tensor.layout}")
    if tensor.is_neg():
        raise ValueError(f"`{name}` is a view that is negated lazily: pass its `resolve_neg()`")
    if tensor.is_conj():
        raise ValueError(f"`{name}` is a view that is conjugated lazily: pass its `resolve_conj()`")
    if tensor.requires_grad and is_written:
        raise RuntimeError(f"`{name}` is written, but it requires gradients: pass its `detach()`")
    return tensor.detach() if tensor.requires_grad else tensor


def _note_write(tensor: Any) -> None:
    """Lets autograd see that a tensor which it saved for the backward pass has changed."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


class _Array:
    """An argument that has the right element type and is contiguous."""

    # Whether it is also passed for an array that is written, so that the kernels must read a copy.
    needs_copy = False

    def __init__(self, name: str, owner: Any, dtype: str, is_written: bool) -> None:
        if _is_of_torch(owner, "Tensor"):
            # The interface leaves out a pending negation, and fails for some types and layouts.
            if str(owner.dtype) != f"torch.{dtype}":
                raise TypeError(f"`{name}` must have {dtype} elements, not {owner.dtype}")
            owner = _plain_tensor(name, owner, is_written)
        interface = getattr(owner, "__cuda_array_interface__", None)
        if interface is None:
            raise TypeError(f"`{name}` must be a PyTorch or CuPy array on a GPU, not this {type(owner).__name__}")
        order, kind, width = interface["typestr"][0], interface["typestr"][1], int(interface["typestr"][2:])
        found = "bool" if kind == "b" else _KINDS.get(kind, kind) + str(8 * width)
        if found != dtype or order == ">":
            raise TypeError(f"`{name}` must have {dtype} elements, not {getattr(owner, 'dtype', interface['typestr'])}")
        self.name, self.owner, self.is_written, self.stream = name, owner, is_written, interface.get("stream")
        self.shape: tuple[int, ...] = tuple(interface["shape"])
        self.length, self.width = math.prod(self.shape), width
        self.address: int = interface["data"][0] or 0
        for axis, stride in enumerate(interface.get("strides") or ()):
            if self.length and self.shape[axis] > 1 and stride != width * math.prod(self.shape[axis + 1 :]):
                raise ValueError(f"`{name}` must be contiguous in row-major order")
        if self.length and not self.address:
            raise ValueError(f"`{name}` has no memory")
        if kind in "biuf" and self.address % width:
            raise ValueError(f"`{name}` must be aligned to {width} bytes")
        if is_written and interface["data"][1]:
            raise ValueError(f"`{name}` is written, but this array is read-only")

    @classmethod
    def none(cls, name: str, address: int = 0) -> _Array:
        """A null pointer, or a cell of the launcher's own."""
        array = cls.__new__(cls)
        array.name, array.owner, array.is_written, array.stream = name, None, False, None
        array.shape, array.length, array.width, array.address = (0,), 0, 1, address
        return array

    def extent(self, axis: int, rank: int) -> int:
        if self.owner is not None and len(self.shape) != rank:
            raise ValueError(f"`{self.name}` stands for a table of rows, so its shape cannot be {self.shape}")
        return self.shape[axis] if self.owner is not None else 0

    def require(self, extents: Sequence[_Size], may_be_longer: bool) -> None:
        """An array of several dimensions may arrive flat, and a flat one in any shape."""
        shape = tuple(extent.get() for extent in extents)
        if len(shape) == 1 or len(self.shape) == 1:
            fits = self.length >= math.prod(shape) if may_be_longer else self.length == math.prod(shape)
        elif may_be_longer:
            fits = self.shape[1:] == shape[1:] and self.shape[:1] >= shape[:1]
        else:
            fits = self.shape == shape
        if not fits:
            wanted = f"at least {shape}" if may_be_longer else shape
            raise ValueError(f"`{self.name}` has the shape {self.shape}, but these sizes need {wanted}")

    def rows(self, row: Sequence[_Size]) -> int:
        elements = math.prod(max(extent.get(), 0) for extent in row)
        return self.length // elements if elements else 1 << 44

    def current_stream(self) -> int | None:
        if _is_of_torch(self.owner, "Tensor"):
            return int(sys.modules["torch"].cuda.current_stream(self.owner.device).cuda_stream)
        # The interface has 1 for the default stream.
        return 0 if self.stream == 1 else self.stream

    def note_write(self) -> None:
        if self.is_written and _is_of_torch(self.owner, "Tensor"):
            _note_write(self.owner)


def _list_numbers(fields: Sequence[Any], numbers: list[tuple[int, str]], offset: int) -> int:
    """Appends the offset and type of each number in a structured type's `descr`, and returns the offset after them."""
    for _, kind, *shape in fields:
        for _ in range(math.prod(shape[0]) if shape else 1):
            if not isinstance(kind, str):
                offset = _list_numbers(kind, numbers, offset)
                continue
            width = int(kind[2:])
            parts = [(0, f"f{width // 2}"), (width // 2, f"f{width // 2}")] if kind[1] == "c" else [(0, kind[1:])]
            numbers += [(offset + start, kind[0].strip("<|") + code) for start, code in parts if kind[1] != "V"]
            offset += width
    return offset


def _structs(name: str, owner: Any, numbers: list[tuple[int, str]], size: int, width: int, is_written: bool) -> _Array:
    """An array of structs of `size` bytes, as one with a further axis of elements of `width` bytes.

    It has a structured or complex type with the struct's layout, or a last axis of the struct's numbers or bytes.
    """
    plain = _plain_tensor(name, owner, is_written) if _is_of_torch(owner, "Tensor") else owner
    interface = getattr(plain, "__cuda_array_interface__", {"typestr": "|u1"})
    kind, own = interface["typestr"][1], int(interface["typestr"][2:])
    array = _Array(name, owner, "bool" if kind == "b" else _KINDS.get(kind, kind) + str(8 * own), is_written)
    described = interface.get("descr") if kind == "V" else None
    found: list[tuple[int, str]] = []
    _list_numbers([(0, described or interface["typestr"], (size // own,))], found, 0)
    is_raw = interface["typestr"][1:] == "u1" or not found
    outer = array.shape if own == size else array.shape[:-1]
    if (found != numbers and not is_raw) or (own != size and array.shape[-1:] != (size / own,)):
        raise TypeError(f"`{name}` must hold structs of {size} bytes, with these offsets and types: {numbers}")
    if array.address % width:
        raise ValueError(f"`{name}` must be aligned to {width} bytes")
    array.shape, array.width = (*outer, size // width), width
    array.length = math.prod(array.shape)
    return array


def _part(name: str, whole: Any, *keys: str | int, optional: bool = False) -> Any:
    """A field of a dictionary or of any other object, or an element of a list."""
    for key in keys:
        if whole is None and optional:
            return None
        try:
            whole = whole[key] if isinstance(key, int) or isinstance(whole, Mapping) else getattr(whole, key)
        except (AttributeError, LookupError, TypeError) as error:
            raise TypeError(f"`{name}` lacks {key!r}: pass a dictionary or an object with the C fields") from error
    return whole


def _set_part(value: Any, whole: Any, *keys: str | int) -> None:
    owner, key = _part("an argument", whole, *keys[:-1], optional=True), keys[-1]
    if isinstance(owner, (int, float, complex)) and key in ("real", "imag"):
        _set_part(complex(value, owner.imag) if key == "real" else complex(owner.real, value), whole, *keys[:-1])
    elif owner is not None and isinstance(key, str) and not isinstance(owner, Mapping):
        setattr(owner, key, value)
    elif owner is not None:
        operator.setitem(owner, key, value)


def _implied(name: str, *extents: tuple[_Array, int, int, int]) -> int:
    """A size, from the first array that has its rank. Each extent is (array, rank, axis, what it adds to the size)."""
    for array, rank, axis, added in extents:
        if len(array.shape) == rank:
            return array.shape[axis] - added
    for array, rank, _, added in extents:
        if rank == 1:
            return array.length - added
    array, rank = extents[0][:2]
    raise ValueError(f"`{array.name}` must have {rank} dimensions, or `{name}` must be given")


def _overlap(regions: Sequence[tuple[_Array, _Size, bool]]) -> str | None:
    """Names two arrays that share a byte, one of which is written. Each region is (array, bytes, is written)."""
    spans = [(it.name, it.address, it.address + size.get(), is_written) for it, size, is_written in regions]
    for at, (name, start, end, is_written) in enumerate(spans):
        for other, other_start, other_end, other_is_written in spans[at + 1 :]:
            if (is_written or other_is_written) and max(start, other_start) < min(end, other_end):
                return f"`{name}` and `{other}` overlap, and one of them is written"
    return None
