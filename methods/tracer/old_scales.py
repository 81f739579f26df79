"""How weights from version 1 of `mixed` are fitted to an image, so that they predict as they did."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from skimage import transform

from centerbench import Centerline, Volume
from centerbench.geometry import SHORTEST_COMPONENT, component_lengths, voxel_size_across
from centerbench.learning import is_ct, sample_voxels

MOST_ANISOTROPY = 3.0
SHRINK = 2.5
"""Each scale's voxel side over that of the one before."""
WIDE = 6.0
"""Vessels of more voxels in radius than this are taken from the next scale."""
SMALLEST_SIDE = 48
MARGIN = 1.2
"""A wide vessel hides thin lines within this many of its radii."""
FLATTENING = 0.38
"""The power of a cross-section's squeeze by which the weights read its radius low, fitted on drawn rings."""

Trace = Callable[[Volume], Centerline]


def at_all_scales(trace: Trace, image: Volume) -> Centerline:
    trace = partial(_with_true_radii, trace)
    image = _coarsened(image, image.spacing.max() / MOST_ANISOTROPY)
    line = trace(image)
    if _may_be_dark(image):
        other = trace(inverted := replace(image, dark=True))
        if other.edge_lengths.sum() > 2 * line.edge_lengths.sum():
            image, line = inverted, other
    return _with_wide_vessels(trace, image, line)


def _with_true_radii(trace: Trace, image: Volume) -> Centerline:
    """The network cannot tell a vessel that thick slices flatten from a thinner one that blur widens."""
    line = trace(image)
    if line.radii is None:
        return line
    squeeze = (voxel_size_across(line, image.grid) / image.spacing.min()) ** 2
    return replace(line, radii=line.radii * squeeze**FLATTENING)


def _may_be_dark(image: Volume) -> bool:
    """Vessels are few, so they lie in the longer tail of the intensities. In CT that tail is air."""
    low, median, high = np.quantile(sample_voxels(image.array), [0.005, 0.5, 0.995])
    return bool(not image.dark and not is_ct(image) and median - low > high - median)


def _coarsened(image: Volume, side: float) -> Volume:
    """The image with no voxel size under `side`, after the Gaussian blur of a pyramid."""
    shape = np.rint(image.array.shape * np.minimum(image.spacing / side, 1)).clip(1).astype(int)
    grid = image.grid.resized(tuple(shape))
    if grid.shape == image.array.shape:
        return image
    array = transform.resize(image.array.astype(np.float32, copy=False), grid.shape, order=1, mode="edge")
    return replace(image, array=array, affine=grid.affine)


def _with_wide_vessels(trace: Trace, image: Volume, line: Centerline) -> Centerline:
    side = float(image.spacing.min())
    if (image.spacing * image.array.shape).max() / side < SMALLEST_SIDE * SHRINK:
        return line
    smaller = _coarsened(image, SHRINK * side)
    coarse = _with_wide_vessels(trace, smaller, trace(smaller))
    if coarse.radii is None:
        return line
    wide = coarse.select(coarse.radii > WIDE * side)
    return grafted(line, wide.select(component_lengths(wide) >= SHRINK * SHORTEST_COMPONENT * side), side)


def grafted(line: Centerline, wide: Centerline, side: float) -> Centerline:
    """`wide`, and the parts of `line` outside its tubes, joined to it where they enter them."""
    if wide.radii is None or not len(wide.points) or not len(line.points):
        return Centerline.concatenate([line, wide])
    distances, nearest = KDTree(wide.points).query(line.points)
    beyond = distances - MARGIN * wide.radii[nearest]
    outside = beyond > 0
    # What is left of a false line along a vessel's surface is short.
    outside[outside] = component_lengths(line.select(outside)) >= SHORTEST_COMPONENT * side / 2
    rest, entering = line.select(outside), (beyond < 2 * side)[outside]
    ends = np.flatnonzero((rest.degrees < line.degrees[outside]) | (entering & (rest.degrees == 1)))
    both = Centerline.concatenate([rest, wide])
    return replace(both, edges=np.r_[both.edges, np.c_[ends, len(rest.points) + nearest[outside][ends]]])
