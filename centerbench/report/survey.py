"""The microvascular survey's tables: binarizers by data set, and binarizers against skeletonizers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from centerbench.core.results import Results
from centerbench.report import drawing, fields, plots, prose
from centerbench.report.agreement import JOINT
from centerbench.report.boards import Board, made_references, make_boards
from centerbench.report.document import Block, Cell, Field, Heading, Note, Paragraph, Table, write_text
from centerbench.report.latex import to_latex
from centerbench.report.markdown import to_markdown
from centerbench.report.merging import merge
from centerbench.report.spreadsheet import summary_frame, write_csv

TRUE_MASK = "True mask"
_NOT_RUN = "–"
_MASK_SCORES = {"jaccard": "Jaccard", plots.MASK_PRECISION: "Prec.", plots.MASK_RECALL: "Rec."}


@dataclass(frozen=True)
class _Entry:
    """A method on one data set."""

    board: Board
    row: int

    def mean(self, key: str) -> float:
        return float(self.board.means(key)[self.row]) if key in self.board.columns else np.nan

    @property
    def fair(self) -> bool:
        return not made_references(self.board.results, self.board.methods[self.row])

    @property
    def remarks(self) -> list[str]:
        texts = fields.remarks(self.board, self.board.methods[self.row])
        if failed := self.board.failed[self.row]:
            texts.append(f"Failed on {failed} of {len(self.board.results.cases)} cases, which score 0.")
        return texts


_Entries = dict[tuple[str, str], _Entry]
"""By row and column."""


def write_survey(parts: Sequence[Results], out: Path) -> None:
    """Write survey.md, survey.tex, survey.csv and their figures. Parts on one data set are merged."""
    names = dict.fromkeys(part.dataset.name for part in parts)
    merged = [merge([part for part in parts if part.dataset.name == name]) for name in names or [""]]
    sets = [(results, make_boards(results)) for results in merged]
    with drawing.styled():
        blocks = list(_blocks(sets))
    drawing.write_pictures(blocks, out, ["survey-curves", "survey-netmets"])
    write_text(out / "survey.md", to_markdown(blocks))
    write_text(out / "survey.tex", to_latex((b.title, b) for b in blocks if isinstance(b, Table)))
    write_csv(summary_frame([board for _, boards in sets for board in boards]), out / "survey.csv")


def split_chain(name: str, binarizers: Sequence[str], skeletonizers: Sequence[str]) -> tuple[str, str] | None:
    """A chain's two halves: cut beside a method that was also run alone, or else before the last stage."""
    cuts = [(name[: joint.start()], name[joint.end() :]) for joint in JOINT.finditer(name)]
    return max(
        reversed(cuts), key=lambda cut: (cut[0] in binarizers) + (cut[1] in skeletonizers), default=None
    )


def _blocks(sets: Sequence[tuple[Results, list[Board]]]) -> Iterator[Block]:
    yield Heading("Binarizers and skeletonizers", 1)
    yield Paragraph(
        "All figures are means over cases. The leaderboard of each data set has intervals and times."
    )
    masks = [board for _, boards in sets for board in boards if board.kind == ("image", "mask")]
    if masks:
        yield from (Heading("Binarizers"), _binarizer_table(masks))
        curves = (plots.precision_recall(board, f"survey-curves-{n}") for n, board in enumerate(masks, 1))
        yield from filter(None, curves)
    for number, (results, boards) in enumerate(sets, 1):
        yield Heading(results.dataset.name)
        texts = [prose.protocol(results), *prose.caveats(results), results.dataset.credit]
        yield from map(Paragraph, filter(None, texts))
        if entries := _pipelines(boards):
            yield from _pipeline_blocks(results, entries, f"survey-netmets-{number}")


def _binarizer_table(boards: Sequence[Board]) -> Table:
    entries = {
        (method.name, board.results.dataset.name): _Entry(board, row)
        for board in boards
        for row, method in enumerate(board.methods)
    }
    rows, columns = _axes(entries)
    names, _, marks, notes = _remarks(entries, "Binarizer", by_column=False)
    scores = []
    for column in columns:
        for index, (key, label) in enumerate(_MASK_SCORES.items()):
            cells = _cells([entries.get((row, column)) for row in rows], [key])
            if index == 0:
                cells = [
                    replace(c, mark=marks.get((r, column), "")) for r, c in zip(rows, cells, strict=True)
                ]
            scores.append(Field(label, cells, group=column))
    if synthetic := [board.results.dataset.name for board in boards if board.results.dataset.synthetic]:
        notes.append(Note(f"Synthetic data: {', '.join(synthetic)}."))
    return Table("Binarizers against the true mask", [names, *scores], notes + fields.value_notes(scores))


