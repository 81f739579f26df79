"""Exact distances from points to a graph's segments, and points spread along a graph."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from centerbench.core.centerline import Centerline
from centerbench.core.volume import Array

_LEAF = 6
_PARALLEL = np.cos(np.radians(10))
_SPARE_PIECES = 1_000_000


def distance_to(points: Array, centerline: Centerline) -> Array:
    """Each of (N, 3) points' distance to the nearest edge or lone node; `inf` if the graph is empty."""
    return SegmentTree.of(centerline.points, segments(centerline)).nearest(points)[0]


def samples(centerline: Centerline, step: float) -> tuple[Array, Array, Array | None]:
    """Points at most `step` apart along the graph, the length that each stands for, and their radii.

    A lone node stands for the length `step`.
    """
    pairs = segments(centerline)
    segment, along, weights = spread(centerline, pairs, step, lone=step)
    radii = None if centerline.radii is None else interpolate(centerline.radii, pairs, segment, along)
    return interpolate(centerline.points, pairs, segment, along), weights, radii


def segments(centerline: Centerline) -> Array:
    """The edges, followed by a pair (i, i) for each piece of the graph that is a single point."""
    lengths = centerline.edge_lengths
    lone = np.flatnonzero(centerline.degrees == 0)
    if not lengths.all():
        count, pieces = centerline.components()
        extent = np.bincount(pieces[centerline.edges[:, 0]], lengths, count)
        lone = np.unique(pieces, return_index=True)[1][extent == 0]
    return np.concatenate([centerline.edges, np.column_stack([lone, lone])])


def spread(centerline: Centerline, pairs: Array, step: float, *, lone: float) -> tuple[Array, Array, Array]:
    """Cut `segments` into pieces no longer than `step`: each one's segment, midpoint in (0, 1) and length."""
    lengths = np.append(centerline.edge_lengths, np.full(len(pairs) - len(centerline.edges), lone))
    counts = np.ceil(lengths / step * (1 - 1e-9)).astype(np.int64)
    counts[len(centerline.edges) :] = 1
    segment, along = midpoints(counts)
    return segment, along, (lengths / np.maximum(counts, 1))[segment]


def midpoints(counts: Array) -> tuple[Array, Array]:
    """Cut item i into `counts[i]` equal pieces: each piece's item, and its midpoint in (0, 1)."""
    item = np.repeat(np.arange(len(counts)), counts)
    return item, (np.arange(len(item)) + 0.5 - (np.cumsum(counts) - counts)[item]) / counts[item]


def interpolate(values: Array, pairs: Array, segment: Array, along: Array) -> Array:
    """Values of the nodes, such as positions or radii, at a share `along` of the way through segments."""
    start = values.take(pairs[:, 0], axis=0)
    result = (values.take(pairs[:, 1], axis=0) - start).take(segment, axis=0)
    result *= along.reshape(-1, *[1] * (values.ndim - 1))
    result += start.take(segment, axis=0)
    return result


@dataclass(frozen=True, eq=False)
class SegmentTree:
    """A tree of bounding boxes over segments. Long segments are cut up, since their boxes would overlap."""

    pieces: Array
    """(N, 6): each piece's start, and the step to its end."""
    segment: Array
    midpoint: Array
    counts: Array
    boxes: Array
    links: Array
    """For each box, a range of pieces, and its first child (the second follows it) or 0."""

    @classmethod
    def of(cls, points: Array, pairs: Array) -> "SegmentTree":
        steps = points[pairs[:, 1]] - points[pairs[:, 0]]
        lengths = np.linalg.norm(steps, axis=1)
        counts = np.ones(len(pairs), np.int64)
        if lengths.any():
            spacing = np.ptp(points, axis=0).max() / np.cbrt(len(pairs))
            longest = max(spacing, lengths.sum() / _SPARE_PIECES)
            counts += (lengths / (2 * longest)).astype(np.int64)
        segment, midpoint = midpoints(counts)
        steps = (steps / counts[:, None])[segment]
        centres = interpolate(points, pairs, segment, midpoint)
        pieces = np.hstack([centres - steps / 2, steps])
        order, boxes, links = _build(centres, np.abs(steps) / 2)
        return cls(pieces[order], segment[order], midpoint[order], counts, boxes, links)

    def nearest(self, points: Array) -> tuple[Array, Array, Array]:
        """Each point's distance, its nearest segment, and the share of the way along it.

        With no segments, the distances are `inf` and the rest is meaningless.
        """
        points = np.ascontiguousarray(points, dtype=np.float64).reshape(-1, 3)
        if not len(self.pieces):
            return np.full(len(points), np.inf), np.zeros(len(points), np.int64), np.zeros(len(points))
        distances, piece, share = _nearest(self.pieces, self.boxes, self.links, points)
        segment = self.segment[piece]
        return distances, segment, self.midpoint[piece] + (share - 0.5) / self.counts[segment]

    def passes(self, points: Array, steps: Array, segment: Array, reach: float) -> Array:
        """How often the graph runs by each of its own points, within `reach` and along `steps[segment]`."""
        if not len(self.pieces):
            return np.ones(len(points))
        return np.maximum(_passes(self.pieces, self.boxes, self.links, points, steps, segment, reach), 1)


