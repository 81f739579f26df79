"""Joining evidence into a graph by minimal paths.

Every pair of near nodes is a link, which costs more the longer, the more doubtful and the more across the
vessel it is. The cheapest paths between confident nodes are taken in turn, unless the graph already joins
their ends by a short way. A first round takes only cheap paths; a second lets loose ends bridge gaps.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from centerbench.core import Array, Centerline
from centerbench.core.union_find import find_root
from centerbench.geometry.branches import component_lengths
from centerbench.geometry.evidence import NODE_GAP, PointEvidence, direction_tensors, near_pairs
from centerbench.geometry.paths import Forest, symmetric
from centerbench.geometry.tidying import smoothed, spur_nodes

STRIDE = 2 * NODE_GAP
"""Nodes of an unbroken line lie no farther apart."""
CHEAP = 2.2
"""A path of this cost runs along one vessel, or into a side branch."""
BUDGET = 8.0
"""The most that a bridge may cost."""
BEND = 3.0
"""A link across the vessel costs this many times more than one along it."""
DOUBT = 0.1
"""The cost of a unit of length for each power of ten by which its probability lies under the threshold."""
END_REACH = 1.2 * NODE_GAP
SHORTEST_LOOP = 14.0
SHORTEST_SPUR = 3.0
SPUR_RADII = 1.5
SHORTEST_COMPONENT = 10.0
"""By default, `join` drops the connected components that are shorter than this many voxels."""
_MOST_ARMS = 6


def join(
    evidence: PointEvidence, *, threshold: float, gap_cost: float, shortest: float = SHORTEST_COMPONENT
) -> Centerline:
    """Join scattered points into a graph by minimal paths, and drop its spurs and short components.

    Parameters
    ----------
    evidence
        The points, in voxels.
    threshold
        Points of a lower probability only guide the paths between the others.
    gap_cost
        The cost of one voxel of length with no evidence at all. A bridge may cost 8.
    shortest
        Connected components that are shorter than this many voxels are dropped.

    Returns
    -------
    Centerline
        The graph in the same coordinates, with probabilities as its `confidence`.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import geometry
    >>> points = np.arange(30.0)[:, None] * [1, 0, 0]
    >>> geometry.join(geometry.PointEvidence(points, np.ones(30)), threshold=0.5, gap_cost=1).betti()
    (1, 0)
    """
    nodes = evidence.gathered()
    graph = Centerline(nodes.points, radii=nodes.radii, confidence=nodes.probability)
    kept = nodes.probability >= threshold
    if not kept.any():
        return graph.select(kept)
    links = _Links.of(nodes, threshold, gap_cost)
    for budget in (CHEAP, BUDGET):
        graph = replace(graph, edges=links.extend(graph, np.flatnonzero(kept), budget))
        kept = (kept | (graph.degrees > 0)) & ~spur_nodes(graph, SPUR_RADII, SHORTEST_SPUR)
        graph = replace(graph, edges=graph.edges[kept[graph.edges].all(axis=1)])
    graph = smoothed(graph.select(component_lengths(graph) >= shortest), passes=1)
    return _with_full_ends(graph, evidence.points[evidence.probability >= threshold])


def _with_full_ends(graph: Centerline, confident: Array) -> Centerline:
    """A node lies amid its cluster, so each loose end is carried on to the last confident point there."""
    arcs = np.r_[graph.edges, graph.edges[:, ::-1]]
    tips, inner = arcs[graph.degrees[arcs[:, 0]] == 1].T
    ends = graph.points[tips]
    outward = ends - graph.points[inner]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(1e-12)
    near = KDTree(ends).sparse_distance_matrix(KDTree(confident), END_REACH, output_type="ndarray")
    end, beyond = near["i"], np.zeros(len(tips))
    np.maximum.at(beyond, end, ((confident[near["j"]] - ends[end]) * outward[end]).sum(axis=1))
    points, known = graph.points.copy(), np.r_[confident, ends]
    points[tips] = (ends + beyond[:, None] * outward).clip(known.min(axis=0), known.max(axis=0))
    return replace(graph, points=points)


@dataclass(frozen=True, eq=False)
class _Links:
    pairs: Array
    costs: Array
    matrix: csr_array

    @classmethod
    def of(cls, nodes: PointEvidence, threshold: float, gap_cost: float) -> "_Links":
        reach = (BUDGET + gap_cost * STRIDE) / (0.1 * STRIDE + gap_cost)  # no longer link is affordable
        pairs = near_pairs(nodes.points, reach)
        pairs = pairs[np.lexsort(pairs.T)]
        steps = nodes.points[pairs[:, 1]] - nodes.points[pairs[:, 0]]
        lengths, heading, tangents = np.linalg.norm(steps, axis=1), direction_tensors(steps), nodes.tangents()
        along = np.maximum(*(np.einsum("nij,nij->n", tangents[end], heading) for end in pairs.T)).clip(0, 1)
        doubt = np.log10((threshold + 1e-4) / (nodes.probability + 1e-4)).clip(0)[pairs].mean(axis=1)
        # The square favours many short links over a long one, so that a path visits the nodes on its way.
        plain = 0.1 * np.minimum(lengths, STRIDE) * lengths + gap_cost * (lengths - STRIDE).clip(0)
        costs = ((plain + DOUBT * doubt * lengths) * (1 + BEND * (1 - along))).round(6) + 1e-6
        return cls(pairs, costs, symmetric(pairs, costs, len(nodes.points)))

    def extend(self, graph: Centerline, sources: Array, budget: float) -> Array:
        """The graph's edges, and those of the minimal paths between `sources` that are worth taking."""
        size, forest = len(graph.points), Forest.grow(self.matrix, sources)
        # Each link between the territories of two sources lies on a path between them (Mehlhorn 1988).
        ends, costs = forest.roots[self.pairs], self.costs + forest.distances[self.pairs].sum(axis=1)
        offers = np.flatnonzero((ends[:, 0] != ends[:, 1]) & (costs <= budget))
        offers = offers[np.argsort(costs[offers].round(5), kind="stable")]
        radii = np.zeros(size) if graph.radii is None else graph.radii
        paths = self.pairs[offers], costs[offers], forest.parents
        arms = _take(graph.points, radii, graph.edges, *paths)
        onward = arms > np.arange(size)[:, None]
        return np.c_[np.nonzero(onward)[0], arms[onward]]


