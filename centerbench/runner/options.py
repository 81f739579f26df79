"""The checks, the progress bars and the record of the command line that commands share."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from centerbench.core.errors import InputError
from centerbench.core.method import Context
from centerbench.registry.data import Data
from centerbench.registry.plugins import Registry

PathLike = str | Path
Plugins = PathLike | Sequence[PathLike]


def open_registry(plugins: Plugins) -> Registry:
    return Registry(tuple(map(Path, [plugins] if isinstance(plugins, PathLike) else plugins)))


def make_context(device: str, seed: int, weights: PathLike | None = None) -> Context:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
    if weights is not None and not Path(weights).is_dir():
        raise InputError(f"--weights {weights} is not a folder: name the folder that `train --out` wrote")
    device = device.lower()
    if device != "cpu":
        import torch

        kind, _, index = device.partition(":")
        if kind not in ("cuda", "mps") or not (index or "0").isdecimal():
            raise InputError(f"unknown --device {device!r}: use cpu, cuda, cuda:N or mps")
        count = getattr(torch, kind).device_count()
        if int(index or 0) >= count:
            raise InputError(f"--device {device}: PyTorch finds {count or 'no'} such GPU; use --device cpu")
    return Context(device, seed, None if weights is None else Path(weights).resolve())


def check_positive(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not 0 < value < float("inf"):
            raise InputError(f"--{name} must be a number above 0, not {value:g}")


def output_folder(out: PathLike) -> Path:
    folder = Path(out)
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(f"--out {folder} must be a folder, but {path} is a file: choose another")
    return folder


def command_line(verb: str, options: Mapping[str, object]) -> str:
    """A command that others can repeat: a path outside the working folder is cut to its last part."""
    words = ["centerbench", verb]
    for name, given in options.items():
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(value, Path):
                path, here = value.resolve(), Path.cwd()
                value = path.relative_to(here).as_posix() if path.is_relative_to(here) else path.name
            if value is not None:
                words += [f"--{name}", f"{value:g}" if isinstance(value, float) else str(value)]
    return shlex.join(words)


def data_options(data: Data, registry: Registry) -> dict[str, object]:
    return {"dataset": data.plugin.name + data.settings, "data": data.folder, "plugins": registry.folders}


def progress_bars() -> Progress:
    """Bars on standard error, whose tasks have a `detail` field."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=2,
    )
