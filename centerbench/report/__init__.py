"""Leaderboards, statistics and pictures made from stored results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from centerbench.report.merging import merge
from centerbench.report.spreadsheet import write_csv
from centerbench.report.terminal import print_leaderboard

if TYPE_CHECKING:
    from centerbench.report.leaderboard import write_report
    from centerbench.report.sensitivity import plot_sensitivity
    from centerbench.report.series import print_series, write_series
    from centerbench.report.survey import write_survey

__all__ = [
    "merge",
    "plot_sensitivity",
    "print_leaderboard",
    "print_series",
    "write_csv",
    "write_report",
    "write_series",
    "write_survey",
]

# These load on first use, since matplotlib is slow to import.
_DRAWING = {
    "write_report": "leaderboard",
    "plot_sensitivity": "sensitivity",
    "write_survey": "survey",
    "print_series": "series",
    "write_series": "series",
}


def __getattr__(name: str) -> Any:
    if name not in _DRAWING:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_DRAWING[name]}"), name)
