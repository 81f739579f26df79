"""Coarse-to-fine codes: a voxel of a tile as a flag, its cell's bits, and its offset in the cell."""

import torch
from torch import Tensor

from centerbench.learning.tiling import SIDE

BITS = 4
CELL = SIDE // 2**BITS
SIZE = 1 + 3 * BITS + 3


def encode(voxels: Tensor) -> Tensor:
    """(N, 3) indices as (N, SIZE) numbers in [-1, 1]. Bits are ±1, as in Analog Bits."""
    bits = (voxels // CELL)[..., None] >> torch.arange(BITS, device=voxels.device) & 1
    offsets = (voxels % CELL + 0.5) / CELL - 0.5
    return torch.cat([torch.ones_like(offsets[:, :1]), 2 * bits.flatten(1) - 1, 2 * offsets], dim=1)


def padding(count: int, device: torch.device) -> Tensor:
    """Rows that stand for no voxel."""
    rows = torch.zeros(count, SIZE, device=device)
    rows[:, 0] = -1
    return rows


def decode(rows: Tensor) -> Tensor:
    """The voxels of the rows whose flag is set. The cell's position counts once, unlike in the paper."""
    rows = rows[rows[:, 0] > 0]
    bits = (rows[:, 1:-3] > 0).long().reshape(-1, 3, BITS)
    cells = (bits << torch.arange(BITS, device=rows.device)).sum(dim=2)
    return cells * CELL + ((rows[:, -3:] + 1) * CELL / 2).long().clamp(0, CELL - 1)
