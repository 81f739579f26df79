"""Filling a store: each case gets the predictions and the scores that it lacks."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from centerbench.core.dataset import Case
from centerbench.core.errors import InputError
from centerbench.geometry.alignment import check_alignment
from centerbench.registry.data import Data
from centerbench.registry.parameters import parameters
from centerbench.registry.source import source_of
from centerbench.runner.cases import LoadedCase, Predictor, load_case
from centerbench.runner.chains import chains
from centerbench.runner.entries import Entry
from centerbench.runner.options import progress_bars
from centerbench.runner.scoring import Family, measure_in
from centerbench.runner.workers import Limits, Worker, Workers
from centerbench.store.archive import digest
from centerbench.store.folder import Store
from centerbench.store.records import Outcome, Prediction

logger = logging.getLogger(__name__)


def case_keys(data: Data, cases: Sequence[Case]) -> dict[str, Case]:
    """Cases by a key that covers their content and the code that loads them, but not where files lie."""
    settings = {name: value for name, value in parameters(data.dataset).items() if name != "data"}
    shared = digest(settings, asdict(source_of(data.plugin)))
    return {digest(shared, case.id, case.source, case.version, case.group): case for case in cases}


@dataclass(eq=False)
class Evaluation:
    store: Store
    data: Data
    entries: Sequence[Entry]
    earlier: Sequence[str]
    """The keys of methods that other runs left in the store. They are scored anew, but not run."""
    families: Sequence[Family]
    limits: Limits
    hardware: str
    _warned: set[tuple[str, str]] = field(default_factory=set)

    def complete(self, cases: Mapping[str, Case]) -> None:
        with Workers(self.limits) as workers, progress_bars() as bars:
            task = bars.add_task(
                self.data.dataset.info().name, total=len(cases) * len(self.entries), detail=""
            )

            def complete_case(worker: Worker, key: str) -> None:
                case = cases[key]
                missing = [entry for entry in self.entries if not self._stands(digest(entry.key, key))]
                bars.advance(task, len(self.entries) - len(missing))
                methods = [*(entry.key for entry in self.entries), *self.earlier]
                results = list(dict.fromkeys(digest(method, key) for method in methods))
                if not missing and self.store.has_case(key) and not any(map(self._unscored, results)):
                    return
                with chains(worker) as shared:
                    bars.update(task, detail=f"{case.id}: loading")
                    loaded = load_case(self.data, case, missing, shared.folder)
                    self.store.save_case(key, loaded.info, loaded.view)
                    predictor = Predictor(loaded, shared)
                    for entry in missing:
                        bars.update(task, detail=f"{case.id}: {entry.info.name}")
                        self._predict(predictor, entry, digest(entry.key, key))
                        bars.advance(task)
                    bars.update(task, detail=f"{case.id}: scoring")
                    for result in results:
                        self._score(worker, loaded, result, shared.folder)

            workers.each(complete_case, list(cases))
            bars.update(task, detail="")

    def _stands(self, key: str) -> bool:
        """Whether a stored result is final. Errors and crashes are tried again: their cause may be gone."""
        outcome = self.store.outcome(key)
        if outcome and outcome.status in ("timeout", "out_of_memory"):
            return outcome.limits == str(self.limits)
        return outcome is not None and outcome.status == "ok"

    def _unscored(self, key: str) -> list[Family]:
        if (outcome := self.store.outcome(key)) is None:
            return []
        scores = self.store.scores(key, outcome)
        return [family for family in self.families if family.key not in scores or scores[family.key].problem]

    def _predict(self, predictor: Predictor, entry: Entry, key: str) -> None:
        trace, prediction = predictor(entry)
        name, case = entry.info.name, predictor.case
        made = {
            "method": name,
            "dataset": self.data.dataset.info().name,
            "case": case.info.id,
            "data_version": case.info.version,
            "stages": [step.made for step in entry.steps],
            "outputs": entry.forms,
        }
        hardware = self.hardware if entry.steps else "not timed"
        cost = trace.seconds, trace.peak_rss_mb, hardware, self.limits.jobs <= 1, str(self.limits)
        log = self.store.save_log(name, case.info.id, trace.log)
        self.store.save_prediction(key, Outcome(trace.status, *cost, made), prediction)
        if trace.status != "ok":
            self._warn(name, trace.status, f"{trace.status} on {case.info.id} ({trace.problem}); see {log}")
        elif any(step.stage.plugin.origin != "built-in" for step in entry.steps):
            self._check_frame(name, prediction, case)

    def _check_frame(self, name: str, prediction: Prediction, case: LoadedCase) -> None:
        """A new plugin that scores 0 has most often returned points in another frame."""
        if prediction.centerline and case.truth.reference and (name, "frame") not in self._warned:
            centerlines = prediction.centerline, case.truth.reference
            try:
                check_alignment(*centerlines, case.info.tolerance, grid=case.view.grid, name=case.info.id)
            except InputError as error:
                self._warn(name, "frame", f"return LPS world coordinates, as `grid.to_world` gives. {error}")

    def _score(self, worker: Worker, case: LoadedCase, key: str, folder: Path) -> None:
        families, outcome = self._unscored(key), self.store.outcome(key)
        if not families or outcome is None:
            return
        failed = outcome.status != "ok"
        prediction = case.stand_in(outcome.made["outputs"]) if failed else self.store.prediction(key)
        scores = measure_in(worker, families, case.comparison(prediction), failed=failed, folder=folder)
        known = self.store.scores(key, outcome) | scores
        self.store.save_scores(key, outcome, {family.key: known[family.key] for family in self.families})
        for family, found in scores.items():
            if found.problem:
                message = f"a metric failed on {case.info.id}, which gets its worst score ({found.problem})"
                self._warn(outcome.made["method"], family, message)

    def _warn(self, method: str, topic: str, message: str) -> None:
        """Once for each method and topic: the table counts the rest."""
        if (method, topic) not in self._warned:
            self._warned.add((method, topic))
            logger.warning("%s: %s", method, message)
