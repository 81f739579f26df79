"""`export`: a data set as an ordinary data folder."""

import json
from pathlib import Path

from centerbench.core.dataset import Split
from centerbench.core.errors import InputError
from centerbench.core.files import replacing
from centerbench.io import write_centerline, write_volume
from centerbench.registry.data import read_dataset
from centerbench.runner.options import PathLike, Plugins, open_registry, output_folder, progress_bars
from centerbench.store.folder import file_name


def export(
    dataset: PathLike | None = None,
    *,
    out: PathLike,
    data: PathLike | None = None,
    split: Split = "test",
    cases: int | None = None,
    overwrite: bool = False,
    plugins: Plugins = (),
) -> list[Path]:
    """Write a split's images and masks as NIfTI and its references as OBJ, named by case."""
    source, folder = read_dataset(dataset, data, open_registry(plugins)), output_folder(out)
    chosen = source.cases(split, cases)
    if source.folder and source.folder.resolve() == folder.resolve():
        raise InputError(f"--out {folder} is the data set's own folder: choose another")
    if not overwrite and any(folder.glob("[!.]*")):
        raise InputError(f"--out {folder} is not empty: choose another, or add --overwrite")

    written, dark = [], False
    with progress_bars() as bars:
        task = bars.add_task(source.dataset.info().name, total=len(chosen), detail="")
        for case in chosen:
            bars.update(task, detail=case.id)
            for part, volume in (("images", case.image), ("masks", case.mask)):
                if volume:
                    written.append(folder / part / f"{file_name(case.id)}.nii.gz")
                    write_volume(volume, written[-1])
                    dark |= volume.dark
            if case.reference:
                written.append(folder / "centerlines" / f"{file_name(case.id)}.obj")
                write_centerline(case.reference, written[-1])
            case.release()
            bars.advance(task)
    info = source.dataset.info()
    settings = {key: getattr(info, key) for key in ("ranking", "synthetic", "credit", "reference_method")}
    lines = [f"{key} = {_toml(value)}" for key, value in (settings | {"dark": dark}).items() if value]
    groups = dict.fromkeys(case.group for case in chosen if case.group)
    for group in groups:
        members = [file_name(case.id) for case in chosen if case.group == group]
        lines.append(f"groups.{_toml(group)} = {_toml(members)}")
    with replacing(folder / "dataset.toml") as draft:
        draft.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return written


def _toml(value: object) -> str:
    """Texts, truth values and lists of them are spelled alike in JSON and TOML."""
    return json.dumps(value, ensure_ascii=False)
