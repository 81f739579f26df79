"""Each command is a thin call into the public function of the same name."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import centerbench
from centerbench.cli import options, printing

app = Typer(
    help="Compare methods that extract vessel centerlines from 3D images.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@app.command()
def train(
    methods: options.Methods,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the weights.")],
    dataset: options.Dataset = None,
    data: options.Data = None,
    minutes: Annotated[float, Option(metavar="N", help="The budget of each method.")] = 10.0,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    plugins: options.Plugins = None,
) -> None:
    """Train learned methods. The same command resumes."""
    centerbench.train(
        methods, dataset, out=out, data=data, minutes=minutes, seed=seed, device=device, plugins=plugins or ()
    )
    printing.say(f"The weights are in {out}: give that folder to `run --weights`.")


@app.command("list")
def list_plugins(plugins: options.Plugins = None, json: options.Json = False) -> None:
    """Show the installed methods, metrics and data sets."""
    listing = centerbench.list_plugins(plugins or ())
    (printing.print_json if json else printing.print_plugins)(listing)
