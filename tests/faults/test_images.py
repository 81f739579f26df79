"""Images of known size, with `tracer`'s defaults unless another method is named."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scans import length_f1, scan, sizes, straight, tracer
from scipy import ndimage

from centerbench import InputError, Mask, Volume, extract
from centerbench.cli import main
from centerbench.commands.extract.plausibility import why_not_vessels
from centerbench.datasets.kesm import Kesm
from centerbench.datasets.lsfm import Lsfm
from centerbench.datasets.microct import Microct
from centerbench.io import write_volume

CAPILLARY = straight(((12, 16.3, 14.1), (68, 20, 18), 2))


def blurred_noise(shape, sigma, seed=1):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (noise / noise.std()).astype(np.float32)


def test_empty_space_leaves_a_radius_as_it_is():
    wide = scan(CAPILLARY, (80, 144, 96))
    found = [sizes(tracer()(image), image) for image in (wide, replace(wide, array=wide.array[:, :36, :32]))]
    assert [(one["branches"], one["mean_radius"]) for one in found] == [(1, pytest.approx(2, abs=0.2))] * 2
    assert found[0]["mean_radius"] == pytest.approx(found[1]["mean_radius"], abs=0.05)


@pytest.mark.parametrize("block", [None, 64])
def test_a_mask_of_noise_is_no_measurement(tmp_path, block):
    if block:
        pytest.importorskip("dask")
    (tmp_path / "stacks").mkdir()
    wide = scan(CAPILLARY, (80, 100, 72))
    write_volume(wide, tmp_path / "stacks/wide.nii.gz")
    write_volume(replace(wide, array=wide.array[:, :36, :32]), tmp_path / "stacks/cropped.nii.gz")
    extract(tmp_path / "stacks", "otsu+lee", tmp_path / "out", jobs=0, block=block)
    rows = pd.read_csv(tmp_path / "out/measurements.csv", index_col="case")
    assert rows["status"].to_dict() == {"cropped": "ok", "wide": "no_vessel_mask"}
    assert "no vessel mask" in rows.loc["wide", "problem"] and np.isnan(rows.loc["wide", "branches"])
    with pytest.raises(InputError, match="no vessel mask, as noise fills"):
        extract(tmp_path / "stacks/wide.nii.gz", "otsu+lee", tmp_path / "wide.obj", jobs=0)


def test_masks_of_texture_are_told_from_masks_of_vessels():
    for sigma, level in [(0, 0), (0, 1.8), (1, 0), (1.5, 0.3)]:
        assert why_not_vessels(Mask(blurred_noise((80, 80, 80), sigma) > level))
    bar = np.zeros((200, 24, 24), bool)
    bar[:, 2:22, 2:22] = True
    for mask in (Mask(bar), Mask(bar & False), *(data().case(1, 48).mask for data in (Kesm, Lsfm, Microct))):
        assert not why_not_vessels(mask)


@pytest.mark.parametrize("sigma", [0, 1, 2])
def test_noise_holds_no_vessel(sigma):
    assert not len(tracer()(Volume(200 + 20 * blurred_noise((96, 96, 48), sigma))).points)


def test_vessels_that_pass_each_other_stay_apart():
    image = scan(
        straight(((0, 50, 37), (100, 53, 37), 3), ((50, 0, 53), (53, 100, 53), 3)), (100, 100, 90), 5
    )
    found = sizes(tracer()(image), image)
    assert (found["pieces"], found["branches"]) == (2, 2)


@pytest.mark.parametrize(
    ("tube", "size", "length"),
    [
        (((40, 40, -30), (43, 41, 105), 20), (80, 80, 75), 70),
        (((-40, 45, 42), (200, 55, 48), 25), (160, 100, 90), 159),
    ],
    ids=["diving", "lying"],
)
def test_a_wide_vessel_in_a_small_crop_is_one_branch(tube, size, length):
    image = scan(straight(tube), size, 5)
    found = sizes(tracer()(image), image)
    assert (found["branches"], found["length"]) == (1, pytest.approx(length, rel=0.03))
    assert found["mean_radius"] == pytest.approx(tube[2], rel=0.1)


def test_a_capillary_inside_a_bright_slab_is_found():
    axis = straight(((-5, 30, 38), (90, 36, 42), 2))
    image = scan(axis, (80, 64, 80))
    image.array[:, :, 25:55] += 4000
    line = tracer()(image)
    assert line.betti() == (1, 0) and length_f1(line, straight(((0, 30.3, 38.2), (79, 35.3, 41.5), 2))) > 0.95


def test_sparse_dark_vessels_in_texture_are_found_and_said_to_be_dark(tmp_path, capsys):
    axes = straight(((0, 20, 20), (95, 40, 30), 2), ((70, 0, 50), (60, 95, 44), 3))
    clean = scan(axes, (96, 96, 64))
    texture = 130 * blurred_noise(clean.array.shape, 1.2) + 150 * blurred_noise(clean.array.shape, 6, 2)
    image = replace(clean, array=3000 - clean.array + texture)
    line = tracer()(image)
    assert line.polarity == "dark" and length_f1(line, axes, 1.5) > 0.9
    assert np.median(tracer("tracer+radii+smooth")(image).radii) == pytest.approx(2.5, abs=0.7)

    write_volume(image, source := tmp_path / "scan.nii.gz")
    with pytest.raises(SystemExit, match="0"):
        main(["extract", str(source), "--method", "tracer+smooth", "--out", f"{source}.obj", "--jobs", "0"])
    assert "taken to be dark" in capsys.readouterr().err
