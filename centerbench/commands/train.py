"""`train`: one budget for each learned method."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from rich.progress import Progress

from centerbench.core import InputError, Preset, TrainingJob, TrainingRecord
from centerbench.io.units import Spacing
from centerbench.registry.data import file_options, read_dataset
from centerbench.registry.pipelines import Pipeline, Stage, read_pipelines
from centerbench.runner.command_lines import command_line, data_options
from centerbench.runner.options import (
    PathLike,
    Plugins,
    check_positive,
    make_context,
    open_registry,
    output_folder,
)
from centerbench.runner.prediction.training_files import train_recorded
from centerbench.runner.progress import progress_bars
from centerbench.store.folder import file_name
from centerbench.store.outputs import locked

MINUTES: dict[Preset, float] = {"small": 10.0, "paper": math.inf, "general": 120.0}


def train(
    methods: str | Sequence[str],
    dataset: PathLike | None = None,
    *,
    out: PathLike,
    data: PathLike | None = None,
    spacing: Spacing | None = None,
    unit: str | None = None,
    channel: int | None = None,
    label: str | None = None,
    dark: bool = False,
    preset: Preset = "small",
    minutes: float | None = None,
    seed: int = 0,
    device: str = "cpu",
    plugins: Plugins = (),
) -> dict[str, TrainingRecord]:
    """Train learned methods, each with the same budget. The same call resumes.

    Parameters
    ----------
    methods
        Names such as `"unet,vesselfusion"`.
    dataset, data, spacing, unit, channel, label, dark, seed, device, plugins
        As for `run`.
    out
        The folder for the weights, to be given to `run` as `weights`.
    preset
        `"small"` learns in minutes on a CPU. `"paper"` has each paper's sizes and number of epochs.
        `"general"` makes weights like `tracer`'s own, for images of any kind.
    minutes
        The budget of each method: by default 10, or 120 under `"general"`. Under `"paper"` it is a limit, and
        there is none by default.

    Returns
    -------
    dict
        The `TrainingRecord` of each set of weights, by its name.

    Examples
    --------
    >>> import centerbench
    >>> records = centerbench.train("atlas", "coronary:shape=24,24,24", out="weights")
    >>> records["atlas"].dataset
    'coronary'
    """
    if preset not in MINUTES:
        raise InputError(f"unknown --preset {preset!r}: use {' or '.join(MINUTES)}")
    check_positive(minutes=minutes)
    registry, folder = open_registry(plugins), output_folder(out)
    stages = _learned_stages(read_pipelines(methods, registry), preset)
    source = read_dataset(dataset, data, registry, file_options(spacing, unit, channel, label, dark))
    device = make_context(device, seed).device
    cases = source.cases("train"), source.cases("validation")
    budget = float(minutes or MINUTES[preset])
    job = TrainingJob(source.dataset.info(), *cases, folder, budget, seed, device, preset=preset)
    options = data_options(source, registry) | {"preset": None if preset == "small" else preset}
    options |= {"minutes": budget if budget < math.inf else None, "seed": seed, "device": device}

    records = {}
    with ExitStack() as locks, progress_bars() as bars:
        for name in stages:  # other methods may train into the folder at the same time
            busy = f"another command is training {name} into {folder}: wait for it, or choose another --out"
            locks.enter_context(locked(folder, f"train-{file_name(name)}", busy=busy))
        for name, stage in stages.items():
            command = command_line("train", {"methods": stage, **options, "out": folder})
            report = _reporter(bars, name)
            record = records[name] = train_recorded(stage, replace(job, command=command, progress=report))
            report(1.0, f"{record.steps:,} steps in {record.minutes:.1f} minutes" if record.steps else "done")
    return records


def _learned_stages(pipelines: Sequence[Pipeline], preset: Preset) -> dict[str, Stage]:
    """One stage for each set of weights to train."""
    stages: dict[str, Stage] = {}
    for pipeline in pipelines:
        learned = [stage for stage in pipeline.stages if stage.method.learned]
        if not learned:
            raise InputError(f"{pipeline.name} has nothing to train: leave it out of --methods")
        for stage in learned:
            if preset not in stage.method.presets:
                raise InputError(
                    f"{stage.plugin.name} has no {preset} preset: "
                    f"train it apart, with --preset {' or '.join(stage.method.presets)}"
                )
            name = stage.method.weights_name()
            first = stages.setdefault(name or stage.plugin.name, stage)
            if first.plugin != stage.plugin or (name is None and first.method != stage.method):
                raise InputError(
                    f"{first} and {stage} would write the same weights: train each into its own --out"
                )
    return stages


def _reporter(bars: Progress, name: str) -> Callable[[float, str], None]:
    task = bars.add_task(name, total=1.0, detail="")
    printed = -1

    def report(done: float, message: str) -> None:
        nonlocal printed
        bars.update(task, completed=done, detail=message)
        # A log file shows no bar until the end, so it gets a line for each twentieth of the budget.
        if not bars.console.is_terminal and int(20 * done) > printed:
            printed = int(20 * done)
            bars.console.out(f"{name} {done:4.0%} {message}", highlight=False)

    return report
