"""C's arithmetic and jumps."""

from __future__ import annotations

import ctypes
import math
import operator
import os
import struct
from collections.abc import Callable


class LaunchError(RuntimeError):
    """A condition that the kernels rest on is false, a subscript left its array, or CUDA failed."""


def _wrap(value: int, code: str) -> int:
    """Converts to the integer type that has this code in `struct`."""
    half = 1 << (8 * struct.calcsize(code) - 1)
    return (value + half) % (2 * half) - half if code.islower() else value % (2 * half)


def _whole(value: float) -> int:
    return int(value) if math.isfinite(value) else 0


def _single(value: float) -> float:
    return ctypes.c_float(value).value


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise LaunchError("an integer is divided by zero")
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _remainder(a: int, b: int) -> int:
    return a - _quotient(a, b) * b


def _ratio(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _math(name: str, code: str, *arguments: float) -> float:
    """Calls the C library, which returns NaN or infinity where Python's `math` raises."""
    kind = ctypes.c_float if code == "f" else ctypes.c_double
    function = ctypes.CDLL("ucrtbase" if os.name == "nt" else "libm.so.6")[name]
    function.restype = kind
    return float(function(*map(kind, arguments)))


def _value(operand: _Size | int) -> int | None:
    return operand.value if isinstance(operand, _Size) else operand


def _arithmetic(operation: Callable[[int, int], int], divides: bool = False) -> Callable[[_Size, _Size | int], _Size]:
    def apply(left: _Size, right: _Size | int) -> _Size:
        a, b = left.value, _value(right)
        return _Size(None if a is None or b is None or (divides and b == 0) else operation(a, b))

    return apply


def _comparison(operation: Callable[[int, int], bool]) -> Callable[[_Size, _Size | int], bool]:
    def apply(left: _Size, right: _Size | int) -> bool:
        a, b = left.value, _value(right)
        return a is not None and b is not None and operation(a, b)

    return apply


class _Size:
    """A 64-bit integer that turns invalid instead of overflowing, and then makes every comparison false."""

    __slots__ = ("value",)

    def __init__(self, value: int | None) -> None:
        self.value = value if value is not None and abs(value) < 1 << 63 else None

    def get(self) -> int:
        if self.value is None:
            raise LaunchError("a size does not fit 63 bits")
        return self.value

    def bits(self) -> int:
        return -(1 << 63) if self.value is None else self.value

    def power_of_two_above(self) -> _Size:
        return self if self.value is None else _Size(1 << max(self.value - 1, 0).bit_length())

    __add__ = _arithmetic(operator.add)
    __sub__ = _arithmetic(operator.sub)
    __mul__ = _arithmetic(operator.mul)
    __truediv__ = _arithmetic(_quotient, divides=True)
    __mod__ = _arithmetic(_remainder, divides=True)
    __lshift__ = _arithmetic(lambda a, count: a << count % 64)
    __rshift__ = _arithmetic(lambda a, count: a >> count % 64)
    __and__ = _arithmetic(operator.and_)
    __or__ = _arithmetic(operator.or_)
    __xor__ = _arithmetic(operator.xor)
    min = _arithmetic(min)
    max = _arithmetic(max)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    equals = _comparison(operator.eq)
    differs = _comparison(operator.ne)


class _Scope(Exception):
    """Raising it goes on after its `with` statement."""

    def __enter__(self) -> Exception:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        return error is self


def _half_bits(value: float) -> int:
    return int(struct.unpack("H", struct.pack("e", value))[0])


def _divisor(value: int, code: str) -> bytes:
    """A positive divisor, with the constants that turn a division by it into a multiplication."""
    value, bits = max(value, 1), 8 * struct.calcsize(code)
    shift = (value - 1).bit_length()
    return struct.pack(f"{code}{code.upper()}i0{code}", value, (((1 << shift) - value) << bits) // value + 1, shift)
