"""What only the real PyTorch and CuPy on a GPU can show."""

import contextlib
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import common
import numpy as np

import loopc

N = 1 << 20
# About a quarter of a second.
CYCLES = 500_000_000


class RealLibraries(unittest.TestCase):
    def setUp(self) -> None:
        self.torch, self.kernels = common.library("torch"), common.kernels()

    def full(self, value: float, length: int = N) -> Any:
        return self.torch.full((length,), value, device="cuda", dtype=self.torch.float32)

    def assert_all(self, tensor: Any, value: float) -> None:
        self.torch.cuda.synchronize()
        self.assertEqual(tensor.unique().tolist(), [value])

    def test_auto_takes_the_gpu(self) -> None:
        kernels = loopc.load(common.HERE / "kernels.c", function="rowsum")
        A, sums = np.ones((3000, 5000), np.float32), np.zeros(3000, np.float32)
        kernels.rowsum(A, sums)
        self.assertEqual((kernels.device, set(sums)), ("cuda", {5000}))

    def ordered_after_a_slow_producer(self, as_array: Any, is_current: Any) -> None:
        torch, producer = self.torch, self.torch.cuda.Stream()
        for chosen in (None, torch.cuda.Stream()):
            x, y = self.full(0), self.full(0)
            arrays = [as_array(x), as_array(y)]
            self.kernels.scale(2, *arrays)
            x.fill_(0)
            torch.cuda.synchronize()
            with torch.cuda.stream(producer), is_current(producer):
                torch.cuda._sleep(CYCLES)
                x.fill_(1)
                self.kernels.scale(2, *arrays, stream=chosen)
                self.assertFalse(producer.query(), "the call waited")
            self.assert_all(y, 2)

    def test_a_call_follows_the_current_stream_of_torch(self) -> None:
        self.ordered_after_a_slow_producer(lambda tensor: tensor, contextlib.nullcontext)

    def test_a_call_follows_the_current_stream_of_cupy(self) -> None:
        cupy = common.library("cupy")
        self.ordered_after_a_slow_producer(cupy.asarray, lambda it: cupy.cuda.ExternalStream(it.cuda_stream))

    def test_every_kind_of_stream_is_taken(self) -> None:
        torch, x, own = self.torch, self.full(1), self.torch.cuda.Stream()
        for stream in (torch.Stream("cuda"), own, own.cuda_stream, common.library("cupy").cuda.Stream(), 0, 2):
            with self.subTest(stream):
                y = self.full(0)
                self.kernels.scale(2, x, y, stream=stream)
                self.assert_all(y, 2)

    def test_odd_tensors_are_named(self) -> None:
        torch, x, y = self.torch, self.full(1, 4), self.full(0, 4)
        self.kernels.scale(2, torch.nn.Parameter(x), y)
        for kind, text, odd in [
            (TypeError, "must have float32 elements", x.bfloat16()),
            (TypeError, "must be a dense tensor", x.to_sparse()),
            (TypeError, "must be a dense tensor", x.view(2, 2).to_sparse_csr()),
            (TypeError, "is a tensor of torch.bfloat16 on cpu", x.cpu().bfloat16()),
            (TypeError, "is a tensor of torch.float32 on meta", x.to("meta")),
            (ValueError, "must be contiguous", x[:1].expand(4)),
        ]:
            with self.subTest(text):
                self.assertRaisesRegex(kind, f"`x` {text}", self.kernels.scale, 3, odd, y)
        self.assert_all(y, 2)

    def test_autograd_sees_a_write(self) -> None:
        weight, saved = self.full(3, 4).requires_grad_(), self.full(2, 4)
        self.kernels.scale(2, weight, self.full(0, 4))
        loss = (weight * saved).sum()
        self.kernels.scale(2, weight, saved)
        self.assertRaisesRegex(RuntimeError, "modified by an inplace operation", loss.backward)
        with self.torch.inference_mode():
            self.kernels.scale(2, saved, y := self.full(0, 4))
        self.assert_all(y, 12)

    def test_pinned_memory_is_free_again_after_the_call(self) -> None:
        x, y = self.torch.ones(N).pin_memory(), self.full(0)
        self.kernels.scale(2, x, y)
        self.torch.cuda._sleep(CYCLES)
        self.kernels.scale(3, x, y)
        x.zero_()
        self.assert_all(y, 3)

    def test_threads_have_their_own_streams(self) -> None:
        def total(value: int) -> Any:
            with self.torch.cuda.stream(self.torch.cuda.Stream()):
                A, sums = self.full(value).view(2, -1), self.full(0, 2)
                for _ in range(50):
                    self.kernels.rowsum(A, sums)
                return sums.tolist()

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(total, range(16))), [[value * N / 2] * 2 for value in range(16)])

    def test_copies_of_host_arrays_are_given_back(self) -> None:
        x = np.ones(1 << 28, np.float32)
        self.kernels.scale(2, x, x)
        self.assertEqual([x.min(), x.max()], [2, 2])
        held = self.torch.cuda.mem_get_info()[0]
        loopc.release_scratch()
        self.assertGreater(self.torch.cuda.mem_get_info()[0] - held, x.nbytes // 2)
