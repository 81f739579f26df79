"""Which vessels a coarse level keeps, and which it leaves to the next finer one.

Lengths are in its voxels.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from centerbench import Array, Centerline, Grid
from centerbench.geometry import component_lengths, weighted_links

from .levels import Survey

HANDOVER = 2.75
"""From this radius a level always keeps a vessel."""
LEAST_KEPT = 1.2
"""From this one it keeps a vessel that it is sure of and the finer level misses: a flat or a noisy one."""
SURE = 0.5
LEAST_CONFIRMING = 0.95
"""From this radius, a sure point confirms those of the finer level that lie within `CONFIRMING_REACH`."""
CONFIRMING_REACH = 0.8
OWN_WEIGHT = 0.2
"""A confirmed point gets a geometric mean of the two probabilities, with this weight for its own."""
SUPPORT = 0.85
"""The finer level has found a vessel where it gives this probability within `AXIS` radii of its axis."""
AXIS = 0.6
LONGEST_NARROWING = 12.0
"""A vessel stays in its level where it is too thin for fewer voxels than this."""
NARROWEST = 1.0
"""But never where its radius is under so many voxels."""
SHORTEST_WIDE = 2.5
"""A wide part that is shorter than so many of its radii is a swelling or a junction."""


def confirmed(level: Survey, coarser: Survey) -> Survey:
    """The level, with each doubtful point made likelier where the coarser level is surer of an axis there."""
    own, theirs = level.evidence, coarser.evidence
    assert theirs.radii is not None
    theirs = theirs.select((theirs.probability > SURE) & (theirs.radii > LEAST_CONFIRMING))
    doubtful = own.probability < SUPPORT
    points = coarser.grid.to_index(level.grid.to_world(own.points[doubtful]))
    nearest = KDTree(theirs.points, balanced_tree=False).query(points, distance_upper_bound=CONFIRMING_REACH)[
        1
    ]
    before, other = own.probability[doubtful], np.r_[theirs.probability, 0][nearest]
    probability = own.probability.copy()
    probability[doubtful] = np.maximum(before, before**OWN_WEIGHT * other ** (1 - OWN_WEIGHT))
    return replace(level, evidence=replace(own, probability=probability))


def better_than_finer(line: Centerline, grid: Grid, finer: Survey) -> Array:
    """Which nodes of a graph, in the indices of `grid`, are too wide for the finer level or missed by it."""
    assert line.radii is not None and line.confidence is not None
    wide, evidence = np.asarray(line.radii > HANDOVER), finer.evidence
    if not (doubtful := ~wide & (line.radii > LEAST_KEPT) & (line.confidence > SURE)).any():
        return wide
    found = KDTree(evidence.points[evidence.probability > SUPPORT], balanced_tree=False)
    points = finer.grid.to_index(grid.to_world(line.points[doubtful]))
    missed = np.zeros(len(wide))
    missed[doubtful] = (
        found.query(points, distance_upper_bound=2 * HANDOVER)[0] / 2 > AXIS * line.radii[doubtful]
    )
    return wide | (mean_along(line, missed, 6) > 0.5)


def mean_along(line: Centerline, values: Array, passes: int) -> Array:
    """Values of the nodes, each replaced so many times by its mean with those of its neighbours."""
    source, target = np.r_[line.edges, line.edges[:, ::-1]].T
    counts = 1 + line.degrees
    for _ in range(passes):
        values = (values + np.bincount(source, values[target], len(values))) / counts
    return values


def long_stretches(line: Centerline, wide: Array) -> Array:
    """The long stretches of a graph, in voxels, that the nodes marked `wide` make."""
    assert line.radii is not None
    if not wide.any():
        return wide
    links = weighted_links(line)

    def near(nodes: Array) -> Array:
        reach = LONGEST_NARROWING / 2
        return np.isfinite(dijkstra(links, indices=np.flatnonzero(nodes), min_only=True, limit=reach))

    wide = ~near(~near(wide)) & (line.radii > NARROWEST)
    _, component = (stretches := line.select(wide)).components()
    mean_radii = np.bincount(component, stretches.radii) / np.bincount(component)
    wide[wide] = component_lengths(stretches) >= SHORTEST_WIDE * mean_radii[component]
    return wide
