"""A volume that is read block by block, and the hook through which a method works on one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeGuard, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from centerbench.blocks.workspace import BlockTask, Scratch, Workspace
from centerbench.core import Array, Centerline, Grid
from centerbench.filters.resampling import coarsened
from centerbench.geometry.boxes import Box, box_shape, grown, relative_to, tiles
from centerbench.geometry.reprs import short_repr

T = TypeVar("T")
VOXEL_BYTES = 20
"""About the most that a stage needs for each voxel that it holds, its input included."""


@dataclass(frozen=True, eq=False)
class Block:
    """One block of a `BlockVolume`, loaded with its margin.

    Parameters
    ----------
    array
        The block's voxels with their margin, which ends at the volume's faces.
    box
        Where the block, without its margin, lies in the volume.
    core
        Where it lies in `array`.
    """

    array: Array
    box: Box
    core: Box

    __repr__ = short_repr


@dataclass(frozen=True, eq=False)
class BlockVolume:
    """An image, or a mask if `dtype` is boolean, that lies on disk and is worked on block by block.

    A method's `in_blocks` gets one. `each` gathers a value from every block, and `map` makes a new volume.

    Parameters
    ----------
    grid
        The grid of the whole volume.
    dtype
        The type of the voxels' values.
    scratch
        The temporary array that holds the voxels.
    workspace
        The size of the blocks, and where the work on them runs.
    dark
        Whether vessels are darker than their surroundings.

    Examples
    --------
    >>> def in_blocks(self, image):
    ...     top = max(image.each(lambda block: block.array.max()))
    ...     return image.map(lambda block: block.array > top / 2, bool)
    """

    grid: Grid
    dtype: np.dtype[Any]
    scratch: Scratch
    workspace: Workspace
    dark: bool = False

    @property
    def boxes(self) -> list[Box]:
        """The slices that pick each block, without its margin, from the volume."""
        return tiles(self.grid.shape, self.workspace.side)

    def each(self, work: Callable[[Block], T], *, margin: ArrayLike = 0) -> Iterator[T]:
        """Yield what a function gives for each block.

        Parameters
        ----------
        work
            Takes a `Block`. It may run in another process, so it must not change state.
        margin
            The overlap between blocks, in voxels: one number, or one for each axis.
        """

        def task(box: Box) -> BlockTask[T]:
            outer = grown(box, margin, self.grid.shape)
            memory = math.prod(box_shape(outer)) * VOXEL_BYTES
            return BlockTask(partial(_apply, work, self.scratch, box, outer), memory)

        return self.workspace.run(map(task, self.boxes))

    def map(
        self, work: Callable[[Block], Array], dtype: DTypeLike, *, margin: ArrayLike = 0
    ) -> "BlockVolume":
        """Make a new volume, with bright vessels, from what a function gives for each block.

        Parameters
        ----------
        work
            Takes a `Block`, and returns an array of the shape of `Block.array`.
        dtype
            The type of the new values: `bool` for a mask.
        margin
            The overlap between blocks, in voxels: one number, or one for each axis.
        """
        scratch = self.workspace.scratch(self.grid.shape, dtype, (self.workspace.chunk,) * 3)
        list(self.each(lambda block: scratch.write(block.box, work(block)[block.core]), margin=margin))
        return replace(self, dtype=np.dtype(dtype), scratch=scratch, dark=False)

    def coarsened(self, factors: Array) -> "BlockVolume":
        """Make a new volume of the means over boxes of voxels, as `centerbench.filters.coarsened` does.

        Parameters
        ----------
        factors
            The sides of a box, in voxels.
        """
        grid, chunk, source = self.grid.coarsened(factors), self.workspace.chunk, self.scratch
        scratch = self.workspace.scratch(grid.shape, np.float32, (chunk,) * 3)

        def average(box: Box) -> None:
            fine = tuple(slice(s.start * f, s.stop * f) for s, f in zip(box, factors.tolist(), strict=True))
            scratch.write(box, coarsened(source.read(fine), factors))

        memory = chunk**3 * int(factors.prod()) * VOXEL_BYTES
        list(self.workspace.run(BlockTask(partial(average, box), memory) for box in tiles(grid.shape, chunk)))
        return replace(self, grid=grid, dtype=np.dtype(np.float32), scratch=scratch)


class Blockwise(Protocol):
    def in_blocks(self, source: BlockVolume, /) -> BlockVolume | Centerline:
        """What the method gives for the whole volume, without loading it."""


def is_blockwise(method: object) -> TypeGuard[Blockwise]:
    """Whether a method or its class has an `in_blocks` that no subclass outdates by changing what it does."""
    for cls in (method if isinstance(method, type) else type(method)).__mro__:
        if vars(cls).keys() & {"in_blocks", "__call__", "setup", "respond"}:
            return "in_blocks" in vars(cls)
    return False


def _apply(work: Callable[[Block], T], scratch: Scratch, box: Box, outer: Box) -> T:
    return work(Block(scratch.read(outer), box, relative_to(box, outer)))
