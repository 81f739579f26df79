"""Suite files: one frozen protocol for each leaderboard."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import centerbench
from centerbench.core.errors import InputError
from centerbench.core.results import Results
from centerbench.registry.parameters import fields, split_parameters
from centerbench.registry.plugins import suggest
from centerbench.registry.tables import check_table, read_table
from centerbench.runner.options import PathLike, open_registry
from centerbench.runner.running import Run, RunOptions, plan, repeating
from centerbench.store.folder import file_name

BUILT_IN = Path(centerbench.__file__).parents[1] / "benchmarks" / "suites"
_PROTOCOL = {"split": str, "cases": int, "seed": int, "timeout": float, "images": bool}
_LISTS = {"methods": list, "binarizers": list, "skeletonizers": list}


def run_suite(
    suite: PathLike, methods: str | Sequence[str] = (), dataset: str | None = None, **options: Any
) -> list[Results]:
    """Run a suite file or a built-in suite, into `out`, by default `results/SUITE`.

    `methods` are added to the suite's, `dataset` picks one of its data sets, and `options`, the fields of
    `RunOptions`, replace its settings. Every data set is checked before the first one runs.
    """
    path = _find(suite)
    table = read_table(path, _PROTOCOL | _LISTS | {"datasets": object})
    added = [methods] if isinstance(methods, str) else list(methods)
    names = [*_methods(table), *added]
    if not names:
        raise InputError(f'{path} names no methods: add a line such as methods = ["otsu+lee"]')
    parts = _datasets(path, table)
    if dataset and dataset not in parts:
        raise InputError(f"the suite {path.stem} has no data set {dataset!r}: {suggest(dataset, parts)}")

    given = RunOptions(**options)
    top, registry = Path(given.out or Path("results", path.stem)), open_registry(given.plugins)
    leading: dict[str, object] = {"suite": path.stem if path.parent == BUILT_IN else path}
    leading |= {"methods": ",".join(added) or None, "data": Path(given.data) if given.data else None}
    command = repeating(leading | {"plugins": registry.folders}, given)
    runs: list[Run] = []
    for label in [dataset] if dataset else parts:
        settings = {key: value for key, value in (table | parts[label]).items() if key in _PROTOCOL}
        chosen = replace(RunOptions(**settings | options), out=top)
        text = parts[label]["name"]
        if len(parts) > 1:
            known = text.startswith(label) and label in registry.names("datasets")
            reads_files = known and "data" in fields(registry.find("datasets", label).load())
            chosen = replace(
                chosen,
                out=top / file_name(label),
                data=_own(given.data, label) if reads_files else None,
                weights=_own(given.weights, label),
                tuned=_own(given.tuned, label),
            )
        # Pictures that a suite forbids stay forbidden.
        chosen = replace(chosen, images=chosen.images and settings.get("images", True))
        runs.append(replace(plan(names, text, chosen), command=command))

    from centerbench.runner.leaderboards import write_overview

    results = [run.execute() for run in runs]
    write_overview(results, top)
    return results


def _find(suite: PathLike) -> Path:
    for path in (Path(suite), BUILT_IN / f"{suite}.toml"):
        if path.is_file():
            return path
    known = [path.stem for path in sorted(BUILT_IN.glob("*.toml"))]
    raise InputError(f"--suite {suite} is neither a file nor a built-in suite: {suggest(str(suite), known)}")


def _methods(table: dict[str, Any]) -> list[str]:
    """Each binarizer, then each with every skeletonizer, then the skeletonizers on the true mask."""
    first, second = table.get("binarizers", []), table.get("skeletonizers", [])
    return [*table.get("methods", []), *first, *(f"{a}+{b}" for a in first for b in second), *second]


def _datasets(path: Path, table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each data set's own settings, by its name without parameters."""
    listed = table.get("datasets")
    if not listed:
        raise InputError(f'{path} names no data sets: add a line such as datasets = ["coronary"]')
    parts: dict[str, dict[str, Any]] = {}
    for item in listed if isinstance(listed, list) else [listed]:
        part = check_table(
            path, item if isinstance(item, dict) else {"name": item}, _PROTOCOL | {"name": str}
        )
        if "name" not in part:
            raise InputError(f"{path} has a data set with no name: add one")
        place = split_parameters(part["name"])[0]
        if Path(place).name != place:  # a folder, which lies where the file says and not the shell
            part["name"] = str(path.parent / part["name"])
        if parts.setdefault(Path(place).name, part) is not part:
            raise InputError(f"{path} lists {Path(place).name} twice: give the second its own suite")
    return parts


def _own(folder: PathLike | None, dataset: str) -> PathLike | None:
    """A data set's own sub-folder where there is one, and otherwise the folder itself."""
    return Path(folder, dataset) if folder and Path(folder, dataset).is_dir() else folder
