"""Results go to standard output, and messages to standard error."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Mapping[str, Any]) -> None:
    print(json.dumps(_finite(value), indent=2))


def print_plugins(listing: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    for kind, title in (("methods", "Methods"), ("metrics", "Metrics"), ("datasets", "Data sets")):
        rows = []
        for entry in listing[kind]:
            details = entry.get("columns") or [f"{key}={text}" for key, text in entry["parameters"].items()]
            forms = f"\n{entry['takes']} -> {entry['gives']}" if kind == "methods" else ""
            rows.append((entry["name"] + forms, f"{entry['description']}\n{' '.join(details)}".strip()))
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
