"""Putting the wide vessels of a coarse level together with the thin ones of a finer level."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from centerbench import Array, Centerline, Grid

from .handover import mean_along

SKIN = 1.0
"""A wide vessel hides what lies up to so many voxels outside it."""
LINK = 4.0
"""A loose end is joined to a wide vessel from up to so many voxels outside it."""
FACE = 1.3
"""A loose end is carried on to a face of the image from so many times its radius plus a voxel away."""


def inside_tubes(points: Array, wide: Centerline, size: float) -> Array:
    """Which points the tubes around `wide` hide, at a voxel size of `size`."""
    return np.isfinite(_nearest_tube(points, wide, SKIN * size)[0])


def grafted(line: Centerline, wide: Centerline, size: float) -> Centerline:
    """Both graphs, with each loose end of `line` that is near a tube of `wide` joined to its axis."""
    ends = np.flatnonzero(line.degrees == 1)
    gaps, nearest = _nearest_tube(line.points[ends], wide, LINK * size)
    links = np.c_[ends, len(line.points) + nearest][np.isfinite(gaps)]
    both = Centerline.concatenate([line, wide])
    return replace(both, edges=np.r_[both.edges, links])


def reaching_faces(line: Centerline, grid: Grid, size: float) -> Centerline:
    """The graph within the grid's voxel centres, with ends just short of a face carried on to it."""
    assert line.radii is not None
    indices, last = grid.to_index(line.points), np.subtract(grid.shape, 1)
    tips = np.flatnonzero(line.degrees == 1)
    # The last edge alone may be short and point anywhere.
    inner = np.column_stack([mean_along(line, values, 6)[tips] for values in line.points.T])
    lengths = np.linalg.norm(line.points[tips] - inner, axis=1, keepdims=True)
    outward = (indices[tips] - grid.to_index(inner)) / lengths.clip(1e-12)
    room = np.where(outward > 0, last - indices[tips], indices[tips])
    ways = (room / np.abs(outward).clip(1e-12)).min(axis=1, keepdims=True)
    reach = FACE * (size + line.radii[tips, None])
    indices[tips] += outward * np.where((ways > 0) & (ways < reach), ways, 0)
    return replace(line, points=grid.to_world(indices.clip(0, last)))


def _nearest_tube(points: Array, wide: Centerline, reach: float) -> tuple[Array, Array]:
    """Each point's distance to the nearest ball around a node, or infinity beyond `reach`, and that node."""
    assert wide.radii is not None
    gaps, nearest = np.full(len(points), np.inf), np.zeros(len(points), np.int64)
    classes = np.rint(3 * np.log2(wide.radii))  # among nearly equal balls, the nearest has the nearest centre
    for nodes in (np.flatnonzero(classes == one) for one in np.unique(classes)):
        bound = wide.radii[nodes].max() + reach
        distances, found = KDTree(wide.points[nodes]).query(points, distance_upper_bound=bound)
        found = nodes[found.clip(max=len(nodes) - 1)]
        distances -= wide.radii[found]
        nearer = distances < np.minimum(gaps, reach)
        gaps[nearer], nearest[nearer] = distances[nearer], found[nearer]
    return gaps, nearest
