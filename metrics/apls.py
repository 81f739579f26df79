"""Average path length similarity (Van Etten et al. 2018), for graphs in three dimensions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from centerbench import Centerline, Column
from centerbench.core.metric import harmonic_mean
from centerbench.core.volume import Array
from centerbench.geometry.curve_metric import CurveMetric

if TYPE_CHECKING:
    from centerbench.geometry.curves import Curve, CurvePair

_CONTROL_POINTS = 64
_FEWEST_SOURCES = 16
_PAIRS = 4_000_000


def path_similarity(prediction: Centerline, reference: Centerline, tolerance: float = 1.0) -> float:
    """How well the lengths of shortest paths agree: 1 if all do, and 0 if the graphs share no path.

    Two graphs without edges score 1, unless just one is empty.
    """
    return Apls().compare(prediction, reference, tolerance)["apls"]


@dataclass(frozen=True)
class Apls(CurveMetric):
    """Similarity of the shortest paths between corresponding points."""

    columns = (Column("apls", "APLS", "higher", 0.0),)

    def score(self, pair: "CurvePair") -> dict[str, float]:
        if pair.any_empty:
            return {"apls": pair.empty_share}
        has_paths = [bool(curve.edge_lengths.any()) for curve in (pair.prediction, pair.reference)]
        if not all(has_paths):
            return {"apls": float(not any(has_paths))}
        precision = _one_way(pair.prediction, pair.reference)
        return {"apls": harmonic_mean(precision, _one_way(pair.reference, pair.prediction))}


def _one_way(curve: "Curve", other: "Curve") -> float:
    """The mean of max(0, 1 − |L − L'| / L) over the connected pairs of `curve`'s control points."""
    # Departure: control points lie at even distances along each branch, weighted by the length that they
    # stand for. Taking the nodes would make the score depend on how the graph is sampled. Paths end
    # between the points at which they start, so that the shortest paths count too.
    lengths = curve.chains.lengths
    counts = 2 * np.ceil(lengths / lengths.sum() * _CONTROL_POINTS / 2 * (1 - 1e-9)).astype(np.int64)
    starts, ends = _control_points(curve, counts), _control_points(curve, 2 * counts)
    chosen, start_weights = _sources(
        starts.points, starts.weights, len(ends.points) + len(other.chains.lengths)
    )
    branch, distance = (
        np.append(ends.branch, starts.branch[chosen]),
        np.append(ends.distance, starts.distance[chosen]),
    )

    snapped = other.nearest(np.vstack([ends.points, starts.points[chosen]]))
    found = snapped.within & (snapped.segment < len(other.graph.edges))
    edge = np.where(found, snapped.segment, 0)
    own = _Routes(curve, branch, distance)
    theirs = _Routes(other, other.chains.of_edge[edge], other.chains.distance_along(edge, snapped.along))

    end_weights = np.append(ends.weights, np.zeros(len(chosen)))
    credit = total = 0.0
    for batch in np.array_split(np.arange(len(chosen)), min(len(chosen), 1 + len(branch) // 10_000)):
        sources = len(ends.points) + batch
        paths = own.lengths_from(sources)
        weights = np.outer(start_weights[batch], end_weights) * (np.isfinite(paths) & (paths > 0))
        total += weights.sum()
        if (compared := (weights > 0) & np.outer(found[sources], found)).any():
            ratios = theirs.lengths_from(sources)[compared] / paths[compared]
            credit += (weights[compared] * (1 - np.abs(1 - ratios)).clip(0)).sum()
    return min(float(credit / total), 1.0) if total else 0.0


class _ControlPoints(NamedTuple):
    branch: Array
    distance: Array
    points: Array
    weights: Array


def _control_points(curve: "Curve", counts: Array) -> _ControlPoints:
    from centerbench.geometry.curves import Places
    from centerbench.geometry.distance import midpoints

    branch, share = midpoints(counts)
    lengths = curve.chains.lengths[branch]
    points = curve.at(curve.graph.points, Places(*curve.chains.locate(branch, share * lengths)))
    return _ControlPoints(branch, share * lengths, points, lengths / counts[branch])


def _sources(points: Array, weights: Array, cost: int) -> tuple[Array, Array]:
    """The control points at which paths start, with weights: all, or an even choice on a large graph."""
    count = max(_FEWEST_SOURCES, _PAIRS // cost)
    if count >= len(points):
        return np.arange(len(points)), weights
    # The distance from the centre orders points whatever their numbering and pose.
    order = np.argsort(np.linalg.norm(points - np.average(points, axis=0, weights=weights), axis=1))
    filled = np.cumsum(weights[order])
    return order[np.searchsorted(filled, (np.arange(count) + 0.5) / count * filled[-1])], np.ones(count)


class _Routes:
    """Shortest paths between places on a curve, through the graph of its junctions and ends."""

    def __init__(self, curve: "Curve", branch: Array, distance: Array) -> None:
        from scipy.sparse import csr_array

        lengths = curve.chains.lengths
        nodes, ends = np.unique(curve.chains.ends.ravel(), return_inverse=True)
        ends = ends.reshape(-1, 2)
        # Built from rows, the matrix keeps parallel branches apart; built from pairs, it would add them.
        order = np.argsort(ends.ravel())
        rows = np.append(0, np.cumsum(np.bincount(ends.ravel())))
        self.graph = csr_array((lengths[order >> 1], ends.ravel()[order ^ 1], rows), (len(nodes),) * 2)
        self.branch, self.distance = branch, distance
        self.ends, self.to_ends = ends[branch].T, np.array([distance, (lengths[branch] - distance).clip(0)])

    def lengths_from(self, sources: Array) -> Array:
        from scipy.sparse.csgraph import dijkstra

        starts, row = np.unique(self.ends[:, sources].ravel(), return_inverse=True)
        from_ends = dijkstra(self.graph, indices=starts)[row.reshape(2, -1)]
        to_nodes = (from_ends + self.to_ends[:, sources, None]).min(axis=0)
        around = np.minimum(*(to_nodes[:, self.ends[side]] + self.to_ends[side] for side in (0, 1)))
        direct = np.abs(self.distance[sources, None] - self.distance)
        return np.where(self.branch[sources, None] == self.branch, np.minimum(direct, around), around)
