"""Precision and recall of two sets of a million voxels, at a radius of 3. Target: 5× cKDTree."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from centerbench.geometry.matching import match_shares
from centerbench.geometry.raster import distinct_voxels

pytestmark = pytest.mark.benchmark(group="Point matching, 10⁶ voxels")


@pytest.fixture(scope="module")
def voxels():
    """Straight pieces of vessel, and the same pieces, each moved a little."""
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(10_000, 1, 3))
    steps /= np.abs(steps).max(axis=2, keepdims=True)
    lines = rng.uniform(0, 1000, steps.shape) + steps * np.arange(100)[:, None]
    moved = lines + rng.normal(0, 1.5, steps.shape)
    return [distinct_voxels(points.reshape(-1, 3).round().astype(np.int64)) for points in (moved, lines)]


def ours(predicted, reference):
    return match_shares(predicted, reference, 3)


def kd_tree(predicted, reference):
    def share(points, others):
        tree = cKDTree(others, balanced_tree=False, compact_nodes=False)
        return np.mean(tree.query(points, distance_upper_bound=3.001)[0] <= 3)

    return share(predicted, reference), share(reference, predicted)


@pytest.mark.parametrize("match", [ours, kd_tree])
def test_matching(benchmark, voxels, match):
    expected = ours(*voxels)
    assert benchmark.pedantic(match, voxels, rounds=3) == expected
