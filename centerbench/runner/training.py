"""`train`: one budget of minutes for each learned method."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rich.progress import Progress

from centerbench.core.errors import InputError
from centerbench.core.training import TrainingJob, TrainingRecord
from centerbench.registry.data import read_dataset
from centerbench.registry.pipelines import Pipeline, Stage, read_pipelines
from centerbench.runner.options import (
    PathLike,
    Plugins,
    check_positive,
    command_line,
    data_options,
    make_context,
    open_registry,
    output_folder,
    progress_bars,
)


def train(
    methods: str | Sequence[str],
    dataset: PathLike | None = None,
    *,
    out: PathLike,
    data: PathLike | None = None,
    minutes: float = 10.0,
    seed: int = 0,
    device: str = "cpu",
    plugins: Plugins = (),
) -> dict[str, TrainingRecord]:
    """Train each method for `minutes`, and write weights into `out` for `run(weights=out)`."""
    check_positive(minutes=minutes)
    registry, folder = open_registry(plugins), output_folder(out)
    stages = _learned_stages(read_pipelines(methods, registry))
    source = read_dataset(dataset, data, registry)
    device = make_context(device, seed).device
    cases = source.cases("train"), source.cases("validation")
    job = TrainingJob(source.dataset.info(), *cases, folder, minutes, seed, device)
    options = data_options(source, registry) | {"minutes": float(minutes), "seed": seed, "device": device}

    folder.mkdir(parents=True, exist_ok=True)
    records = {}
    with progress_bars() as bars:
        for name, stage in stages.items():
            command = command_line("train", {"methods": stage, **options, "out": folder})
            report = _reporter(bars, name)
            record = records[name] = stage.method.train(replace(job, command=command, progress=report))
            report(1.0, f"{record.steps:,} steps in {record.minutes:.1f} minutes")
    return records


def _learned_stages(pipelines: Sequence[Pipeline]) -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    for pipeline in pipelines:
        learned = [stage for stage in pipeline.stages if stage.method.learned]
        if not learned:
            raise InputError(f"{pipeline.name} has nothing to train: leave it out of --methods")
        for stage in learned:
            if stages.setdefault(stage.plugin.name, stage).method != stage.method:
                raise InputError(
                    f"{stages[stage.plugin.name]} and {stage} would write the same weights: "
                    "train each into its own --out"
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
