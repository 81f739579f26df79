import numpy as np
import pandas as pd
import pytest

import centerbench
from centerbench import InputError
from centerbench.cli import main

HELD, FAILED, UNTESTED = "held", "did not hold", "not testable here"
F1, BETTI = "VesselFusion has the best F1", "VesselFusion has the best Betti numbers"
CODES, VOTES = "Coarse-to-fine codes help recall", "Voting helps precision"
F1_KNEE, BETTI_KNEE = "F1 saturates near K = 10", "Betti-0 saturates near K = 60"
THINNING, ANTIGA = "Thinning has the best F-score", "antiga has the best precision"
POOR = "kline and kerautret do poorly"
TABLE_1 = {
    "vesselfusion": (0.757, 0.830, 0.858, 65.66, 0.09),
    "unet": (0.733, 0.819, 0.842, 188.66, 0.04),
    "vesselformer": (0.633, 0.771, 0.824, 66.29, 4.51),
}
TABLE_2 = {
    "vesselfusion:codes=plain:samples=1": (0.459, 0.300),
    "vesselfusion:samples=1": (0.638, 0.612),
    "vesselfusion:codes=plain": (0.679, 0.358),
    "vesselfusion": (0.855, 0.679),
}
CURVE = {1: (0.62, 115), 3: (0.70, 95), 10: (0.75, 80), 20: (0.755, 75), 60: (0.757, 68), 100: (0.757, 67)}
SURVEY = {
    "lee": (0.9, 0.85),
    "palagyi": (0.88, 0.8),
    "kline": (0.3, 0.4),
    "kerautret": (0.4, 0.5),
    "antiga": (0.6, 0.95),
    "tagliasacchi": (0.7, 0.7),
    "kimimaro": (0.99, 0.99),  # not in the survey, so no rival
}


def scores(keys, methods, cases=8, dataset="coronary"):
    """Each case shifts all methods alike, and by far more than they differ: only pairing can tell them."""
    rows = [
        {"dataset": dataset, "case": f"case{n}", "method": method}
        | {key: np.broadcast_to(value, cases)[n] + n for key, value in zip(keys, values, strict=True)}
        for method, values in methods.items()
        for n in range(cases)
    ]
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


def table_1(cases=8, **changed):
    return scores(["f1_r1", "f1_r2", "f1_r3", "betti0_error", "betti1_error"], TABLE_1 | changed, cases)


def voting(curve, steps=8):
    frame = scores(["f1_r1", "betti0_error"], curve).rename(columns={"method": "samples"})
    names = f"steps={steps}:samples=" + frame["samples"].astype(str)
    return frame.assign(method=names, steps=steps, literal_loop=False, default=names == "steps=8:samples=10")


def survey(skeletonizers, dataset, masks=("", "otsu+", "frangi+otsu+")):
    methods = {mask + name: values for mask in masks for name, values in skeletonizers.items()}
    frame = scores(["netmets_f1", "netmets_precision"], methods, 2, dataset)
    frame[["netmets_f1", "netmets_precision"]] %= 1
    return frame


def phantoms(skeletonizers):
    return {f"survey/{name}/scores.csv": survey(skeletonizers, name) for name in ("kesm", "lsfm", "microct")}


@pytest.fixture
def judge(tmp_path):
    def judge(files):
        for name, frame in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            frame.to_csv(tmp_path / name, index=False)
        return {judgement.claim.title: judgement for judgement in centerbench.claims(tmp_path)}

    return judge


def test_scores_like_the_papers_bear_out_every_claim(judge, tmp_path):
    found = judge(
        {
            "coronary/scores.csv": table_1(**{"tracer:weights=coronary": (0.99, 0.99, 0.99, 0, 0)}),
            "ablation/scores.csv": scores(["precision_r1", "recall_r1"], TABLE_2),
            "voting/voting-cases.csv": pd.concat([voting(CURVE), voting({10: (0.1, 500)}, steps=2)]),
            "survey/vesselnn/scores.csv": survey(SURVEY | {"lee": (0, 0.99)}, "vesselnn"),
            **phantoms(SURVEY),
        }
    )
    assert [judgement.verdict for judgement in found.values()] == [HELD] * 9
    page = (tmp_path / "claims.md").read_text()
    assert f"| {F1} | held | comparisons: 6 for |" in page
    assert "| vesselfusion | unet | for | 4.257 | 4.233 | 0.024 [0.024, 0.024] | 0.008 |" in page
    assert "| vesselfusion | tracer:weights=coronary | context: against |" in page


def test_the_opposite_scores_refute_every_claim(judge):
    def mirrored(table, top=0):
        return {name: tuple(top - value for value in values) for name, values in table.items()}

    found = judge(
        {
            "coronary/scores.csv": table_1(**mirrored(TABLE_1)),
            "ablation/scores.csv": scores(["precision_r1", "recall_r1"], mirrored(TABLE_2)),
            "voting/voting-cases.csv": voting(mirrored(CURVE)),
            **phantoms(mirrored(SURVEY, 1)),
        }
    )
    assert [judgement.verdict for judgement in found.values()] == [FAILED] * 9


