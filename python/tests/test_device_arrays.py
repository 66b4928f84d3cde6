"""Calls on PyTorch's and CuPy's arrays, or on their stand-ins.

A function examines an array closely only until it knows its kind. So refusals come after a call that succeeded.
"""

import contextlib
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import common
import numpy as np
from numpy.testing import assert_array_equal

import loopc


def floats(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 97


class Foreign:
    """An array of a library that loopc does not know."""

    def __init__(self, owner: Any, **changes: Any) -> None:
        self.owner, self.__cuda_array_interface__ = owner, {**owner.__cuda_array_interface__, **changes}


class Cases:
    class OfAnyLibrary(unittest.TestCase):
        name: str

        def setUp(self) -> None:
            self.library, self.kernels = common.library(self.name), common.kernels()

        def upload(self, values: Any) -> Any:
            raise NotImplementedError

        def download(self, array: Any) -> Any:
            raise NotImplementedError

        def capture(self) -> contextlib.AbstractContextManager[Callable[[], None]]:
            """Gives a function that replays the graph, and waits."""
            raise NotImplementedError

        def test_results(self) -> None:
            for n, m in [(3, 4), (3, 4), (130, 70), (1, 1), (2, 0), (0, 5)]:
                sums = self.upload(np.full(n, -1, np.float32))
                self.kernels.rowsum(self.upload(floats(n, m)), sums)
                assert_array_equal(self.download(sums), floats(n, m).sum(axis=1))

        def test_parts_of_one_array(self) -> None:
            whole, expected = self.upload(floats(20)), floats(20)
            self.kernels.scale(2, whole, whole)
            self.kernels.scale(3, whole[1:8], whole[11:18])
            expected *= 2
            expected[11:18] = 3 * expected[1:8]
            assert_array_equal(self.download(whole), expected)

        def test_mixed_with_host_arrays(self) -> None:
            for _ in range(2):
                on_host, on_device = np.zeros(10, np.float32), self.upload(floats(5))
                self.kernels.rowsum(self.upload(floats(5, 7)), on_host[::2])
                self.kernels.rowsum(np.asfortranarray(floats(5, 7)), on_device)
                assert_array_equal([on_host[::2], self.download(on_device)], [floats(5, 7).sum(axis=1)] * 2)
            loopc.release_scratch()

        def test_any_array_with_the_interface(self) -> None:
            x, y = self.upload(floats(9)), self.upload(floats(9))
            self.kernels.scale(2, Foreign(x), Foreign(y))
            assert_array_equal(self.download(y), 2 * floats(9))
            frozen = Foreign(y, data=(y.__cuda_array_interface__["data"][0], True))
            self.assertRaisesRegex(ValueError, "`y` is written, but .* read-only", self.kernels.scale, 2, x, frozen)

        def test_wrong_arrays_are_named(self) -> None:
            A, B = (self.upload(np.ones((4, 4), np.int32)) for _ in range(2))
            self.kernels.inner(A, B)
            before = self.download(B)
            for kind, text, wrong in [
                (TypeError, "`A` must have int32 elements", self.upload(floats(4, 4))),
                (ValueError, "`A` must be contiguous", A.T),
                (ValueError, "`A` must be contiguous", self.upload(np.ones((4, 8), np.int32))[:, ::2]),
                (ValueError, r"`B` has the shape \(4, 4\), but these sizes need \(3, 4\)", A[1:]),
            ]:
                with self.subTest(text):
                    self.assertRaisesRegex(kind, text, self.kernels.inner, wrong, B)
            assert_array_equal(self.download(B), before)

        def test_failed_launches(self) -> None:
            whole, index = self.upload(floats(12)), self.upload(np.array([1, 3], np.int32))
            for text, function, arguments in 2 * [
                ("`x` and `y` overlap", self.kernels.scale, (2, whole[1:], whole[:-1])),
                ("m <= pitch", self.kernels.rows, (3, 4, 2, whole)),
                ("line 23", self.kernels.gather, (index, whole[:3], self.upload(floats(2)))),
            ]:
                with self.subTest(text):
                    self.assertRaisesRegex(loopc.LaunchError, text, function, *arguments)
            assert_array_equal(self.download(whole), floats(12))

        def test_another_device_refuses_them(self) -> None:
            scale = loopc.load(common.HERE / "kernels.c", function="scale", device="serial").scale
            self.assertRaisesRegex(TypeError, "`x` is on a GPU", scale, 2, self.upload(floats(2)), floats(2))

        def test_complex_numbers_in_either_form(self) -> None:
            values = floats(3, 2)
            for form in (values, values, values.view(np.complex64).ravel()):
                to = self.upload(np.zeros_like(form))
                self.kernels.conjugate(self.upload(form), to)
                assert_array_equal(self.download(to).view(np.float32).reshape(3, 2), values * [1, -1])
            with self.assertRaisesRegex(TypeError, "`to` must hold structs of 8 bytes"):
                self.kernels.conjugate(self.upload(values), self.upload(floats(3, 3)))

        def test_cold_and_warm_calls_are_captured_from_the_current_stream(self) -> None:
            # These options make it a program that has not been loaded yet.
            kernels = loopc.load(common.HERE / "kernels.c", define=f"FRESH_{self.name}", device="cuda")
            A, index = self.upload(floats(2, 70000)), self.upload(np.array([1, 0], np.int32))
            for _ in ("cold", "warm"):
                sums, picked = self.upload(np.zeros(2, np.float32)), self.upload(np.zeros(2, np.float32))
                with self.capture() as replay:
                    kernels.rowsum(A, sums)
                    kernels.gather(index, sums, picked)
                assert_array_equal(self.download(picked), [0, 0])
                A[0], A[1] = 1, 2
                replay()
                loopc.check_replays()
                assert_array_equal(self.download(picked), [140000, 70000])
            index[0] = 2
            replay()
            self.assertRaisesRegex(loopc.LaunchError, "line 23", loopc.check_replays)
            loopc.check_replays()

        def test_a_call_that_waits_refuses_to_be_captured(self) -> None:
            x, y = self.upload(floats(4)), self.upload(floats(4))
            cells, spare = (self.upload(np.zeros(4, np.int64)) for _ in range(2))
            with self.capture() as replay:
                self.assertRaisesRegex(loopc.LaunchError, "cannot be captured", self.kernels.scale, 2, floats(4), y)
                self.assertRaisesRegex(loopc.LaunchError, "cannot be captured", common.count_to(), 1, cells, spare)
                self.kernels.scale(3, x, y)
            replay()
            assert_array_equal(self.download(y), 3 * floats(4))

        def test_a_wrong_stream_is_named(self) -> None:
            x = self.upload(floats(4))
            self.assertRaisesRegex(TypeError, "`stream` must be a stream", self.kernels.scale, 2, x, x, stream="main")
            self.assertRaisesRegex(ValueError, "`stream` is -1", self.kernels.scale, 2, x, x, stream=-1)


class Torch(Cases.OfAnyLibrary):
    name = "torch"

    def upload(self, values: Any) -> Any:
        return self.library.from_numpy(values).cuda()

    def download(self, array: Any) -> Any:
        self.library.cuda.synchronize()
        return array.detach().cpu().numpy()

    @contextlib.contextmanager
    def capture(self) -> Iterator[Callable[[], None]]:
        graph = self.library.cuda.CUDAGraph()
        # Freeing a graph during a later capture would end that capture.
        self.addCleanup(lambda: graph)

        def replay() -> None:
            graph.replay()
            self.library.cuda.synchronize()

        with self.library.cuda.graph(graph):
            yield replay

    def test_structs_tables_globals_and_results(self) -> None:
        common.call_as_for_a_generated_module(None)

    def test_lazy_views_and_gradients_on_either_side(self) -> None:
        for tensor in (self.upload, self.library.from_numpy):
            x, y, z = tensor(floats(4)), tensor(floats(4)), tensor(floats(8).view(np.complex64))
            scale, conjugate = self.kernels.scale, self.kernels.conjugate
            conjugate(z, tensor(np.zeros(4, np.complex64)))
            scale(2, x, y)
            scale(2, x.detach().requires_grad_(), y)
            self.assertRaisesRegex(ValueError, "`x` is a view that is negated", scale, 3, x._neg_view(), y)
            self.assertRaisesRegex(ValueError, "`from_` is a view that is conjugated", conjugate, z.conj(), z)
            self.assertRaisesRegex(RuntimeError, "`y` is written, but", scale, 3, x, y.detach().requires_grad_())
            assert_array_equal(self.download(y), 2 * floats(4))
            self.assertEqual([x._version, y._version], [0, 2])

    def test_a_strided_tensor_of_the_cpu_is_written(self) -> None:
        whole = floats(8)
        self.kernels.scale(-1, self.library.from_numpy(floats(4)), self.library.from_numpy(whole)[1::2])
        assert_array_equal(whole, [0, 0, 2, -1, 4, -2, 6, -3])

    def test_two_libraries_need_one_stream(self) -> None:
        x, y = self.upload(floats(4)), common.library("cupy").asarray(floats(4))
        self.kernels.scale(2, x, y)
        with self.library.cuda.stream(own := self.library.cuda.Stream()):
            self.assertRaisesRegex(ValueError, "pass `stream`", self.kernels.scale, 2, x, y)
            self.kernels.scale(2, y, x, stream=own)
        assert_array_equal(self.download(x), 4 * floats(4))


class Cupy(Cases.OfAnyLibrary):
    name = "cupy"

    def upload(self, values: Any) -> Any:
        return self.library.asarray(values)

    def download(self, array: Any) -> Any:
        self.library.cuda.runtime.deviceSynchronize()
        return array.get()

    @contextlib.contextmanager
    def capture(self) -> Iterator[Callable[[], None]]:
        stream, wait = self.library.cuda.Stream(non_blocking=True), self.library.cuda.runtime.deviceSynchronize

        def replay() -> None:
            graph.launch()
            wait()

        wait()
        with stream:
            stream.begin_capture()
            yield replay
            graph = stream.end_capture()

    def test_structs_tables_globals_and_results(self) -> None:
        # Not every CuPy has structured types.
        common.call_as_for_a_generated_module(
            lambda array: self.upload(array.view("u1").reshape(len(array), -1) if array.dtype.names else array)
        )
