"""Leaderboards, statistics and pictures made from stored results."""

from centerbench.report.leaderboard import write_report
from centerbench.report.merging import merge
from centerbench.report.spreadsheet import write_csv
from centerbench.report.terminal import print_leaderboard

__all__ = ["merge", "print_leaderboard", "write_csv", "write_report"]
