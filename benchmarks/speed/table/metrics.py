"""Rows for every metric family in the registry."""

from dataclasses import replace
from functools import cache

import networkx
import numpy as np
from scipy.spatial import KDTree

from benchmarks.speed import inputs
from centerbench import Comparison, InputError, Mask
from centerbench.registry.plugins import Registry

from .methods import load_method, peer
from .scenes import LARGE, LISTED, label, scene, unless_missing
from .timing import Job, Row

NODES = 5000


def metrics():
    for name, voxels in LARGE.items():
        nearest = {"KD-tree on the nodes": Job(nearest_nodes, (name, voxels))}
        thinning = {"scikit-image thinning": Job(peer, ("scikit-image thinning", "mask", name, voxels))}
        peers = {
            "betti": {"networkx": Job(networkx_pieces, (name, voxels))},
            "masks": thinning,
            "mask_fit": thinning,
        }
        for family in [*(metric["name"] for metric in LISTED["metrics"]), "all"]:
            job = unless_missing(name, Job(score, (family, name, voxels)))
            yield Row(family, label(name, voxels), job, peers.get(family, nearest))
    for name in "near", "far", "fragments", "blob":
        nearest = {"KD-tree on the nodes": Job(nearest_nodes, (name, NODES))}
        yield Row("all", f"{name}, {NODES:,} nodes", Job(score, ("all", name, NODES)), nearest)


def score(family, name, size, scale):
    # A copy, since the families share what they work out about one comparison.
    comparison = replace(_comparison(name, round(size * scale)))
    loaded = Registry().load_all("metrics").items()
    chosen = [cls() for plugin, cls in loaded if family in ("all", plugin.name)]
    if not (chosen := [metric for metric in chosen if metric.applies(comparison)]):
        raise InputError("it does not apply to this input")
    return lambda: [metric(comparison) for metric in chosen]


def nearest_nodes(name, size, scale):
    first, second = (graph.points for graph in _comparison(name, round(size * scale)).graphs)
    return lambda: (KDTree(first).query(second), KDTree(second).query(first))


def networkx_pieces(name, size, scale):
    graphs = [graph.to_networkx() for graph in _comparison(name, round(size * scale)).graphs]
    return lambda: list(map(networkx.number_connected_components, graphs))


@cache
def _comparison(name, size):
    if name not in LARGE:
        reference = inputs.lattice(size, seed=7)
        return Comparison(getattr(inputs, name)(reference), reference)
    case = scene(name, size)
    mask, prediction = case.mask, load_method("lee")(case.mask)
    reference = case.reference if case.reference.roots is not None else replace(case.reference, roots=[0])
    moved = Mask.on(mask.grid, np.roll(mask.array, 1, axis=0))
    return Comparison(prediction, reference, mask.spacing.max(), mask.grid, moved, mask, reference)
