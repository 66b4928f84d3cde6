"""Runs shapes.c through `loopc run` on NumPy's files. The arguments are the command, the source and the device."""

import subprocess
import sys
import unittest
from typing import Any

import numpy as np

check = unittest.TestCase()


def run(function: str, *words: str, **arrays: Any) -> subprocess.CompletedProcess[str]:
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    files = [f"{name}={name}.npy" for name in arrays]
    options = ["--function", function, "--device", sys.argv[3], "--out", "out"]
    return subprocess.run(
        [sys.argv[1], "run", sys.argv[2], *words, *files, *options], capture_output=True, text=True, check=False
    )


def expect(done: subprocess.CompletedProcess[str], name: str, values: Any) -> None:
    check.assertEqual(done.returncode, 0, done.stderr)
    check.assertEqual(np.load(f"out/{name}.npy").tolist(), values)


fields = [("x", "f4"), ("v", "f4"), ("hits", "i2"), ("energy", "f8"), ("phase", "c8")]
for layout in np.dtype(fields, align=True), np.dtype([("x", "f8"), *fields[1:]]):
    done = run("move", "n=1", "a.scale=2", "a.shift=1", p=np.array([(1, 2, 3, 4, 5 + 6j)], layout))
    expect(done, "p", [(6, 2, 4, 4, -6 + 5j)])
    expect(done, "result.total", 4)
check.assertIn("has the fields v, x", run("move", "n=1", p=np.zeros(1, fields[1::-1])).stderr)

expect(run("walk", begin=np.array([1, 2, 3], "i4")), "result", 6)
done = run("relax", "f.size[0]=1", "f.size[1]=2", "f.sweeps=1", "steps=1", "f.now=1,2")
expect(done, "f.next", [3, 2])
check.assertIn("`f.now` now points to the array that was given as `f.next`", done.stderr)
expect(run("flip", "n=2", "m=2", **{"from": np.array([[1, 2], [3, 4]], "f4")}), "to", [[0, 0], [2, 1]])
done = run("amplify", "n=2", "x=1,2", "calls=7", "offsets=10,20,30,40")
expect(done, "y", [12, 24])
expect(done, "calls", 8)
check.assertIn("the assertion fails", run("amplify", "n=1", "x=1", "calls=7", "offsets=zeros").stderr)
expect(run("mirror", "dims=2,3", **{"from": np.arange(6) + 1j}), "to", [re - 1j for re in (0, 3, 1, 4, 2, 5)])
expect(run("halve", "n=2", x=np.array([4, 6], "f2")), "y", [3, 4])
print("all agree")
