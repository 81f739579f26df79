"""Removing spurs from a graph, and smoothing graphs and meshes."""

import numpy as np

from centerbench.core.centerline import Centerline
from centerbench.core.volume import Array
from centerbench.geometry.branches import packed_branches


def prune_spurs(centerline: Centerline, radii: float, length: float = 0) -> Centerline:
    """Drop end branches shorter than `length` or than `radii` times their junction's radius, repeatedly.

    A junction keeps two branches, losing its shortest first, so pieces and loops stay and a vessel is
    never cut back from its tip. A branch that ends in a root stays too.
    """
    while len(centerline.edges):
        nodes, offsets = packed_branches(centerline)
        degrees = centerline.degrees
        steps = np.linalg.norm(np.diff(centerline.points[nodes], axis=0), axis=1)
        travelled = np.concatenate([[0], np.cumsum(steps)])
        lengths = travelled[offsets[1:] - 1] - travelled[offsets[:-1]]
        head, tail = nodes[offsets[:-1]], nodes[offsets[1:] - 1]
        tip, junction = np.where(degrees[head] == 1, [head, tail], [tail, head])
        limit = length if centerline.radii is None else np.maximum(length, radii * centerline.radii[junction])
        # Equal lengths are common on voxels, and rounding noise must not decide between them.
        scale = max(float(lengths.max()), 1e-300)
        short = (degrees[tip] == 1) & (degrees[junction] > 2) & (lengths < limit * (1 - 1e-9))
        if centerline.roots is not None:
            short &= ~np.isin(tip, centerline.roots)
        spurs = np.flatnonzero(short)
        if not len(spurs):
            break
        spurs = spurs[np.lexsort((np.round(lengths[spurs] / scale, 7), junction[spurs]))]
        rank = np.arange(len(spurs)) - np.searchsorted(junction[spurs], junction[spurs])
        dropped = np.zeros(len(lengths), bool)
        dropped[spurs[rank < degrees[junction[spurs]] - 2]] = True
        keep = np.ones(len(degrees), bool)
        keep[nodes[np.repeat(dropped, np.diff(offsets))]] = False
        centerline = centerline.select(keep | (degrees > 2))
    return centerline


def taubin(points: Array, arcs: Array, weights: Array, passes: int) -> Array:
    """Taubin's (1995) smoothing, which hardly shrinks. Arc (a, b) pulls a towards b; other points stay."""
    from scipy.sparse import csr_array

    size, (source, target) = len(points), arcs.T
    totals = np.bincount(source, weights, size)
    mean = csr_array((weights / totals[source], (source, target)), shape=(size, size))
    pulled = (totals > 0)[:, None]
    # With equal factors no wavelength grows, however many passes there are.
    for factor in (0.5, -0.5) * passes:
        points = points + factor * (mean @ points - pulled * points)
    return points
