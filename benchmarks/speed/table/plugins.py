"""Rows for every method, metric and data set in the registry."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import filters, morphology

import centerbench
from benchmarks.speed import inputs
from centerbench import Comparison, InputError, Mask
from centerbench.core.training import TrainingJob
from centerbench.datasets.coronary import Coronary
from centerbench.registry.data import read_dataset
from centerbench.registry.plugins import Registry
from tests.objectness import objectness

from .scenes import (
    DATA,
    LARGE,
    NO_DATA,
    SMALL,
    data_folder,
    flat_shape,
    label,
    scene,
    scene_file,
    side,
    unless_missing,
)
from .timing import Command, Job, Row, command, scratch

LISTED = centerbench.list_plugins()
ON_SURFACES = {"antiga", "tagliasacchi"}
"""These take too long for the large masks."""
PEERS = {
    "SimpleITK objectness": lambda image: objectness(image.array, image.spacing, _scales(image), 25.0),
    "scikit-image Otsu": lambda image: image.array > filters.threshold_otsu(image.array),
    "scikit-image thinning": lambda mask: morphology.skeletonize(_cropped(mask.array)),
    "scikit-image small objects": lambda mask: morphology.remove_small_objects(mask.array, connectivity=3),
    "SciPy fill holes": lambda mask: ndimage.binary_fill_holes(mask.array),
}
PEER_BY_FORMS = {
    ("volume", "volume"): "SimpleITK objectness",
    ("volume", "mask"): "scikit-image Otsu",
    ("mask", "centerline"): "scikit-image thinning",
    ("mask", "mask"): "SciPy fill holes",
}
PEER_BY_NAME = {"despeckle": "scikit-image small objects"}
NODES, STEPS = 5000, 4
load_method = cache(centerbench.load_method)


def methods():
    for method in LISTED["methods"]:
        for name, voxels in _sizes(method).items():
            job = _why_not(method) or unless_missing(name, _call(method, name, voxels))
            yield Row(method["name"], label(name, voxels), job, _method_baseline(method, name, voxels))


def extracting():
    for method in LISTED["methods"]:
        voxels = _sizes(method)["tree"]
        chain = "lee+" * (method["takes"] == "centerline") + method["name"]
        part, gives = _part(method["takes"]), method["gives"]
        job = _why_not(method) or command(extract, chain, part, gives, voxels)
        in_python = Job(apply, (chain, part, "tree", voxels))
        yield Row(chain, label("tree", voxels), job, {"the same in Python": in_python})


def metrics():
    for name, voxels in LARGE.items():
        nearest = {"KD-tree on the nodes": Job(nearest_nodes, (name, voxels))}
        thinning = {"scikit-image thinning": Job(peer, ("scikit-image thinning", "mask", name, voxels))}
        peers = {
            "betti": {"networkx": Job(networkx_pieces, (name, voxels))},
            "masks": thinning,
            "mask_fit": thinning,
        }
        for family in [*(metric["name"] for metric in LISTED["metrics"]), "all"]:
            job = unless_missing(name, Job(score, (family, name, voxels)))
            yield Row(family, label(name, voxels), job, peers.get(family, nearest))
    for name in "near", "far", "fragments", "blob":
        nearest = {"KD-tree on the nodes": Job(nearest_nodes, (name, NODES))}
        yield Row("all", f"{name}, {NODES:,} nodes", Job(score, ("all", name, NODES)), nearest)


def datasets():
    for name, size, why_not in _dataset_sizes():
        baseline = {"SciPy Gaussian blur": Job(blur, (name,))}
        yield Row(name, size, why_not or Job(load, (name,)), baseline, _dataset_scales(name))


def exporting():
    for name, size, why_not in _dataset_sizes():
        baseline = {"loading in Python": Job(load, (name,))}
        yield Row(name, size, why_not or command(export, name), baseline, _dataset_scales(name))


def training():
    for method in LISTED["methods"]:
        if method["learned"]:
            job = _why_not(method) or Job(train, (method["name"],))
            yield Row(method["name"], f"8 cases, {STEPS} steps", job)


def apply(method, part, name, voxels, scale):
    return partial(load_method(method), getattr(scene(name, voxels * scale), part))


def tidy(method, name, voxels, scale):
    """A stage that cannot start a chain."""
    return partial(_method(method), load_method("lee")(scene(name, voxels * scale).mask))


def peer(peer_name, part, name, voxels, scale):
    return partial(PEERS[peer_name], getattr(scene(name, voxels * scale), part))


def extract(chain, part, gives, voxels, scale):
    out = scratch() / ("found.obj" if gives == "centerline" else "found.nii.gz")
    return Command("extract", scene_file("tree", voxels * scale, part), "--method", chain, "--out", out)


def score(family, name, size, scale):
    # A copy, since the families share what they work out about one comparison.
    comparison = replace(_comparison(name, round(size * scale)))
    loaded = Registry().load_all("metrics").items()
    chosen = [cls() for plugin, cls in loaded if family in ("all", plugin.name)]
    if not (chosen := [metric for metric in chosen if metric.applies(comparison)]):
        raise InputError("it does not apply to this input")
    return lambda: [metric(comparison) for metric in chosen]


def nearest_nodes(name, size, scale):
    first, second = (graph.points for graph in _comparison(name, round(size * scale)).graphs)
    return lambda: (KDTree(first).query(second), KDTree(second).query(first))


def networkx_pieces(name, size, scale):
    import networkx

    graphs = [graph.to_networkx() for graph in _comparison(name, round(size * scale)).graphs]
    return lambda: list(map(networkx.number_connected_components, graphs))


def load(name, scale):
    text, data, count = _dataset(name, scale)

    def load_cases():
        # Each scale has other cases, so that nothing that a data set remembers is of use.
        cases = read_dataset(text, data, Registry()).cases("test")
        for case in np.roll(cases, -round(scale))[:count]:
            _ = case.image, case.mask, case.reference
            case.release()

    return load_cases


def blur(name, scale):
    text, data, count = _dataset(name, scale)
    source = read_dataset(text, data, Registry())
    grids = [case.mask.grid for case in source.cases("test", count)]
    return lambda: [ndimage.gaussian_filter(np.ones(grid.shape, np.float32), 1) for grid in grids]


def export(name, scale):
    text, data, count = _dataset(name, scale)
    return Command(
        "export", "--dataset", text, *["--data", data] * bool(data), "--cases", count, "--out", scratch()
    )


def train(name, scale):
    """The start of a training of ten minutes, which is stopped before its first validation."""
    data, steps, reports = Coronary(), round(STEPS * scale), []

    def progress(done, message):  # called once before the steps, and after each
        reports.append(time.process_time())
        if len(reports) > steps:
            raise _Enough

    cases = data.cases("train")[:8], data.cases("validation")[:1]
    job = TrainingJob(data.info(), *cases, scratch(), minutes=10, progress=progress)

    def first_steps():
        with suppress(_Enough):
            _method(name).train(job)
        return f"{1 / np.median(np.diff(reports)):.3g} steps/s"

    return first_steps


class _Enough(Exception):
    pass


def _method(name):
    return Registry().find("methods", name).load()()


def _sizes(method):
    return SMALL if method["takes"] == "volume" or method["name"] in ON_SURFACES else LARGE


def _part(takes):
    return "image" if takes == "volume" else "mask"


def _call(method, name, voxels):
    if method["takes"] == "centerline":
        return Job(tidy, (method["name"], name, voxels))
    return Job(apply, (method["name"], _part(method["takes"]), name, voxels))


def _why_not(method):
    """A learned method needs weights."""
    if method["learned"]:
        try:
            _method(method["name"]).trained_on(centerbench.Context())
        except InputError as error:
            return str(error).partition(":")[0]
    return None


def _method_baseline(method, name, voxels):
    part = _part(method["takes"])
    known = PEER_BY_NAME.get(method["name"]) or PEER_BY_FORMS.get((method["takes"], method["gives"]))
    if known and not method["learned"]:
        return {known: Job(peer, (known, part, name, voxels))}
    ours = "frangi+otsu+lee" if part == "image" else "lee"
    return {f"our {ours}": Job(apply, (ours, part, name, voxels))}


def _scales(image):
    return image.spacing.max() * np.arange(1, 5)


def _cropped(array):
    return np.ascontiguousarray(array[ndimage.find_objects(array.view(np.uint8))[0]])


@cache
def _comparison(name, size):
    if name not in LARGE:
        reference = inputs.lattice(size, seed=7)
        return Comparison(getattr(inputs, name)(reference), reference)
    case = scene(name, size)
    mask, prediction = case.mask, load_method("lee")(case.mask)
    reference = case.reference if case.reference.roots is not None else replace(case.reference, roots=[0])
    moved = Mask.on(mask.grid, np.roll(mask.array, 1, axis=0))
    return Comparison(prediction, reference, mask.spacing.max(), mask.grid, moved, mask, reference)


def _parameters(name):
    return next(listed["parameters"] for listed in LISTED["datasets"] if listed["name"] == name)


def _dataset_sizes():
    for name in (listed["name"] for listed in LISTED["datasets"]):
        parameters, why_not = _parameters(name), None
        if name == "vesselnn":
            why_not = None if DATA else NO_DATA
        elif "data" in parameters and name != "folder":
            why_not = "it needs your own download"
        voxels = SMALL["tree"] if "shape" in parameters else LARGE["network"] * ("side" in parameters)
        yield name, label("1 case", voxels) if voxels else "1 case", why_not


def _dataset_scales(name):
    return (1,) if name == "vesselnn" else (1, 10)


def _dataset(name, scale):
    """`--dataset`, `--data` and `--cases`. A data set that has no size grows by its cases."""
    if "shape" in _parameters(name):
        return f"{name}:shape={','.join(map(str, flat_shape(SMALL['tree'] * scale)))}", None, 1
    if "side" in _parameters(name):
        return f"{name}:side={side(LARGE['network'] * scale)}", None, 1
    data = data_folder(20) if name == "folder" else DATA / name if name == "vesselnn" else None
    return name, data, max(1, round(scale))
