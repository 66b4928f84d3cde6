"""What only the stand-ins and the mock driver can show."""

import ctypes
import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import common
import numpy as np
from fake_driver import driver

torch, cupy = common.library("torch"), common.library("cupy")


def tensor(*shape: int, dtype: Any = np.float32) -> Any:
    return torch.from_numpy(np.ones(shape, dtype)).cuda()


class Fakes(unittest.TestCase):
    def test_a_warm_call_does_not_read_the_slow_interface(self) -> None:
        kernels = common.kernels()

        def reads(length: int) -> int:
            kernels.scale(2, tensor(length), cupy.asarray(np.ones(length, np.float32)))
            kernels.conjugate(cupy.asarray(np.ones((length, 2), np.float32)), tensor(length, dtype=np.complex64))
            return int(torch.Tensor.interface_reads + cupy.ndarray.interface_reads)

        self.assertEqual(reads(3), reads(5))

    def test_a_chosen_stream_waits_for_that_of_the_arrays(self) -> None:
        current, chosen = torch.cuda.Stream(), cupy.cuda.Stream()
        with torch.cuda.stream(current):
            common.kernels().scale(2, tensor(3), tensor(3), stream=chosen)
        self.assertEqual(
            list((ctypes.c_void_p * 2).in_dll(driver, "mock_last_wait")), [chosen.ptr, current.cuda_stream]
        )

    def test_arrays_on_two_gpus_are_named(self) -> None:
        far = tensor(3)
        far.gpu = 1
        self.assertRaisesRegex(
            ValueError, "`x` is on GPU 0, but `y` is on GPU 1", common.kernels().scale, 2, tensor(3), far
        )

    def test_a_thread_keeps_its_context(self) -> None:
        def context_after_a_call() -> Any:
            common.kernels().scale(2, tensor(3), tensor(3))
            driver.cuCtxGetCurrent(ctypes.byref(context := ctypes.c_void_p()))
            return context.value

        with ThreadPoolExecutor() as pool:
            self.assertIsNone(pool.submit(context_after_a_call).result())

    def test_nvrtc_is_found_where_only_python_looks(self) -> None:
        with tempfile.TemporaryDirectory() as packages:
            Path(packages, "nvidia").mkdir()
            Path(packages, "nvidia/cu13").symlink_to(os.environ["CUDA_HOME"])
            code = f"import sys, loopc; sys.path.append({packages!r}); print(loopc.load('kernels.c').device)"
            kept = {name: os.environ[name] for name in ("PYTHONPATH", "LD_LIBRARY_PATH")}
            self.assertEqual(subprocess.check_output([sys.executable, "-B", "-c", code], env=kept), b"cuda\n")
