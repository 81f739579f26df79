"""Every metric on two graphs. Targets: 10⁶ nodes in 60 s and 2 GB, at a cost close to linear in size.

Each benchmark's `extra_info` holds its nodes and the peak of the memory that scoring allocates.
"""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from centerbench import Centerline, Comparison
from centerbench.registry.plugins import Registry

FAMILIES = [family() for family in Registry().load_all("metrics").values()]
rng = np.random.default_rng


def network(nodes):
    """Bent vessels of 30 nodes each, along about half of the edges of a shaken lattice."""
    random, side = rng(0), int(np.ceil((nodes / 55) ** (1 / 3))) + 1
    corners = 25.0 * np.indices((side,) * 3).reshape(3, -1).T
    pairs = KDTree(corners).query_pairs(26, output_type="ndarray")
    pairs = random.permutation(pairs)[: nodes // 30]
    corners += random.normal(0, 4, corners.shape)
    share = np.linspace(0, 1, 32)[1:-1, None]
    inner = corners[pairs[:, :1]] * (1 - share) + corners[pairs[:, 1:]] * share
    inner += np.sin(np.pi * share) * random.normal(0, 3, (len(pairs), 1, 3))
    chains = np.c_[pairs[:, 0], len(corners) + np.arange(30 * len(pairs)).reshape(-1, 30), pairs[:, 1]]
    points = np.vstack([corners, inner.reshape(-1, 3)])
    edges = np.c_[chains[:, :-1].ravel(), chains[:, 1:].ravel()]
    graph = Centerline(points, edges, np.full(len(points), 2.0), unit="mm", roots=pairs[0, :1])
    return graph.select(graph.degrees > 0)


def near(reference):
    return replace(reference, points=reference.points + rng(1).normal(0, 0.2, reference.points.shape))


def far(reference):
    return replace(reference, points=reference.points[:, ::-1] + 20_000)


def fragments(reference):
    return replace(near(reference), edges=reference.edges[rng(2).random(len(reference.edges)) < 0.7])


def blob(reference):
    side = round((len(reference.points) / 0.4) ** (1 / 3))
    return Centerline.from_voxels(rng(3).random((side,) * 3) < 0.4)


def score(prediction, reference):
    comparison = Comparison(prediction, reference)
    return {k: v for family in FAMILIES if family.applies(comparison) for k, v in family(comparison).items()}


@pytest.mark.parametrize(
    ("nodes", "predict"),
    [(300, near), (10**4, near), (10**5, near), *((10**6, kind) for kind in (near, far, fragments, blob))],
)
def test_scoring(benchmark, nodes, predict):
    score(near(network(300)), network(300))
    reference = network(nodes)
    prediction = predict(reference)
    benchmark.group = "All metrics"
    tracemalloc.start()
    score(prediction, reference)
    benchmark.extra_info.update(nodes=len(reference.points), peak_mb=tracemalloc.get_traced_memory()[1] >> 20)
    tracemalloc.stop()
    scores = benchmark.pedantic(score, (prediction, reference), rounds=3 if nodes < 10**5 else 1)
    assert len(reference.points) >= nodes and benchmark.extra_info["peak_mb"] < 2000
    assert (scores["length_f1"] > 0.9) == (predict in (near, fragments))
