import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import centerbench
from centerbench import Centerline, Grid, InputError, Mask, Volume
from centerbench.io import read_centerline, write_centerline
from centerbench.runner.measures import measures

TOOL = """
import sys, tifffile, numpy as np
ends = np.argwhere(tifffile.imread(sys.argv[1]))[[0, -1], ::-1] + [0, 0, int(sys.argv[3])]
open(sys.argv[2], "w").write("1 0 %d %d %d 1 -1\\n2 0 %d %d %d 1 1\\n" % tuple(ends.ravel()))
"""
PLUGINS = "--plugins toys --jobs 0"


@pytest.fixture
def data(cli):
    assert cli("export --dataset bars --plugins toys --out data")[0] == 0
    return Path("data")


def test_exported_data_scores_like_the_original(data, run, cli):
    assert (run("cut+line", data).scores["f1_r1"] == 1).all()
    assert cli("export --dataset bars --plugins toys --out data")[0] == 2


def test_a_changed_tolerance_or_file_is_never_served_from_the_store(data, run, calls):
    run("line", data)
    calls()
    (data / "centerlines/bar1.obj").write_text((data / "centerlines/bar0.obj").read_text())
    run("line", data)
    assert calls() == {"line": 1}
    with (data / "dataset.toml").open("a") as file:
        file.write("tolerance = 7\n")
    assert {case.tolerance for case in run("line", data).cases} == {7}


def test_a_folder_of_predictions_is_a_row_and_a_missing_case_fails(data, run):
    for case in ("bar0", "bar2"):
        graph = read_centerline(data / f"centerlines/{case}.obj")
        write_centerline(replace(graph, points=graph.points * [-1, -1, 1]), f"mine/{case}.swc")
    with pytest.raises(InputError, match=r"RAS.*mine:ras=true"):
        run((), predictions="mine")
    scores = run((), predictions="mine:ras=true").scores
    assert scores[["method", "status", "f1_r1"]].values.tolist() == [
        ["mine", "ok", 1],
        ["mine", "error", 0],
        ["mine", "ok", 1],
    ]


def test_score_of_a_file_and_of_a_folder(data, cli):
    graph = read_centerline(data / "centerlines/bar0.obj")
    write_centerline(
        replace(graph, points=1000 * (graph.points + np.array([0, 0, 2])), unit="µm"), "mine/bar0.swc"
    )
    pair = "score mine/bar0.swc data/centerlines/bar0.obj --json"
    scores = json.loads(cli(pair)[1])
    assert (scores["f1_r1"], scores["f1_r2"], scores["betti0"]) == (0, 1, 1)
    assert json.loads(cli(f"{pair} --image data/images/bar0.nii.gz")[1])["f1_r1"] == 1
    scores = json.loads(cli("score mine data/centerlines --json --out scores.csv")[1])
    assert scores["f1_r2"] == pytest.approx(1 / 3)
    assert scores["cases"]["bar1"]["status"] == pd.read_csv("scores.csv")["status"][1] == "error"

    write_centerline(replace(graph, points=graph.points * [-1, -1, 1]), "ras.swc")
    status, _, said = cli("score ras.swc data/centerlines/bar0.obj")
    assert (status, "--ras" in said) == (2, True)
    assert json.loads(cli("score ras.swc data/centerlines/bar0.obj --ras --json")[1])["f1_r1"] == 1
    assert json.loads(cli("score data/centerlines/bar0.obj ras.swc:ras=true --json")[1])["f1_r1"] == 1


def test_extract_of_a_file_never_overwrites_unasked(data, cli):
    line = f"extract data/images/bar0.nii.gz --method cut+line {PLUGINS} --out"
    assert cli(f"{line} one.obj")[0] == 0
    assert read_centerline("one.obj").points.tolist() == [[32, -48, 11], [50, -48, 11]]
    assert "--overwrite" in cli(f"{line} one.obj")[2]
    assert cli(f"{line} one.obj --overwrite")[0] == 0
    assert "must end in" in cli(f"{line} one.png")[2]
    assert "input itself" in cli(f"{line} data/images/bar0.nii.gz --overwrite")[2]


