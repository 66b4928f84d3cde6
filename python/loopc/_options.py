"""The compile options, from keywords to the words that the command takes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict


class Options(TypedDict, total=False):
    """The keywords of `compile` and `load`. Each is the command's option of that name."""

    function: str | Iterable[str] | None
    include: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
    define: str | Iterable[str] | Mapping[str, object] | None
    other_files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
    mapping: str | None
    map: str | Mapping[str, str] | None
    block: int | str | Sequence[int] | None
    work: int | None
    tile: int | str | Sequence[int] | None
    max_grid: int | None
    allow_serial: bool
    strict_fp: bool
    unchecked: bool
    slices: bool


_SWITCHES = ("allow_serial", "strict_fp", "unchecked", "slices")
_SHORT = {"include": "-I", "define": "-D"}


def _texts(name: str, value: Any) -> list[str]:
    """The values of an option that may be repeated."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, (str, bytes)) else [value]
    if not all(isinstance(it, (str, os.PathLike)) for it in values):
        raise TypeError(f"`{name}` must be a string or a list of them, not {value!r}")
    return [os.fspath(it) for it in values]


def _pair(name: str, value: object) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


def _values(name: str, value: Any) -> list[str]:
    if name in ("define", "map") and isinstance(value, Mapping):
        return [_pair(*item) for item in value.items()]
    if name in ("function", "include", "define", "map"):
        return _texts(name, value)
    if name in ("block", "tile") and isinstance(value, (tuple, list)):
        return ["x".join(map(str, value))]
    return [str(value)]


def translate(options: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The further source files, and the words."""
    files: list[str] = []
    words: list[str] = []
    for name, value in sorted(options.items()):
        flag = _SHORT.get(name, "--" + name.replace("_", "-"))
        if name not in Options.__annotations__:
            raise TypeError(f"there is no option `{name}`: there are device, {', '.join(Options.__annotations__)}")
        if value is None:
            continue
        if name == "other_files":
            files = _texts(name, value)
        elif name in _SWITCHES:
            words += [flag] if value else []
        else:
            words += [f"{flag}={text}" for text in _values(name, value)]
    return tuple(files), tuple(words)


def reworded(complaint: str) -> str:
    """The command's complaint, with each option spelled as its keyword."""
    return re.sub(r"'--([a-z-]+) <.*?>'", lambda found: f"`{found[1].replace('-', '_')}`", complaint)
