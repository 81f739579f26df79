"""`tracer` with its general weights, on images that they never saw."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scans import length_f1, scan, sizes, straight, tracer

import centerbench
from centerbench import Centerline, Context, InputError, Mask, Volume
from centerbench.datasets.kesm import Kesm
from centerbench.datasets.microct import Microct
from centerbench.datasets.tubetk import TubeTK
from centerbench.geometry import within
from centerbench.io import read_centerline, read_volume, write_volume
from centerbench.methods import tracer as plugin
from centerbench.methods.tracer import Tracer, levels

NETWORK = Microct().case(7, 64)


def test_the_weights_are_small_and_have_seen_only_phantoms():
    record = Tracer().trained_on(Context())
    assert (record.dataset, record.preset) == ("mixed", "general")
    assert Path(plugin.__file__).with_name("general.safetensors").stat().st_size < 10e6


@pytest.mark.parametrize("dataset", ["", "coronary", "kesm"])
def test_only_the_parameter_chooses_the_weights(dataset):
    assert Tracer().trained_on(Context(dataset=dataset)).dataset == "mixed"
    assert Tracer("coronary").trained_on(Context(dataset=dataset)).dataset == "coronary"


def test_run_extract_and_python_give_one_graph(tmp_path, monkeypatch):
    monkeypatch.setattr("centerbench.report.write_report", lambda *_, images: None)
    results = centerbench.run("tracer", "coronary", cases=1, out=tmp_path / "run", jobs=0)
    centerbench.export("coronary", out=tmp_path / "files", cases=1)
    (source,) = (tmp_path / "files/images").iterdir()
    (row,) = centerbench.extract(source, "tracer", tmp_path / "one.obj", jobs=0)
    line, stored = tracer()(read_volume(source)), results.prediction("tracer", row["case"])
    assert len(line.points) > 50 and row["polarity"] == stored.polarity == line.polarity == "bright"
    for other in (stored, read_centerline(tmp_path / "one.obj")):
        assert length_f1(line, other, 0.01) > 0.999


def test_a_network_is_traced_whatever_the_gain_offset_and_polarity():
    line = tracer()(image := NETWORK.image)
    assert length_f1(line, NETWORK.reference, 15) > 0.93
    for gain, offset in [(2**-20, 0), (64, -9000), (-1, 255)]:
        other = tracer()(replace(image, array=gain * image.array.astype(np.float32) + offset))
        assert other.polarity == ("dark" if gain < 0 else "bright") and length_f1(line, other, 1) > 0.99


def test_a_stated_polarity_is_kept():
    assert tracer("tracer:polarity=dark")(NETWORK.image).polarity == "dark"
    inverted = replace(NETWORK.image, array=255 - NETWORK.image.array)
    line = tracer("tracer:polarity=bright")(inverted)
    assert line.polarity == "bright" and length_f1(line, NETWORK.reference, 10) < 0.2
    with pytest.raises(InputError, match="polarity is for the general weights"):
        Tracer("coronary", polarity="dark").setup(Context())


@pytest.mark.parametrize(("start", "least"), [((24, 16, 8), 0.99), ((21, 13, 10), 0.95)])
def test_a_crop_gives_the_graph_of_the_whole_away_from_its_faces(start, least):
    """Off the network's stride of 8, a doubtful line such as a knife's scratch can tip."""
    image, affine = Kesm().case(7, 136).image, np.eye(4)
    affine[:3, 3] = start
    crop = replace(
        image, array=image.array[tuple(slice(s, s + 112) for s in start)], affine=image.affine @ affine
    )
    middle = Mask.on(crop.grid, np.pad(np.ones((64,) * 3, bool), 24))
    whole, part = (within(tracer()(one), middle) for one in (image, crop))
    assert whole.edge_lengths.sum() > 150 and length_f1(whole, part) > least


@pytest.mark.parametrize("level", [0, 60, 5000], ids=["air", "tissue", "a bright slab"])
def test_what_surrounds_an_image_changes_nothing_inside(level):
    image, affine = NETWORK.image, np.eye(4)
    affine[:3, 3] = -32
    padded = np.pad(image.array.astype(np.float32), [(32, 0)] * 3, constant_values=level)
    middle = Mask.on(image.grid, np.pad(np.ones((36,) * 3, bool), [(24, 4)] * 3))
    lines = tracer()(image), tracer()(replace(image, array=padded, affine=image.affine @ affine))
    assert length_f1(*(within(line, middle) for line in lines), 10) > 0.99


@pytest.mark.parametrize("thickness", [1, 3])
@pytest.mark.parametrize("radius", [1.5, 2.5, 4, 5.5, 8, 12, 19, 30])
def test_one_axis_with_its_radius_at_every_width(radius, thickness):
    middle = 12 + 1.5 * radius
    side = 3 * round(2 * middle / 3)
    length = round(50 + 3 * radius)
    axis = straight(((-length, middle - 8, middle - 5), (2 * length, middle + 8, middle + 4), radius))
    image = scan(axis, (length, side, side), thickness)
    found = sizes(line := tracer()(image), image)
    assert (found["branches"], found["length"]) == (1, pytest.approx(length - 1, rel=0.03))
    assert found["mean_radius"] == pytest.approx(radius, rel=0.1, abs=0.2)
    assert length_f1(line, within(axis, Mask.on(image.grid, image.array > -1e9)), max(1, radius / 5)) > 0.95


def test_vessels_thinner_than_a_voxel_are_found():
    axes = straight(((0, 8, 9), (47, 30, 14), 0.35), ((20, 0, 30), (28, 39, 22), 0.35))
    fine = scan(replace(axes, points=3 * axes.points + 1, radii=3 * axes.radii), (144, 120, 120), noise=0)
    array = fine.array.reshape(48, 3, 40, 3, 40, 3).mean(axis=(1, 3, 5))
    line = tracer()(Volume(array + np.random.default_rng(0).normal(0, 25, array.shape), unit="µm"))
    assert line.betti() == (2, 0) and length_f1(line, axes, 0.6) > 0.95


def test_a_very_wide_vessel_keeps_its_capillary():
    both = straight(((-30, 50, 48), (190, 50, 48), 20), ((80, 50, 48), (80, 190, 48), 2.5))
    image = scan(both, (160, 160, 96))
    found = sizes(tracer()(image), image)
    assert (found["pieces"], found["branches"]) == (1, 3)
    assert found["length"] == pytest.approx(159 + 109, rel=0.03)


@pytest.mark.parametrize("shape", [(1, 1, 1), (40, 40, 1), (3, 50, 2), (40, 40, 40)])
def test_a_constant_image_of_any_shape_is_empty(shape):
    line = tracer()(Volume(np.full(shape, 7.3), np.diag([1, 1, 30, 1]), "mm"))
    assert (len(line.points), line.unit) == (0, "mm")


def test_tiles_do_not_show(monkeypatch):
    whole = tracer()(NETWORK.image)
    monkeypatch.setattr(levels, "CORE", 36)
    tiled = tracer()(NETWORK.image)
    assert length_f1(whole, tiled, 2) > 0.99 and tiled.betti()[0] == whole.betti()[0]


def test_blocks_give_one_stitched_graph(tmp_path):
    pytest.importorskip("dask")
    axes = straight(((-30, 40, 36), (150, 44, 36), 12), ((60, 42, 36), (66, 130, 30), 2))
    image = scan(
        Centerline.concatenate([axes, straight(((0, 90, 62), (119, 80, 52), 0.4))]), (120, 100, 72), 2, 10
    )
    write_volume(replace(image, array=2000 - image.array), source := tmp_path / "dark.ome.zarr")
    (row,) = centerbench.extract(source, "tracer", tmp_path / "blocks.obj", block=50, jobs=0)
    assert (row["polarity"], row["pieces"], row["branches"]) == ("dark", 2, 4)
    assert length_f1(read_centerline(tmp_path / "blocks.obj"), tracer()(read_volume(source)), 0.3) > 0.99
    with pytest.raises(InputError, match=r"tracer cannot run in blocks.*tracer \(general weights\)"):
        centerbench.extract(source, "tracer:weights=coronary", tmp_path / "other.obj", block=50, jobs=0)


def test_a_higher_threshold_finds_less():
    low, high = (Tracer(threshold=t)(NETWORK.image).edge_lengths.sum() for t in (0.05, 0.99))
    assert 0 < high < low
    with pytest.raises(InputError, match="between 0 and 1"):
        Tracer(threshold=50)


def test_a_real_angiogram_gives_arteries_and_not_the_skull(real_data):
    case = TubeTK(real_data / "tubetk").cases("validation")[0]
    line = tracer()(case.image)
    assert line.polarity == "bright" and length_f1(line, case.reference, 1.5) > 0.5
    assert length_f1(within(line, case.region), case.reference, 1.5) > 0.75
