"""What the two papers claim, and the comparisons that stand for each claim."""

from collections.abc import Callable, Iterator
from pathlib import Path

from centerbench.core import Column
from centerbench.runner.evaluation.metrics import built_in_columns
from centerbench.studies.claims.evidence import TRUE_MASK, read_scores, read_survey, read_voting
from centerbench.studies.claims.verdicts import Check, Claim, Contender, ScoreTable

COLUMNS = built_in_columns()
F1 = {radius: COLUMNS[f"f1_r{radius}"] for radius in (1, 2, 3)}
PRECISION, RECALL = COLUMNS["precision_r1"], COLUMNS["recall_r1"]
BETTI0, BETTI1 = COLUMNS["betti0_error"], COLUMNS["betti1_error"]

ABLATION = "ablation/scores.csv"
RIVALS = ("unet", "vesselformer")
OTHER_RIVALS = ("unet_mask+lee", "tracer:weights=coronary")
THINNING = ("lee", "palagyi")
GRADIENT_BASED = ("kline", "kerautret")
SKELETONIZERS = (*THINNING, *GRADIENT_BASED, "antiga", "tagliasacchi")
SATURATED = 0.8
"""The fraction of the whole gain from voting at which a score counts as saturated."""
POOR = 0.9
"""The fraction of the other skeletonizers' mean F1 below which one does poorly."""


def vesselfusion_claims(folder: Path) -> list[Claim]:
    return [*_ranking_claims(folder), *_ablation_claims(folder), *_voting_claims(folder)]


def _ranking_claims(folder: Path) -> Iterator[Claim]:
    scores = read_scores(folder, "coronary/scores.csv")
    yield Claim(
        "VesselFusion has the best F1",
        "Table 1: its F1 is above the U-Net's and VesselFormer's at R = 1, 2 and 3. At R = 1 they score "
        "0.757, 0.733 and 0.633.",
        "The same six comparisons. The paper has no method that segments and then thins, and no tracer, so "
        "those are context.",
        scores,
        [Check(column, "vesselfusion", rival) for column in F1.values() for rival in RIVALS]
        + [Check(F1[1], "vesselfusion", rival, counts=False) for rival in OTHER_RIVALS],
    )
    yield Claim(
        "VesselFusion has the best Betti numbers",
        "Table 1: its Betti-0 is 67.66, against 190.66 for the U-Net and 68.29 for VesselFormer. Its Betti-1 "
        "is 0.09, against 4.51 for VesselFormer. The U-Net's Betti-1, 0.04, is the lowest in the paper too.",
        "The three comparisons that it wins in the paper. The paper prefers low counts, which would reward "
        "an empty result, so we use each count's distance from the reference's.",
        scores,
        [
            *(Check(BETTI0, "vesselfusion", rival) for rival in RIVALS),
            Check(BETTI1, "vesselfusion", "vesselformer"),
            *(Check(BETTI0, "vesselfusion", rival, counts=False) for rival in OTHER_RIVALS),
            Check(BETTI1, "vesselfusion", "unet", counts=False),
        ],
    )


def _ablation_claims(folder: Path) -> Iterator[Claim]:
    scores = read_scores(folder, ABLATION)
    both = Contender("codes and voting", {"vesselfusion": 1})
    codes = Contender("codes alone", {"vesselfusion:samples=1": 1})
    votes = Contender("voting alone", {"vesselfusion:codes=plain": 1})
    neither = Contender("neither", {"vesselfusion:codes=plain:samples=1": 1})

    def checks(column: Column, other_column: Column, part: Contender, other_part: Contender) -> list[Check]:
        return [
            Check(column, part, neither),
            Check(other_column, part, neither, counts=False),
            Check(column, both, other_part, counts=False),
        ]

    reading = (
        "The same comparison. The gain in {}, and the gain once {} too, are context. Our denoiser chooses "
        "among a supervised CNN's candidates, so this says less about the paper's denoiser than it seems to."
    )
    yield Claim(
        "Coarse-to-fine codes help recall",
        "Table 2: without voting, the codes raise recall at R = 1 from 0.300 to 0.612, and precision less.",
        reading.format("precision", "there is voting"),
        scores,
        checks(RECALL, PRECISION, codes, votes),
    )
    yield Claim(
        "Voting helps precision",
        "Table 2: without the codes, voting raises precision at R = 1 from 0.459 to 0.679, and recall less.",
        reading.format("recall", "there are codes"),
        scores,
        checks(PRECISION, RECALL, votes, codes),
    )


