"""The table as Markdown."""

from centerbench.report.markdown import escape

from .sections import SECTIONS

HEAD = """# The time of every feature

Written by `python -m benchmarks.speed.table` on: {hardware}. Times are CPU seconds, taken once.
[Speed](speed.md#every-feature) explains the columns and the inputs.
[{csv}]({csv}) also has the wall times, and the memory at both sizes.
"""
TEXTS = ("Input", "Baseline", "Note")


def page(records, csv):
    parts = [HEAD.format(hardware="; ".join(sorted({record["hardware"] for record in records})), csv=csv)]
    for key, section in SECTIONS.items():
        if rows := [cells(record) for record in records if record["section"] == key]:
            parts += [f"## {section.title}\n", f"{section.remark}\n", _table(rows)]
    return "\n".join(parts)


def cells(record):
    def number(key):
        return float(record[key]) if record.get(key) else None

    return {
        "": f"`{record['name']}`",
        "Input": escape(record["input"]),
        "1× (s)": _figures(number("cpu_1")),
        "10× (s)": _figures(number("cpu_10")),
        "Growth": _figures(number("growth"), "×"),
        "MB": f"{mb:.0f}" if (mb := number("mb_10") or number("mb_1")) is not None else "",
        "Ratio": _figures(number("ratio"), "×"),
        "Baseline": escape(record.get("baseline", "")),
        "Note": escape(record.get("note", "")),
    }


def _figures(value, sign=""):
    return "" if value is None else f"{float(f'{value:.2g}'):.6f}".rstrip("0").rstrip(".") + sign


def _table(rows):
    """Without the columns that are empty."""
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    rules = [":--" if column in ("", *TEXTS) else "--:" for column in columns]
    lines = [columns, rules, *([row[column] for column in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
