"""Generated modules with the real PyTorch and CuPy."""

import importlib
import sys
import unittest
from typing import Any

torch, cupy = (importlib.import_module(name) for name in ("torch", "cupy"))
N = 1 << 20
# About a quarter of a second.
CYCLES = 500_000_000


def fresh(name: str) -> Any:
    """A module that has made no call yet."""
    sys.modules.pop(name, None)
    return importlib.import_module(name)


def full(length: int, value: float) -> Any:
    return torch.full((length,), value, device="cuda", dtype=torch.int32 if isinstance(value, int) else torch.float32)


class OnGpu(unittest.TestCase):
    def test_graphs_capture_cold_and_warm(self) -> None:
        dot, histogram, compact = map(fresh, ("dot", "histogram", "compact"))
        x, y, total, kept = full(N, 0.0), full(N, 2.0), full(1, 0.0), full(N, 0.0)
        keys, counts, length = full(N, 0), full(8, 0), full(1, 0)

        def launch() -> None:
            dot.dot(x + 1, y, total)
            histogram.histogram(keys, counts)
            compact.compact(2.5, x, kept, length)

        for _ in ("cold", "warm"):
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                launch()
            for value in (1, 3, 2):
                x.fill_(value)
                keys.fill_(value)
                graph.replay()
                histogram.check_replays()
                self.assertEqual([total.item(), length.item()], [2 * (value + 1) * N, N if value > 2 else 0])
                self.assertEqual(counts.tolist(), [N if key == value else 0 for key in range(8)])
            launch()
            keys[5] = 8
            graph.replay()
            self.assertRaisesRegex(histogram.LaunchError, "line 10", histogram.check_replays)
            histogram.check_replays()

    def test_cupy_captures_too(self) -> None:
        dot, stream = fresh("dot"), cupy.cuda.Stream()
        with stream:
            x, total = cupy.ones(N, "float32"), cupy.zeros(1, "float32")
            stream.begin_capture()
            dot.dot(x, x, total)
            graph = stream.end_capture()
            x *= 2
            graph.launch()
            self.assertEqual(total.get()[0], 4 * N)

    def test_a_launch_that_waits_refuses_to_be_captured(self) -> None:
        module, arrays = fresh("jacobi_residual"), [full(100, 1.0).double().view(10, 10) for _ in range(2)]
        sweeps, residual = full(1, 0), full(1, 0.0).double()
        with torch.cuda.graph(torch.cuda.CUDAGraph()), self.assertRaisesRegex(module.LaunchError, "cannot be captured"):
            module.jacobi_residual(0.1, 5, *arrays, sweeps, residual)

    def test_a_chosen_stream_waits_for_that_of_the_arrays(self) -> None:
        dot, producer, chosen = fresh("dot"), torch.cuda.Stream(), torch.cuda.Stream()
        for as_array in (lambda tensor: tensor, cupy.asarray):
            x, total = full(N, 0.0), full(1, 0.0)
            arrays = [as_array(tensor) for tensor in (x, x, total)]
            dot.dot(*arrays, stream=chosen)
            torch.cuda.synchronize()
            with torch.cuda.stream(producer), cupy.cuda.ExternalStream(producer.cuda_stream):
                torch.cuda._sleep(CYCLES)
                x.fill_(1)
                dot.dot(*arrays, stream=chosen)
            torch.cuda.synchronize()
            self.assertEqual(total.item(), N)

    def test_every_kind_of_stream_is_taken(self) -> None:
        dot, x, own = fresh("dot"), full(N, 1.0), torch.cuda.Stream()
        for stream in (torch.Stream("cuda"), own, own.cuda_stream, cupy.cuda.Stream()):
            total = full(1, 0.0)
            dot.dot(x, x, total, stream=stream)
            torch.cuda.synchronize()
            self.assertEqual(total.item(), N)
        self.assertRaisesRegex(
            TypeError, "`stream` must belong to a GPU", dot.dot, x, x, total, stream=torch.Stream("cpu")
        )

    def test_odd_tensors_are_refused_by_name(self) -> None:
        dot, x, total = fresh("dot"), full(1, 1.0), full(1, 0.0)
        for kind, text, odd in [
            (ValueError, "`y` is a view that is negated", torch.complex(x, x).conj().imag),
            (TypeError, "`y` must have float32 elements", x.to(torch.float8_e4m3fn)),
            (TypeError, "`y` must have float32 elements", x.bfloat16()),
            (TypeError, "`y` must be a dense tensor", x.to_sparse()),
            (TypeError, "`y` must be a PyTorch or CuPy array on a GPU", x.cpu()),
        ]:
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                dot.dot(x, odd, total)

    def test_autograd_sees_a_write(self) -> None:
        dot, x, saved = fresh("dot"), full(4, 1.0), full(1, 2.0)
        weight = full(1, 3.0).requires_grad_()
        loss = (weight * saved).sum()
        dot.dot(weight, saved, full(1, 0.0))
        loss.backward(retain_graph=True)
        dot.dot(x, x, saved)
        self.assertRaisesRegex(RuntimeError, "modified by an inplace operation", loss.backward)
        with torch.inference_mode():
            total = full(1, 0.0)
            dot.dot(x, x, total)
        self.assertEqual(total.item(), 4)


unittest.main()
