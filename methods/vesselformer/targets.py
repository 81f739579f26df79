"""Where queries start, and what each one should say."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from centerbench import Centerline
from centerbench.core.volume import Array

QUERY_GAP = 3.0
"""Queries start more than this many voxels apart."""
LEAST_PROBABILITY = 0.03
REACH = 3.0
"""A query matches no reference point beyond this L1 distance."""


def peaks(probability: Array) -> Array:
    """The likeliest voxels that keep `QUERY_GAP` from each other, at most one for every 400 voxels."""
    most = max(probability.size // 400, 16)
    voxels = np.argwhere(probability > LEAST_PROBABILITY)
    voxels = voxels[np.argsort(-probability[tuple(voxels.T)], kind="stable")[: 12 * most]]
    covered, chosen = np.zeros(len(voxels), bool), []
    for index, near in enumerate(KDTree(voxels).query_ball_point(voxels, QUERY_GAP)):
        if not covered[index]:
            chosen.append(index)
            covered[near] = True
    return voxels[chosen[:most]]


@dataclass(frozen=True, eq=False)
class Targets:
    nodes: Array
    """For each query, its node of the reference, or -1."""
    linked: Array
    """For each pair of queries, whether their nodes follow each other along the reference."""


def match(positions: Array, probabilities: Array, line: Centerline) -> Targets:
    """Hungarian matching of predicted nodes to the points of a densely sampled reference.

    The original matches against a fixed, sparse choice of nodes. Along a smooth vessel no image shows where
    those lie, so here any point of the line may be a node, and the edges follow from the points chosen.
    """
    distances = cdist(positions, line.points, "cityblock")
    queries, points = linear_sum_assignment(np.minimum(distances, 2 * REACH) - probabilities[:, None])
    close = distances[queries, points] <= REACH
    queries, points = queries[close], points[close]
    nodes = np.full(len(positions), -1)
    nodes[queries] = points

    linked = np.zeros((len(positions), len(positions)), bool)
    if len(points):
        size = len(line.points)
        graph = coo_array(
            (line.edge_lengths + 1e-6, tuple(line.edges.T.astype(np.int32))), shape=(size, size)
        )
        nearest = dijkstra(graph.tocsr(), False, points, return_predecessors=True, min_only=True)[2]
        query_at = np.full(size, -1)
        query_at[points] = queries
        first, second = query_at[nearest[line.edges[nearest[line.edges[:, 0]] >= 0]]].T
        linked[first, second] = linked[second, first] = first != second
    return Targets(nodes, linked)
