"""Reading a CT of 512×512×256 16-bit voxels from `.nii.gz`."""

import nibabel
import numpy as np
import pytest
import SimpleITK
from isal import igzip

from benchmarks.speed import inputs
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
    volume, path = inputs.ct(256), tmp_path_factory.mktemp("ct") / "ct.nii.gz"
    write_volume(volume, path)
    return path, volume.array


@pytest.mark.benchmark(group="Reading a CT as .nii.gz")
@pytest.mark.parametrize("reader", READERS)
def test_nifti(benchmark, ct, reader):
    path, array = ct
    assert np.array_equal(benchmark.pedantic(READERS[reader], (path,), rounds=3), array)
