"""Files that version 0.1.0 wrote, in `released/`, open whole.

They are from these commands, less the reports that the tests draw again:

    centerbench tune --methods ofrangi+otsu+lee --trials 30 --cases 2 --out tuned
    centerbench run --methods otsu+lee,ofrangi+otsu+lee,unet,lee --tuned tuned --cases 2 --out results
    centerbench extract heart.nii.gz --method NAME --weights weights --out predictions/NAME.obj
    centerbench extract bed.nii.gz --method tracer --weights general --out predictions/general.obj

`weights` and `general` hold that version's bundled weights. `heart.nii.gz` is a crop of a validation phantom,
and `bed.nii.gz` is every second slice of a `microct` phantom.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import centerbench
from centerbench.io import read_centerline, read_volume
from centerbench.metrics.overlap import length_scores

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_results_open_with_their_own_ranking_and_scores():
    (results,) = centerbench.leaderboard("results", out="again", images=False)
    assert Path("again/scores.csv").read_text() == Path("results/scores.csv").read_text()
    now, then = (pd.read_csv(Path(folder, "leaderboard.csv")) for folder in ("again", "results"))
    pd.testing.assert_frame_equal(now, then)
    assert set(now["ranking_metric"]) == {"f1_r1"}
    assert results.prediction("unet", "heart3000").edge_lengths.sum() > 100
    with pytest.raises(centerbench.InputError, match="'matched_f1' is none of the scores"):
        centerbench.leaderboard("results", rank_by="matched_f1")


def test_the_upgrade_step_gives_the_released_scores_and_ranking(monkeypatch):
    monkeypatch.setattr("centerbench.report.write_report", lambda *_, images: None)
    now = centerbench.run("ofrangi+otsu+lee,unet", tuned="tuned", cases=2, rank_by="f1_r1", out="now", jobs=0)
    assert now.dataset.ranking == "f1_r1"
    then = pd.read_csv("results/scores.csv", index_col=["method", "case"])["f1_r1"]
    scores = now.scores.set_index(["method", "case"])["f1_r1"]
    assert scores.tolist() == pytest.approx(then[scores.index].tolist(), abs=2e-3)


@pytest.mark.parametrize(
    "name", ["unet", "unet_mask+lee", "vesselformer", "vesselfusion", "tracer", "general"]
)
def test_weights_predict_as_they_did(name):
    method, weights, image = ("tracer", "general", "bed") if name == "general" else (name, "weights", "heart")
    now = centerbench.load_method(method, weights=weights)(read_volume(f"{image}.nii.gz"))
    then = read_centerline(f"predictions/{name}.obj")
    assert then.edge_lengths.sum() > 50
    # Another processor rounds differently, which can tip a voxel that lies on a threshold.
    assert length_scores(now, then, tolerance=0.05)["length_f1"] > 0.98
