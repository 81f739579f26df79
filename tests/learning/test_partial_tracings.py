"""Training on what real tracings are like: partial, and of vessels thinner than a voxel or very wide."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from graph_samples import line, polyline, together
from tube_cases import clocks, job

from centerbench import Case, Centerline, Context, Grid, Mask, Volume
from centerbench.geometry import tube_mask
from centerbench.learning import Preprocessing, TrainingExample, read_header, training
from centerbench.learning.validation import Validation
from centerbench.methods.tracer import Tracer
from centerbench.methods.unet import Unet
from centerbench.methods.unet_mask import UnetMask
from centerbench.methods.vesselformer import VesselFormer
from centerbench.methods.vesselfusion import VesselFusion
from centerbench.metrics.overlap import length_scores

GRID = Grid((16, 16, 16), unit="mm")
CUBES = Preprocessing((1, 1, 1), "mm", False)
LEFT = Mask.on(GRID, np.indices(GRID.shape)[0] < 8)
INNER, OUTER = (polyline([x, 0, 7], [x, 15, 8], radius=1.5, unit="mm") for x in (3, 12))
BY_VOXEL = [Unet(), UnetMask(), Tracer(), VesselFormer(), VesselFusion()]


def case_of(drawn, traced, region=None, grid=GRID, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.05, grid.shape)
    image = Volume.on(grid, tube_mask(drawn, grid).array + noise)
    return Case(
        str(seed), str(seed), "", None, lambda: image, None, lambda: traced, region and (lambda: region)
    )


def loss_of(method, case, before=lambda network: None):
    method.network("small")  # a first import draws random numbers
    torch.manual_seed(0)
    network = method.network("small")
    before(network)
    example = TrainingExample.of(case, CUBES, learns_masks=network.learns_masks)
    return network.loss([network.patch(example, np.random.default_rng(0))] * 2)


@pytest.mark.parametrize(
    "method", [*BY_VOXEL, VesselFormer("learned"), VesselFusion(denoiser="literal")], ids=repr
)
def test_what_is_traced_outside_the_region_changes_no_loss(method):
    both = together(INNER, OUTER)
    partial, whole = (loss_of(method, case_of(both, traced, LEFT)).item() for traced in (INNER, both))
    assert partial == whole != loss_of(method, case_of(both, INNER)).item()


@pytest.mark.parametrize("method", BY_VOXEL, ids=repr)
def test_nothing_is_learned_about_voxels_outside_the_region(method):
    seen = []

    def watch(network):
        restrict_to_regions = network.restrict_to_regions

        def watched(logits, batch):
            logits.register_hook(seen.append)
            return restrict_to_regions(logits + 0, batch)

        network.restrict_to_regions = watched

    loss_of(method, case_of(together(INNER, OUTER), INNER, LEFT), watch).backward()
    (gradient,) = seen
    assert gradient[:, :8].abs().sum() > 0 == gradient[:, 8:].abs().sum()


def test_validation_counts_only_the_region_and_charges_for_a_doubled_line(monkeypatch):
    network = Unet().network("small")

    def score(answer, region):
        monkeypatch.setattr(network, "predict_for_validation", lambda _: replace(answer, unit="voxel"))
        return Validation(
            [TrainingExample.of(case_of(INNER, INNER, region), CUBES, learns_masks=False)], CUBES
        ).score(network)

    assert score(together(INNER, OUTER), LEFT) == pytest.approx(1)
    assert score(together(INNER, OUTER), None) == pytest.approx(2 / 3)
    assert score(together(INNER, INNER), LEFT) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("spacing", "radius", "refinement", "patch_side"),
    [
        ((1.5, 1.5, 1.5), 0.5, (2, 2, 2), 48),
        ((1.5, 1.5, 1.5), 0.75, (1, 1, 1), 24),
        ((1, 1, 5), 2, (1, 1, 2), 24),
        ((1, 1, 5), 7, (1, 1, 1), 48),
        ((1, 1, 5), 25, (1, 1, 1), 64),
        ((1, 1, 5), None, (1, 1, 1), 0),
    ],
)
def test_the_voxel_and_the_patch_fit_the_vessels(spacing, radius, refinement, patch_side):
    preprocessing = Preprocessing(spacing, "mm", False).fitted_to([line(0, 100, radius=radius)])
    assert (preprocessing.refinement, preprocessing.patch_side) == (refinement, patch_side)


def test_thin_vessels_set_the_voxel_and_wide_ones_the_patch():
    preprocessing = CUBES.fitted_to([line(0, 90, radius=0.3), line(0, 10, radius=4.5), Centerline()])
    assert (preprocessing.voxel.tolist(), preprocessing.patch_side) == ([0.5] * 3, 56)


@pytest.mark.parametrize("unit", ["mm", "voxel"])
def test_a_refined_image_covers_the_same_box(unit):
    image = Volume(np.random.default_rng(0).random((6, 8, 10)), np.diag([3, 1, 1, 1]), unit)
    prepared = Preprocessing((1, 1, 3), unit, False, (1, 1, 2)).prepare(image)
    assert prepared.array.shape == (8, 10, 12)
    assert prepared.grid.to_world([-0.5] * 3) == pytest.approx(image.grid.to_world([-0.5] * 3))


def test_a_segmenter_learns_thin_vessels_from_radii_and_keeps_them_on_the_image_s_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "time", clocks())
    grid = Grid((8, 8, 8), unit="mm")

    def thin(seed):
        (x, z), (u, w) = np.random.default_rng(seed).uniform(1.5, 5.5, (2, 2))
        axis = polyline([x, 0, z], [u, 7, w], radius=0.35, unit="mm")
        return case_of(axis, axis, grid=grid, seed=seed)

    cases = list(map(thin, range(23)))
    UnetMask().train(replace(job(tmp_path, 100), train=cases[:20], validation=cases[20:22]))
    assert read_header(tmp_path / "unet_mask.safetensors").preprocessing.refinement == (2, 2, 2)
    mask = UnetMask().setup(Context(weights=tmp_path))(cases[-1].image)
    found = Centerline.from_voxels(mask.array)
    assert mask.grid.matches(grid) and found.betti()[0] == 1
    assert length_scores(found, cases[-1].reference)["length_f1"] > 0.9


def test_wide_vessels_are_learned_from_wide_patches(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "time", clocks())
    shapes, batch = set(), training._batch

    def watched(*arguments):
        parts = batch(*arguments)
        shapes.update(patch.image.shape for part in parts for patch in part)
        return parts

    monkeypatch.setattr(training, "_batch", watched)
    monkeypatch.setattr(Validation, "score", lambda *_: 1.0)
    trunk = polyline([24, 0, 24], [24, 47, 24], radius=6, unit="mm")
    case = case_of(trunk, trunk, grid=Grid((48, 48, 48), unit="mm"))
    assert VesselFusion().train(replace(job(tmp_path, 2), train=[case], validation=[case])).steps == 2
    assert shapes == {(40, 40, 40)}


@pytest.mark.parametrize(
    ("radius", "ct", "local"), [(0.3, False, True), (2, False, False), (0.3, True, False)]
)
def test_thin_vessels_outside_ct_are_seen_by_their_local_contrast(radius, ct, local):
    preprocessing = Preprocessing((1, 1, 1), "mm", ct).fitted_to([line(0, 100, radius=radius)])
    tissue = np.random.default_rng(0).normal(100, 5, (16, 16, 48))
    in_air = np.concatenate([tissue, np.zeros((16, 16, 100))], axis=2)
    seen = [preprocessing.prepare(Volume(array, unit="mm")).array[:, :, :16] for array in (tissue, in_air)]
    assert preprocessing.local == np.allclose(*seen, atol=1e-4) == local
