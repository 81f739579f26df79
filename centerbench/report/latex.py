"""Tables for a paper, in booktabs style."""

import re
from collections.abc import Iterable
from itertools import groupby

from centerbench.report.document import Cell, Table, one_line

_SPECIAL = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # After a row's end, [ and * would be read as its arguments.
    | {char: "{" + char + "}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "µ": r"$\mu$",
        "σ": r"$\sigma$",
        "τ": r"$\tau$",
        "×": r"$\times$",
        "∞": r"$\infty$",
        "≈": r"$\approx$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "−": "$-$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "†": r"$\dagger$",
    }
)


def to_latex(tables: Iterable[tuple[str, Table]]) -> str:
    """A float for each (caption, table)."""
    floats = (_float(caption, table) for caption, table in tables)
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *floats]) + "\n"


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_SPECIAL))


def _float(caption: str, table: Table) -> str:
    notes = " ".join(_superscript(note.mark) + escape(note.text) for note in table.notes)
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{escape(caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join('r' if field.numeric else 'l' for field in table.fields)}}}",
            r"\toprule",
            *_spanners(table),
            _row(escape(field.label) + _superscript(field.mark) for field in table.fields),
            r"\midrule",
            *(_row(_cell(cell) for cell in row) for row in table.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            *([rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}"] if notes else []),
            r"\end{table*}",
        ]
    )


def _spanners(table: Table) -> list[str]:
    labels, rules, start = [], "", 1
    for group, fields in groupby(table.fields, lambda field: field.group):
        span = len(list(fields))
        labels.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(group)}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + span - 1}}}" if group else ""
        start += span
    return [_row(labels), rules] if rules else []


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell) -> str:
    return (rf"\textbf{{{escape(cell.text)}}}" if cell.best else escape(cell.text)) + _superscript(cell.mark)


def _superscript(mark: str) -> str:
    return rf"\textsuperscript{{{escape(mark)}}}" if mark else ""
