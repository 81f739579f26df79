"""What the network should say at each voxel near a centerline."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from centerbench import Array, Centerline, Grid
from centerbench.geometry import SegmentTree, direction_tensors, interpolate, segments, tube_distance

BAND = (1.0, 2.2)
"""The least and greatest radius of the band around the axis, otherwise `BAND_FRACTION` of the vessel's.

A line one voxel thick cannot be placed exactly, so its probability would be low wherever the axis is unsure.
A band's is high wherever there is a vessel, and the offsets then place the axis.
"""
BAND_FRACTION = 0.3
FRINGE = 0.7
"""Offsets are learned this far beyond the band, since the network will stray there."""


@dataclass(frozen=True, eq=False)
class AxisTargets:
    band: Array
    """For every voxel, how much of it lies in the band."""
    voxels: Array
    """(N, 3): the band and its fringe. The rest describe the point of the axis nearest to each."""
    offsets: Array
    directions: Array
    radii: Array | None

    @classmethod
    def of(
        cls, line: Centerline, shape: tuple[int, ...], region: Array | None = None, most: int | None = None
    ) -> "AxisTargets":
        """`most` limits the voxels that are described, to a random choice."""
        widths = np.clip(
            BAND_FRACTION * (np.zeros(len(line.points)) if line.radii is None else line.radii), *BAND
        )
        outside = tube_distance(replace(line, radii=widths), Grid(shape), 1.0)
        if region is not None:
            outside[~region] = 1.0
        voxels, pairs = np.argwhere(outside < FRINGE), segments(line)
        if most:
            voxels = voxels[torch.randperm(len(voxels))[:most].numpy()]
        place = SegmentTree.of(line.points, pairs).nearest(voxels)[1:]
        return cls(
            np.clip(0.5 - 2 * outside, 0, 1),
            voxels,
            interpolate(line.points, pairs, *place) - voxels,
            direction_tensors(line.points[pairs[:, 1]] - line.points[pairs[:, 0]])[place[0]],
            None if line.radii is None else interpolate(line.radii, pairs, *place),
        )
