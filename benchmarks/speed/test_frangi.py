"""Frangi's vesselness on 200³ voxels at four scales."""

import tracemalloc

import numpy as np
import pytest
from objectness import objectness

from centerbench import Volume
from centerbench.datasets.microct import Microct
from centerbench.methods.frangi import Frangi

pytestmark = pytest.mark.benchmark(group="Frangi, 200³, 4 scales")


@pytest.fixture(scope="module")
def image():
    return Volume(Microct().case(seed=100, side=200).image.array.astype(np.float32))


def test_ours(benchmark, image):
    benchmark.pedantic(Frangi(), (image,), rounds=3, warmup_rounds=1)
    tracemalloc.start()  # numpy and numba report their arrays to it
    Frangi()(image)
    benchmark.extra_info["bytes_per_voxel"] = tracemalloc.get_traced_memory()[1] / image.array.size
    tracemalloc.stop()
    assert benchmark.extra_info["bytes_per_voxel"] < 20


def test_simpleitk(benchmark, image):
    # It is given c, which ours has to find in a first pass over the scales.
    response = benchmark.pedantic(objectness, (image.array, image.spacing, [1.0, 2.0, 3.0, 4.0], 25.0))
    assert response.max() > 0.5
