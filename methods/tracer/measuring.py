"""Refining the network's radii by measuring them in the image."""

from dataclasses import replace
from functools import partial

import numpy as np

from centerbench import Array, Centerline, Grid, Volume
from centerbench.blocks import Block, BlockVolume
from centerbench.filters import measure_radii
from centerbench.learning import within_box

from .levels import Image

LEAST_MEASURED = 0.9
"""A vessel of a smaller radius in voxels hardly shows its width, and keeps the network's estimate."""
AGREEMENT = 1.5
"""So does one whose measured radius differs by more than this factor: it is no round, solid tube."""
MARGIN = 32


def with_measured_radii(line: Centerline, image: Image, *, dark: bool) -> Centerline:
    """The graph, in world coordinates, with the radii that the image shows wherever they are credible."""
    assert line.radii is not None
    if not (wide := line.radii >= LEAST_MEASURED * image.grid.spacing.min()).any():
        return line
    part = replace(line.select(wide), unit=image.grid.unit, polarity="dark" if dark else "bright")
    measured = line.radii.copy()
    if isinstance(image, BlockVolume):
        places, indices = np.flatnonzero(wide), image.grid.to_index(part.points)
        for nodes, radii in image.each(partial(_block_radii, part, indices, image.grid), margin=MARGIN):
            measured[places[nodes]] = radii
    else:
        measured[wide] = measure_radii(part, image).radii
    credible = (measured < AGREEMENT * line.radii) & (line.radii < AGREEMENT * measured)
    return replace(line, radii=np.where(credible, measured, line.radii))


def _block_radii(line: Centerline, indices: Array, grid: Grid, block: Block) -> tuple[Array, Array]:
    """The nodes in a block's core, and their measured radii."""
    start, stop = np.array([(side.start, side.stop) for side in block.box]).T
    near, affine = within_box(indices, start - MARGIN / 2, stop + MARGIN / 2), grid.affine.copy()
    affine[:3, 3] = grid.to_world([start - [side.start for side in block.core]])[0]
    radii = measure_radii(line.select(near), Volume(block.array, affine, grid.unit)).radii
    assert radii is not None
    own = within_box(indices[near], start, stop)
    return np.flatnonzero(near)[own], radii[own]
