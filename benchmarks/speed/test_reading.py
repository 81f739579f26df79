"""Reading a CT of 512×512×256 16-bit voxels from `.nii.gz`."""

import nibabel
import numpy as np
import pytest
import SimpleITK
from isal import igzip

from centerbench import Volume
from centerbench.io import read_volume, write_volume


def nibabel_with_isal(path):
    with igzip.open(path) as stream:
        return np.asarray(nibabel.Nifti1Image.from_stream(stream).dataobj)


READERS = {
    "ours": lambda path: read_volume(path).array,
    "nibabel with isal": nibabel_with_isal,
    "nibabel": lambda path: np.asarray(nibabel.load(path).dataobj),
    "SimpleITK": lambda path: SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)).T,
}


@pytest.fixture(scope="module")
def ct(tmp_path_factory):
    """Noisy tissue within a round field of view, which compresses about as a scan does."""
    pages = np.random.default_rng(0).binomial(60, 0.5, (16, 512, 512)).astype(np.int16) * 5
    pages[:, np.hypot(*np.indices((512, 512)) - 255.5) > 256] = -1024
    array, path = np.tile(pages, (16, 1, 1)).T, tmp_path_factory.mktemp("ct") / "ct.nii.gz"
    write_volume(Volume(array, np.diag([0.35, 0.35, 0.5, 1]), "mm"), path)
    return path, array


@pytest.mark.benchmark(group="reading a CT as .nii.gz")
@pytest.mark.parametrize("reader", READERS)
def test_nifti(benchmark, ct, reader):
    path, array = ct
    assert np.array_equal(benchmark.pedantic(READERS[reader], (path,), rounds=3), array)
