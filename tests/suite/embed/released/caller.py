"""A caller in Python of: loopc kernels.lp --slices --python kernels.py

The argument is `torch` or `cupy`.
"""

import importlib
import sys
import unittest
from typing import Any

import numpy as np

kernels, library = (importlib.import_module(name) for name in ("kernels", sys.argv[1]))
check = unittest.TestCase()


def upload(values: Any, dtype: str) -> Any:
    array = np.array(values, dtype)
    return library.from_numpy(array).cuda() if sys.argv[1] == "torch" else library.asarray(array)


def expect(array: Any, values: Any) -> None:
    check.assertEqual((array.cpu() if sys.argv[1] == "torch" else array.get()).tolist(), values)


A = upload([0] * 6, "float32")
kernels.fill(2, 2, 3, 1.5, A)
kernels.fill_slice(2, 1, 3, 7, A, 1, 2, stream=None)
expect(A, [1.5, 1.5, 0, 7, 1.5, 0])
check.assertRaisesRegex(kernels.LaunchError, "columns <= pitch", kernels.fill, 3, 3, 2, 9, A)
check.assertRaises(ValueError, kernels.fill, 3, 3, 3, 9, A)
check.assertRaises(ValueError, kernels.fill, 1 << 31, 0, 0, 9, A)
check.assertRaises(TypeError, kernels.fill, 2, 2, 3, 9, upload([0] * 6, "float64"))
check.assertTrue(issubclass(kernels.LaunchError, RuntimeError))

counts = upload([0] * 3, "uint32")
check.assertRaisesRegex(kernels.LaunchError, "line 11", kernels.count, upload([2, 0, 3, 2], "int32"), counts)
expect(counts, [1, 0, 2])

weights, x = upload([3, -4], "int8"), upload([[1, 2], [3, 4]], "float64")
out, total = upload([0, 0], "int64"), upload([1], "float64")
kernels.match(True, weights, x, out, total)
expect(out, [-3, 4])
kernels.match(negate=False, weights=weights, x=x, out=out, total=total, n=2, stream=0)
expect(total, [29])

source, to = upload([1, 2, 3, 4], "int16"), upload([0] * 4, "int16")
kernels.shift(by=2, parts=2, from_=source, to=to)
expect(to, [3, 4, 0, 0])
check.assertRaises(kernels.LaunchError, kernels.shift, 2, 2, to, to)
print("all is as released")
