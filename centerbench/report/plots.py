"""Figures made from scores alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns

from centerbench.core.volume import Array
from centerbench.report import drawing
from centerbench.report.boards import Board
from centerbench.report.document import Picture
from centerbench.report.drawing import MARKERS, PALETTE, SHOWN_AT_MOST
from centerbench.report.fields import column_label

MASK_PRECISION, MASK_RECALL = "mask_precision", "mask_recall"
_RECALLS = np.linspace(0, 1, 201)
_SHORTEST_SECONDS = 1e-4


def distributions(board: Board, key: str) -> Picture:
    scores = board.scores[key]
    finite = scores[np.isfinite(scores)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    margin = 0.1 * (high - low) or 1.0
    rows, cases = np.nonzero(~np.isnan(scores))
    values = np.clip(scores[rows, cases], low - margin, high + margin)
    failed = (board.status[rows, cases] != "ok") | np.isinf(scores[rows, cases])
    heights = rows + np.random.default_rng(0).uniform(-0.22, 0.22, len(rows))

    figure = drawing.new_figure(7.5, 0.9 + 0.36 * len(scores))
    axes = figure.subplots()
    axes.use_sticky_edges = False
    for row in np.unique(rows):
        first, median, third = np.percentile(values[rows == row], [25, 50, 75])
        axes.barh(row, third - first, 0.7, first, color="0.92", edgecolor="0.5")
        axes.vlines(median, row - 0.35, row + 0.35, color="0.2")
    look = {"s": 16 if scores.shape[1] < 100 else 3, "color": PALETTE[0], "alpha": 0.7, "linewidth": 0}
    sns.scatterplot(x=values[~failed], y=heights[~failed], ax=axes, zorder=3, **look)
    axes.scatter(values[failed], heights[failed], 24, color=PALETTE[3], marker="x", zorder=4)
    axes.set_yticks(range(len(scores)), [drawing.label(method.name, 44) for method in board.methods])
    axes.set(
        xlabel=drawing.label(column_label(board, board.columns[key]), 80), ylim=(len(scores) - 0.5, -0.5)
    )
    caption = "Each dot is a case; boxes give the quartiles."
    caption += " Crosses are failed cases." * bool(failed.any())
    caption += " Infinite scores are drawn at the edge." * bool(np.isinf(scores).any())
    return Picture(f"{board.slug}-cases", caption, drawing.to_png(figure))


def accuracy_against_time(board: Board, key: str) -> Picture | None:
    """One panel for each kind of hardware, so that no axis compares times from two."""
    means, seconds = board.means(key), np.maximum(board.median_seconds, _SHORTEST_SECONDS)
    drawn = np.flatnonzero(np.isfinite(means) & np.isfinite(seconds))
    if len(drawn) < 2:
        return None
    hardware = sorted({board.methods[row].hardware for row in drawn})
    figure = drawing.new_figure(4 + 3.5 * len(hardware), 3.6)
    panels = dict(
        zip(hardware, figure.subplots(1, len(hardware), sharey=True, squeeze=False)[0], strict=True)
    )
    intervals = board.ranking.intervals if board.ranking else None
    handles = []
    for row in drawn:
        method, named = board.methods[row], row < SHOWN_AT_MOST
        axes, color = panels[method.hardware], PALETTE[row] if named else "0.7"
        if named and intervals is not None:
            axes.vlines(seconds[row], *intervals[row], color=color, lw=1)
        look = {"color": color, "mfc": color if method.timed_alone else "white", "zorder": 2 + named}
        handles += axes.plot(seconds[row], means[row], MARKERS[row] if named else ".", ms=7, **look)
    for name, axes in panels.items():
        times = [seconds[row] for row in drawn if board.methods[row].hardware == name]
        axes.set_xlim(min(times) / 2, max(times) * 2)  # a narrower axis would make noise look like a gap
        drawing.log_axis(axes.set_xscale, axes.xaxis)
        axes.set(xlabel="Median seconds per case", title=drawing.label(name, 48))
    panels[hardware[0]].set_ylabel(drawing.label(column_label(board, board.columns[key])))
    drawing.legend(figure, handles, [board.methods[row].name for row in drawn if row < SHOWN_AT_MOST])
    notes = {
        "Mean score against time.": True,
        "Bars are 95% intervals.": intervals is not None,
        "Hollow marks were timed while other jobs ran.": not all(m.timed_alone for m in board.methods),
        "Times in different panels do not compare.": len(hardware) > 1,
        f"Grey dots are the methods below the first {SHOWN_AT_MOST}.": drawn[-1] >= SHOWN_AT_MOST,
        "Methods with no finite score or time are left out.": len(drawn) < len(means),
    }
    caption = " ".join(note for note, holds in notes.items() if holds)
    return Picture(f"{board.slug}-time", caption, drawing.to_png(figure))


def precision_recall(board: Board, name: str) -> Picture | None:
    """Voxel precision against recall as the threshold moves, with a mark where each method cuts."""
    figure = drawing.new_figure(7.5, 3.8)
    axes = figure.subplots()
    handles = {}
    for row, method in enumerate(board.methods[:SHOWN_AT_MOST]):
        if (curve := mean_precision(board, row)) is not None:
            handles[method.name] = axes.plot(_RECALLS, curve, color=PALETTE[row])[0]
    if not handles:
        return None
    if {MASK_PRECISION, MASK_RECALL} <= board.columns.keys():
        for row, method in enumerate(board.methods[:SHOWN_AT_MOST]):
            point = board.means(MASK_RECALL)[row], board.means(MASK_PRECISION)[row]
            handles[method.name] = axes.plot(*point, MARKERS[row], color=PALETTE[row], ms=7, mec="white")[0]
    axes.set(xlabel="Voxel recall", ylabel="Voxel precision", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.set_title(drawing.label(board.results.dataset.name))
    drawing.legend(figure, list(handles.values()), handles)
    caption = (
        "Mean precision at each recall, as the threshold on the last grey-level stage moves. Marks show the "
        "masks that the methods gave. Failed cases count as 0." + shown_note(board)
    )
    return Picture(name, caption, drawing.to_png(figure))


def heat_map(means: pd.DataFrame, quantity: str, name: str) -> Picture:
    """Shares from 0 to 1, by binarizer (rows) and skeletonizer (columns)."""
    figure = drawing.new_figure(3 + 0.7 * means.shape[1], 1.2 + 0.36 * len(means))
    axes = figure.subplots()
    names = {
        "xticklabels": list(map(drawing.label, means)),
        "yticklabels": list(map(drawing.label, means.index)),
    }
    scale = {"vmin": 0, "vmax": 1, "cmap": "mako", "cbar_kws": {"label": quantity}}
    sns.heatmap(means.to_numpy(), annot=True, fmt=".2f", linewidths=1, ax=axes, **names, **scale)
    axes.set_xticks(axes.get_xticks(), names["xticklabels"], rotation=30, ha="right", rotation_mode="anchor")
    axes.tick_params(axis="y", rotation=0)
    axes.grid(False)
    return Picture(name, f"{quantity} of each skeletonizer on each mask.", drawing.to_png(figure))


def mean_precision(board: Board, row: int) -> Array | None:
    """Over cases, at 201 recalls from 0 to 1. `None` for a method with no grey-level stage."""
    curves = [
        _precision_at_recalls(curve)
        for case, status in zip(board.results.cases, board.status[row], strict=True)
        if status == "ok" and (curve := board.results.precision_recall(board.methods[row].name, case.id))
    ]
    return np.sum(curves, axis=0) / (len(curves) + board.failed[row]) if curves else None


def shown_note(board: Board) -> str:
    return f" Only the first {SHOWN_AT_MOST} methods are shown." * (len(board.methods) > SHOWN_AT_MOST)


def _precision_at_recalls(curve: Mapping[str, Array]) -> Array:
    points = np.column_stack([curve["recall"], curve["precision"]])
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.zeros_like(_RECALLS)
    points = points[np.lexsort([-points[:, 1], points[:, 0]])]
    recall, best = np.unique(points[:, 0], return_index=True)
    return np.interp(_RECALLS, recall, points[best, 1], right=0)