@njit(cache=True)
def _take(points: Array, radii: Array, edges: Array, offers: Array, costs: Array, parents: Array) -> Array:
    """Each node's neighbours, padded with -1, once the offers have been taken or left in turn."""
    size = len(points)
    arms, degree = np.full((size, _MOST_ARMS), -1), np.zeros(size, np.int64)
    head, extent = np.arange(size), np.zeros(size)  # a union-find, with the length of each component
    distances = np.full(size, np.inf)
    for a, b in edges:
        _add(points, arms, degree, head, extent, a, b)
    for offer in range(len(offers)):
        path = _arm(parents, degree, offers[offer, 0])[::-1] + _arm(parents, degree, offers[offer, 1])
        a, b, cost = path[0], path[-1], costs[offer]
        if max(degree[a], degree[b]) == _MOST_ARMS or (cost > CHEAP and min(degree[a], degree[b]) > 1):
            continue
        first, second = find_root(head, a), find_root(head, b)
        if first == second:
            way = max(SHORTEST_LOOP + 3 * max(radii[a], radii[b]), 4 * _length(points, a, b))
            if _within(points, arms, degree, distances, a, b, way):
                continue
        elif cost > CHEAP + NODE_GAP + min(extent[first], extent[second]):
            continue  # a speck is not worth a long bridge, though even a lone node stands for some length
        for step in range(len(path) - 1):
            _add(points, arms, degree, head, extent, path[step], path[step + 1])
    return arms


@njit(cache=True)
def _arm(parents: Array, degree: Array, node: int) -> list[int]:
    """From a node towards its source, as far as the graph."""
    path = [node + 0]
    while not degree[path[-1]] and parents[path[-1]] >= 0:
        path.append(parents[path[-1]] + 0)
    return path


@njit(cache=True)
def _length(points: Array, a: int, b: int) -> float:
    x, y, z = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
    return (x * x + y * y + z * z) ** 0.5


@njit(cache=True)
def _add(points: Array, arms: Array, degree: Array, head: Array, extent: Array, a: int, b: int) -> None:
    arms[a, degree[a]], arms[b, degree[b]] = b, a
    degree[a] += 1
    degree[b] += 1
    first, second = find_root(head, a), find_root(head, b)
    extent[first] += _length(points, a, b) + (extent[second] if first != second else 0)
    head[second] = first


@njit(cache=True)
def _within(points: Array, arms: Array, degree: Array, distances: Array, a: int, b: int, way: float) -> bool:
    """Whether the graph leads from a to b in under `way`. `distances` is infinite before and after."""
    distances[a], queue, turn = 0.0, [a], 0
    while turn < len(queue) and distances[b] == np.inf:
        node, turn = queue[turn], turn + 1
        for other in arms[node, : degree[node]]:
            reached = distances[node] + _length(points, node, other)
            if reached < min(distances[other], way):
                distances[other] = reached
                queue.append(other)
    found = distances[b] < np.inf
    for node in queue:
        distances[node] = np.inf
    return found
