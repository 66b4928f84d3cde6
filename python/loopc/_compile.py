"""Compiling, with the programs that this process has already compiled."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING

from . import _devices, _options
from ._kernels import Kernels
from ._native import Program

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_KEPT = 64
# The one that was used last comes last.
_programs: dict[object, Program] = {}


class CompileWarning(UserWarning):
    """A program compiles, but may not run as its author hopes. The text is the compiler's diagnostic."""

    __module__ = "loopc"


def compile(source: str, *, device: _devices.Name = "auto", **options: Unpack[_options.Options]) -> Kernels:
    """Compiles C source, and returns its entry points as functions.

    `device` is "cuda", "emulate", "serial", or "auto" for the first of these that is available. The other keywords are
    the command's compile options, which `Options` lists. A refused program raises `CompileError`.
    """
    if not isinstance(source, str):
        raise TypeError(f"`source` must be C as a string, not {type(source).__name__}: `loopc.load` takes a path")
    return _kernels(source, "", device, options)


def load(
    path: str | os.PathLike[str], *, device: _devices.Name = "auto", **options: Unpack[_options.Options]
) -> Kernels:
    """Compiles a source file, as `compile` does a string. A missing one raises `FileNotFoundError`."""
    os.stat(path)
    return _kernels(None, os.fspath(path), device, options)


def _kernels(text: str | None, path: str, device: _devices.Name, options: _options.Options) -> Kernels:
    _devices.check_name(device)
    arguments = (text, path, *_options.translate(options), device == "serial")
    key = (arguments, os.getcwd())
    program = _programs.pop(key, None)
    if program is None or not program.is_current():
        try:
            program = Program(*arguments)
        except ValueError as error:
            raise ValueError(_options.reworded(str(error))) from None
    _programs[key] = program
    for old in list(_programs)[:-_MOST_KEPT]:
        _programs.pop(old, None)
    for warning in program.warnings:
        warnings.warn(warning.removeprefix("warning: "), CompileWarning, stacklevel=3)
    _devices.require(device)
    return Kernels(program, device)
