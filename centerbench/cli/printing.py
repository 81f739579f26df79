"""Results go to standard output, and messages to standard error."""

import codecs
import io
import json
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from centerbench.core import InputError
from centerbench.core.files import readable

if TYPE_CHECKING:
    import pandas as pd

    from centerbench.commands.check.audit import Finding
    from centerbench.core import Results, Series
    from centerbench.runner.prediction.tuned import Tuning

PIPE_WIDTH = 160
_STAND_INS = {"↑": "^", "↓": "v", "≈": "~", "∞": "inf", "≤": "<=", "≥": ">=", "−": "-", "–": "-", "×": "x"}
_STAND_INS |= {"µ": "u", "σ": "sigma", "τ": "tau", "⁹": "^9", "³": "^3", "†": "+"}


def accept_any_text() -> None:
    """Let the standard streams print what their encoding lacks, as that of a redirection on Windows does."""
    codecs.register_error("centerbench", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="centerbench")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = readable(error.object[error.start : error.end]).translate(str.maketrans(_STAND_INS))
    return text.encode("ascii", "backslashreplace").decode(), error.end


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Mapping[str, Any]) -> None:
    print(json.dumps(_finite(value), indent=2))


def print_results(parts: Sequence["Results | Series"]) -> None:
    from rich.console import Console

    from centerbench import report
    from centerbench.core import Series

    console = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    for part in parts:
        if isinstance(part, Series):
            report.print_series(part, console)
        else:
            report.print_leaderboard(part, console)


def print_tunings(tunings: Mapping[str, "Tuning"]) -> None:
    rows = []
    for name, tuning in tunings.items():
        best = " ".join(f"{key}={value}" for stage in tuning.values for key, value in stage.items())
        scores = f"{tuning.default_score:.3f}", f"{tuning.best_score:.3f}"
        rows.append((name, tuning.metric, *scores, best or "the defaults"))
    print_table(("Method", "Metric", "Default", "Best", "Parameters"), rows)


def print_scores(scores: Mapping[str, float], *, json: bool) -> None:
    if json:
        print_json(scores)
    else:
        print_table(("Metric", "Value"), [(key, f"{value:.5g}") for key, value in scores.items()])


def print_folder_scores(frame: "pd.DataFrame", *, json: bool) -> None:
    means = frame.drop(columns=["case", "status"]).mean().to_dict()
    if json:
        print_json(means | {"cases": frame.set_index("case").to_dict("index")})
    else:
        title = f"Mean of {len(frame)} cases ({(frame['status'] != 'ok').sum()} missing)"
        print_table(("Metric", title), [(key, f"{value:.5g}") for key, value in means.items()])


def print_extraction(lines: Sequence[Mapping[str, Any]], out: Path) -> None:
    if (out / "measurements.csv").exists():  # one Zarr is a folder too
        done = sum(line["status"] == "ok" for line in lines)
        say(f"{done} of {len(lines)} volumes are done. Their results and measurements.csv are in {out}.")
    else:
        sizes = [(key, f"{value:.5g}") for key, value in lines[0].items() if not isinstance(value, str)]
        print_table(("Measure", f"Value (lengths in {lines[0]['unit']})"), sizes)
        if "polarity" in lines[0]:
            say(f"The vessels were taken to be {lines[0]['polarity']}.")
        say(f"Wrote {out}")


def print_findings(findings: Sequence["Finding"]) -> None:
    rows = [(f.subject, f.topic, "ok" if f.passed else "FAILED", f.detail) for f in findings]
    print_table(("Subject", "Check", "Result", "Detail"), rows)
    if failed := [finding for finding in findings if not finding.passed]:
        raise InputError(
            f"{len(failed)} of {len(findings)} checks failed. {failed[0].subject}: {failed[0].detail}"
        )


def print_plugins(listing: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    for kind, title in (("methods", "Methods"), ("metrics", "Metrics"), ("datasets", "Data sets")):
        rows = []
        for entry in listing[kind]:
            forms = f"\n{entry['takes']} -> {entry['gives']}" if kind == "methods" else ""
            columns = " ".join(entry.get("columns", ()))
            rows.append((entry["name"] + forms, f"{entry['description']}\n{columns}".strip()))
            rows += [
                (f"  :{key}={text}", entry["help"].get(key, "")) for key, text in entry["parameters"].items()
            ]
        if rows:
            print_table((title, ""), rows)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(title, overflow="fold") for title in header]
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)


def _finite(value: Any) -> Any:
    """JSON has neither NaN nor infinity, so they become null."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
