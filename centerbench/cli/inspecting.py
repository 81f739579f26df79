"""The commands that show and check plugins and data sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import centerbench
from centerbench.cli import options, printing


def check(
    target: Annotated[
        Path | None, Argument(metavar="[PLUGIN|FOLDER]", help="A plugin's file, or a data folder.")
    ] = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Methods to check, by name.")] = None,
    dataset: options.Dataset = None,
    data: options.Data = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    label: options.Label = None,
    dark: options.Dark = False,
    weights: options.Weights = None,
    plugins: options.Plugins = None,
    device: options.Device = None,
    timeout: options.Timeout = None,
) -> None:
    """Test a method against the contract, or audit a data set."""
    if target and target.suffix in (".py", ".toml") and not target.is_file():
        raise centerbench.InputError(f"{target} does not exist: name a plugin's file, or a data folder")
    if target and (target.suffix in (".py", ".toml") or (target / "__init__.py").is_file()):
        methods, plugins = target.stem, [target.parent, *(plugins or ())]
    elif target:
        dataset = str(target)
    if methods:
        printing.print_findings(centerbench.check_methods(**options.given_for_data(locals(), "target")))
    elif dataset or data:
        given = options.given_for_data(locals(), "target", "weights", "device", "timeout")
        printing.print_findings(centerbench.check_data(**given))
    else:
        raise centerbench.InputError("there is nothing to check: name a plugin's file, a folder or --methods")


def export(
    out: Annotated[Path, Option(metavar="DIR", help="The data folder to write.")],
    dataset: options.Dataset = None,
    data: options.Data = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    label: options.Label = None,
    dark: options.Dark = False,
    split: options.Split = None,
    cases: options.Cases = None,
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
) -> None:
    """Write a data set out as ordinary files."""
    written = centerbench.export(**options.given_for_data(locals()))
    printing.say(f"Wrote {len(written)} files into {out}.")


def list_plugins(plugins: options.Plugins = None, json: options.Json = False) -> None:
    """Show the installed methods, metrics and data sets."""
    listing = centerbench.list_plugins(plugins or ())
    (printing.print_json if json else printing.print_plugins)(listing)
