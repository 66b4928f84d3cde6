"""Sparse matrices for the benchmarks, in compressed rows."""

import math

import torch
from torch import Tensor


def grid_laplacian(n: int) -> tuple[Tensor, Tensor, Tensor]:
    """Five entries in each row, for a periodic square grid of n points. The diagonal makes it definite."""
    side = math.isqrt(n)
    grid = torch.arange(n, device="cuda", dtype=torch.int32).view(side, side)
    column = (
        torch.stack([grid, *(grid.roll(step, axis) for axis in (0, 1) for step in (1, -1))], -1)
        .view(n, 5)
        .sort(1)
        .values
    )
    value = torch.where(column == grid.view(n, 1), 4.001, -1.0).double()
    return 5 * torch.arange(n + 1, device="cuda", dtype=torch.int32), column.view(-1), value.view(-1)


def power_law_rows(n: int, entries: int) -> Tensor:
    """Where each row starts. Most rows are short, and the longest holds about a percent of the entries."""
    length = (1 + torch.randperm(n, device="cuda").double()) ** -0.8
    ends = (length.cumsum(0) / length.sum() * entries).round().int()
    return torch.cat([ends.new_zeros(1), ends])
