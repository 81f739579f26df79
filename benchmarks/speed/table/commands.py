"""Rows for start-up, first runs, and the commands that work on whole data sets."""

import shutil
from functools import cache, partial

import centerbench
from centerbench.io import read_mask
from centerbench.registry.data import read_dataset
from centerbench.registry.plugins import Registry

from .scenes import SMALL, data_folder, label, scene_file
from .timing import ROOT, Command, Job, Row, command, scratch

METHODS = ("otsu+lee", "frangi+otsu+lee", "lee", "palagyi")
CASES = 2
THINNING_SCRIPT = """
import sys, nibabel, numpy, skimage.morphology
mask = numpy.asarray(nibabel.load(sys.argv[1]).dataobj)
numpy.savetxt(sys.argv[2], numpy.argwhere(skimage.morphology.skeletonize(mask)))
"""
ONE_CASE = label("tree", SMALL["tree"])
LINES = {
    "lee": "extract {mask} --method lee --out {out}/found.obj",
    "frangi": "extract {image} --method frangi+otsu+lee --out {out}/found.obj",
    "score": "score {data}/centerlines {data}/centerlines",
}


def starting():
    numpy = {"importing NumPy": command(python, "import numpy")}
    script = {"nibabel and scikit-image": command(python, THINNING_SCRIPT)}
    yield Row("--help", "", command(without_torch, "--help"), numpy, (1,), limit=0.5)
    yield Row("list", "", command(without_torch, "list"), numpy, (1,), limit=1)
    yield Row("extract --method lee", ONE_CASE, command(without_torch, LINES["lee"]), script, (1,), limit=2)
    headline = "run --methods vesselfusion,unet,vesselformer"
    yield Row(headline, "coronary", command(typed, headline + " --out {out}"), scales=(1,), limit=60)


def first_runs():
    for name, size, line in [
        ("extract --method lee", ONE_CASE, LINES["lee"]),
        ("extract --method frangi+otsu+lee", ONE_CASE, LINES["frangi"]),
        ("score", f"{CASES} cases", LINES["score"]),
    ]:
        yield Row(name, size, command(uncached, line), {"the next run": command(typed, line)}, (1,))


def commands():
    cases = f"{CASES} cases"
    run_loop, extract_loop = {"a bare loop": Job(bare_run)}, {"a bare loop": Job(bare_extract)}
    line = f"run --methods {','.join(METHODS)} --dataset {{data}} --out {{out}}"
    yield Row("run", f"{cases}, {len(METHODS)} methods", command(typed, line), run_loop)
    yield Row("run, resumed", f"{cases}, {len(METHODS)} methods", command(resume), run_loop, (1,))
    line = "extract {data}/masks --method lee --out {out}"
    yield Row("extract, a folder", cases, command(typed, line), extract_loop)
    yield Row("extract, a folder, in Python", cases, Job(extract_folder), extract_loop)
    yield Row("score, a folder", cases, command(typed, LINES["score"]), {"in Python": Job(score_folder)})
    yield Row("check, a folder", cases, command(typed, "check {data}"), {"in Python": Job(check_folder)})
    line = "tune --methods ofrangi+otsu+lee --trials 3 --cases 1 --out {out}"
    yield Row("tune", "3 trials, 1 case", command(typed, line), scales=(1,))
    line = "train --methods unet --minutes 0.005 --dataset {data} --out {out}"
    yield Row("train --methods unet", f"{cases}, 0.3 s of steps", command(typed, line), scales=(1,))
    line = "voting --samples 1,10 --cases 1 --out {out}"
    yield Row("voting --samples 1,10", "1 case", command(typed, line), scales=(1,))
    yield Row("leaderboard", f"{cases}, {len(METHODS)} methods", command(leaderboard), scales=(1,))
    yield Row("claims", "the published scores", command(claims), scales=(1,))


def typed(line, scale):
    """The command of a line, whose names in braces become files of that scale."""
    files = {
        "out": scratch,
        "data": partial(_folder, scale),
        **{part: partial(scene_file, "tree", SMALL["tree"] * scale, part) for part in ("image", "mask")},
    }
    made = {name: make() for name, make in files.items() if f"{{{name}}}" in line}
    return Command(*(word.format(**made) for word in line.split()))


def without_torch(line, scale):
    """The command fails if it imports torch."""
    call, folder = typed(line, scale), scratch()
    (folder / "torch.py").write_text("raise SystemExit('it imports torch')")
    call.env["PYTHONPATH"] = str(folder)
    return call


def uncached(line, scale):
    call = typed(line, scale)
    call.env["NUMBA_CACHE_DIR"] = str(scratch())
    return call


def python(script, scale):
    mask = scene_file("tree", SMALL["tree"] * scale, "mask")
    return Command(mask, scratch() / "found.txt", program=("-c", script))


def resume(scale):
    return Command("run", "--methods", ",".join(METHODS), "--dataset", _folder(1), "--out", finished()[0])


def leaderboard(scale):
    return Command("leaderboard", finished()[0], "--out", scratch())


def claims(scale):
    ignored = shutil.ignore_patterns("figures", "*.html")
    return Command("claims", shutil.copytree(ROOT / "leaderboards", scratch() / "copy", ignore=ignored))


def bare_run(scale):
    """Reading, predicting and scoring, with no worker, store or report."""
    cases = read_dataset(_folder(scale), None, Registry()).cases("test")
    methods = {name: centerbench.load_method(name) for name in METHODS}
    return lambda: [
        centerbench.score(
            method(case.image if "otsu" in name else case.mask), case.reference, image=case.mask
        )
        for case in cases
        for name, method in methods.items()
    ]


def bare_extract(scale):
    lee, masks = centerbench.load_method("lee"), _folder(scale) / "masks"
    return lambda: [lee(read_mask(path)) for path in masks.iterdir()]


def extract_folder(scale):
    return partial(centerbench.extract, _folder(scale) / "masks", "lee", scratch())


def score_folder(scale):
    return partial(centerbench.score_folder, *[_folder(scale) / "centerlines"] * 2)


def check_folder(scale):
    return partial(centerbench.check_data, _folder(scale))


@cache
def finished():
    """The folder and the results of a small run."""
    return (out := scratch()), centerbench.run(METHODS, _folder(1), out=out)


def _folder(scale):
    return data_folder(max(1, round(CASES * scale)))
