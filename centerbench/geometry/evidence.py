"""Scattered points that suggest a centerline, and their gathering into evenly spaced nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from centerbench.core import Array, Centerline, InputError
from centerbench.geometry.distance import midpoints, with_points_on_edges
from centerbench.geometry.paths import symmetric
from centerbench.geometry.reprs import short_repr

MOST_POINTS = 50_000_000
FEW_PAIRS = 2_000_000
"""So many pairs of points cost too little memory to be worth limiting."""
NODE_GAP = 1.5
"""Points within this distance of a likelier one merge into it."""


@dataclass(frozen=True, eq=False)
class PointEvidence:
    """Scattered points that suggest a centerline, for `join`. Lengths are in voxels.

    Parameters
    ----------
    points
        (N, 3) positions.
    probability
        (N,): how likely each point is to lie on a centerline, from 0 to 1.
    radii
        (N,): the vessel's radius at each point, if known.
    directions
        (N, 3, 3): the outer product of each point's unit tangent with itself, which has no sign.
    """

    points: Array
    probability: Array
    radii: Array | None = None
    directions: Array | None = None

    __repr__ = short_repr

    @classmethod
    def along(cls, line: Centerline) -> "PointEvidence":
        """A graph's nodes, and points on those of its edges that are longer than a voxel's diagonal."""
        counts = np.floor(line.edge_lengths / 1.8).astype(np.int64) * 2
        if counts.sum() > MOST_POINTS:
            raise InputError(f"the graph is over {MOST_POINTS:,} steps long: give a larger step")
        line = with_points_on_edges(line, *midpoints(counts))
        confidence = np.ones(len(line.points)) if line.confidence is None else line.confidence
        return cls(line.points, confidence, line.radii)

    @classmethod
    def concatenate(cls, parts: Sequence["PointEvidence"]) -> "PointEvidence":
        """The points of all parts. Radii and directions stay if all parts have them."""
        parts = parts or [cls(np.empty((0, 3)), np.empty(0), np.empty(0), np.empty((0, 3, 3), np.float32))]
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        joined: list[Any] = [None if any(v is None for v in c) else np.concatenate(c) for c in columns]
        return cls(*joined)

    def select(self, keep: Array) -> "PointEvidence":
        """The points where the boolean `keep` holds."""
        return replace(self, **{name: v[keep] for name, v in vars(self).items() if v is not None})

    def gathered(self) -> "PointEvidence":
        """A point for each cluster, at the weighted mean of its members, with their highest probability."""
        size = len(self.points)
        pairs = near_pairs(self.points, NODE_GAP, most=256)
        near = symmetric(pairs, np.ones(len(pairs), bool), size)
        # Rounded, so that the same scene in another place or order of arithmetic gives the same clusters.
        order = np.argsort(-self.probability.round(4), kind="stable")
        leaders, cluster = np.unique(_leaders(near.indptr, near.indices, order), return_inverse=True)
        return self._merged(cluster, self.probability[leaders])

    def binned(self) -> "PointEvidence":
        """One point for each voxel that holds any, merged as in `gathered`. No index may be under -0.5."""
        voxels = np.rint(self.points).astype(np.int64)
        keys = np.ravel_multi_index(tuple(voxels.T), tuple(voxels.max(axis=0, initial=0) + 1))
        distinct, cluster = np.unique(keys, return_inverse=True)
        highest = np.zeros(len(distinct), self.probability.dtype)
        np.maximum.at(highest, cluster, self.probability)
        return self._merged(cluster, highest)

    def _merged(self, cluster: Array, probability: Array) -> "PointEvidence":
        weights, size = self.probability + 1e-6, len(self.points)
        weights = weights / np.bincount(cluster, weights)[cluster]
        mean = csr_array((weights, (cluster, np.arange(size))), shape=(len(probability), size))
        return PointEvidence(
            mean @ self.points,
            probability,
            None if self.radii is None else mean @ self.radii,
            None if self.directions is None else (mean @ self.directions.reshape(-1, 9)).reshape(-1, 3, 3),
        )

    def tangents(self) -> Array:
        """`directions`, or without them the mean of the directions to each point's neighbours.

        Each has a trace of 1. An unsure network's are smaller, which would count against every link.
        """
        if (total := self.directions) is None:
            pairs = near_pairs(self.points, 3 * NODE_GAP)
            steps = self.points[pairs[:, 1]] - self.points[pairs[:, 0]]
            total = np.tile(0.1 * np.eye(3), (len(self.points), 1, 1))
            np.add.at(total, pairs, direction_tensors(steps)[:, None])
        return total / np.trace(total, axis1=1, axis2=2).clip(0.1)[:, None, None]


def near_pairs(points: Array, reach: float, most: int = 64) -> Array:
    """The (N, 2) pairs of points within `reach` of each other, each with the lower index first.

    Lines give few pairs for each point, but a cloud gives hundreds. Above `most` on average, each point pairs
    only with its nearest, so that memory stays in proportion to the number of points.
    """
    tree, size = KDTree(points), len(points)
    neighbours = tree.query_ball_point(points[:: 1 + size // 1000], reach, return_length=True)
    if not size or size * neighbours.mean() / 2 <= max(most * size, FEW_PAIRS):
        return np.asarray(tree.query_pairs(reach, output_type="ndarray"))
    nearest = tree.query(points, most // 2, distance_upper_bound=reach)[1]
    own = np.arange(size)[:, None]
    keys = (np.minimum(own, nearest) * size + np.maximum(own, nearest))[(nearest != own) & (nearest < size)]
    return np.column_stack(np.divmod(np.unique(keys), size))


def direction_tensors(steps: Array) -> Array:
    """The (N, 3, 3) outer products of (N, 3) vectors, scaled to unit length, with themselves.

    They describe a direction without its sign.

    Parameters
    ----------
    steps
        The (N, 3) vectors, of any length above 0.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import geometry
    >>> geometry.direction_tensors(np.array([[0, -2, 0]]))[0].diagonal().tolist()
    [0.0, 1.0, 0.0]
    """
    return steps[:, :, None] * steps[:, None] / (steps**2).sum(axis=1).clip(1e-12)[:, None, None]


@njit(cache=True)
def _leaders(first: Array, neighbours: Array, order: Array) -> Array:
    leader = np.full(len(order), -1)
    for point in order:
        if leader[point] < 0:
            leader[point] = point
            for other in neighbours[first[point] : first[point + 1]]:
                if leader[other] < 0:
                    leader[other] = point
    return leader
