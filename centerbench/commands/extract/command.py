"""`extract`: one method on the user's own images or masks."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from centerbench.commands.extract.blockwise import Blocks
from centerbench.commands.extract.folder import extract_folder
from centerbench.commands.extract.volume import Extraction, Line, extract_file
from centerbench.core import InputError, Volume
from centerbench.io.folders.settings import folder_settings
from centerbench.io.listing import is_series
from centerbench.io.units import Spacing
from centerbench.registry.pipelines import TYPES, read_pipeline
from centerbench.runner.options import PathLike, Plugins, make_context, open_registry, output_folder
from centerbench.runner.prediction.entries import Entry, Planner
from centerbench.runner.prediction.jobs import apply_stages
from centerbench.runner.prediction.tuned import read_tunings, tuned_entry
from centerbench.runner.workers.limits import Limits

TIMEOUT = 3600.0


def load_method(
    name: str,
    *,
    weights: PathLike | None = None,
    tuned: PathLike | None = None,
    plugins: Plugins = (),
    device: str = "cpu",
    seed: int = 0,
) -> Callable[[Volume], Any]:
    """A method or a chain of stages as a plain function, which runs in this process.

    Parameters
    ----------
    name
        Such as `"frangi+otsu+lee"`.
    weights, tuned, plugins, device, seed
        As for `run`.

    Returns
    -------
    callable
        It takes a `Volume`, or a `Mask` if the first stage does, and gives what the last stage gives.

    Examples
    --------
    >>> import centerbench, numpy as np
    >>> array = np.zeros((40, 9, 9), bool)
    >>> array[2:38, 3:6, 3:6] = True
    >>> centerbench.load_method("lee")(centerbench.Mask(array)).betti()
    (1, 0)
    """
    entry = _entry(name, weights, tuned, plugins, device, seed)
    functions = [step.stage.method.setup(step.context) for step in entry.steps]
    needs = TYPES[entry.steps[0].stage.forms[0]]

    def apply(source: Volume) -> Any:
        if not isinstance(source, needs):
            raise InputError(f"{name} takes a {needs.__name__}: pass {needs.__name__}(array, affine, unit)")
        return apply_stages([step.stage for step in entry.steps], functions, source)

    return apply


def extract(
    source: PathLike,
    method: str,
    out: PathLike,
    *,
    format: str | None = None,
    spacing: Spacing | None = None,
    unit: str | None = None,
    channel: int | None = None,
    label: str | None = None,
    dark: bool = False,
    cut_loops: bool = False,
    overwrite: bool = False,
    weights: PathLike | None = None,
    tuned: PathLike | None = None,
    plugins: Plugins = (),
    device: str = "cpu",
    seed: int = 0,
    timeout: float | None = None,
    memory: float | None = None,
    jobs: int = 1,
    threads: int | None = None,
    block: int | None = None,
    scheduler: str | None = None,
) -> list[Line]:
    """Apply one method to a volume, or to each volume of a folder. On a folder, the same call resumes.

    Parameters
    ----------
    source
        A volume's file, or a folder of them. A `dataset.toml` beside them says how to read them.
    method
        Such as `"frangi+otsu+lee"` for images, or `"lee"` for masks.
    out
        For one volume, a file whose extension picks the format. For a folder, a folder, which gets a file
        for each volume and `measurements.csv`. That table keeps the rows and columns that it has.
    format
        For a folder, the files' extension. By default `"obj"` for centerlines and `"nii.gz"` for voxels.
    cut_loops
        Whether to open the loops that SWC cannot hold.
    overwrite
        Whether to replace files that this call did not make.
    spacing, unit, channel, label, dark, weights, tuned, plugins, device, seed, memory, jobs, threads
        As for `run`.
    timeout
        The seconds for one volume. By default an hour; in blocks, an hour for each 10⁹ voxels.
    block
        Work in cubic blocks with so many voxels along an edge. By default, only large volumes do.
    scheduler
        Work in blocks on the Dask cluster at this address.

    Returns
    -------
    list of dict
        For each volume: its `case`, `status`, `unit` and `seconds`, and its `measures`. A method that
        chooses between bright and dark vessels adds its `polarity`.

    Examples
    --------
    >>> import centerbench, numpy as np
    >>> array = np.zeros((40, 9, 9), bool)
    >>> array[2:38, 3:6, 3:6] = True
    >>> centerbench.io.write_volume(centerbench.Mask(array, unit="mm"), "bar.nii.gz")
    >>> (row,) = centerbench.extract("bar.nii.gz", "lee", "bar.swc", jobs=0)
    >>> row["status"], row["branches"]
    ('ok', 1)
    """
    limits, source = Limits(TIMEOUT if timeout is None else timeout, memory, jobs, threads), Path(source)
    entry = _entry(method, weights, tuned, plugins, device, seed)
    if label is not None and entry.info.takes != "mask":
        raise InputError(f"--label picks from a mask, but {method} starts from an image: leave it out")
    if not source.exists():
        raise InputError(f"{source} does not exist: name a volume, or a folder of volumes")
    many = source.is_dir() and not is_series(source)
    settings = folder_settings(source if many or (source / "dataset.toml").is_file() else source.parent)
    if entry.info.takes == "mask":  # in dataset.toml, `channel` is the images'
        settings = replace(settings, reading=replace(settings.reading, channel=None))
    settings = settings.overridden(spacing, unit, dark or None, label, channel)
    blocks = Blocks(entry, open_registry(plugins), block, scheduler, timeout_grows=timeout is None)
    job = Extraction(entry, settings, cut_loops, blocks)
    if many:
        ending = (format or ("obj" if entry.info.gives == "centerline" else "nii.gz")).lstrip(".")
        return extract_folder(job, source, output_folder(out), f".{ending}", overwrite, limits)
    if format:
        raise InputError(f"--format is for folders: for one volume, the extension of --out {out} picks it")
    return [extract_file(job, source, Path(out), overwrite, limits)]


def _entry(
    name: str, weights: PathLike | None, tuned: PathLike | None, plugins: Plugins, device: str, seed: int
) -> Entry:
    pipeline = read_pipeline(name, open_registry(plugins))
    return tuned_entry(Planner(make_context(device, seed, weights)), pipeline, read_tunings(tuned))
