"""`tune`: one budget of trials for every method, on the validation split."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from centerbench.core.dataset import DatasetInfo
from centerbench.core.errors import InputError, require
from centerbench.core.method import Range
from centerbench.core.metric import Column
from centerbench.registry.data import read_dataset
from centerbench.registry.pipelines import Pipeline, read_pipelines
from centerbench.report import plot_sensitivity, write_csv
from centerbench.runner.command_lines import command_line, data_options
from centerbench.runner.evaluation.cases import LoadedCase, check_inputs, load_case
from centerbench.runner.evaluation.metrics import Family, load_families, measure_in
from centerbench.runner.evaluation.predictor import Predictor
from centerbench.runner.options import (
    PathLike,
    Plugins,
    check_positive,
    make_context,
    open_registry,
    output_folder,
)
from centerbench.runner.prediction.chains import chains
from centerbench.runner.prediction.entries import Edited, Planner
from centerbench.runner.prediction.tuned import SUFFIX, Tuning, with_values, write_tuning
from centerbench.runner.progress import progress_bars
from centerbench.runner.workers.limits import Limits
from centerbench.runner.workers.pool import Worker, Workers
from centerbench.store.folder import file_name

logger = logging.getLogger(__name__)
MASK_OBJECTIVE = "jaccard"


@dataclass(frozen=True)
class Knob:
    """A parameter that is searched."""

    stage: int
    name: str
    range: Range
    default: Any


def tune(
    methods: str | Sequence[str],
    dataset: PathLike | None = None,
    *,
    out: PathLike,
    data: PathLike | None = None,
    trials: int = 30,
    cases: int | None = None,
    weights: PathLike | None = None,
    plugins: Plugins = (),
    device: str = "cpu",
    seed: int = 0,
    timeout: float = Limits.timeout,
    memory: float | None = None,
    jobs: int = 1,
    threads: int | None = None,
) -> dict[str, Tuning]:
    """Search each method's `search` ranges, and write the best values into `out` for `run(tuned=out)`."""
    require("optuna", "tune")
    check_positive(trials=trials)
    limits, registry, folder = (
        Limits(timeout, memory, jobs, threads),
        open_registry(plugins),
        output_folder(out),
    )
    pipelines = _tunable(read_pipelines(methods, registry))
    source = read_dataset(dataset, data, registry)
    info, chosen = source.dataset.info(), source.cases("validation", cases)
    planner = Planner(replace(make_context(device, seed, weights), dataset=info.name))
    entries = [planner.entry(pipeline) for pipeline in pipelines]
    check_inputs(source, chosen, entries)
    families = load_families(registry)
    objectives = [_objective(pipeline, info, families) for pipeline in pipelines]
    options = data_options(source, registry) | {"trials": trials, "cases": cases, "seed": seed}
    options |= {"weights": planner.context.weights, "out": folder}

    tunings = {}
    with Workers(limits) as workers, progress_bars() as bars:
        loaded = []
        for index, case in enumerate(chosen):
            (home := workers.folder / f"case{index}").mkdir()
            loaded.append(load_case(source, case, entries, home))
        for pipeline, (family, column) in zip(pipelines, objectives, strict=True):
            knobs, task = _knobs(pipeline), bars.add_task(pipeline.name, total=trials, detail="")
            score = partial(_mean_score, workers, loaded, planner, pipeline, family, column)
            tried, scores = _search(knobs, score, column, trials, seed, partial(bars.advance, task))
            # The earliest of equal scores wins, so the defaults stay unless a trial beats them.
            best = int((np.nanargmax if column.better == "higher" else np.nanargmin)(scores))
            bars.update(task, detail=f"{column.key} {scores[0]:.3f} to {scores[best]:.3f}")
            tunings[pipeline.name] = Tuning(
                list(map(str, pipeline.stages)),
                _by_stage(pipeline, tried[best]),
                info.name,
                column.key,
                trials,
                scores[0],
                scores[best],
                [case.source for case in chosen],
                command_line("tune", {"methods": pipeline.name, **options}),
            )
            rows = [{label: trial.get(k, k.default) for label, k in knobs.items()} for trial in tried]
            table = pd.DataFrame(rows, dtype=float).assign(**{column.key: scores})
            _save(tunings[pipeline.name], table, folder)
    return tunings


def _knobs(pipeline: Pipeline) -> dict[str, Knob]:
    """The searched parameters by label. One that the method's name sets stays as it is."""
    names = [stage.plugin.name for stage in pipeline.stages]
    knobs = {}
    for index, stage in enumerate(pipeline.stages):
        label = names[index] + (f" {index + 1}" if names.count(names[index]) > 1 else "")
        for name, span in stage.method.search.items():
            if name not in stage.values:
                knobs[f"{label}:{name}"] = Knob(index, name, span, getattr(stage.method, name))
    return knobs


