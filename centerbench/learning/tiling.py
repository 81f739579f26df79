"""Cutting a volume into overlapping tiles whose cores cover it exactly once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from centerbench.core import Array

TILE_SIZE = 64
"""The longest side of a tile, in voxels."""
MARGIN = 8
"""The voxels of context on each side of a core."""
TILE_STRIDE = 8
"""The networks' total stride. Tile sides and origins are multiples of it, so that tiles agree."""


@dataclass(frozen=True, eq=False)
class Tile:
    """A part of a volume that a network sees at once. It answers for its core, and the rest is context.

    Parameters
    ----------
    array
        The tile's voxels, padded so that 8 divides every side.
    origin
        The (3,) index of its first voxel in the whole volume.
    low
        The (3,) index of the core's first voxel in the tile.
    high
        The (3,) index in the tile just past the core's last voxel.
    """

    array: Array = field(repr=False)
    origin: Array
    low: Array
    high: Array

    @property
    def core(self) -> tuple[slice, ...]:
        """The slices that cut the core out of `array`."""
        return box_slices(self.low, self.high)

    def owns(self, points: Array) -> Array:
        """Which of these points, in the tile's own indices, lie in a voxel of the core."""
        return within_box(points, self.low, self.high)


def within_box(points: Array, low: Array, high: Array) -> Array:
    """Tell which points lie in a voxel of a box.

    Parameters
    ----------
    points
        (N, 3) fractional indices.
    low, high
        The index of the box's first voxel, and that just past its last.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench.learning import within_box
    >>> within_box(np.array([[-0.5, 0, 0], [1.5, 0, 0]]), np.zeros(3), np.full(3, 2)).tolist()
    [True, False]
    """
    return np.asarray(((points >= low - 0.5) & (points < high - 0.5)).all(axis=1))


def box_slices(low: Array, high: Array) -> tuple[slice, ...]:
    """Make the slices that cut a box out of an array.

    Parameters
    ----------
    low, high : (3,) array_like
        The index of the box's first voxel, and that just past its last.

    Returns
    -------
    tuple of slice

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench.learning import box_slices
    >>> np.zeros((9, 9, 9))[box_slices([0, 2, 4], [5, 5, 5])].shape
    (5, 3, 1)
    """
    return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))


def padded(array: Array) -> Array:
    """The array with its last slices repeated until `TILE_STRIDE` divides every side, and two strides fit."""
    extra = np.maximum(-np.array(array.shape) % TILE_STRIDE, 2 * TILE_STRIDE - np.array(array.shape))
    return np.pad(array, [(0, n) for n in extra], mode="edge") if extra.any() else array


def tiles(array: Array) -> Iterator[Tile]:
    """Cut a volume into tiles of up to 64³ voxels, which overlap by 16.

    Parameters
    ----------
    array
        The (X, Y, Z) voxels.

    Returns
    -------
    iterator of Tile
        Tiles whose cores cover each voxel once.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench.learning import tiles
    >>> [(tile.array.shape, tile.array[tile.core].shape) for tile in tiles(np.zeros((100, 30, 5)))]
    [((64, 32, 16), (56, 30, 5)), ((56, 32, 16), (44, 30, 5))]
    """
    for spans in product(*map(_spans, array.shape)):
        origin, low, high = np.array(spans).T
        yield Tile(padded(array[box_slices(origin, origin + TILE_SIZE)]), origin, low - origin, high - origin)


def _spans(size: int) -> list[tuple[int, int, int]]:
    """Along one axis: each tile's origin, and where its core begins and ends."""
    origins = list(range(0, max(size - 2 * MARGIN, 1), TILE_SIZE - 2 * MARGIN))
    borders = [0, *(origin + MARGIN for origin in origins[1:]), size]
    return list(zip(origins, borders[:-1], borders[1:], strict=True))
