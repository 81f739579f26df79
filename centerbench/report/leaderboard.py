"""The files of one data set's leaderboard."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from centerbench.core.results import Results
from centerbench.report import prose, tables
from centerbench.report.boards import Board, make_boards
from centerbench.report.document import Block, Code, Heading, Paragraph, Table, write_text
from centerbench.report.latex import to_latex
from centerbench.report.markdown import to_markdown
from centerbench.report.spreadsheet import comparison_frame, summary_frame, write_csv


def write_report(results: Results, out: Path, *, images: bool = True) -> None:
    """Write the leaderboard into `out` as Markdown, CSV and LaTeX.

    With `images=False`, nothing shows the data: there are tables and plots of scores only.
    """
    boards = make_boards(results)
    write_text(out / "leaderboard.md", to_markdown(_blocks(results, boards)))
    write_text(out / "leaderboard.tex", to_latex(_captioned(boards)))
    write_csv(summary_frame(boards), out / "leaderboard.csv")
    write_csv(comparison_frame(boards), out / "comparisons.csv")


def _blocks(results: Results, boards: Sequence[Board]) -> Iterator[Block]:
    yield Heading(f"Leaderboard: {results.dataset.name}", 1)
    yield from map(Paragraph, [prose.protocol(results), *prose.caveats(results)])
    for board in boards:
        yield from (Heading(board.title), Paragraph(prose.verdict(board)), tables.main_table(board))
    for board in boards:
        yield Heading(f"{board.title}, in detail")
        for table in _details(board):
            yield from (Heading(table.title, 3), table)
    if results.dataset.credit:
        yield from (Heading("Data"), Paragraph(results.dataset.credit))
    if results.command:
        yield from (Heading("To repeat"), Code(results.command))


def _details(board: Board) -> list[Table]:
    found = [*tables.metric_tables(board), tables.stability_table(board), tables.methods_table(board)]
    return [table for table in found if table]


def _captioned(boards: Sequence[Board]) -> Iterator[tuple[str, Table]]:
    for board in boards:
        results = board.results
        setting = " ".join([prose.protocol(results), *prose.caveats(results)])
        subject = f"{board.title} on {results.dataset.name}"
        yield f"{subject}. {setting} {prose.verdict(board)}", tables.main_table(board)
        for table in tables.metric_tables(board):
            yield f"{subject}. {table.title}. {setting}", table
