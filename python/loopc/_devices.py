"""Finding the device that a name stands for."""

from __future__ import annotations

import contextlib
import functools
import warnings
from typing import Literal, get_args

from . import _native, _support

Name = Literal["auto", "cuda", "emulate", "serial"]


def check_name(name: object) -> None:
    if name not in get_args(Name):
        raise ValueError(f"`device` must be one of {', '.join(map(repr, get_args(Name)))}, not {name!r}")


@functools.cache
def _load_nvrtc() -> None:
    """Only Python knows its `sys.path`. An NVRTC that has been loaded from there is then found by its bare name."""
    support = _support.load()
    with contextlib.suppress(support.LaunchError):
        support._nvrtc(support._query(support.ctypes.c_int, "cuDriverGetVersion").value // 1000)


def require(name: Name) -> None:
    """Fails if the machine lacks what the device needs. `auto` is left open, so that compiling starts no driver."""
    if name == "cuda":
        _load_nvrtc()
    _native.require_device(name)


@functools.cache
def _first_available() -> tuple[str, str | None]:
    _load_nvrtc()
    return _native.first_available()


def resolve(name: Name) -> str:
    return _first_available()[0] if name == "auto" else name


def choose(name: Name) -> str:
    """The device of a function's first call, with a warning if it is much slower than the caller may expect."""
    if name == "auto" and (cause := _first_available()[1]):
        warnings.warn(f"running on device={resolve(name)!r}, since {cause}", RuntimeWarning, stacklevel=2)
    return resolve(name)
