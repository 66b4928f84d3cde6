"""What generated modules accept and refuse, on the mock driver."""

import ctypes
import importlib
import os
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

import cupy
import numpy as np

awkward, fill4 = (importlib.import_module(name) for name in ("awkward", "fill4"))

driver = ctypes.CDLL("libcuda.so.1")


def fresh(name: str) -> Any:
    """A module that has made no call yet."""
    del sys.modules[name]
    return importlib.import_module(name)


def new_stream() -> int:
    context, stream = ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    driver.cuStreamCreate(ctypes.byref(stream), 0)
    return stream.value or 0


def zeros(*shape: int, dtype: Any = np.float32) -> cupy.Array:
    return cupy.asarray(np.zeros(shape, dtype))


def ints(*values: int) -> cupy.Array:
    return cupy.asarray(np.array(values, np.int32))


class Checks(unittest.TestCase):
    def test_any_names(self) -> None:
        sums = ints(0, 0)
        awkward.match(1, 2, 3, 4, 5, 6, 7, 8, ints(1000, 2000), sums, ints(0, 10000, 20000))
        self.assertEqual(list(sums.get()), [11204, 22204])

    def test_a_false_guard_raises_its_text(self) -> None:
        array = zeros(64)
        with self.assertRaisesRegex(fill4.LaunchError, "d <= z"):
            fill4.fill4(2, 2, 2, 3, 4, 4, 2, array)
        self.assertFalse(array.get().any())

    def test_a_subscript_that_leaves_its_array_raises_its_line(self) -> None:
        with self.assertRaisesRegex(awkward.LaunchError, "line 15: a subscript"):
            awkward.gather(2, ints(2, 3), zeros(3), zeros(2))
        awkward.gather(2, ints(2, 0), zeros(3), zeros(5))

    def test_flat_and_shaped_arrays(self) -> None:
        shaped, flat, cube = zeros(3, 4, dtype=float), zeros(12, dtype=float), zeros(2, 2, 2)
        awkward.rows(2, shaped)
        awkward.rows(2, flat, n=3, m=4, stream=0)
        awkward.Error(cube)
        awkward.Error(zeros(0))
        self.assertEqual([array.get().sum() for array in (shaped, flat, cube)], [8, 8, 8])

    def test_wrong_arrays(self) -> None:
        frozen = zeros(3, 4, dtype=float)
        frozen.view.flags.writeable = False
        for kind, text, array in [
            (TypeError, "on a GPU, not this ndarray", np.zeros((3, 4))),
            (TypeError, "must have float64 elements", zeros(3, 4)),
            (TypeError, "must have float64 elements", zeros(3, 4, dtype=">f8")),
            (ValueError, "must be contiguous", cupy.Array(zeros(4, 3, dtype=float).view.T)),
            (ValueError, "must be contiguous", cupy.Array(zeros(3, 8, dtype=float).view[:, :4])),
            (ValueError, "must have 2 dimensions, or `n` must be given", zeros(12, dtype=float)),
            (ValueError, "read-only", frozen),
        ]:
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                awkward.rows(1, array)

    def test_wrong_sizes(self) -> None:
        with self.assertRaisesRegex(ValueError, r"has the shape \(3, 4\), but these sizes need \(4, 4\)"):
            awkward.rows(1, zeros(3, 4, dtype=float), n=4)
        with self.assertRaisesRegex(ValueError, r"`index` has the shape \(1,\), but these sizes need at least \(2,\)"):
            awkward.gather(2, ints(0), zeros(1), zeros(2))
        with self.assertRaisesRegex(ValueError, "`count` is 2147483648, which does not fit"):
            awkward.parts(2**31, ints(0))
        with self.assertRaisesRegex(TypeError, "`count` must be an integer, not float"):
            awkward.parts(2.0, ints(0))
        with self.assertRaises(awkward.LaunchError):
            awkward.rows(4, zeros(3, 4, dtype=float))
        with self.assertRaises(awkward.LaunchError):
            awkward.strided(2**62, 2**62, 0, zeros(4))

    def test_a_pointer_that_the_data_subscripts_overlaps_up_to_its_end(self) -> None:
        whole = zeros(8)
        with self.assertRaisesRegex(awkward.LaunchError, "`from_?` and `to` overlap"):
            awkward.gather(2, ints(5, 4), whole, cupy.Array(whole.view[4:]))
        awkward.gather(2, ints(1, 0), cupy.Array(whole.view[:4]), cupy.Array(whole.view[4:]))

    def test_a_chosen_stream_waits_for_that_of_the_arrays(self) -> None:
        array, chosen = zeros(4), new_stream()
        array.stream = new_stream()
        awkward.Error(array, stream=chosen)
        self.assertEqual(list((ctypes.c_void_p * 2).in_dll(driver, "mock_last_wait")), [chosen, array.stream])

    def test_a_first_call_is_captured_and_replayed(self) -> None:
        module, stream, graph = fresh("awkward"), new_stream(), ctypes.c_void_p()
        index, values, picked = ints(1, 0), zeros(2), zeros(2)
        driver.cuStreamBeginCapture_v2(ctypes.c_void_p(stream), 0)
        module.gather(2, index, values, picked, stream=stream)
        driver.cuStreamEndCapture(ctypes.c_void_p(stream), ctypes.byref(graph))
        values.view[:] = 5, 6
        driver.cuGraphLaunch(graph, None)
        module.check_replays()
        self.assertEqual(list(picked.get()), [6, 5])
        index.view[0] = 2
        driver.cuGraphLaunch(graph, None)
        self.assertRaisesRegex(module.LaunchError, "line 15", module.check_replays)
        module.check_replays()

    def test_a_device_may_have_no_memory_pools(self) -> None:
        picked = zeros(1)
        with mock.patch.dict(os.environ, LOOPC_EMULATE_NO_POOLS="1"):
            fresh("awkward").gather(1, ints(0), cupy.asarray(np.ones(1, np.float32)), picked)
        self.assertEqual(list(picked.get()), [1])

    def test_nvrtc_is_found_where_pip_puts_it_on_windows(self) -> None:
        with tempfile.TemporaryDirectory() as root, mock.patch.dict(os.environ, CUDA_HOME=root):
            Path(root, "bin/x86_64").mkdir(parents=True)
            Path(root, "bin/x86_64/libnvrtc.so.13").symlink_to(Path(os.environ["LD_LIBRARY_PATH"], "libcuda.so"))
            self.assertEqual(fill4._nvrtc(13)[1], "12.99")

    def test_a_damaged_cache_is_mended(self) -> None:
        image = fill4._image(90)
        (file,) = (it for it in Path(os.environ["MOCK_KERNELS"]).iterdir() if it.read_bytes().startswith(image))
        whole = file.read_bytes()
        file.write_bytes(whole[:100] + whole[101:])
        self.assertEqual(fill4._image(90), image)
        self.assertEqual(file.read_bytes(), whole)

    def test_a_gpu_newer_than_nvrtc_gets_ptx(self) -> None:
        self.assertIn(b".entry fill4_", fill4._image(990))


unittest.main()
