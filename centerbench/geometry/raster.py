"""Drawing a graph onto a grid as a line one voxel thick."""

import numpy as np

from centerbench.core.centerline import Centerline
from centerbench.core.errors import InputError
from centerbench.core.volume import Array, Grid

MAX_DRAWN_VOXELS = 50_000_000
_SLACK = 1e-6  # keeps rounding noise from deciding ties


def draw(centerline: Centerline, grid: Grid | None = None) -> Array:
    """The distinct (N, 3) voxel indices of a graph, sorted, including any beyond the grid's box.

    An edge marks a voxel wherever it crosses a plane of voxel centres along its steepest axis. A node
    marks its own voxel unless the line runs straight through it along one axis. So the result is
    26-connected, does not change when edges are subdivided, and undoes `Centerline.from_voxels`.
    Without a grid, voxels are unit cubes centred on whole coordinates.
    """
    points = centerline.points if grid is None else grid.to_index(centerline.points)
    first, second = centerline.edges.T
    start, delta = points[first], points[second] - points[first]
    axis = np.argmax(np.abs(delta) * [1 + 2 * _SLACK, 1 + _SLACK, 1], axis=1)
    edge = np.arange(len(axis))
    origin, run = start[edge, axis], delta[edge, axis]

    lowest = np.ceil(np.minimum(origin, origin + run) - _SLACK)
    counts = (np.floor(np.maximum(origin, origin + run) + _SLACK) - lowest + 1) * (run != 0)
    if counts.sum() > MAX_DRAWN_VOXELS or np.abs(points).max(initial=0) > 2**52:
        raise InputError(
            f"the centerline spans more than {MAX_DRAWN_VOXELS:,} voxels of the scoring grid: check its unit"
        )
    counts = counts.astype(np.int64)
    owner = np.repeat(edge, counts)
    plane = lowest[owner] + np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
    crossings = start[owner] + ((plane - origin[owner]) / run[owner])[:, None] * delta[owner]

    heading = (axis + 1) * np.sign(run)
    bend = np.bincount(first, heading, len(points)) - np.bincount(second, heading, len(points))
    moving = np.bincount(centerline.edges[run != 0].ravel(), minlength=len(points))
    marked = np.concatenate([crossings, points[(moving != 2) | (bend != 0)]])
    return distinct_voxels(np.floor(marked + (0.5 + _SLACK)).astype(np.int64))


def distinct_voxels(voxels: Array) -> Array:
    """The distinct rows of (N, 3) integer indices, sorted."""
    ordered = voxels[np.lexsort(voxels.T[::-1])]
    fresh = np.ones(len(ordered), bool)
    fresh[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    return ordered[fresh]


def draw_array(centerline: Centerline, grid: Grid) -> Array:
    """`draw` as a boolean array of the grid's shape."""
    voxels = draw(centerline, grid)
    array = np.zeros(grid.shape, bool)
    array[tuple(voxels[grid.contains(voxels)].T)] = True
    return array
