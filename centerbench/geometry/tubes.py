"""The solid tubes around a graph with radii, from which phantoms are painted."""

import numpy as np
from numba import njit

from centerbench.core import Array, Centerline, Grid, InputError, Mask
from centerbench.geometry.distance import segments
from centerbench.geometry.raster import draw_array


def tube_distance(centerline: Centerline, grid: Grid, reach: float) -> Array:
    """Measure each voxel centre's signed distance to the surface of the tubes around a graph.

    Parameters
    ----------
    centerline
        A graph with radii, which vary linearly along an edge. A lone node is a ball.
    grid
        The voxels, in the graph's unit.
    reach
        The distance at which the result is capped. A smaller one is faster.

    Returns
    -------
    Array
        Float32 world distances of the grid's shape, negative inside a tube.

    Examples
    --------
    >>> from centerbench import Centerline, Grid, geometry
    >>> geometry.tube_distance(Centerline([[0, 0, 0]], radii=[1]), Grid((1, 1, 5)), reach=2).tolist()
    [[[-1.0, 0.0, 1.0, 2.0, 2.0]]]
    """
    if centerline.radii is None:
        raise InputError("tubes need a centerline with radii")
    distance = np.full(grid.shape, reach, np.float32)
    per_unit = np.linalg.norm(np.linalg.inv(grid.affine[:3, :3]), axis=1)
    indices = grid.to_index(centerline.points)
    _paint(distance, indices, segments(centerline), centerline.radii, grid.affine, per_unit, float(reach))
    return distance


def tube_mask(centerline: Centerline, grid: Grid) -> Mask:
    """Mark the voxels whose centres lie in the tubes around a graph.

    Parameters
    ----------
    centerline
        A graph with radii. Its axis is marked too, so that thin tubes stay connected.
    grid
        The grid of the mask, in the graph's unit.

    Examples
    --------
    >>> from centerbench import Centerline, Grid, geometry
    >>> line = Centerline([[2, 2, 0], [2, 2, 9]], [[0, 1]], radii=[1.2, 1.2])
    >>> int(geometry.tube_mask(line, Grid((5, 5, 10))).array.sum())
    50
    """
    return Mask.on(grid, (tube_distance(centerline, grid, 0.0) < 0) | draw_array(centerline, grid))


def voxel_size_across(centerline: Centerline, grid: Grid) -> Array:
    """Measure the size of a voxel across the vessel at each node, which depends on the vessel's direction.

    A tube of radius r covers as many voxels in cross-section as one of radius r / size would on cubic voxels.

    Parameters
    ----------
    centerline
        A graph in world coordinates.
    grid
        The voxels, in the graph's unit.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Centerline, Grid, geometry
    >>> grid = Grid((9, 9, 9), np.diag([1, 1, 4, 1]))
    >>> corner = Centerline([[5, 0, 0], [0, 0, 0], [0, 0, 8]], [[0, 1], [1, 2]])
    >>> geometry.voxel_size_across(corner, grid)[[0, 2]].round(6).tolist()
    [2.0, 1.0]
    """
    steps = np.linalg.norm(np.diff(grid.to_index(centerline.points)[centerline.edges], axis=1)[:, 0], axis=1)
    indices, world = (
        np.bincount(centerline.edges.ravel(), np.repeat(lengths, 2), len(centerline.points))
        for lengths in (steps, centerline.edge_lengths)
    )
    lone = np.full(len(world), grid.voxel_volume ** (-1 / 3))
    return np.sqrt(grid.voxel_volume * np.divide(indices, world, out=lone, where=world > 0))


@njit(cache=True)
def _paint(
    distance: Array, indices: Array, edges: Array, radii: Array, affine: Array, scale: Array, reach: float
) -> None:
    low, high, along = np.empty(3, np.int64), np.empty(3, np.int64), np.empty(3)
    for a, b in edges:
        for axis in range(3):
            margin = (max(radii[a], radii[b]) + reach) * scale[axis]
            low[axis] = max(0, int(np.ceil(min(indices[a, axis], indices[b, axis]) - margin)))
            high[axis] = min(distance.shape[axis], int(max(indices[a, axis], indices[b, axis]) + margin) + 1)
            along[axis] = (affine[axis, :3] * (indices[b] - indices[a])).sum()
        squared_length = max((along**2).sum(), 1e-24)
        for i in range(low[0], high[0]):
            for j in range(low[1], high[1]):
                for k in range(low[2], high[2]):
                    u, v, w = i - indices[a, 0], j - indices[a, 1], k - indices[a, 2]
                    x = affine[0, 0] * u + affine[0, 1] * v + affine[0, 2] * w
                    y = affine[1, 0] * u + affine[1, 1] * v + affine[1, 2] * w
                    z = affine[2, 0] * u + affine[2, 1] * v + affine[2, 2] * w
                    t = min(1.0, max(0.0, (x * along[0] + y * along[1] + z * along[2]) / squared_length))
                    gap = np.sqrt((x - t * along[0]) ** 2 + (y - t * along[1]) ** 2 + (z - t * along[2]) ** 2)
                    distance[i, j, k] = min(distance[i, j, k], gap - radii[a] - t * (radii[b] - radii[a]))
