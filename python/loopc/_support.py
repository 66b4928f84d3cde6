"""The support code of the modules that `--python` writes, whose rules for arguments hold here too."""

from __future__ import annotations

import functools
import types
from typing import Any

from ._native import support


@functools.cache
def load() -> Any:
    module = types.ModuleType("loopc.support")
    exec(compile(support(), "<loopc support>", "exec"), module.__dict__)  # noqa: S102
    return module
