"""Street mover's distance (Belli and Kipf 2019), by exact assignment."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from centerbench import Centerline, Column
from centerbench.core.volume import Array
from centerbench.geometry.curve_metric import CurveMetric

if TYPE_CHECKING:
    from centerbench.geometry.curves import Curve, CurvePair

_HALVINGS = 7
_SAMPLES = 2_000
_TILT = np.array([0.80, 0.53, 0.28])


def street_mover_distance(prediction: Centerline, reference: Centerline, tolerance: float = 1.0) -> float:
    """The root mean square distance over which one graph's length must be moved to become the other's.

    A lone node counts as the length `tolerance`. Two empty graphs score 0, and one empty graph `inf`.
    """
    return StreetMover().compare(prediction, reference, tolerance)["smd"]


@dataclass(frozen=True)
class StreetMover(CurveMetric):
    """Street mover's distance: the cost of moving one graph onto the other."""

    columns = (Column("smd", "SMD", "lower", inf, "world"),)

    def score(self, pair: "CurvePair") -> dict[str, float]:
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        if pair.any_empty:
            return {"smd": pair.empty_error}
        costs = cdist(_equal_parts(pair.prediction), _equal_parts(pair.reference), "sqeuclidean")
        return {"smd": float(np.sqrt(costs[linear_sum_assignment(costs)].mean()))}


def _equal_parts(curve: "Curve") -> Array:
    """The centres of 128 parts of equal length, found by halving each part across its longest axis.

    Departure: points spaced along a walk through the edges would depend on how the graph is numbered.
    """
    samples = curve.sample(_SAMPLES)
    points, weights = samples.points, samples.weights / samples.weights.sum()
    part = np.zeros(len(points), np.int64)
    for count in 2 ** np.arange(_HALVINGS):
        starts = np.searchsorted(part, np.arange(count))
        offsets = points - _centres(points, weights, starts)[part]
        moments = np.stack([np.add.reduceat(offsets * (weights * x)[:, None], starts) for x in offsets.T], 1)
        # The tilt keeps rounding noise from choosing the axis of a symmetric part.
        moments += 1e-3 * np.trace(moments, axis1=1, axis2=2)[:, None, None] * np.outer(_TILT, _TILT)
        heights = np.einsum("ij,ij->i", offsets, np.linalg.eigh(moments)[1][part, :, -1])
        order = np.argsort(part + heights / (3 * np.abs(heights).max() or 1))

        # A sample that straddles a cut is shared between the two halves.
        filled = np.cumsum(weights[order])
        cuts = np.arange(2 * count + 1) / (2 * count)
        bounds = np.union1d(filled[filled < 1], cuts)
        points = points[order[np.searchsorted(filled[:-1], bounds[:-1], side="right")]]
        weights, part = np.diff(bounds), (bounds[:-1] * 2 * count).astype(np.int64)
    return _centres(points, weights, np.searchsorted(part, np.arange(2**_HALVINGS)))


def _centres(points: Array, weights: Array, starts: Array) -> Array:
    return np.add.reduceat(points * weights[:, None], starts) * len(starts)
