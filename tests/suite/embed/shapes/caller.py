"""Calls the module of shapes.c. The argument is `torch` or `cupy`."""

import importlib
import sys
import types
import unittest
from typing import Any

import numpy as np

kernels, library = (importlib.import_module(name) for name in ("kernels", sys.argv[1]))
check = unittest.TestCase()
is_torch = sys.argv[1] == "torch"


def upload(values: Any, dtype: Any) -> Any:
    array = np.array(values, dtype)
    return library.from_numpy(array).cuda() if is_torch else library.asarray(array)


def download(array: Any) -> Any:
    return array.cpu().numpy() if is_torch else array.get()


def expect(array: Any, values: Any) -> None:
    check.assertEqual(download(array).tolist(), values)


out = upload([0, 0, 0], "i4")
check.assertEqual(kernels.walk(upload([1, 2, 3, 4], "i4"), 3, out), 6)
expect(out, [2, 4, 6])

fields = [("x", "f4"), ("v", "f4"), ("hits", "i2"), ("energy", "f8"), ("phase", "c8")]
particle = np.dtype(fields, align=True)
start = np.array([(1, 2, 3, 4, 5 + 6j), (0, 0, 0, 0, 0)], particle)
# PyTorch has no structured types.
particles = upload(start.view("u1").reshape(2, -1), "u1") if is_torch else upload(start, particle)
check.assertEqual(kernels.move(2, particles, {"scale": 2, "shift": 1}), {"count": 1, "total": 4})
check.assertEqual(download(particles).view(particle).ravel()[0].tolist(), (6, 2, 4, 4, -6 + 5j))
with check.assertRaisesRegex(TypeError, "structs of 32 bytes"):
    kernels.move(2, upload(np.zeros((2, 8)), "f4"), {"scale": 2, "shift": 1})

a, b = upload([1, 2], "f4"), upload([0, 0], "f4")
field = types.SimpleNamespace(size=(1, 2), sweeps=1, bias=None, now=a, next=b)
kernels.relax(field, 1)
field.bias = upload([10, 20], "f4")
kernels.relax(field, 2)
check.assertTrue(field.sweeps == 4 and field.now is b and field.next is a)
expect(b, [33, 32])
with check.assertRaisesRegex(TypeError, "lacks"):
    kernels.relax({}, 1)

to = upload(np.zeros((2, 3)), "f4")
kernels.flip(2, 2, upload([[1, 2], [3, 4]], "f4"), to)
expect(to, [[0, 0, 0], [2, 1, 0]])

y, calls = upload([0, 0], "f4"), [7]
kernels.amplify(2, upload([1, 2], "f4"), y, None, calls, 3, upload([10, 20, 30, 40], "i4"))
expect(y, [13, 26])
check.assertEqual(calls, [8])

numbers = upload(np.arange(6) + 1j, "c16")
kernels.mirror(upload([2, 3], "i4"), numbers, numbers)
expect(numbers, [re - 1j for re in (0, 3, 1, 4, 2, 5)])

halves = upload([4, 6], "f2")
kernels.halve(2, halves, halves)
expect(halves, [3, 4])
with check.assertRaisesRegex(kernels.LaunchError, "overlap"):
    kernels.shift(2, y, y)
print("all agree")
