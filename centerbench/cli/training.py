"""The command that trains."""

from pathlib import Path
from typing import Annotated

from typer import Option

import centerbench
from centerbench.cli import options, printing
from centerbench.core import Preset


def train(
    methods: options.Methods,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the weights.")],
    dataset: options.Dataset = None,
    data: options.Data = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    label: options.Label = None,
    dark: options.Dark = False,
    preset: Annotated[
        Preset,
        Option(
            case_sensitive=False,
            help="small learns in minutes; paper is the published schedule; general is tracer's own.",
        ),
    ] = "small",
    minutes: Annotated[
        float | None,
        Option(
            metavar="N", help="The budget of each method, 10 by default. Under paper, a cap on the epochs."
        ),
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    plugins: options.Plugins = None,
) -> None:
    """Train learned methods. The same command resumes."""
    records = centerbench.train(
        methods,
        dataset,
        out=out,
        data=data,
        preset=preset,
        minutes=minutes,
        seed=seed,
        device=device,
        plugins=plugins or (),
        **options.file_keywords(spacing, unit, channel, label, dark),
    )
    for name, record in records.items():
        if record.schedule:
            printing.say(f"{name}: {record.schedule}.")
    printing.say(f"The weights are in {out}: give that folder to `run --weights`.")