def _voting_claims(folder: Path) -> Iterator[Claim]:
    scores = read_voting(folder)
    most = Contender(
        f"K = 1 plus {SATURATED:.0%} of the gain", {"K = 1": 1 - SATURATED, "K = 100": SATURATED}
    )
    for name, column, knee, paper in (
        ("F1", F1[1], 10, "F1 at R = 1 rises with K, and saturates at around K = 10."),
        ("Betti-0", BETTI0, 60, "Betti-0 falls with K, and goes on improving up to K = 60."),
    ):
        yield Claim(
            f"{name} saturates near K = {knee}",
            f"Figure 5: {paper}",
            f"The paper gives no criterion. Ours: the score gains from K = 1 to 100, it still gains from "
            f"K = {knee // 3} to {knee}, and at {knee} it has more than {SATURATED:.0%} of the whole gain. "
            "The paper samples with 100 steps.",
            scores,
            [
                Check(column, "K = 100", "K = 1"),
                Check(column, f"K = {knee}", f"K = {knee // 3}"),
                Check(column, f"K = {knee}", most),
            ],
        )


def survey_claims(folder: Path) -> list[Claim]:
    scores = read_survey(folder, SKELETONIZERS)
    others = [name for name in SKELETONIZERS if name not in GRADIENT_BASED]

    def checks(column: Column, pairs: Callable[[str], list[tuple[Contender | str, str]]]) -> list[Check]:
        """Over all masks, and as context on the true mask alone."""
        return [Check(column, *pair, counts=not on) for on in ("", TRUE_MASK) for pair in pairs(on)]

    def beat(winners: tuple[str, ...]) -> Callable[[str], list[tuple[Contender | str, str]]]:
        return lambda on: [(a + on, b + on) for a in winners for b in SKELETONIZERS if b not in winners]

    def poor(on: str) -> list[tuple[Contender | str, str]]:
        weights = {name + on: POOR / len(others) for name in others}
        return [(Contender(f"{POOR:.0%} of the others' mean", weights), name + on) for name in GRADIENT_BASED]

    return [
        Claim(
            "Thinning has the best F-score",
            "Of six skeletonizers, given each binarizer's mask and the true one, lee and palagyi reach the "
            "highest NetMets F-score on all images.",
            "Each of the two against each of the other four. The survey names both, so the claim fails if "
            "either does.",
            scores,
            checks(COLUMNS["netmets_f1"], beat(THINNING)),
        ),
        Claim(
            "antiga has the best precision",
            "antiga has the highest NetMets precision, though it finds fewer vessels.",
            "antiga against each of the other five. Ours takes its seeds from a pruned thinning, so it does "
            "not lose vessels for want of seeds.",
            scores,
            checks(COLUMNS["netmets_precision"], beat(("antiga",))),
        ),
        Claim(
            "kline and kerautret do poorly",
            "Both do poorly on most images, and kerautret's results on KESM stand apart from its others.",
            f"The survey gives no criterion. Ours: each stays below {POOR:.0%} of the mean F1 of the other "
            "four. Our kline finds its own seeds, where the survey's is given them.",
            scores,
            checks(COLUMNS["netmets_f1"], poor),
        ),
    ]


def departures(folder: Path) -> tuple[ScoreTable, list[Check]]:
    """What our changes to the two networks are worth."""
    literal = {"vesselfusion": "denoiser=literal", "vesselformer": "queries=learned"}
    checks = [Check(F1[1], name, f"{name}:{design}", counts=False) for name, design in literal.items()]
    return read_scores(folder, ABLATION), checks