@pytest.mark.parametrize(
    ("unet_f1", "verdict"),
    [
        (0.758, FAILED),
        (0.757, UNTESTED),
        (0.757 + np.array([-0.1, -0.1, -0.1, -0.1, -0.1, 0.1, 0.1, 0.1]), UNTESTED),
        # The bootstrap interval excludes 0 here, but the test does not agree.
        (0.757 + np.array([-0.1, -0.1, -0.1, -0.1, -0.1, 0, 0, 0]), UNTESTED),
    ],
)
def test_one_comparison_can_refute_a_claim_and_a_higher_mean_alone_proves_nothing(judge, unet_f1, verdict):
    found = judge({"coronary/scores.csv": table_1(unet=(unet_f1, *TABLE_1["unet"][1:]))})
    assert (found[F1].verdict, found[BETTI].verdict) == (verdict, HELD)


def test_five_cases_decide_nothing(judge):
    found = judge({"coronary/scores.csv": table_1(5)})[F1]
    assert (found.verdict, found.cause) == (UNTESTED, "5 cases can give no interval, which needs 6")


def test_failures_count_against_their_method(judge):
    found = judge({"coronary/scores.csv": table_1(vesselfusion=(0, 0, 0, np.inf, np.inf))})
    assert found[F1].verdict == found[BETTI].verdict == FAILED


@pytest.mark.parametrize(
    ("gain", "verdicts"),
    [
        (lambda k: k / 100, (FAILED, FAILED)),  # never saturates
        (lambda k: float(k > 1), (UNTESTED, UNTESTED)),  # saturates at once
        (lambda k: min(k, 10) / 10, (HELD, UNTESTED)),
        (lambda k: min(k, 60) / 60, (FAILED, HELD)),
    ],
)
def test_saturation_must_come_near_the_claimed_k(judge, gain, verdicts):
    found = judge({"voting/voting-cases.csv": voting({k: (gain(k), 99 - gain(k)) for k in CURVE})})
    assert (found[F1_KNEE].verdict, found[BETTI_KNEE].verdict) == verdicts


def test_a_mask_that_one_skeletonizer_lacks_counts_for_none(judge):
    files = phantoms(SURVEY)
    for name, frame in files.items():
        files[name] = pd.concat([frame, survey({"lee": (0, 0)}, frame["dataset"].iloc[0], ["unet_mask+"])])
    assert judge(files)[THINNING].measurements[0].means == pytest.approx([0.9, 0.3])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame[frame["method"] != "unet"], "has no rows for unet"),
        (lambda frame: frame.drop(columns="f1_r2"), "has no column of numbers called f1_r2"),
        (lambda frame: frame.drop(index=8), "lacks f1_r1 of unet for 1 case"),
        (lambda frame: pd.concat([frame, frame]), "has two rows for one method and case"),
        (lambda frame: frame.drop(columns="case"), "does not give each row's case"),
        (lambda frame: pd.DataFrame(), "cannot be read"),
    ],
)
def test_incomplete_scores_name_their_cause(judge, spoil, cause):
    found = judge({"coronary/scores.csv": spoil(table_1())})[F1]
    assert found.verdict == UNTESTED
    assert found.cause.startswith(f"coronary/scores.csv {cause}")


def test_a_verdict_does_not_depend_on_which_side_failed_more(judge):
    def outcome(ours, theirs):
        rows = {"vesselfusion": (0, 0, 0, ours, 0), "unet": (0, 0, 0, theirs, 0)}
        return judge({"coronary/scores.csv": table_1(16, **rows)})[BETTI].measurements[0].outcome

    once, often = np.r_[np.inf, np.zeros(15)], np.r_[0, np.full(15, np.inf)]
    assert (outcome(once, often), outcome(often, once)) == ("for", "against")


def test_the_page_counts_the_failed_runs_behind_a_mean(judge, tmp_path):
    files = {name: frame.assign(status="ok") for name, frame in phantoms(SURVEY).items()}
    kesm = files["survey/kesm/scores.csv"]
    kesm.loc[kesm["method"].isin(["otsu+kline", "otsu+kimimaro"]), "status"] = "timeout"
    judge(files)
    assert "with the worst score: 2 of kline." in (tmp_path / "claims.md").read_text()


def test_a_survey_of_other_methods_tests_nothing(judge):
    found = judge(phantoms({"kimimaro": (0.5, 0.5)}))
    assert {found[title].verdict for title in (THINNING, ANTIGA, POOR)} == {UNTESTED}


def test_the_command_on_an_empty_folder_and_on_none(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["claims", str(tmp_path)])
    assert stop.value.code == 0
    assert capsys.readouterr().out.count(UNTESTED) == 9
    page = (tmp_path / "claims.md").read_text()
    for title in CODES, VOTES:
        assert f"| {title} | {UNTESTED} | ablation/scores.csv is missing |" in page
    with pytest.raises(InputError, match="is not a folder"):
        centerbench.claims(tmp_path / "elsewhere")