def test_extract_of_a_folder_passes_a_bad_file_and_resumes(data, cli, calls):
    line = f"extract data/masks --method line {PLUGINS} --out lines"
    whole = (data / "masks/bar1.nii.gz").read_bytes()
    (data / "masks/bar1.nii.gz").write_bytes(whole[:50])
    status, _, said = cli(line)
    assert (status, "bar1.nii.gz" in said, calls()["line"]) == (2, True, 2)
    (data / "masks/bar1.nii.gz").write_bytes(whole)
    assert (cli(line)[0], calls()["line"]) == (0, 1)
    table = pd.read_csv("lines/measurements.csv")
    assert table[["length", "branches", "tortuosity", "unit"]].values.tolist() == [[18, 1, 1, "mm"]] * 3

    Path("lines/bar2.obj").write_text("corrected by hand")
    assert "bar2.obj" in cli(line)[2]
    assert Path("lines/bar2.obj").read_text() == "corrected by hand"
    assert (cli(f"{line} --overwrite")[0], calls()["line"]) == (0, 1)


def test_measures_of_a_half_circle_beside_a_ring():
    angles = np.linspace(0, np.pi, 201)
    arc = 10 * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    chain = np.c_[np.arange(200), np.arange(1, 201)]
    ring = Centerline([[0, 0, 9], [3, 0, 9], [3, 4, 9], [0, 4, 9]], [[0, 1], [1, 2], [2, 3], [3, 0]], [2] * 4)
    found = measures(Centerline.concatenate([Centerline(arc, chain, [2] * 201), ring]), Grid((1, 1, 1)))
    expected = {
        "length": 10 * np.pi + 14,
        "tortuosity": np.pi / 2,
        "mean_radius": 2,
        "branches": 2,
        "loops": 1,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-3)
    assert measures(Centerline(), Grid((1, 1, 1)))["length"] == 0


def test_a_method_by_name_works_on_arrays(toys):
    array = np.zeros((5, 3, 3))
    array[:, 1, 1] = 99
    found = centerbench.load_method("cut+line", plugins=toys)(Volume(array, np.diag([2, 2, 2, 1]), "µm"))
    assert (found.unit, found.edge_lengths.tolist()) == ("µm", [8])
    assert centerbench.score(found, found, image=Mask(array))["f1_r1"] == 1
    with pytest.raises(InputError, match="takes a Mask"):
        centerbench.load_method("line", plugins=toys)(array)


def test_an_external_command_is_a_method_with_parameters(toys, run):
    (toys / "_tool.py").write_text(TOOL)
    (toys / "outside.toml").write_text(
        f'command = [{json.dumps(sys.executable)}, "_tool.py", "{{input}}", "{{output}}", "{{lift}}"]\n'
        'takes = "mask"\ngives = "centerline"\ninput = ".tif"\ncoordinates = "index"\nparameters.lift = 0\n'
    )
    assert run("outside,outside:lift=2", cases=1).scores["f1_r1"].tolist() == [1, 0]
    (toys / "_tool.py").write_text("raise SystemExit(1)")
    assert run("outside", cases=1).scores["status"][0] == "error"


def test_check_names_what_a_plugin_or_a_case_does_wrong(data, cli):
    status, printed, said = cli("check toys/line.py")
    assert (status, "checks failed" in said) == (2, True)
    assert "FAILED" in next(line for line in printed.splitlines() if "untouched" in line)

    assert cli("check data")[0] == 0
    (data / "images/bar2.nii.gz").write_bytes((data / "images/bar1.nii.gz").read_bytes())
    graph = read_centerline(data / "centerlines/bar0.obj")
    write_centerline(replace(graph, points=graph.points * [-1, -1, 1]), data / "centerlines/bar0.obj")
    first, second, third = centerbench.check_data(data)
    assert ("RAS" in first.detail, second.passed, "copy of case bar1" in third.detail) == (True, True, True)
