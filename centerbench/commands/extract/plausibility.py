"""Telling a mask of vessels from one that a threshold has made of noise or of texture."""

import math
from collections.abc import Sequence

import numpy as np

from centerbench.blocks import Block, BlockVolume
from centerbench.core import Array, Mask
from centerbench.registry.pipelines import Stage

STATUS = "no_vessel_mask"
SPECKLED = 0.02
"""From this volume fraction, a mask whose neighbouring voxels are all but independent is noise."""
LEAST_CORRELATION = 0.15
CROWDED = 0.3
"""From this volume fraction, a mask is texture, unless it is a tight crop of a few wide vessels."""
FEW_WIDTHS = 10
"""The side of such a crop, in mean widths of its foreground."""


def why_not_vessels(mask: Mask | BlockVolume) -> str:
    """Why a mask cannot be one of vessels, in words, or nothing if it can."""
    counts = sum(mask.each(_block_counts)) if isinstance(mask, BlockVolume) else _counts(mask.array)
    (marked, changes, pairs), voxels = np.asarray(counts), math.prod(mask.grid.shape)
    if not changes:
        return ""
    fraction, rate = marked / voxels, changes / pairs
    correlation, width = 1 - rate / (2 * fraction * (1 - fraction)), 2 * fraction / rate
    speckled = fraction > SPECKLED and correlation < LEAST_CORRELATION
    if not speckled and not (fraction > CROWDED and voxels > (FEW_WIDTHS * width) ** 3):
        return ""
    cause = "noise" if speckled else "fine texture"
    return (
        f"the mask is no vessel mask, as {cause} fills {fraction:.0%} of the volume, so nothing is measured: "
        "use a filter before the threshold, a higher threshold, or tracer"
    )


def last_made_mask(stages: Sequence[Stage]) -> int | None:
    """The place of the last stage that gives a mask, in a chain from an image to a centerline."""
    places = [place for place, stage in enumerate(stages) if stage.forms[1] == "mask"]
    whole_way = (stages[0].forms[0], stages[-1].forms[1]) == ("volume", "centerline")
    return places[-1] if places and whole_way else None


def _counts(array: Array) -> Array:
    """The marked voxels, the pairs of neighbours that differ, and all pairs of neighbours."""
    planes = [np.moveaxis(array, axis, 0) for axis in range(3)]
    changes = sum(np.count_nonzero(p[1:] != p[:-1]) for p in planes)
    return np.array([np.count_nonzero(array), changes, sum(p[1:].size for p in planes)])


def _block_counts(block: Block) -> Array:
    return _counts(block.array)