def _pipelines(boards: Sequence[Board]) -> _Entries:
    named = {board.kind: [method.name for method in board.methods] for board in boards}
    known = named.get(("image", "mask"), []), named.get(("mask", "centerline"), [])
    entries: _Entries = {}
    for board in boards:
        for row, method in enumerate(board.methods):
            cut = (TRUE_MASK, method.name) if method.takes == "mask" else split_chain(method.name, *known)
            if cut and method.gives == "centerline" and "netmets_f1" in board.columns:
                entries[cut] = _Entry(board, row)
    return entries


def _pipeline_blocks(results: Results, entries: _Entries, picture: str) -> Iterator[Block]:
    rows, columns = _axes(entries)
    names, column_marks, marks, notes = _remarks(entries, "Mask from", by_column=True)
    layouts = {
        "NetMets F1": ["netmets_f1"],
        "NetMets precision / recall": ["netmets_precision", "netmets_recall"],
    }
    for subject, keys in layouts.items():
        # Within a row all skeletonizers have the same mask, so that is where they compete.
        grid = [_cells([entries.get((row, column)) for column in columns], keys) for row in rows]
        scores = [
            Field(
                column,
                [replace(c, mark=marks.get((row, column), "")) for row, c in zip(rows, cells, strict=True)],
                mark=column_marks[column],
            )
            for column, cells in zip(columns, zip(*grid, strict=True), strict=True)
        ]
        title = f"{subject} on {results.dataset.name}" + " (synthetic)" * results.dataset.synthetic
        rule = Note(f"σ = {prose.tolerance(results)}." + " Bold is the best of its row." * (len(keys) == 1))
        yield Heading(subject, 3)
        yield Table(title, [names, *scores], [rule, *notes, *fields.value_notes(scores)])
    means = pd.Series({place: entry.mean("netmets_f1") for place, entry in entries.items()}).unstack()
    yield plots.heat_map(means.loc[rows, columns], "NetMets F1", picture)


def _axes(entries: _Entries) -> tuple[list[str], list[str]]:
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*entries, strict=True))
    return sorted(rows, key=lambda row: row == TRUE_MASK), columns


def _cells(entries: Sequence[_Entry | None], keys: Sequence[str]) -> list[Cell]:
    """One score or several for each entry. Of single scores, the highest is bold."""
    texts = [" / ".join(fields.share(e.mean(key)) for key in keys) if e else _NOT_RUN for e in entries]
    rivals = [e.mean(keys[0]) for e in entries if e and e.fair and not np.isnan(e.mean(keys[0]))]
    top = fields.share(max(rivals)) if len(set(map(fields.share, rivals))) > 1 else None
    return [
        Cell(text, best=bool(e and e.fair and text == top)) for e, text in zip(entries, texts, strict=True)
    ]


def _remarks(
    entries: _Entries, label: str, *, by_column: bool
) -> tuple[Field, dict[str, str], dict[tuple[str, str], str], list[Note]]:
    """The row names, the marks of columns and of cells, and their notes.

    A remark that holds for a whole row or column is marked there once.
    """
    rows, columns = _axes(entries)
    left = {place: entry.remarks for place, entry in entries.items()}
    numbers: dict[str, str] = {}

    def shared(places: list[tuple[str, str]]) -> str:
        texts = dict.fromkeys(text for place in places for text in left[place])
        common = [text for text in texts if all(text in entries[place].remarks for place in places)]
        for place in places:
            left[place] = [text for text in left[place] if text not in common]
        return ",".join(numbers.setdefault(text, str(len(numbers) + 1)) for text in common)

    names = [Cell(row, mark=shared([place for place in entries if place[0] == row])) for row in rows]
    column_marks = {c: shared([place for place in entries if by_column and place[1] == c]) for c in columns}
    marks = {cell: shared([cell]) for cell in entries}
    notes = [Note(text, mark) for text, mark in numbers.items()]
    if len(entries) < len(rows) * len(columns):
        notes.append(Note(f"{_NOT_RUN}: not run."))
    return Field(label, names, numeric=False), column_marks, marks, notes
