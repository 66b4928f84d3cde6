"""What `loopc explain` says, for a terminal or a notebook."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from typing import Any

from ._native import Program


class Explanation:
    """Each loop's verdict and mapping and, with sizes, each launch. It prints as text, and a notebook draws it."""

    def __init__(self, text: str, html: str) -> None:
        self.text, self.html = text, html

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        return self.html


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The numbers and arrays in an argument, under the names that the command gives them."""
    if isinstance(value, Mapping) or (hasattr(value, "__dict__") and not hasattr(value, "shape")):
        for field, part in (value if isinstance(value, Mapping) else vars(value)).items():
            yield from _leaves(f"{name}.{field}", part)
    elif isinstance(value, (list, tuple)) and "." in name:
        for at, part in enumerate(value):
            yield from _leaves(f"{name}[{at}]", part)
    else:
        yield name, value


def _word(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return ",".join(map(_word, value))
    if isinstance(value, numbers.Integral):
        return str(int(value))
    return str(value).lower()


def explain(program: Program, function: str | None, arguments: Mapping[str, Any], multiprocessors: int) -> Explanation:
    if not 1 <= multiprocessors <= 65535:
        raise ValueError(f"`multiprocessors` must be from 1 to 65535, not {multiprocessors}")
    leaves = [leaf for name, value in arguments.items() for leaf in _leaves(name, value)]
    words = [(name, _word(value)) for name, value in leaves if not getattr(value, "shape", ())]
    shapes = [(name, tuple(value.shape)) for name, value in leaves if getattr(value, "shape", ())]
    return Explanation(*program.explain(function, words, shapes, multiprocessors))
