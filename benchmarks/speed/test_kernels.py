"""Our kernels beside the fastest peers, on large inputs. Where the answers are exact, they must agree."""

from functools import cache, partial

import nibabel
import numpy as np
import pytest
import SimpleITK
from isal import igzip
from scipy.spatial import cKDTree
from skimage.filters import frangi, threshold_otsu
from skimage.measure import euler_number
from skimage.morphology import skeletonize

from benchmarks.speed.inputs import cropped, ct, large_mask
from benchmarks.speed.timing import measure
from centerbench import Centerline, Volume, load_method
from centerbench.datasets.kesm import Kesm
from centerbench.datasets.microct import Microct
from centerbench.geometry.branches import packed_branches
from centerbench.geometry.matching import near_fractions
from centerbench.geometry.raster import distinct_voxels
from centerbench.io import read_volume, write_volume
from centerbench.methods.frangi import Frangi
from centerbench.morphology import thin_centerline, thin_mask
from tests.objectness import objectness

MASKS = pytest.mark.parametrize("name", ["tree", "network"])


@cache
def skeleton(name):
    return thin_mask(large_mask(name)).array


@MASKS
@pytest.mark.parametrize("who", ["ours", "ours_with_graph_and_radii", "scikit_image_cropped", "sparse_cubes"])
def test_thinning(benchmark, name, who):
    benchmark.group, mask = f"Thinning, {name}", large_mask(name)
    if who == "sparse_cubes":
        thin = partial(pytest.importorskip("sparsecubes.thinning").thin, np.argwhere(mask.array))
    elif who == "scikit_image_cropped":
        thin = partial(skeletonize, cropped(mask.array))
    else:
        thin = (lambda: thin_mask(mask).array) if who == "ours" else (lambda: thin_centerline(mask).edges)
    assert measure(benchmark, thin, rounds=5).any()


@MASKS
@pytest.mark.parametrize("who", ["ours", "skan"])
def test_graph(benchmark, name, who):
    def ours():
        packed_branches(graph := Centerline.from_voxels(array))
        return graph.points

    benchmark.group, array = f"Skeleton to graph, {name}", skeleton(name)
    skan = who == "skan" and pytest.importorskip("skan")
    build = (lambda: skan.Skeleton(array, keep_images=False).coordinates) if skan else ours
    assert len(measure(benchmark, build, rounds=5)) == array.sum()


def our_betti(array):
    return Centerline.from_voxels(array).betti()


def cropped_cc3d_and_euler(array):
    """A skeleton has no cavities, so the peer is spared counting them."""
    used = [np.flatnonzero(array.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    box = array[tuple(slice(indices[0], indices[-1] + 1) for indices in used)]
    components = pytest.importorskip("cc3d").connected_components(box, connectivity=26, return_N=True)[1]
    return components, components - euler_number(box, connectivity=3)


@pytest.mark.benchmark(group="Betti numbers, tree skeleton")
@pytest.mark.parametrize("count", [our_betti, cropped_cc3d_and_euler], ids=["ours", "cropped_cc3d_and_euler"])
def test_betti(benchmark, count):
    count(array := skeleton("tree"))  # skips before any timing
    assert measure(benchmark, partial(count, array), rounds=3) == our_betti(array)


@pytest.mark.benchmark(group="Frangi, 200³, 4 scales")
@pytest.mark.parametrize("who", ["ours", "simpleitk"])
def test_frangi(benchmark, who):
    image = Volume(Microct().case(seed=100, side=200).image.array.astype(np.float32))
    if who == "ours":
        Frangi()(image)
        measure(benchmark, partial(Frangi(), image), rounds=3)
        assert benchmark.disabled or 1e6 * benchmark.extra_info["mb"] / image.array.size < 20
    else:  # it is given c, which ours has to find in a first pass over the scales
        peer = partial(objectness, image.array, image.spacing, [1.0, 2.0, 3.0, 4.0], 25.0)
        assert measure(benchmark, peer).max() > 0.5


@pytest.mark.benchmark(group="Image to graph, network")
@pytest.mark.parametrize("who", ["ours", "scikit_image"])
def test_image_to_graph(benchmark, who):
    """The peer stops at the skeleton's voxels, with no graph and no radii."""

    def peer():
        response = frangi(image.array.astype(np.float32), sigmas=[1, 2, 3, 4], black_ridges=True)
        return skeletonize(response > threshold_otsu(response))

    image = Kesm().case(100, 200).image
    if who == "ours":
        (trace := load_method("tracer"))(image)
        assert measure(benchmark, partial(trace, image), rounds=3).edge_lengths.sum() > 10_000
    else:
        assert measure(benchmark, peer).any()


def kd_tree(predicted, reference, radius):
    def fraction(points, others):
        tree = cKDTree(others, balanced_tree=False, compact_nodes=False)
        return np.mean(tree.query(points, distance_upper_bound=radius + 0.001)[0] <= radius)

    return fraction(predicted, reference), fraction(reference, predicted)


@pytest.mark.benchmark(group="Point matching, 10⁶ voxels")
@pytest.mark.parametrize("match", [near_fractions, kd_tree], ids=["ours", "kd_tree"])
def test_matching(benchmark, match):
    """Straight vessels against the same vessels, each moved a little."""
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(10_000, 1, 3))
    steps /= np.abs(steps).max(axis=2, keepdims=True)
    lines = rng.uniform(0, 1000, steps.shape) + steps * np.arange(100)[:, None]
    moved = lines + rng.normal(0, 1.5, steps.shape)
    voxels = [distinct_voxels(points.reshape(-1, 3).round().astype(np.int64)) for points in (moved, lines)]
    assert measure(benchmark, partial(match, *voxels, 3), rounds=3) == near_fractions(*voxels, 3)


def nibabel_with_isal(path):
    with igzip.open(path) as stream:
        return np.asarray(nibabel.Nifti1Image.from_stream(stream).dataobj)


READERS = {
    "ours": lambda path: read_volume(path).array,
    "nibabel with isal": nibabel_with_isal,
    "nibabel": lambda path: np.asarray(nibabel.load(path).dataobj),
    "SimpleITK": lambda path: SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)).T,
}


@pytest.mark.benchmark(group="Reading a CT as .nii.gz")
@pytest.mark.parametrize("who", READERS)
def test_nifti(benchmark, tmp_path, who):
    write_volume(volume := ct(256), path := tmp_path / "ct.nii.gz")
    array, measured = measure(benchmark, partial(READERS[who], path), rounds=3), volume.array != -1024
    assert np.array_equal(array[measured], volume.array[measured])  # we also replace the padding