def _tunable(pipelines: Sequence[Pipeline]) -> list[Pipeline]:
    fixed = [pipeline.name for pipeline in pipelines if not _knobs(pipeline)]
    if len(fixed) == len(pipelines):
        raise InputError(f"there is nothing to search in {', '.join(fixed)}: a method lists that in `search`")
    if fixed:
        logger.warning("Skipped, since they have nothing to search: %s", ", ".join(fixed))
    return [pipeline for pipeline in pipelines if pipeline.name not in fixed]


def _objective(pipeline: Pipeline, info: DatasetInfo, families: Sequence[Family]) -> tuple[Family, Column]:
    if pipeline.gives == "volume":
        raise InputError(f"{pipeline.name} gives grey levels, which have no score: tune {pipeline.name}+otsu")
    key = info.ranking if pipeline.gives == "centerline" else MASK_OBJECTIVE
    for family in families:
        for column in family.columns:
            if column.key == key and column.better:
                return family, column
    raise InputError(f"no metric gives {key}, by which {info.name} ranks: add its plugin with --plugins")


def _by_stage(pipeline: Pipeline, values: Mapping[Knob, float]) -> list[dict[str, float]]:
    return [{k.name: v for k, v in values.items() if k.stage == i} for i in range(len(pipeline.stages))]


def _search(
    knobs: Mapping[str, Knob],
    score: Callable[[Mapping[Knob, float]], float],
    column: Column,
    trials: int,
    seed: int,
    advance: Callable[[], None],
) -> tuple[list[dict[Knob, float]], list[float]]:
    """The values and the score of each trial. The first changes nothing."""
    optuna = require("optuna", "tune")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    direction = "maximize" if column.better == "higher" else "minimize"
    study = optuna.create_study(direction=direction, sampler=optuna.samplers.TPESampler(seed=seed))
    tried: list[dict[Knob, float]] = [{}]
    scores = [score({})]
    advance()
    for _ in range(trials - 1):
        trial, values = study.ask(), {}
        for label, knob in knobs.items():
            low, high, log = knob.range.low, knob.range.high, knob.range.log
            if isinstance(low, int) and isinstance(high, int):
                values[knob] = trial.suggest_int(label, low, high, log=log)
            else:  # rounded, so that the values on the leaderboard are exactly those that ran
                values[knob] = min(
                    max(float(f"{trial.suggest_float(label, low, high, log=log):.4g}"), low), high
                )
        tried.append(values)
        try:
            scores.append(score(values))
            study.tell(trial, scores[-1])
        except Edited:
            raise
        except InputError as error:  # such as two values that the method refuses together
            logger.warning("A trial is skipped: %s", error)
            scores.append(np.nan)
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        advance()
    return tried, scores


def _mean_score(
    workers: Workers,
    cases: Sequence[LoadedCase],
    planner: Planner,
    pipeline: Pipeline,
    family: Family,
    column: Column,
    values: Mapping[Knob, float],
) -> float:
    entry = planner.entry(Pipeline(pipeline.name, with_values(pipeline.stages, _by_stage(pipeline, values))))
    found: list[float] = []

    def score_case(worker: Worker, case: LoadedCase) -> None:
        with chains(worker) as shared:
            trace, prediction = Predictor(case, shared, curves=False)(entry)
            if failed := trace.status != "ok":
                logger.warning("%s: %s on %s (%s)", pipeline.name, trace.status, case.info.id, trace.problem)
            comparison = case.comparison(case.stand_in(entry.forms) if failed else prediction)
            scores = measure_in(shared, [family], comparison, failed=failed)[family.key]
        if not np.isnan(value := scores.values.get(column.key, np.nan)):
            found.append(value)

    workers.each(score_case, cases)
    if not found:
        raise InputError(f"no validation case gives {column.key}: add masks or reference centerlines to them")
    return fmean(found)


def _save(tuning: Tuning, table: pd.DataFrame, folder: Path) -> None:
    name = file_name("+".join(tuning.stages))
    write_tuning(tuning, folder / f"{name}{SUFFIX}")
    write_csv(table, folder / f"{name}.csv")
    if len(known := table.dropna(subset=table.columns[:-1])):  # a default of None has no place on an axis
        plot_sensitivity(known, list(table.columns[:-1]), tuning.metric, folder / f"{name}.png")
