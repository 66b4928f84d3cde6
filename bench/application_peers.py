"""Each program of `applications` as a PyTorch user would write it.

A function takes the program's parameters by name and returns the values of its written arrays. `fuse` wraps the part
that torch.compile should see: it is the identity when the function runs eagerly. A program that waits for the device
cannot be replayed as a graph.
"""

from typing import Any

import torch
import torch.nn.functional as F
from sparse_inputs import grid_laplacian, power_law_rows
from torch import Tensor
from torch_peers import Arrays, Fuse, same

EAGER_ONLY = {"attention", "spmv", "align", "tridiagonal"}
WAITS_FOR_THE_DEVICE = {"poisson"}


def layernorm(x: Tensor, skip: Tensor, gain: Tensor, bias: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    return {"out": fuse(_layernorm)(x, skip, gain, bias)}


def _layernorm(x: Tensor, skip: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x + skip, gain.shape, gain, bias)


def unsharp(amount: float, image: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    return {"out": fuse(_unsharp)(image, amount)}


def _unsharp(image: Tensor, amount: float) -> Tensor:
    (h, w), taps = image.shape, (0.0625, 0.25, 0.375, 0.25, 0.0625)
    padded = F.pad(image[None], (2, 2, 2, 2), mode="replicate")[0]
    across: Tensor = sum(tap * padded[:, k : k + w] for k, tap in enumerate(taps))
    return image + amount * (image - sum(tap * across[k : k + h] for k, tap in enumerate(taps)))


def dense(M: int, N: int, K: int, x: Tensor, w: Tensor, bias: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    return {"out": fuse(_dense)(x.view(M, K), w.view(N, K), bias).view(-1)}


def _dense(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return F.silu(F.linear(x, w, bias))


def attention(q: Tensor, k: Tensor, v: Tensor, **_: Any) -> Arrays:
    return {"out": F.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]}


def maxwell(steps: int, pulse: Tensor, ez: Tensor, hx: Tensor, hy: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    step = fuse(_maxwell)
    for t in range(steps):
        step(pulse[t].clone(), ez, hx, hy)
    return {"ez": ez, "hx": hx, "hy": hy}


def _maxwell(pulse: Tensor, ez: Tensor, hx: Tensor, hy: Tensor) -> None:
    hx[:, :-1] -= 0.5 * (ez[:, 1:] - ez[:, :-1])
    hy[:-1] += 0.5 * (ez[1:] - ez[:-1])
    ez[1:, 1:] += 0.5 * (hy[1:, 1:] - hy[:-1, 1:] - hx[1:, 1:] + hx[1:, :-1])
    ez[len(ez) // 2, len(ez) // 2] += pulse


def poisson(limit: int, tolerance: float, source: Tensor, u: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    sweep, sweeps, change = fuse(_poisson), 0, float("inf")
    while change > tolerance and sweeps < limit:
        change, sweeps = sweep(source, u).item(), sweeps + 1
    return {"u": u, "sweeps": torch.tensor([sweeps])}


def _poisson(source: Tensor, u: Tensor) -> Tensor:
    m = slice(1, -1)
    new = 0.25 * (u[:-2, m] + u[2:, m] + u[m, :-2] + u[m, 2:] + source[m, m])
    change = (new - u[m, m]).abs().max()
    u[m, m] = new
    return change


def lattice(steps: int, omega: float, f: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    step = fuse(_lattice)
    for _step in range(steps):
        f = step(f, omega)
    return {"f": f}


def _lattice(f: Tensor, omega: float) -> Tensor:
    ways = list(
        zip((0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1), [4 / 9] + 4 * [1 / 9] + 4 * [1 / 36])
    )
    moved = [f[q].roll((cy, cx), (0, 1)) for q, (cx, cy, _) in enumerate(ways)]
    density = sum(moved)
    ux, uy = (sum(way[axis] * m for way, m in zip(ways, moved)) / density for axis in (0, 1))

    def rest(cx: int, cy: int, weight: float) -> Tensor:
        along = cx * ux + cy * uy
        return weight * density * (1 + 3 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy))

    return torch.stack([m + omega * (rest(*way) - m) for way, m in zip(ways, moved)])


def cg(
    n: int, iterations: int, start: Tensor, column: Tensor, value: Tensor, b: Tensor, fuse: Fuse = same, **_: Any
) -> Arrays:
    matrix, update = torch.sparse_csr_tensor(start, column, value, (n, n)), fuse(_cg)
    x, r, p, rho = torch.zeros_like(b), b.clone(), b.clone(), b @ b
    for _iteration in range(iterations):
        x, r, p, rho = update(x, r, p, matrix @ p, rho)
    return {"x": x}


def _cg(x: Tensor, r: Tensor, p: Tensor, q: Tensor, rho: Tensor) -> tuple[Tensor, ...]:
    alpha = rho / (p * q).sum()
    r = r - alpha * q
    after = (r * r).sum()
    return x + alpha * p, r, r + after / rho * p, after


def spmv(n: int, start: Tensor, column: Tensor, value: Tensor, x: Tensor, **_: Any) -> Arrays:
    return {"y": torch.sparse_csr_tensor(start, column, value, (n, n)) @ x}


def deposit(n: int, x: Tensor, y: Tensor, charge: Tensor, grid: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    fuse(_deposit)(n, x, y, charge, grid.view(-1))
    return {"grid": grid}


def _deposit(n: int, x: Tensor, y: Tensor, charge: Tensor, grid: Tensor) -> None:
    i, j = y.int(), x.int()
    down, right, cell = y - i, x - j, i * (n + 1) + j
    for offset, share in (
        (0, (1 - down) * (1 - right)),
        (1, (1 - down) * right),
        (n + 1, down * (1 - right)),
        (n + 2, down * right),
    ):
        grid.index_add_(0, cell + offset, charge * share)


def align(n: int, m: int, a: Tensor, b: Tensor, score: Tensor, **_: Any) -> Arrays:
    """A row at a time: the gaps within a row are a running maximum."""
    score[0], score[:, 0] = 0, 0
    ramp = torch.arange(m, device=a.device, dtype=torch.int32)
    for i in range(n):
        reach = torch.maximum(score[i, :-1] + torch.where(b == a[i], 3, -2), score[i, 1:] - 1).clamp(min=0)
        score[i + 1, 1:] = (reach + ramp).cummax(0).values - ramp
    return {"score": score}


def floyd(n: int, distance: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    step = fuse(_floyd)
    for k in range(n):
        step(distance, distance[:, k].clone(), distance[k].clone())
    return {"distance": distance}


def _floyd(distance: Tensor, column: Tensor, row: Tensor) -> None:
    distance.copy_(torch.minimum(distance, column[:, None] + row))


def kmeans(rounds: int, points: Tensor, centres: Tensor, fuse: Fuse = same, **_: Any) -> Arrays:
    step = fuse(_kmeans)
    for _round in range(rounds):
        centres, label = step(points, centres)
    return {"centres": centres, "label": label}


def _kmeans(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    label = torch.addmm((centres * centres).sum(1), points, centres.T, alpha=-2).argmin(1)
    member = (label[:, None] == torch.arange(len(centres), device=label.device)).float()
    count = member.sum(0)[:, None]
    return torch.where(count > 0, member.T @ points / count, centres), label


def tridiagonal(n: int, below: Tensor, diagonal: Tensor, above: Tensor, x: Tensor, **_: Any) -> Arrays:
    a, b, c, d = (array.T.contiguous() for array in (below, diagonal, above, x))
    c[0] /= b[0]
    d[0] /= b[0]
    for i in range(1, n):
        pivot = b[i] - a[i] * c[i - 1]
        c[i] /= pivot
        d[i] = (d[i] - a[i] * d[i - 1]) / pivot
    for i in range(n - 2, -1, -1):
        d[i] -= c[i] * d[i + 1]
    return {"x": d.T.contiguous()}


def prepare(name: str, values: dict[str, Any]) -> None:
    """Gives structure to the inputs that need it."""
    if name == "cg":
        values["start"], values["column"], values["value"] = grid_laplacian(values["n"])
    elif name == "spmv":
        values["start"] = power_law_rows(values["n"], values["nnz"])
        values["column"].random_(0, values["n"])
    elif name == "kmeans":  # Clusters far apart, so that rounding changes no label.
        owner = torch.randint(values["k"], (values["n"],), device="cuda")
        values["points"].mul_(0.1).add_(values["centres"][owner])


def fewest_bytes(name: str, values: dict[str, Any]) -> int | None:
    """For a time loop, one pass over its state in each step. None where arithmetic, latency or launch cost is the bound."""
    every_array: int = sum(v.nbytes for v in values.values() if torch.is_tensor(v))
    if every_array < 1e8:
        return None
    match name:
        case "layernorm" | "unsharp" | "spmv" | "deposit":
            return every_array
        case "maxwell" | "lattice":
            return int(2 * values["steps"] * every_array)
        case "poisson":
            return int(3 * values["limit"] * values["u"].nbytes)
        case "tridiagonal":
            return int(5 * values["x"].nbytes)
    return None
