from pathlib import Path

import pandas as pd
import pytest

import centerbench
from centerbench.runner.evaluation.predictor import Predictor

pytest.importorskip("optuna")


@pytest.fixture
def tune(toys, monkeypatch):
    """Tunes `cut`, whose default is made too high, on the two cases that `bars:count=4` holds out."""
    monkeypatch.setattr("centerbench.runner.tuning.command.plot_sensitivity", lambda *_: None)
    source = toys / "cut.py"
    source.write_text(source.read_text().replace("= 50.0", "= 150.0"))

    def tune(methods="cut+line", **options):
        return centerbench.tune(methods, "bars:count=4", **{"out": "t", "plugins": toys, "jobs": 0} | options)

    return tune


def test_tuning_uses_validation_cases_and_marks_the_row(tune, run):
    tuning = tune("cut+line,line", trials=6)
    assert list(tuning) == ["cut+line"]
    assert (tuning["cut+line"].default_score, tuning["cut+line"].best_score) == (0, 1)
    trials = pd.read_csv("t/cut+line.csv")
    assert (len(trials), trials["cut:level"][0]) == (6, 150)
    results = run("cut+line", "bars:count=4", tuned="t")
    assert results.scores["f1_r1"].tolist() == [1, 1]
    assert "Tuned on the validation split of bars in 6 trials" in results.methods[0].notes[0]


def test_the_whole_group_of_a_case_that_was_tuned_on_leaves_the_test_split(tune, run):
    (source,) = tune(trials=2, cases=1)["cut+line"].sources
    groups = [case.group for case in run("cut+line", "bars:count=4", tuned="t").cases]
    assert groups == [f"pair{1 - int(source[-1]) // 2}"] * 2


def test_an_interrupted_search_resumes_and_ends_as_an_undisturbed_one(tune, toys, calls, monkeypatch):
    line = toys / "line.py"  # so that no trial fails, since errors are tried again
    line.write_text(line.read_text().replace("(mask.array)", "(mask.array | ~mask.array.any())"))
    tune(trials=14, out="whole")  # TPE follows the scores from its eleventh trial on
    whole, budget, predict = calls()["cut"], iter(range(23)), Predictor.__call__

    def interrupted(self, entry):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return predict(self, entry)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Predictor, "__call__", interrupted)
        tune(trials=14)
    assert calls()["cut"] == 23
    tune(trials=14)
    assert calls()["cut"] == whole - 23
    assert Path("t/cut+line.csv").read_text() == Path("whole/cut+line.csv").read_text()

    line.write_text(line.read_text().replace("+ self.shift", "+ self.shift + 30"))
    assert tune(trials=3)["cut+line"].best_score == 0
