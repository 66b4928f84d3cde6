"""Compiling, options, diagnostics, `explain` and the commands. None of it needs a GPU or a C++ compiler."""

import inspect
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from common import HERE

import loopc

FILL = "void fill(int n, int A[n]) { for (int i = 0; i < n; i++) A[i] = VALUE; }"
ONES = FILL.replace("VALUE", "1")
SMOOTH = "void smooth(int n, float A[n]) {\n  for (int i = 1; i < n - 1; i++) A[i] = A[i - 1] * A[i - 1] + A[i + 1];\n}"
PAIR = (
    ONES
    + "\nvoid zero(int h, int w, float B[h][w]) { for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) B[y][x] = 0; }"
)


def filled(kernels: loopc.Kernels) -> Any:
    array = np.zeros(2, np.int32)
    kernels.fill(array)
    return array[1]


def python(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *arguments]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, check=False)


class Compiling(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_a_refusal_shows_the_diagnostic(self) -> None:
        with self.assertRaisesRegex(loopc.CompileError, r"(?s)no loop of `smooth`.*<string>:2:.*A\[i - 1\]"):
            loopc.compile(SMOOTH)
        for text in ["void f(int n) { n = ; }", "", "\0", "for (int i = 0; i < n; i++) A[i] = 1;"]:
            with self.subTest(text), self.assertRaisesRegex(loopc.CompileError, "^error: "):
                loopc.compile(text)

    def test_a_sequential_run_needs_no_parallel_loop(self) -> None:
        array = np.array([2, 0, 1, 0], np.float32)
        loopc.compile(SMOOTH, device="serial").smooth(array)
        self.assertEqual(array.tolist(), [2, 5, 25, 0])

    def test_a_warning_comes_each_time_and_points_at_the_caller(self) -> None:
        source = SMOOTH.replace("\n}", "\n  for (int i = 0; i < n; i++) A[i] += 1;\n}")
        for _ in range(2):
            with self.assertWarnsRegex(loopc.CompileWarning, "<string>:2:") as caught:
                loopc.compile(source)
            self.assertEqual(caught.filename, __file__)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            loopc.compile(source, allow_serial=True)

    def test_macros_and_further_files(self) -> None:
        defines: list[Any] = ["VALUE=7", ["X=3", "VALUE=X+4"], {"VALUE": "X*7", "X": None}]
        self.assertEqual([filled(loopc.compile(FILL, define=it, device="serial")) for it in defines], [7, 7, 7])
        (other := self.folder / "other.c").write_text("int five(void) { return 5; }")
        source = "int five(void);" + FILL.replace("VALUE", "five()")
        self.assertEqual(filled(loopc.compile(source, other_files=[other], device="serial")), 5)

    def test_the_options_give_the_code_that_the_command_does(self) -> None:
        (path := self.folder / "pair.c").write_text(PAIR)
        words = "--function zero --map y=y,x=x --block 32x4 --max-grid 9 --strict-fp --slices --unchecked"
        kernels = loopc.load(
            path,
            function="zero",
            map={"y": "y", "x": "x"},
            block=(32, 4),
            max_grid=9,
            strict_fp=True,
            slices=True,
            unchecked=True,
            work=None,
        )
        self.assertEqual(list(kernels), ["zero", "zero_slice"])
        self.assertEqual(kernels.cuda, python("-m", "loopc", str(path), "-o", "-", *words.split()).stdout)

    def test_wrong_options_are_named(self) -> None:
        cases: list[tuple[type[Exception], str, Any]] = [
            (TypeError, "no option `blocks`", {"blocks": 3}),
            (TypeError, "`function` must be a string", {"function": 3}),
            (ValueError, "`block`: a block has at most 1024", {"block": (64, 64)}),
            (ValueError, "`max_grid`", {"max_grid": -1}),
            (ValueError, "`mapping`.*six-axis", {"mapping": "best"}),
            (ValueError, "two different axes", {"map": "i=x,i=y"}),
            (ValueError, "`device` must be one of", {"device": "gpu"}),
        ]
        for kind, text, options in cases:
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                loopc.compile(ONES, **options)
        self.assertRaisesRegex(TypeError, "`loopc.load` takes a path", loopc.compile, HERE)
        self.assertRaises(FileNotFoundError, loopc.load, self.folder / "missing.c")

    def test_a_program_is_kept_until_a_file_of_it_changes(self) -> None:
        def compiled() -> Any:
            return loopc.compile('#include "value.h"\n' + FILL, include=self.folder, device="serial")

        (self.folder / "value.h").write_text("#define VALUE 1")
        first = compiled()
        self.assertIs(compiled()._Kernels__program, first._Kernels__program)
        (self.folder / "value.h").write_text("#define VALUE 2")
        self.assertEqual([filled(compiled()), filled(first)], [2, 1])

    def test_other_threads_run_meanwhile(self) -> None:
        source = "".join(PAIR.replace("fill", f"fill{at}").replace("zero", f"zero{at}") for at in range(8))
        compiler = threading.Thread(target=loopc.compile, args=[source])
        times = [time.monotonic()]
        compiler.start()
        while compiler.is_alive():
            time.sleep(0.001)
            times.append(time.monotonic())
        self.assertGreater(len(times), 10)

    def test_halves_complex_numbers_and_pointers_that_are_compared(self) -> None:
        source = """#include <complex.h>
        struct found { _Float16 half; _Bool is_same; int ends[2]; };
        struct found look(_Float16 h, int n, const int *a, const int *b) {
            struct found all = {h * 2, a == b, {0, 0}};
            for (int i = 0; i < n; i++) all.ends[0] += a[i], all.ends[1] += b[i];
            return all;
        }
        double complex turn(int n, double complex z, double complex *last) {
            for (int i = 0; i < n; i++) z *= I;
            return z;
        }"""
        kernels, a = loopc.compile(source, function=["look", "turn"], device="serial"), np.arange(4, dtype=np.int32)
        self.assertEqual(kernels.look(1.25, 3, a, a), {"half": 2.5, "is_same": True, "ends": [3, 3]})
        self.assertEqual(
            kernels.look(0.1, 3, a, a[1:]), {"half": np.float16(0.1) * 2, "is_same": False, "ends": [3, 6]}
        )
        self.assertEqual(kernels.turn(1, 2 + 3j, None), -3 + 2j)

    def test_functions_describe_themselves(self) -> None:
        kernels = loopc.compile(PAIR + ONES.replace("fill", "explain"))
        self.assertEqual(list(inspect.signature(kernels.zero).parameters), ["B", "h", "w", "stream"])
        self.assertIn("`B` is float32[h][w], and is written.", kernels.zero.__doc__ or "")
        self.assertIs(kernels.explain_, kernels["explain"])
        with self.assertRaisesRegex(AttributeError, "`fil`: there are fill, zero, explain_"):
            _ = kernels.fil

    def test_auto_says_when_it_falls_back(self) -> None:
        call = f"k = loopc.compile({ONES!r}); A = numpy.zeros(2, 'i'); k.fill(A); print(k.device, A)"
        finished = python("-c", f"import loopc, numpy; {call}", CUDA_VISIBLE_DEVICES="", CXX="/nonexistent")
        self.assertEqual(finished.stdout, "serial [1 1]\n")
        self.assertIn("<string>:1: RuntimeWarning: running on device='serial', since", finished.stderr)
        finished = python("-c", f"import loopc; loopc.compile({ONES!r}, device='cuda')", CUDA_VISIBLE_DEVICES="")
        self.assertRegex(finished.stderr, "loopc.LaunchError: .*NVIDIA driver")

    def test_the_commands_give_their_exit_status(self) -> None:
        (path := self.folder / "smooth.c").write_text(SMOOTH)
        finished = [python("-m", "loopc", *words) for words in (["--version"], [str(path), "-o", "-"], ["--nonsense"])]
        self.assertEqual([it.returncode for it in finished], [0, 1, 2])
        self.assertEqual(finished[0].stdout, f"loopc {loopc.__version__}\n")
        compiler = "import sys, loopc.__main__ as it; sys.exit(it.cc() or 'numpy' in sys.modules)"
        self.assertEqual(python("-c", compiler, "-c", str(path), "-o", str(self.folder / "smooth.o")).returncode, 0)
        self.assertTrue((self.folder / "smooth.o").exists())

    def test_an_explanation_is_that_of_the_command(self) -> None:
        (path := self.folder / "pair.c").write_text(PAIR)
        kernels, array = loopc.load(path), np.zeros((50, 70), np.float32)
        self.assertEqual(kernels.explain().text, python("-m", "loopc", "explain", str(path)).stdout)
        sized = python("-m", "loopc", "explain", str(path), "--function", "zero", "h=50", "w=70").stdout
        for explanation in [
            kernels.explain(h=50, w=np.int64(70)),
            kernels.explain("zero", B=array, h=None),
            kernels.explain(kernels.zero, array),
        ]:
            self.assertEqual(f"{explanation}\n", sized)
        self.assertRaisesRegex(ValueError, "no value for `w`", kernels.explain, "zero", h=5)
        self.assertRaisesRegex(ValueError, "no parameter `q`", kernels.explain, q=5)
        self.assertRaisesRegex(ValueError, "no entry point `one`", kernels.explain, "one")

    def test_a_notebook_gets_drawings_and_keeps_its_own_style(self) -> None:
        html = loopc.compile(PAIR).explain()._repr_html_()
        self.assertRegex(html, r"(?s)^<div class=\"loopc-explanation\"><style>.loopc-explanation \{.*<svg.*</div>$")
        self.assertIn("i &lt; n", html)
        self.assertIsNone(re.search(r":root|body|<html", html))

    def test_the_manual_runs(self) -> None:
        page = (HERE.parent.parent / "docs/python.md").read_text()
        names: dict[str, Any] = {}
        for block in re.findall(r"(?s)```python\n(.*?)```", page):
            if "torch" not in block:
                exec(block.replace("loopc.compile(source", "loopc.compile(source, device='serial'"), names)  # noqa: S102
        np.testing.assert_allclose(names["sums"], names["A"].sum(axis=1), rtol=1e-5)
