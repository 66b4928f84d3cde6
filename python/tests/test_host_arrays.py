"""Calls on NumPy arrays, which hold on every device."""

import signal
import threading
import time
import types
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import common
import numpy as np
from numpy.testing import assert_array_equal

import loopc

kernels = common.kernels()


def floats(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 97


def unaligned(values: Any) -> Any:
    array = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


# Each gives a 5 by 7 view of the array that it also returns.
LAYOUTS: dict[str, Callable[[Any], tuple[Any, Any]]] = {
    "contiguous": lambda whole: (whole.ravel()[3:38].reshape(5, 7), whole),
    "Fortran": lambda whole: ((own := np.asfortranarray(whole[:5, :7])), own),
    "strided": lambda whole: (whole[1:11:2, ::3], whole),
    "reversed": lambda whole: (whole[6:1:-1, 9:2:-1], whole),
    "transposed": lambda whole: (whole[2:9, 4:9].T, whole),
    "unaligned": lambda whole: ((own := unaligned(whole[:5, :7])), own),
    "byte-swapped": lambda whole: ((own := whole[:5, :7].astype(">i4")), own),
}


class Getting(np.ndarray[Any, Any]):
    def get(self) -> Any:
        return np.asarray(self)


class HostArrays(unittest.TestCase):
    def assert_refused(self, kind: type[Exception], text: str, function: Any, *arguments: Any, **keywords: Any) -> None:
        arrays = [it for it in arguments if isinstance(it, np.ndarray)]
        before = [it.tobytes() for it in arrays]
        with self.subTest(text):
            self.assertRaisesRegex(kind, text, function, *arguments, **keywords)
            self.assertEqual([it.tobytes() for it in arrays], before)

    def test_sizes_come_from_shapes_or_keywords(self) -> None:
        for n, m in [(3, 4), (130, 70), (1, 1), (2, 0), (0, 5)]:
            A, sums = floats(n, m), np.full((3, n), -1, np.float32)
            self.assertIsNone(kernels.rowsum(A, sums[0]))
            kernels.rowsum(sums=sums[1], A=A, n=None)
            kernels.rowsum(A.ravel(), sums[2], m=np.int64(m))
            assert_array_equal(sums, [A.sum(axis=1)] * 3)

    def test_every_layout_is_read_and_written(self) -> None:
        for name, layout in LAYOUTS.items():
            with self.subTest(name):
                A, (B, whole), (want, expected) = (
                    layout(np.arange(252, dtype=np.int32).reshape(12, 21))[0],
                    *(layout(-np.arange(252, dtype=np.int32).reshape(12, 21)) for _ in range(2)),
                )
                kernels.inner(A, B)
                want[1:, 1:] = (A + 100 * np.arange(5)[:, None] + np.arange(7))[1:, 1:]
                assert_array_equal(whole, expected)

    def test_an_input_may_be_broadcast_and_read_only(self) -> None:
        sums = np.zeros(4, np.float32)
        kernels.rowsum(np.broadcast_to(floats(3), (4, 3)), sums)
        assert_array_equal(sums, [3] * 4)

    def test_wrong_arrays_are_named(self) -> None:
        A, sums, frozen = floats(3, 4), floats(3), floats(3)
        frozen.flags.writeable = False
        wrong: list[tuple[type[Exception], str, Any]] = [
            (TypeError, "must have float32 elements, not float64", np.ones(3)),
            (TypeError, "must have float32 elements, not int32", np.ones(3, np.int32)),
            (TypeError, "must hold numbers or C structs, not object", np.ones(3, object)),
            (TypeError, "must hold numbers or C structs, not datetime64", np.ones(3, "M8[ns]")),
            (TypeError, "is a masked array", np.ma.array(sums)),
            (TypeError, "must be a NumPy, PyTorch or CuPy array, not list", [0, 0, 0]),
            (TypeError, "must be a NumPy, PyTorch or CuPy array, not NoneType", None),
            (ValueError, r"has the shape \(4,\), but these sizes need \(3,\)", floats(4)),
            (ValueError, "is written, but this array is read-only", frozen),
            (
                ValueError,
                r"is written, but with the strides \(0,\)",
                np.lib.stride_tricks.as_strided(sums, strides=[0]),
            ),
        ]
        for kind, text, array in wrong:
            self.assert_refused(kind, f"`sums` {text}", kernels.rowsum, A, array)
        self.assert_refused(ValueError, "`A` must have 2 dimensions, or `m`", kernels.rowsum, floats(12), sums)
        self.assert_refused(ValueError, r"`A` has the shape \(3, 2, 2\)", kernels.rowsum, floats(3, 2, 2), sums, m=4)
        self.assert_refused(ValueError, r"`A` .* need at least \(12,\)", kernels.rows, 3, 4, 4, floats(11))

    def test_wrong_scalars_and_calls_are_named(self) -> None:
        x, y, out = floats(3), floats(3), np.zeros(3, np.uint64)
        self.assert_refused(TypeError, "`a` must be a real number, not str", kernels.scale, "2", x, y)
        self.assert_refused(TypeError, "`n` must be an integer, not float", kernels.scale, 2, x, y, n=3.0)
        self.assert_refused(ValueError, "`n` is 2147483648, which does not fit", kernels.scale, 2, x, y, n=2**31)
        self.assert_refused(ValueError, "`max` is -1, which does not fit", kernels.lambda_, -1, 0, 0, out)
        usage = r"scale\(a, x, y, \*, n=None, stream=None\) "
        self.assert_refused(TypeError, usage + "takes 3 positional arguments, but got 4", kernels.scale, 3, 2, x, y)
        self.assert_refused(TypeError, usage + "got no value for `y`", kernels.scale, 2, x)
        self.assert_refused(TypeError, usage + "got two values for `a`", kernels.scale, 2, x, y, a=2)
        self.assert_refused(TypeError, usage + "has no parameter `b`", kernels.scale, 2, x, y, b=2)

    def test_names_and_ranges(self) -> None:
        out = np.zeros(3, np.uint64)
        kernels.lambda_(2**64 - 1, -128, np.True_, out)
        self.assertEqual(out.tolist(), [2**64 - 1, 0, 1])
        kernels["lambda"](max=5, stream_2=127, in_=False, out=out)
        self.assertEqual(out.tolist(), [5, 255, 0])

    def test_overlapping_arguments_are_named(self) -> None:
        whole, overlap = floats(12), "`x` and `y` overlap"
        self.assert_refused(loopc.LaunchError, overlap, kernels.scale, 2, whole[1:], whole[:-1])
        self.assert_refused(loopc.LaunchError, overlap, kernels.scale, 2, whole[::-1], whole)
        self.assert_refused(loopc.LaunchError, overlap, kernels.scale, 2, whole[2::2], whole[:-2:2])
        self.assert_refused(
            loopc.LaunchError, "`low` and `high` overlap", kernels.split, 6, floats(6), *[whole[::2]] * 2
        )

    def test_arguments_may_share_an_array_where_c_would_agree(self) -> None:
        whole, expected = floats(12), floats(12)
        kernels.scale(2, whole, whole)
        kernels.scale(3, whole[::3], whole[::3])
        kernels.scale(5, whole[::2], whole[1::2])
        expected *= 2
        expected[::3] *= 3
        expected[1::2] = 5 * expected[::2]
        assert_array_equal(whole, expected)
        # The pointers reach further than the loop does.
        kernels.split(3, whole[9:], whole, whole[5:])
        expected[:3], expected[5:8] = expected[9:] - 1, expected[9:] + 1
        assert_array_equal(whole, expected)

    def test_overlap_runs_in_order_if_that_is_allowed(self) -> None:
        source = "void next(int n, const int *x, int *y) { for (int i = 0; i < n; i++) y[i] = x[i] + 1; }"
        whole = np.zeros(6, np.int32)
        loopc.compile(source, allow_serial=True, device=common.DEVICE).next(5, whole, whole[1:])
        assert_array_equal(whole, range(6))

    def test_a_slice_takes_its_bounds_last(self) -> None:
        source = "void mark(int n, int A[n]) { for (int i = 0; i < n; i++) A[i] = i; }"
        mark_slice, A = loopc.compile(source, slices=True, device=common.DEVICE).mark_slice, np.zeros(6, np.int32)
        if common.DEVICE == "serial":
            self.assert_refused(loopc.LaunchError, "is a slice", mark_slice, A, 2, 5)
        else:
            mark_slice(A, 2, 5)
            assert_array_equal(A, [0, 0, 2, 3, 4, 0])

    def test_a_failed_run_writes_nothing(self) -> None:
        index = np.array([1, 3], np.int32)
        self.assert_refused(loopc.LaunchError, "line 23", kernels.gather, index, floats(3), floats(2))
        if common.DEVICE != "serial":
            self.assert_refused(loopc.LaunchError, "m <= pitch", kernels.rows, 3, 4, 2, floats(12))

    def test_structs_tables_globals_and_results(self) -> None:
        common.call_as_for_a_generated_module(lambda array: array.view(Getting))

    def test_what_is_written_on_the_host_must_be_changeable(self) -> None:
        shapes, offsets = common.shapes(), np.zeros(4, np.int32)
        text = "`calls` is written, so it must be in a list"
        for calls in (7, (7,)):
            arguments = (2, floats(2), floats(2), None, calls, 3, offsets)
            self.assert_refused(TypeError, text if calls != 7 else "`calls`", shapes.amplify, *arguments)
        now, next_ = floats(2), floats(2)
        fields = {"size": (1, 2), "sweeps": 1, "bias": None, "now": now, "next": next_}
        self.assert_refused(TypeError, r"`f\.\w+` is written", shapes.relax, types.MappingProxyType(fields), 1)
        assert_array_equal(next_, floats(2))
        shapes.relax(fields, 1)
        self.assertTrue(fields["now"] is next_ and fields["sweeps"] == 2)

    def test_threads_share_a_function(self) -> None:
        def total(factor: int) -> Any:
            sums = np.zeros(9, np.float32)
            kernels.rowsum(factor * floats(9, 300), sums)
            return sums

        with ThreadPoolExecutor(4) as pool:
            assert_array_equal(list(pool.map(total, range(16))), [at * floats(9, 300).sum(axis=1) for at in range(16)])

    def test_ctrl_c_ends_a_long_run(self) -> None:
        cells, spare = np.zeros((2, 40), np.int64)
        common.count_to()(3, cells, spare)
        # The timer's thread runs only if the call releases the GIL.
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        previous, start = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        self.assertRaises(KeyboardInterrupt, common.count_to(), 2**62, cells, spare)
        self.assertLess(time.monotonic() - start, 20)
        assert_array_equal(cells, [3] * 40)
