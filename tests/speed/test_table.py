"""The command that times every feature, on a few quick rows."""

import csv
import subprocess
import sys
from pathlib import Path


def test_rows_are_timed_merged_and_shown(tmp_path):
    def table(*arguments):
        command = [sys.executable, "-m", "benchmarks.speed.table", "--out", tmp_path / "t.csv", *arguments]
        subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
        with (tmp_path / "t.csv").open(encoding="utf-8") as file:
            return {row["name"]: row for row in csv.DictReader(file)}

    first = table("readers/.npy/ct", "datasets/minivess")
    assert (first[".npy"]["status"], first[".npy"]["baseline"]) == ("ok", "NumPy")
    assert all(first[".npy"][column] for column in ("cpu_1", "wall_10", "mb_10", "growth", "ratio"))
    assert first["minivess"]["status"] == "skipped"

    second = table("--resume", "readers/.npy/ct", "start/--help")
    assert second.pop("--help")["status"] == "ok"
    assert second == first
    page = (tmp_path / "t.md").read_text(encoding="utf-8")
    assert "`.npy`" in page and "`--help`" in page and "it needs your own download" in page
