from dataclasses import replace

import numpy as np
import pytest
from graph_samples import even_points, fork, line, polyline, together
from numba import njit
from scipy.spatial.distance import cdist

from centerbench.metrics.cat08 import cat08_scores


def vessel(radius=1.0, unit="mm"):
    return line(0, 100, radius=radius, unit=unit, roots=np.array([0]))


def scores(prediction, reference):
    return tuple(cat08_scores(prediction, reference).values())


def test_an_offset_inside_the_vessel_costs_only_accuracy():
    assert scores(line(0, 100, y=0.3), vessel()) == pytest.approx((1, 1, 1, 0.3))


def test_a_path_outside_the_vessel():
    assert scores(line(0, 100, y=1.1), vessel()) == (0, 0, 0, np.inf)


def test_stopping_early_where_the_vessel_is_thin():
    # The radius is 0.75 at x = 50, and the test path's end reaches on to x = 60.64.
    overlaps = scores(line(0, 60), vessel([1.25, 0.25]))[:3]
    assert overlaps == pytest.approx(((60.64 + 60) / 160, 0.6064, 1), abs=0.005)


def test_errors_in_the_first_five_millimetres_are_not_the_first_error():
    assert scores(line(4, 100), vessel())[1] == pytest.approx(0.97, abs=0.005)
    assert scores(line(8, 100), vessel())[1] == 0


def test_a_gap_ends_the_path():
    assert scores(together(line(0, 70), line(70.5, 100)), vessel())[1] == pytest.approx(0.71, abs=0.005)


def test_paths_are_averaged():
    reference = replace(fork(), radii=np.ones(4), roots=np.array([0]), unit="mm")
    one_arm = fork().select(np.arange(4) < 3)
    assert scores(one_arm, reference)[1] == pytest.approx((1 + (20 + 1 / 0.96) / 45) / 2, abs=0.005)


def test_what_is_undefined_is_nan():
    assert np.isnan(scores(line(0, 100), vessel(unit="voxel"))).tolist() == [False, True, True, False]
    assert np.isnan(scores(line(0, 100), vessel(0.5))).tolist() == [False, False, True, False]
    assert np.isnan(scores(line(0, 100), line(0, 100, radius=1))).all()


@njit
def warping_costs(gaps):
    costs = np.full((gaps.shape[0] + 1, gaps.shape[1] + 1), np.inf)
    costs[0, 1] = 0
    for i, j in np.ndindex(gaps.shape):
        costs[i + 1, j + 1] = gaps[i, j] + min(costs[i, j + 1], costs[i + 1, j])
    return costs


def test_against_links_between_points_every_thirty_micrometres():
    x = np.linspace(0, 60, 200)
    reference = polyline(*np.c_[x, 5 * np.sin(x / 6), 0 * x], radius=1.0, unit="mm", roots=np.array([0]))
    drift = 0.3 + 2 * np.exp(-(((x - 35) / 4) ** 2))
    prediction = polyline(*np.c_[x, 5 * np.sin(x / 6), drift][:180])
    gaps = cdist(*(even_points(g, round(g.edge_lengths.sum() / 0.03)) for g in (reference, prediction)))
    costs, links = warping_costs(gaps), [gaps.shape]
    while links[-1] != (1, 1):
        i, j = links[-1]
        links.append((i - 1, j) if costs[i - 1, j] < costs[i, j - 1] else (i, j - 1))
    inside = [(i - 1, j - 1) for i, j in links if gaps[i - 1, j - 1] < 1]
    hit, matched = map(set, zip(*inside, strict=True))
    overlap = (len(hit) + len(matched)) / sum(gaps.shape)
    until_error = min(set(range(len(gaps))) - hit) / len(gaps)
    accuracy = np.mean([gaps[link] for link in inside])
    assert scores(prediction, reference) == pytest.approx((overlap, until_error, overlap, accuracy), abs=0.01)
