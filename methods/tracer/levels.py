"""An image at ever coarser resolutions, and the network's evidence in each, tile by tile."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product

import numpy as np

from centerbench import Array, Grid, Volume
from centerbench.blocks import Block, BlockVolume
from centerbench.filters import CONTRAST_REACH, coarsened, local_contrast, resize
from centerbench.geometry import PointEvidence
from centerbench.learning import box_slices, layers, within_box

from .._backbone import STRIDE

Image = Volume | BlockVolume
Finder = Callable[[Array], PointEvidence]
"""Gives the evidence in an array of local contrast."""
LEVELS = 5
"""Each has voxels twice as wide as the one before."""
MOST_LAYERS = 5
"""If slices are too thick for so many, the first level has larger pixels."""
CORE = 200
"""The longest side of the part of a tile that the network answers for."""
CONTEXT = 16
"""The voxels that the network sees on each side of a core."""
NEAR = 40
"""How far the enlarged image is traced around a vessel that is thinner than a voxel, in its own voxels."""
STRONG = 3.0
"""A local contrast that noise seldom reaches."""


@dataclass(frozen=True, eq=False)
class Survey:
    """What one level of an image shows, for one polarity."""

    grid: Grid
    """The level's voxels, with thick slices divided into layers."""
    evidence: PointEvidence
    """In the indices of `grid`."""
    tails: Array
    """About how many voxels stand out strongly in this polarity, and how many in the other."""


def levels(image: Image) -> list[Image]:
    """The image's levels, from fine to coarse. Thick slices stay as they are until pixels catch up."""
    found: list[Image] = []
    while True:
        spacing = image.grid.spacing
        if layers(spacing).max() <= MOST_LAYERS:
            found.append(image)
        if len(found) == LEVELS:
            return found
        factors = np.where(spacing < math.sqrt(2) * spacing.min(), 2, 1)
        if isinstance(image, BlockVolume):
            image = image.coarsened(factors)
        else:
            image = Volume.on(image.grid.coarsened(factors), coarsened(image.array, factors))


def survey(find: Finder, image: Image, *, dark: bool, enlarge_near: Array | None = None) -> Survey:
    """Apply `find` to the local contrast of every tile.

    With `enlarge_near`, the image is enlarged twofold, and only tiles near those world points are surveyed.
    """
    parts = layers(image.grid.spacing) * (1 if enlarge_near is None else 2)
    grid = image.grid.resized(tuple(parts * image.grid.shape))
    seeds = None if enlarge_near is None else grid.to_index(enlarge_near)
    work = partial(_block_evidence, find, parts, dark, seeds)
    if isinstance(image, BlockVolume):
        results = list(image.each(work, margin=-(-CONTRAST_REACH // parts) + STRIDE))
    else:
        whole = box_slices(np.zeros(3), np.array(image.array.shape))
        results = [work(Block(image.array, whole, whole))]
    found, tails = zip(*results, strict=True)
    return Survey(grid, PointEvidence.concatenate(found), np.sum(tails, axis=0))


def _block_evidence(
    find: Finder, parts: Array, dark: bool, seeds: Array | None, block: Block
) -> tuple[PointEvidence, Array]:
    """Evidence and tails in a block's core. All indices here count layers from the volume's corner."""
    start, stop = np.array([(side.start, side.stop) for side in block.box]).T * parts
    first = start - parts * [side.start for side in block.core]
    last = first + parts * block.array.shape
    found, tails = [], np.zeros(2, np.int64)
    for low, high in _cores(start, stop, CORE) if seeds is None else _cores_near(start, stop, seeds):
        outer = np.maximum(_aligned(low - CONTRAST_REACH), first), np.minimum(high + CONTRAST_REACH, last)
        seen = np.maximum(_aligned(low - CONTEXT), first), np.minimum(high + CONTEXT, last)
        contrast = local_contrast(_layered(block.array, parts, outer[0] - first, outer[1] - first))
        if dark:
            np.negative(contrast, out=contrast)
        sample = contrast[box_slices(low - outer[0], high - outer[0])][::2, ::2, ::2]
        tails += 8 * np.count_nonzero([sample > STRONG, sample < -STRONG], axis=(1, 2, 3))
        if (contrast := contrast[box_slices(seen[0] - outer[0], seen[1] - outer[0])]).any():
            evidence = find(contrast).binned()
            points = evidence.points + seen[0]
            assert evidence.directions is not None
            evidence = replace(evidence, points=points, directions=evidence.directions.astype(np.float32))
            found.append(evidence.select(within_box(points, low, high)))
    return PointEvidence.concatenate(found), tails


def _cores(start: Array, stop: Array, side: int) -> Iterator[tuple[Array, ...]]:
    """The corners of equal boxes, with edges of `side` at most, that cover a box."""
    counts = -((start - stop) // side)
    cuts = (np.linspace(a, b, n + 1).astype(int) for a, b, n in zip(start, stop, counts, strict=True))
    for spans in product(*map(pairwise, cuts)):
        yield tuple(np.transpose(spans))


def _cores_near(start: Array, stop: Array, seeds: Array) -> Iterator[tuple[Array, ...]]:
    """Boxes that cover what lies within `NEAR` of the seeds, and little else."""
    seeds = seeds[within_box(seeds, start - NEAR, stop + NEAR)]
    for low, high in _cores(start, stop, 2 * CORE // 3):
        if len(own := seeds[within_box(seeds, low - NEAR + 1, high + NEAR - 1)].astype(int)):
            yield np.maximum(low, own.min(axis=0) - NEAR - 1), np.minimum(high, own.max(axis=0) + NEAR + 2)


def _aligned(indices: Array) -> Array:
    """Tiles start at multiples of the network's stride, so that the answer does not depend on the tiling."""
    return indices // STRIDE * STRIDE


def _layered(array: Array, parts: Array, low: Array, high: Array) -> Array:
    """The box from `low` to `high` of the array, once each voxel is divided into `parts`."""
    begin, end = np.maximum(low // parts - (parts > 1), 0), -(-high // parts) + (parts > 1)
    slices = array[box_slices(begin, end)]
    return resize(slices, tuple(parts * slices.shape))[box_slices(low - parts * begin, high - parts * begin)]
