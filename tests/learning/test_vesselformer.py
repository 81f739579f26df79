import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist, pdist

from centerbench import Centerline
from centerbench.methods.vesselformer.network import GraphTransformer
from centerbench.methods.vesselformer.stitching import stitch
from centerbench.methods.vesselformer.targets import QUERY_GAP, match, peaks


def path(points, radius=1.0):
    nodes = np.arange(len(points))
    return Centerline(points, np.c_[nodes[:-1], nodes[1:]], np.full(len(points), radius))


def along_x(xs, y=0.0):
    return np.c_[xs, np.full(len(xs), y), np.zeros(len(xs))]


def test_queries_keep_apart_and_cover_the_line():
    probability = np.zeros((40, 16, 16))
    probability[2:38, 7:9, 8] = np.random.default_rng(0).uniform(0.2, 1, (36, 2))
    queries = peaks(probability)
    assert probability[tuple(queries[0])] == probability.max()
    assert pdist(queries).min() > QUERY_GAP
    assert cdist(np.argwhere(probability), queries).min(axis=1).max() <= QUERY_GAP


def test_edges_join_neighbours_along_a_vessel_and_never_across_two():
    line = Centerline.concatenate([path(along_x(np.arange(12))), path(along_x(np.arange(12), y=4))])
    queries = np.array([[9, 0.3, 0], [1, 0, 0], [5, 4, 0], [5, -0.4, 0], [5, 20, 0]])
    targets = match(queries, np.full(5, 0.5), line)
    assert targets.nodes.tolist() == [9, 1, 17, 5, -1]
    assert np.argwhere(np.triu(targets.linked)).tolist() == [[0, 3], [1, 3]]


def test_an_empty_patch_matches_nothing():
    targets = match(np.zeros((2, 3)), np.zeros(2), Centerline())
    assert targets.nodes.tolist() == [-1, -1]
    assert not targets.linked.any()


def test_one_vessel_in_two_tiles_is_one_piece():
    line = stitch([path(along_x([0, 4, 8, 12]), 1), path(along_x([8.4, 12.4, 16]), 2)])
    assert line.betti() == (1, 0)
    assert line.points[:, 0] == pytest.approx([0, 4, 8.2, 12.2, 16])
    assert line.radii == pytest.approx([1, 1, 1.5, 1.5, 2])


def test_inference_attends_as_training_does():
    torch.manual_seed(0)
    network, logits, features = GraphTransformer(), torch.randn(16, 16, 16), torch.randn(16, 8, 8, 8)
    trained = network.train()._graph(logits, features).node_logits.detach()
    with torch.inference_mode():
        assert torch.allclose(network.eval()._graph(logits, features).node_logits, trained, atol=1e-5)
