from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from graph_samples import distance_to, samples
from scipy.ndimage import gaussian_filter, maximum_filter

from centerbench import Centerline, Context, Grid, Volume
from centerbench.datasets.coronary import Coronary
from centerbench.datasets.microct import Microct
from centerbench.datasets.mixed import Mixed
from centerbench.geometry import tube_mask
from centerbench.methods.tracer import Tracer
from centerbench.methods.tracer.network import compressed
from centerbench.methods.tracer.old_scales import grafted
from centerbench.methods.tracer.targets import AxisTargets

each_general = pytest.mark.parametrize(
    "weights", [None, Path(__file__).parents[1] / "released/general"], ids=["bundled", "of 0.1.0"]
)


@cache
def general(weights):
    return Tracer().setup(Context(weights=weights))


def imaged(line, grid, noise=0.1):
    array = gaussian_filter(tube_mask(line, grid).array.astype(np.float32), 0.7)
    return Volume.on(grid, array + np.random.default_rng(0).normal(0, noise, grid.shape))


def test_targets_point_at_the_axis():
    line = Centerline([[0, 4.3, 5], [11, 4.3, 5]], [[0, 1]], [2.0, 2.0])
    targets = AxisTargets.of(line, (12, 12, 12))
    np.testing.assert_allclose((targets.voxels + targets.offsets)[:, 1:], [[4.3, 5]] * len(targets.voxels))
    np.testing.assert_allclose(targets.directions, [np.diag([1, 0, 0])] * len(targets.voxels))
    np.testing.assert_allclose(targets.radii, 2)
    assert targets.band[6].sum() == pytest.approx(np.pi, rel=0.15)


def test_compression_lifts_dim_vessels_only_where_noise_is_low():
    values, noise = np.array([0, 0.1, 2]), np.random.default_rng(0).normal(size=(20, 20, 20))
    np.testing.assert_allclose(compressed(values, noise), values, atol=0.01)
    np.testing.assert_allclose(compressed(values, noise / 1000), [0, 0.61, 2], atol=0.01)


def test_coronary_trees_come_whole():
    trace = Tracer("coronary").setup(Context())
    errors = [abs(trace(c.image).betti()[0] - 2) for c in Coronary().cases("validation")]
    assert np.mean(errors) <= 0.5


@each_general
@pytest.mark.parametrize("dark", [False, True], ids=["bright", "dark and not said to be"])
def test_a_ring_on_thick_slices_keeps_its_loop_place_and_radius(dark, weights):
    angles, nodes = np.linspace(0, 2 * np.pi, 60, endpoint=False), np.arange(60)
    points = np.c_[20 + 13 * np.cos(angles), 20 + 13 * np.sin(angles), 16 + 4 * np.sin(angles)]
    ring = Centerline(points, np.c_[nodes, np.roll(nodes, 1)], np.full(60, 2.0))
    image = imaged(ring, Grid((80, 80, 20), np.diag([0.5, 0.5, 1.6, 1]), "µm"))
    line = general(weights)(replace(image, array=-image.array) if dark else image)
    assert (line.betti(), line.unit) == ((1, 1), "µm")
    assert distance_to(line.points, ring).mean() < 0.4
    assert np.median(line.radii) == pytest.approx(2, rel=0.2)


@each_general
def test_a_very_wide_vessel_gets_one_axis_and_keeps_its_capillary(weights):
    trunk = Centerline([[0, 50, 48], [159, 50, 48]], [[0, 1]], [20.0, 20.0])
    capillary = Centerline([[80, 50, 48], [80, 159, 48]], [[0, 1]], [2.5, 2.5])
    both = Centerline.concatenate([trunk, capillary])
    line = general(weights)(imaged(both, Grid((160, 160, 96))))
    assert line.betti() == (1, 0)
    assert np.quantile(distance_to(line.points, both), 0.9) < 3
    assert np.quantile(distance_to(samples(both, 1)[0], line), 0.8) < 3
    assert line.radii.max() == pytest.approx(20, rel=0.25)


def test_grafting_replaces_what_lies_in_a_wide_vessel():
    def straight(start, end, radius):
        nodes = np.arange(41)
        return Centerline(np.linspace(start, end, 41), np.c_[nodes[:-1], nodes[1:]], np.full(41, radius))

    wide, wall = straight([0, 0, 0], [80, 0, 0], 10), straight([0, -9, 0], [80, -9, 0], 1)
    line = grafted(Centerline.concatenate([wall, straight([40, 5, 0], [40, 45, 0], 1)]), wide, 1)
    assert line.betti() == (1, 0)
    assert line.edge_lengths.sum() == pytest.approx(80 + 45)


@each_general
def test_noise_alone_gives_next_to_nothing(weights):
    line = general(weights)(Volume(np.random.default_rng(0).normal(100, 10, (64, 64, 64))))
    assert line.edge_lengths.sum() < 30


@each_general
def test_the_general_weights_trace_a_network_that_they_never_saw(weights):
    case = Microct().case(7, 64)
    line = general(weights)(case.image)
    for one, other in ((line, case.reference), (case.reference, line)):
        assert (distance_to(samples(one, 10)[0], other) < 15).mean() > 0.85


def test_mixed_cases_repeat_and_vary():
    cases = Mixed().cases("validation")[:10]
    np.testing.assert_array_equal(cases[0].image.array, Mixed().cases("validation")[0].image.array)
    assert {case.image.dark for case in cases} == {False, True}
    assert np.ptp([case.image.spacing[2] for case in cases]) > 0.5
    radii = [np.median(case.reference.radii) for case in cases]
    assert max(radii) > 2 * min(radii)


def test_mixed_masks_hold_their_references_and_only_training_cases_are_empty():
    assert all(len(case.reference.points) >= 12 for case in Mixed().cases("validation"))
    cases = Mixed().cases("train")[:18]
    assert sum(not len(case.reference.points) for case in cases) == 3
    for case in cases:
        assert case.mask.grid.matches(case.image.grid) and np.isfinite(case.image.array).all()
        voxels = np.rint(case.mask.grid.to_index(case.reference.points)).astype(int)
        assert maximum_filter(case.mask.array, 3)[tuple(voxels.T)].all()
        assert case.mask.array.any() == bool(len(voxels))
