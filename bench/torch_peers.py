"""Each program as a PyTorch user would write it, and the fewest bytes that it must move.

A function takes the program's parameters by name and returns the values of its written arrays.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Arrays = dict[str, Tensor]
Run = Callable[..., Arrays]
Fuse = Callable[[Callable[..., Any]], Callable[..., Any]]
# Each is one call of a library, and is bound by arithmetic.
PRODUCTS = ("matmul", "conv2d", "batched_product", "city_blocks", "lower_gram", "same_size_layer")


def same(function: Callable[..., Any]) -> Callable[..., Any]:
    """The `Fuse` of eager PyTorch."""
    return function


def fill4(a: int, b: int, c: int, d: int, x: int, y: int, z: int, A: Tensor) -> Arrays:
    A.view(a, x, y, z)[:, :b, :c, :d] = 1
    return {"A": A}


def voxels(gain: Tensor, background: Tensor, **rest: Any) -> Arrays:
    return {"out": gain[:, None, None, None] * rest["in"] - background}


def _axes(first: int, last: int, count: int) -> list[Tensor]:
    values = torch.arange(first, last + 1, device="cuda", dtype=torch.int32)
    return [values.view([-1 if axis == k else 1 for axis in range(count)]) for k in range(count)]


def search4(n: int, target: int, **_: Any) -> Arrays:
    a, b, c, d = _axes(1, n, 4)
    found = torch.nonzero(a * a + 3 * b * c - d * (a + 7) == target) + 1
    return {"solutions": found, "count": torch.tensor([len(found)])}


def search5(n: int, target: int, **_: Any) -> Arrays:
    b, c, d, e = _axes(0, n, 4)
    slices = (torch.nonzero(a * a * b - c * d * e + 7 * (b ^ e) + c == target) for a in range(n + 1))
    found = torch.cat([F.pad(rows, (1, 0), value=a) for a, rows in enumerate(slices)])
    return {"solutions": found, "count": torch.tensor([len(found)])}


def pixels(rgb: Tensor, **_: Any) -> Arrays:
    r, g, b = rgb.int().unbind(-1)
    return {"gray": ((77 * r + 150 * g + 29 * b) >> 8).to(torch.uint8)}


def allpairs(pos: Tensor, mass: Tensor, **_: Any) -> Arrays:
    def pull(some: Tensor) -> Tensor:
        delta = pos[None] - some[:, None]
        return (delta * (mass * torch.rsqrt((delta * delta).sum(-1) + 0.01) ** 3)[..., None]).sum(1)

    return {"acc": torch.cat([pull(some) for some in pos.split(2048)])}


def axpy(alpha: float, x: Tensor, y: Tensor, **_: Any) -> Arrays:
    return {"y": y.add_(x, alpha=alpha)}


def permute6(bricks: Tensor, volume: Tensor, **_: Any) -> Arrays:
    return {"volume": bricks.permute(0, 3, 1, 4, 2, 5).contiguous().view(volume.shape)}


def transpose(**arrays: Any) -> Arrays:
    return {"out": arrays["in"].permute(0, 2, 3, 1).contiguous()}


def _heat_step(u: Tensor, v: Tensor) -> None:
    m = slice(1, -1)
    around = u[:-2, m, m] + u[2:, m, m] + u[m, :-2, m] + u[m, 2:, m] + u[m, m, :-2] + u[m, m, 2:]
    v[m, m, m] = 0.4 * u[m, m, m] + 0.1 * around


def heat3d(steps: int, u: Tensor, v: Tensor, step: Callable[[Tensor, Tensor], None] = _heat_step, **_: Any) -> Arrays:
    for _step in range(steps):
        step(u, v)
        step(v, u)
    return {"u": u, "v": v}


def dot(x: Tensor, y: Tensor, **_: Any) -> Arrays:
    return {"result": torch.dot(x, y).view(1)}


def rowsum(A: Tensor, **_: Any) -> Arrays:
    return {"sums": A.sum(1)}


def colsum(A: Tensor, **_: Any) -> Arrays:
    return {"sums": A.sum(0)}


def softmax(**arrays: Any) -> Arrays:
    return {"out": torch.softmax(arrays["in"], 1)}


def histogram(bins: int, keys: Tensor, **_: Any) -> Arrays:
    return {"counts": torch.bincount(keys, minlength=bins)}


def compact(threshold: float, **arrays: Any) -> Arrays:
    kept = arrays["in"][arrays["in"] > threshold]
    return {"out": kept, "count": torch.tensor([len(kept)])}


def matmul(A: Tensor, B: Tensor, **_: Any) -> Arrays:
    return {"C": A @ B}


def minplus(A: Tensor, B: Tensor, **_: Any) -> Arrays:
    return {"C": torch.cat([(rows[:, :, None] + B).amin(1) for rows in A.split(256)])}


def conv2d(weights: Tensor, **arrays: Any) -> Arrays:
    return {"out": F.conv2d(arrays["in"], weights)}


def blend(front: Tensor, back: Tensor, alpha: Tensor, **_: Any) -> Arrays:
    weight = alpha.int()[..., None]
    return {"out": ((front * weight + back * (255 - weight)) // 255).to(torch.uint8)}


def reverse_axes(**arrays: Any) -> Arrays:
    return {"out": arrays["in"].permute(2, 1, 0).contiguous()}


def layer_norm(cols: int, gain: Tensor, **arrays: Any) -> Arrays:
    return {"out": F.layer_norm(arrays["in"], [cols], gain)}


def column_peaks(samples: Tensor, **_: Any) -> Arrays:
    return {"peaks": samples.amax(0)}


def smooth_plane(**arrays: Any) -> Arrays:
    rows = arrays["in"][:-2] + 2 * arrays["in"][1:-1] + arrays["in"][2:]
    return {"out": (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16}


def city_blocks(a: Tensor, b: Tensor, **_: Any) -> Arrays:
    return {"distance": torch.cdist(a, b, p=1)}


def batched_product(A: Tensor, B: Tensor, **_: Any) -> Arrays:
    return {"C": A @ B}


def count_bytes(text: Tensor, **_: Any) -> Arrays:
    return {"counts": torch.bincount(text, minlength=256)}


def running_total(**arrays: Any) -> Arrays:
    return {"out": arrays["in"].cumsum(0)}


def best_column(scores: Tensor, **_: Any) -> Arrays:
    return {"best": scores.argmax(1)}


def apply_matrix(A: Tensor, x: Tensor, **_: Any) -> Arrays:
    return {"y": A @ x}


def lower_gram(X: Tensor, **_: Any) -> Arrays:
    return {"gram": (X @ X.T).tril_()}


def same_size_layer(image: Tensor, weights: Tensor, **_: Any) -> Arrays:
    return {"out": F.conv2d(image, weights, padding=1)}


def filter_image(image: Tensor, weights: Tensor, **_: Any) -> Arrays:
    return {"out": F.conv2d(image[None, None], weights[None, None])[0, 0]}


def row_totals(**arrays: Any) -> Arrays:
    return {"out": arrays["in"].cumsum(1)}


def eager(name: str) -> Run:
    run: Run = globals()[name]
    return run


def compiled(name: str) -> Run | None:
    """The program under torch.compile with fixed shapes, or None where that has nothing to add."""
    torch.compiler.reset()
    if name in ("search5", "allpairs", "compact", "histogram", "count_bytes", "filter_image", *PRODUCTS):
        return None
    if name == "heat3d":
        step = torch.compile(_heat_step, dynamic=False)
        return lambda **values: heat3d(step=step, **values)
    run: Run = torch.compile(eager(name), dynamic=False)
    return run


def fewest_bytes(name: str, values: dict[str, Any]) -> int | None:
    """None for the programs that arithmetic or launch cost bounds."""
    every_array: int = sum(value.nbytes for value in values.values() if torch.is_tensor(value))
    if name in ("search4", "search5", "allpairs", "minplus", *PRODUCTS):
        return None
    match name:
        case "fill4":
            return int(4 * values["a"] * values["b"] * values["c"] * values["d"])
        case "axpy":
            return int(12 * values["n"])
        case "compact":
            return int(6 * values["n"])
        case "heat3d":
            return int(2 * values["steps"] * every_array) if every_array > 1e8 else None
    return every_array
