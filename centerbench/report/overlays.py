"""Each method's best and worst case, with its centerline split into true, false and missed parts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from centerbench.core.centerline import Centerline
from centerbench.core.results import CaseView
from centerbench.core.volume import Array
from centerbench.geometry.curves import Curve
from centerbench.geometry.distance import interpolate, segments, spread
from centerbench.geometry.units import in_unit
from centerbench.report import drawing
from centerbench.report.boards import Board
from centerbench.report.document import LAYER_COLORS, Picture, Scene, one_line
from centerbench.report.fields import number

_PIECES_AT_MOST = 200_000
_DRAWN_AT_MOST = 30_000
_FINEST_LATTICE = 500
_GREYS = 10  # a noisy image in more shades makes a much larger file


@dataclass(frozen=True, eq=False)
class Example:
    title: str
    view: CaseView
    layers: Mapping[str, Array]


def examples(board: Board, row: int) -> list[Example]:
    """The best and the worst of the cases that a method finished; with no ranking, the first."""
    results, cases = board.results, np.flatnonzero(board.status[row] == "ok")
    chosen = {int(index): f"Case {results.cases[index].id}" for index in cases[:1]}
    if ranking := board.ranking:
        merits, scores = board.merits(ranking.column.key)[row], board.scores[ranking.column.key][row]
        order = sorted(cases[~np.isnan(merits[cases])].tolist(), key=lambda index: -merits[index])
        words = (
            {order[0]: "Best", order[-1]: "Worst"}
            if len(order) > 1
            else dict.fromkeys(order, "Only finished")
        )
        chosen = {
            index: f"{word} case, {results.cases[index].id}: "
            f"{ranking.column.label} {number(scores[index], ranking.column)}"
            for index, word in words.items()
        }
    found = []
    for index, title in chosen.items():
        case = results.cases[index]
        view, prediction = results.view(case.id), results.prediction(board.methods[row].name, case.id)
        if view is not None and prediction is not None:
            layers = split_layers(in_unit(prediction, view.grid.unit), view.reference, case.tolerance)
            found.append(Example(title, view, layers))
    return found


def split_layers(prediction: Centerline, reference: Centerline | None, tolerance: float) -> dict[str, Array]:
    """(N, 2, 3) segments of the prediction (true, false) and of the reference (missed)."""
    if reference is None:
        return {"predicted": prediction.points[segments(prediction)]}
    true, false = _near_and_far(prediction, reference, tolerance)
    return {"false": false, "missed": _near_and_far(reference, prediction, tolerance)[1], "true": true}


def overlay(board: Board, row: int, shown: list[Example]) -> Picture:
    sizes = [np.multiply(example.view.grid.shape, example.view.grid.spacing) for example in shown]
    heights = [0.45 + 2.4 * max(y / x, z / x, z / y).clip(0.4, 1) for x, y, z in sizes]
    figure = drawing.new_figure(7.5, 0.3 + sum(heights))
    top, *strips = figure.subfigures(1 + len(shown), 1, squeeze=False, height_ratios=[0.3, *heights]).flat
    for strip, example in zip(strips, shown, strict=True):
        strip.suptitle(drawing.label(example.title, 90), size="medium")
        layers = simplified(example.layers, _DRAWN_AT_MOST)
        for axes, along in zip(strip.subplots(1, 3), (2, 1, 0), strict=True):
            _project(axes, example.view, layers, along)
    names = [name for name in LAYER_COLORS if any(name in example.layers for example in shown)]
    keys = [Line2D([], [], color=LAYER_COLORS[name], lw=3) for name in names]
    top.legend(keys, names, loc="center right", ncols=len(names), borderaxespad=0)
    top.text(0.005, 0.5, drawing.label(board.methods[row].name, 52), va="center", weight="bold")
    caption = f"{board.methods[row].name}, on projections of the image."
    return Picture(f"{board.slug}-overlay-{row + 1}", caption, drawing.to_png(figure))


def scenes(found: list[tuple[str, Example]], budget: int) -> Iterator[Scene]:
    """A scene for each (method, example), with about `budget` segments between them."""
    for method, example in found:
        layers = simplified(example.layers, budget // len(found))
        note = "" if layers is example.layers else " (simplified)"
        yield Scene(one_line(f"{method}. {example.title}{note}"), layers)


def simplified(layers: Mapping[str, Array], limit: int) -> Mapping[str, Array]:
    """At most `limit` segments, by joining the ends that share a cell of an ever coarser lattice."""
    if sum(map(len, layers.values())) <= limit:
        return layers
    cell = np.ptp(np.concatenate(list(layers.values())), axis=(0, 1)).max() / _FINEST_LATTICE or 1
    while (count := sum(map(len, layers.values()))) > limit:
        layers = {name: _clustered(lines, cell) for name, lines in layers.items()}
        cell *= np.clip(np.sqrt(count / limit), 1.2, 2)
    return layers


def _clustered(lines: Array, cell: float) -> Array:
    if not len(lines):
        return lines
    points = lines.reshape(-1, 3)
    cells = ((points - points.min(axis=0)) // cell).astype(np.int64)
    nodes = np.unique(np.ravel_multi_index(cells.T, cells.max(axis=0) + 1), return_inverse=True)[1]
    centres = np.column_stack([np.bincount(nodes, values) / np.bincount(nodes) for values in points.T])
    return centres[segments(Centerline(centres, nodes.reshape(-1, 2)))]


def _near_and_far(centerline: Centerline, other: Centerline, tolerance: float) -> tuple[Array, Array]:
    pairs = segments(centerline)
    step = max(tolerance / 2, centerline.edge_lengths.sum() / _PIECES_AT_MOST)
    segment, along, _ = spread(centerline, pairs, step, lone=step)
    near = Curve(other, tolerance).nearest(interpolate(centerline.points, pairs, segment, along)).within
    # Neighbouring pieces of one edge with one verdict become one segment again.
    run, half = 2 * segment + near, 0.5 / np.bincount(segment)[segment]
    first, last = np.diff(run, prepend=-1) != 0, np.diff(run, append=-1) != 0
    ends = [(along - half)[first], (along + half)[last]]
    lines = np.stack([interpolate(centerline.points, pairs, segment[first], end) for end in ends], axis=1)
    return lines[near[first]], lines[~near[first]]


def _project(axes: Axes, view: CaseView, layers: Mapping[str, Array], along: int) -> None:
    across, up = (axis for axis in range(3) if axis != along)
    box = -0.5, view.grid.shape[across] - 0.5, -0.5, view.grid.shape[up] - 0.5
    image: Array = view.projections[along].T.astype(np.float32) if view.projections else np.zeros((1, 1))
    image = np.nan_to_num(image, posinf=0, neginf=0)
    low, high = np.percentile(image, [1, 99.9])
    shades = np.round(((image - low) / ((high - low) or 1)).clip(0, 1) * (_GREYS - 1))
    aspect = view.grid.spacing[up] / view.grid.spacing[across]
    # The brightest shade is a mid grey, so that every colour stands out against it.
    axes.imshow(
        shades,
        "gray",
        vmin=0,
        vmax=1.7 * _GREYS,
        origin="lower",
        extent=box,
        aspect=aspect,
        interpolation="nearest",
    )
    for name, lines in layers.items():
        path = np.full((len(lines), 3, 3), np.nan)
        path[:, :2] = view.grid.to_index(lines)
        path[:, 1] += 0.01  # a lone point has no length, and would not be drawn
        width = 1.1 if sum(map(len, layers.values())) < 5000 else 0.6
        axes.plot(
            path[..., across].ravel(), path[..., up].ravel(), color=LAYER_COLORS[name], lw=width, snap=False
        )
    axes.set(xlim=box[:2], ylim=box[:1:-1] if along == 2 else box[2:], xticks=[], yticks=[])
    axes.set_xlabel(f"{'xyz'[across]}–{'xyz'[up]}", labelpad=2)
    axes.spines[:].set_visible(False)
