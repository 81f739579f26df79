"""Joining the graphs of overlapping tiles."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from centerbench import Centerline


def stitch(parts: Sequence[Centerline], distance: float) -> Centerline:
    """Nodes of different tiles within `distance` become one, at their mean, with all their edges."""
    whole = Centerline.concatenate(parts)
    tile = np.repeat(np.arange(len(parts)), [len(part.points) for part in parts])
    pairs = KDTree(whole.points).query_pairs(distance, output_type="ndarray")
    count, group = Centerline(whole.points, pairs[tile[pairs[:, 0]] != tile[pairs[:, 1]]]).components()
    sizes = np.bincount(group, minlength=count)
    points = np.column_stack([np.bincount(group, axis, count) / sizes for axis in whole.points.T])
    radii = None if whole.radii is None else np.bincount(group, whole.radii, count) / sizes
    return Centerline(points, group[whole.edges], radii)
