"""NumPy arrays and CPU tensors, as the contiguous memory that is copied to a device and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._native import LaunchError

# How hard NumPy tries to tell whether two views interleave. Beyond it they count as overlapping.
_MOST_WORK: Any = 1_000_000


def _layout(array: Any) -> tuple[object, ...]:
    return array.__array_interface__["data"][0], array.shape, array.strides, array.dtype


def _has_distinct_elements(array: Any) -> bool:
    reach = array.itemsize
    for stride, extent in sorted((abs(stride), extent) for stride, extent in zip(array.strides, array.shape)):
        if extent > 1 and stride < reach:
            return not array.size
        reach += stride * max(extent - 1, 0)
    return True


def _overlap(a: Any, b: Any) -> bool:
    try:
        return bool(np.shares_memory(a, b, max_work=_MOST_WORK))
    except RuntimeError:
        return True


def _check_type(name: str, array: Any) -> None:
    if hasattr(array, "mask"):
        raise TypeError(f"`{name}` is a masked array: pass its `data`, or the result of `filled()`")
    try:
        is_plain = array.dtype.kind in "biufcV" and array.itemsize and not array.dtype.hasobject and array.dtype.descr
    except ValueError:
        # Its fields are out of order or overlap, and the interface would show them as mere bytes.
        is_plain = False
    if not is_plain:
        raise TypeError(f"`{name}` must hold numbers or C structs, not {array.dtype}")


class HostArray:
    """One view of the host's memory, which several arguments may share. It poses as an array on a device."""

    def __init__(self, name: str, view: Any) -> None:
        self.name, self.view, self.dtype, self.is_written = name, view, view.dtype, False
        self.is_copy = not (view.flags.c_contiguous and view.flags.aligned and view.dtype.isnative)
        self.dense = np.array(view, view.dtype.newbyteorder("="), order="C") if self.is_copy else view

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return dict(self.dense.__array_interface__)


class HostArrays:
    """Those of one call. The plan sees where contiguous arrays overlap, but cannot for those that are copied."""

    def __init__(self) -> None:
        self.arrays: dict[tuple[object, ...], HostArray] = {}

    def add(self, name: str, given: Any, is_written: bool) -> HostArray:
        _check_type(name, given)
        view = np.asarray(given)
        if is_written and not view.flags.writeable:
            raise ValueError(f"`{name}` is written, but this array is read-only")
        if is_written and not _has_distinct_elements(view):
            raise ValueError(f"`{name}` is written, but with the strides {view.strides} its elements may share memory")
        # A read-only view may have come first.
        array = self.arrays.get(_layout(view)) or self.arrays.setdefault(_layout(view), HostArray(name, view))
        if is_written:
            array.name, array.view, array.is_written = name, view, True
            array.dense = array.dense if array.is_copy else view
        for other in self.arrays.values():
            is_hidden = other is not array and (array.is_copy or other.is_copy)
            if is_hidden and (array.is_written or other.is_written) and _overlap(view, other.view):
                raise LaunchError(f"`{other.name}` and `{name}` overlap, and one of them is written")
        return array

    def write_back(self) -> None:
        for array in self.arrays.values():
            if array.is_written and array.is_copy:
                array.view[...] = array.dense
