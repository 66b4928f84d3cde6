"""Runs two loop nests on PyTorch or CuPy arrays, and checks the results.

loopc ../voxels.lp -o voxels.cu --no-stub --python voxels.py
loopc ../search5.lp -o search5.cu --no-stub --python search5.py
python main.py torch    # or cupy
"""

import importlib
import itertools
import sys
from typing import Any

import numpy as np
from search5 import search5
from voxels import LaunchError, voxels


class Library:
    """The little that differs between PyTorch and CuPy."""

    def __init__(self, name: str) -> None:
        self.is_torch = name == "torch"
        self.module = importlib.import_module(name)

    def upload(self, array: Any) -> Any:
        return self.module.from_numpy(array).cuda() if self.is_torch else self.module.asarray(array)

    def download(self, array: Any) -> Any:
        return array.cpu().numpy() if self.is_torch else array.get()

    def new_stream(self) -> Any:
        cuda = self.module.cuda
        return cuda.stream(cuda.Stream()) if self.is_torch else cuda.Stream(non_blocking=True)


def run_voxels(library: Library) -> None:
    random = np.random.default_rng(1)
    gain, background, frames = (random.random(shape, np.float32) for shape in [(8,), (9, 10, 11), (8, 9, 10, 11)])
    out = library.upload(np.zeros_like(frames))

    # The four sizes come from the shapes.
    voxels(library.upload(gain), library.upload(background), library.upload(frames), out)

    np.testing.assert_allclose(library.download(out), gain[:, None, None, None] * frames - background, atol=1e-6)
    try:
        voxels(library.upload(gain), out[1], library.upload(frames), out)
    except LaunchError as error:
        print("refused:", error)
    else:
        raise AssertionError("a written array overlapped another")


def run_search(library: Library) -> None:
    solutions, count = library.upload(np.zeros((1000, 5), np.int32)), library.upload(np.zeros(1, np.int32))

    search5(n=9, target=100, solutions=solutions, count=count)

    candidates = itertools.product(range(10), repeat=5)
    expected = [[a, b, c, d, e] for a, b, c, d, e in candidates if a * a * b - c * d * e + 7 * (b ^ e) + c == 100]
    np.testing.assert_equal(library.download(solutions)[: library.download(count)[0]], expected)


def main() -> None:
    if sys.argv[1:] not in (["torch"], ["cupy"]):
        sys.exit("usage: main.py torch|cupy")
    library = Library(sys.argv[1])
    run_voxels(library)
    # A launch goes to the library's current stream, so it needs no synchronization.
    with library.new_stream():
        run_voxels(library)
        run_search(library)
    print("all results are right")


if __name__ == "__main__":
    main()
