"""The images, masks and graphs of the table. No default was tuned on these seeds, shapes or stacks."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import centerbench
from centerbench import Case
from centerbench.datasets.coronary import Coronary
from centerbench.datasets.lsfm import Lsfm
from centerbench.datasets.vesselnn import VesselNN
from centerbench.io import write_volume

from .timing import scratch

LISTED = centerbench.list_plugins()
DATA = Path(folder) if (folder := os.environ.get("CENTERBENCH_TEST_DATA")) else None
NO_DATA = "CENTERBENCH_TEST_DATA does not name the folder of real files"
SMALL = {"tree": 250_000, "network": 250_000, "real": 250_000}
LARGE = {"tree": 2_500_000, "network": 800_000, "real": 250_000}
"""The voxels of each scene at 1×."""


def label(name, voxels):
    return f"{name}, {voxels / 1e6:.2g} M voxels"


def unless_missing(name, job):
    return NO_DATA if name == "real" and not DATA else job


def side(voxels):
    return round(voxels ** (1 / 3))


def flat_shape(voxels):
    """Like a CT, with about half as many slices as rows."""
    return side(2 * voxels), side(2 * voxels), side(voxels / 4)


@cache
def scene(name, voxels):
    """A sparse `tree`, a dense `network`, or the middle of a `real` two-photon stack."""
    if name == "tree":
        return Coronary(flat_shape(voxels)).cases("test")[-1]
    if name == "network":
        return Lsfm().case(7001, side(voxels))
    stack = VesselNN(DATA / "vesselnn").cases("test")[0]
    image, mask = (_middle(volume, voxels) for volume in (stack.image, stack.mask))
    thinned = centerbench.load_method("palagyi")
    return Case(
        name, name, load_image=lambda: image, load_mask=lambda: mask, load_reference=lambda: thinned(mask)
    )


@cache
def scene_file(name, voxels, part):
    path = scratch() / f"{part}.nii.gz"
    write_volume(getattr(scene(name, voxels), part), path)
    return path


@cache
def data_folder(cases):
    """Coronary phantoms as images/, masks/ and centerlines/."""
    centerbench.export("coronary", out=(folder := scratch()), cases=cases)
    return folder


def _middle(volume, voxels):
    width = round((voxels / volume.array.shape[2]) ** 0.5)
    x, y = ((length - width) // 2 for length in volume.array.shape[:2])
    assert min(x, y) >= 0, "the stack is too small"
    return replace(volume, array=volume.array[x : x + width, y : y + width].copy("K"))
