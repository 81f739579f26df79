"""Each command is a thin call into the public function of the same name."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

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
def run(
    methods: Annotated[str, Option(metavar="A,B", help=options.METHODS_HELP, show_default=False)] = "",
    dataset: options.Dataset = None,
    data: options.Data = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    label: options.Label = None,
    dark: options.Dark = False,
    suite: Annotated[
        str | None, Option(metavar="NAME|FILE", help="A built-in suite or a suite file.")
    ] = None,
    predictions: Annotated[
        list[str] | None, Option(metavar="DIR", help="A folder of centerlines to rank; may be repeated.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: results/DATASET]")] = None,
    split: options.Split = None,
    cases: options.Cases = None,
    weights: options.Weights = None,
    tuned: options.Tuned = None,
    plugins: options.Plugins = None,
    device: options.Device = None,
    seed: options.Seed = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    jobs: options.Jobs = None,
    threads: options.Threads = None,
    no_images: options.NoImages = False,
) -> None:
    """Predict, score, rank and report. The same command resumes."""
    given = options.given_for_data(locals(), "methods", "suite", "no_images")
    given |= {"images": False} if no_images else {}
    if suite:
        printing.print_results(centerbench.run_suite(suite, methods or (), **given))
    else:
        printing.print_results([centerbench.run(methods, **given)])


@app.command()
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
    minutes: Annotated[float, Option(metavar="N", help="The budget of each method.")] = 10.0,
    seed: options.Seed = None,
    device: options.Device = None,
    plugins: options.Plugins = None,
) -> None:
    """Train learned methods. The same command resumes."""
    centerbench.train(**options.given_for_data(locals()))
    printing.say(f"The weights are in {out}: give that folder to `run --weights`.")


@app.command()
def tune(
    methods: options.Methods,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the best parameters and the trials.")],
    dataset: options.Dataset = None,
    data: options.Data = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    label: options.Label = None,
    dark: options.Dark = False,
    trials: Annotated[int, Option(metavar="N", help="The budget of each method.")] = 30,
    cases: options.Cases = None,
    weights: options.Weights = None,
    plugins: options.Plugins = None,
    device: options.Device = None,
    seed: options.Seed = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    jobs: options.Jobs = None,
    threads: options.Threads = None,
) -> None:
    """Search parameters on the validation split, with one budget for all."""
    printing.print_tunings(centerbench.tune(**options.given_for_data(locals())))
    printing.say(f"The best parameters are in {out}: give that folder to `run --tuned`.")


@app.command()
def extract(
    source: Annotated[Path, Argument(metavar="FILE|FOLDER", help="A volume, or a folder of volumes.")],
    method: Annotated[str, Option(metavar="A", help="Such as frangi+otsu+lee for images, or lee for masks.")],
    out: Annotated[
        Path, Option(metavar="PATH", help="A file, whose extension picks the format, or a folder.")
    ],
    format: Annotated[
        str | None, Option(metavar="EXT", help="For a folder.  [default: obj or nii.gz]")
    ] = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    label: options.Label = None,
    dark: options.Dark = False,
    cut_loops: Annotated[bool, Option("--cut-loops", help="Open the loops that SWC cannot hold.")] = False,
    overwrite: options.Overwrite = False,
    weights: options.Weights = None,
    tuned: options.Tuned = None,
    plugins: options.Plugins = None,
    device: options.Device = None,
    seed: options.Seed = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="The time for one volume.")] = 3600,
    memory: options.Memory = None,
    jobs: options.Jobs = None,
    threads: options.Threads = None,
) -> None:
    """Apply one method to your own images or masks. On a folder, the same command resumes."""
    lines = centerbench.extract(**options.given(locals()))
    printing.print_extraction(lines, out)


@app.command()
def score(
    prediction: Annotated[
        Path, Argument(metavar="PREDICTION", help="A centerline file, or a folder of them.")
    ],
    reference: Annotated[
        str, Argument(metavar="REFERENCE", help="The same; may end in :ras=true and the like.")
    ],
    tolerance: Annotated[
        float | None, Option(metavar="T", help="In world units.  [default: the largest voxel side, or 1]")
    ] = None,
    image: Annotated[
        Path | None, Option(metavar="PATH", help="The volume, or folder, that gives the grid.")
    ] = None,
    spacing: Annotated[
        str | None, Option(metavar="X,Y,Z", help="Scales a prediction in voxel indices.")
    ] = None,
    unit: Annotated[str | None, Option(metavar="mm|um", help="The prediction's unit.")] = None,
    ras: Annotated[bool, Option("--ras", help="The prediction is in RAS, not LPS.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="A CSV file for a folder's scores.")] = None,
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
    json: options.Json = False,
) -> None:
    """Score a centerline, or a folder of them, against references."""
    given = options.given(locals(), "prediction", "reference", "out", "overwrite", "json")
    if prediction.is_dir():
        scores = centerbench.score_folder(prediction, reference, out=out, overwrite=overwrite, **given)
        printing.print_folder_scores(scores, json=json)
    elif out:
        raise centerbench.InputError("--out is for a folder of predictions: use --json for one file")
    else:
        printing.print_scores(centerbench.score(prediction, reference, **given), json=json)


@app.command()
def leaderboard(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Folders that run wrote.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the tables and figures alone, to publish.")
    ] = None,
    no_images: options.NoImages = False,
) -> None:
    """Rebuild or merge reports from stored results."""
    printing.print_results(centerbench.leaderboard(*folders, out=out, images=not no_images))


@app.command()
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


@app.command()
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


@app.command("list")
def list_plugins(plugins: options.Plugins = None, json: options.Json = False) -> None:
    """Show the installed methods, metrics and data sets."""
    listing = centerbench.list_plugins(plugins or ())
    (printing.print_json if json else printing.print_plugins)(listing)