@njit(cache=True)
def _build(centres: Array, halves: Array) -> tuple[Array, Array, Array]:
    """Halve each box across its longest side. `centres` is reordered in place."""
    order = np.arange(len(centres))
    links = np.zeros((2 * len(centres) + 1, 3), np.int32)
    links[0, 1], count, box = len(centres), 1, 0
    while box < count:
        start, stop = links[box, 0], links[box, 1]
        if stop - start > _LEAF:
            widest, width, middle = 0, 0.0, 0.0
            for axis in range(3):
                low = high = centres[start, axis]
                for i in range(start, stop):
                    low, high = min(low, centres[i, axis]), max(high, centres[i, axis])
                if high - low > width:
                    widest, width, middle = axis, high - low, (low + high) / 2
            cut = start
            for i in range(start, stop):
                if centres[i, widest] < middle:
                    order[i], order[cut] = order[cut], order[i]
                    for axis in range(3):
                        centres[i, axis], centres[cut, axis] = centres[cut, axis], centres[i, axis]
                    cut += 1
            if cut in (start, stop):
                cut = (start + stop) // 2
            links[box, 2] = count
            links[count, 0], links[count, 1], links[count + 1, 0], links[count + 1, 1] = start, cut, cut, stop
            count += 2
        box += 1
    boxes = np.empty((count, 6))
    for box in range(count - 1, -1, -1):
        child = links[box, 2]
        for axis in range(3):
            low, high = np.inf, -np.inf
            if child:
                low = min(boxes[child, axis], boxes[child + 1, axis])
                high = max(boxes[child, axis + 3], boxes[child + 1, axis + 3])
            else:
                for i in range(links[box, 0], links[box, 1]):
                    low = min(low, centres[i, axis] - halves[order[i], axis])
                    high = max(high, centres[i, axis] + halves[order[i], axis])
            boxes[box, axis], boxes[box, axis + 3] = low, high
    return order, boxes, links[:count].copy()


@njit(cache=True, inline="always")
def _to_box(boxes: Array, box: int, x: float, y: float, z: float) -> float:
    u = max(boxes[box, 0] - x, x - boxes[box, 3], 0.0)
    v = max(boxes[box, 1] - y, y - boxes[box, 4], 0.0)
    w = max(boxes[box, 2] - z, z - boxes[box, 5], 0.0)
    return u * u + v * v + w * w


@njit(cache=True, inline="always")
def _to_piece(pieces: Array, i: int, x: float, y: float, z: float) -> tuple[float, float]:
    """The squared distance to piece i, and where the point projects on its line: 0 to 1 inside it."""
    u, v, w = x - pieces[i, 0], y - pieces[i, 1], z - pieces[i, 2]
    a, b, c = pieces[i, 3], pieces[i, 4], pieces[i, 5]
    foot = (u * a + v * b + w * c) / max(a * a + b * b + c * c, 1e-300)
    t = min(max(foot, 0.0), 1.0)
    return (u - t * a) ** 2 + (v - t * b) ** 2 + (w - t * c) ** 2, foot


@njit(cache=True)
def _nearest(pieces: Array, boxes: Array, links: Array, points: Array) -> tuple[Array, Array, Array]:
    distances, found, shares = np.empty(len(points)), np.empty(len(points), np.int64), np.empty(len(points))
    stack, bounds = np.empty(len(links), np.int64), np.empty(len(links))
    piece = 0
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        best, foot = _to_piece(pieces, piece, x, y, z)  # the last point's answer prunes most boxes
        stack[0], bounds[0], size = 0, 0.0, 1
        while size:
            size -= 1
            if bounds[size] >= best:
                continue
            box = stack[size]
            child = links[box, 2]
            if child:
                first, second = _to_box(boxes, child, x, y, z), _to_box(boxes, child + 1, x, y, z)
                stack[size], bounds[size] = child + (first < second), max(first, second)
                stack[size + 1], bounds[size + 1] = child + (first >= second), min(first, second)
                size += 2
                continue
            for i in range(links[box, 0], links[box, 1]):
                squared, at = _to_piece(pieces, i, x, y, z)
                if squared < best:
                    best, foot, piece = squared, at, i
        distances[n], found[n], shares[n] = np.sqrt(best), piece, min(max(foot, 0.0), 1.0)
    return distances, found, shares


@njit(cache=True)
def _passes(
    pieces: Array, boxes: Array, links: Array, points: Array, steps: Array, segment: Array, reach: float
) -> Array:
    counts, stack = np.zeros(len(points)), np.empty(len(links), np.int64)
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        u, v, w = steps[segment[n], 0], steps[segment[n], 1], steps[segment[n], 2]
        stack[0], size = 0, 1
        while size:
            size -= 1
            box = stack[size]
            if _to_box(boxes, box, x, y, z) > reach**2:
                continue
            if links[box, 2]:
                stack[size], stack[size + 1] = links[box, 2], links[box, 2] + 1
                size += 2
                continue
            for i in range(links[box, 0], links[box, 1]):
                squared, foot = _to_piece(pieces, i, x, y, z)
                if squared <= reach**2 and abs(foot - 0.5) < 0.5 + 1e-6:
                    a, b, c = pieces[i, 3], pieces[i, 4], pieces[i, 5]
                    sizes = np.sqrt((u * u + v * v + w * w) * (a * a + b * b + c * c))
                    if abs(u * a + v * b + w * c) > _PARALLEL * sizes:
                        counts[n] += 1.0 if abs(foot - 0.5) < 0.5 - 1e-6 else 0.5  # a node joins two pieces
    return counts
