"""`leaderboard`: reports from stored results, with neither the data nor the methods."""

import sys
from collections.abc import Sequence
from pathlib import Path

from centerbench import report
from centerbench.core.errors import InputError
from centerbench.core.results import Results
from centerbench.runner.options import PathLike, output_folder
from centerbench.store.folder import Store, file_name
from centerbench.store.results import read_results


def leaderboard(*folders: PathLike, out: PathLike | None = None, images: bool = True) -> list[Results]:
    """Rebuild the reports of results folders, merging those that are on the same data.

    One folder is rebuilt in place unless `out` is given; several are written only if it is. `out` gets the
    tables and figures alone, fit to publish. A run made without images never gets any.
    """
    if not folders:
        raise InputError("there are no results to rank: name a folder that `run` wrote")
    groups: dict[str, list[tuple[Store, Results, bool]]] = {}
    for store in (store for folder in folders for store in _stores(Path(folder))):
        if (protocol := store.protocol()) is None:
            raise InputError(f"{store.folder} has no finished run in this version's format: repeat the `run`")
        found = store, read_results(store, protocol), protocol.images
        groups.setdefault(protocol.dataset.name, []).append(found)
    merged = [report.merge([results for _, results, _ in group]) for group in groups.values()]
    if out is None and len(folders) > 1:
        return merged

    top = output_folder(out or folders[0])
    for results, group in zip(merged, groups.values(), strict=True):
        home = top / file_name(results.dataset.name) if len(merged) > 1 else top
        if out is None and len(group) == 1:
            home = group[0][0].folder
        elif (home / "store").is_dir() and [home.resolve()] != [
            store.folder.resolve() for store, _, _ in group
        ]:
            raise InputError(f"{home} holds the reports of its own run: choose another --out")
        write_files(results, home, images=images and all(allowed for _, _, allowed in group))
    write_overview(merged, top)
    return merged


def write_files(results: Results, out: Path, *, images: bool) -> None:
    report.write_csv(results.scores, out / "scores.csv")
    report.write_report(results, out, images=images)
    print(f"Wrote {out / 'leaderboard.md'}", file=sys.stderr)


def write_overview(parts: Sequence[Results], out: Path) -> None:
    """The tables across data sets, if there are several."""
    if len(parts) > 1:
        report.write_survey(parts, out)
        print(f"Wrote {out / 'survey.md'}", file=sys.stderr)


def _stores(folder: Path) -> list[Store]:
    """A run's folder, or a suite's, which holds one for each data set."""
    homes = (
        [folder] if (folder / "store").is_dir() else [path.parent for path in sorted(folder.glob("*/store"))]
    )
    if not homes:
        raise InputError(f"{folder} holds no results: name a folder that `run --out` wrote")
    return [Store(home) for home in homes]
