"""Sparse trees of winding, tapering vessels. Lengths are in units of the smallest voxel size."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from centerbench import Array, Centerline

from .chance import direction, log_uniform


def grow_trees(box: Array, radius: float, flat: bool, rng: Generator) -> Centerline:
    """Vessels that cross a box and reach beyond it, with side branches, twigs and close neighbours.

    `flat` ones keep nearly to the plane of a slice, as those on the surface of an organ do.
    """
    winding = (
        log_uniform(rng, 0.12, 0.55) if radius < 0.7 else log_uniform(rng, 0.04, 0.4) / max(radius, 1) ** 0.7
    )
    flatness = np.array([1, 1, log_uniform(rng, 0.03, 0.3) if flat else 1])
    trees, most = Centerline(radii=np.empty(0)), max(box[0] / 4 / max(radius, 0.7), 2)
    gap, boutons = rng.uniform(-0.5, 1.5), radius < 3 and rng.random() < 0.25
    for _ in range(
        round(log_uniform(rng, most / 5 if radius < 0.7 else 1, most * (0.7 if radius < 0.7 else 1)))
    ):
        heading = direction(rng) if rng.random() < 0.85 else np.eye(3)[rng.integers(2 if flat else 3)]
        points = _walk(heading, 120, winding * (rng.random() < 0.9), flatness, rng)
        points += rng.uniform(0.05, 0.95, 3) * box - points[60]
        radii = radius * log_uniform(rng, 0.7, 1.5) * np.geomspace(1, rng.uniform(0.5, 1), 120)
        end = 120 if rng.random() < 0.7 else rng.integers(62, 85)
        trees = _with_vessel(trees, points[:end], radii[:end], gap)
        if rng.random() < 0.25:
            trees = _with_vessel(trees, *_neighbour(points, radii, rng), gap)
    for _ in range(rng.integers(round(3 + 0.7 * box[0] / max(radius, 0.7) ** 0.7))):
        assert trees.radii is not None
        if not len(inside := np.flatnonzero(((trees.points > -5) & (trees.points < box + 5)).all(axis=1))):
            break
        fork = rng.choice(inside)
        own = max(trees.radii[fork] * log_uniform(rng, 0.2 if radius > 4 else 0.5, 1), 0.25)
        count = round(trees.radii[fork] + 2 * own + log_uniform(rng, 4, 60))
        points = trees.points[fork] + _walk(direction(rng), count, 1.3 * winding, flatness, rng)
        radii = own * np.geomspace(1, rng.uniform(0.6, 1.1), count)
        if boutons:  # an axon's twig ends in a ball
            radii *= 1 + rng.uniform(0, 1.5) * np.exp(-((np.arange(count)[::-1] / (2 * own + 1)) ** 2))
        trees = _with_vessel(trees, points, radii, gap, fork)
    return trees


def _walk(heading: Array, count: int, winding: float, flatness: Array, rng: Generator) -> Array:
    """`count` steps of length 1 from the origin, which turn by about `winding` radians each."""
    turns = gaussian_filter1d(rng.normal(0, 2 * winding, (count, 3)), 2, axis=0)
    steps, step = np.empty((count, 3)), heading / np.linalg.norm(heading)
    for index, turn in enumerate(turns):
        step = step + turn
        steps[index] = step = step / np.sqrt(step @ step)
    steps *= flatness
    return (steps / np.linalg.norm(steps, axis=1, keepdims=True).clip(0.5)).cumsum(axis=0)


def _neighbour(points: Array, radii: Array, rng: Generator) -> tuple[Array, Array]:
    """A vessel that runs beside another, or crosses over it, with a small gap."""
    middle, own = len(points) // 2, radii * rng.uniform(0.6, 1.1)
    tangent = points[middle + 1] - points[middle]
    aside = np.cross(tangent, direction(rng))
    aside /= np.linalg.norm(aside)
    if rng.random() < 0.5:
        crossing = _walk(np.cross(aside, direction(rng)), len(points), 0, np.ones(3), rng)
        points = crossing - crossing[middle] + points[middle]
    return points + aside * (radii[middle] + own[middle] + rng.uniform(1.5, 6)), own


def _with_vessel(
    trees: Centerline, points: Array, radii: Array, gap: float, fork: int | None = None
) -> Centerline:
    """The trees with one more vessel, which stops where it comes within `gap` of another."""
    assert trees.radii is not None
    gaps = np.linalg.norm(points[:, None] - trees.points, axis=2) - radii[:, None] - trees.radii
    touching = (gaps < gap).any(axis=1)
    leaving = 0 if fork is None else int(np.argmin(touching))
    count = leaving + int(np.argmax(np.r_[touching[leaving:], True]))
    if count - leaving < 3 or (fork is not None and leaving > 2 * (trees.radii[fork] + radii[0] + 1.2)):
        return trees
    nodes = len(trees.points) + np.arange(count)
    path = nodes if fork is None else np.r_[fork, nodes]
    edges = np.r_[trees.edges, np.c_[path[:-1], path[1:]]]
    return Centerline(np.r_[trees.points, points[:count]], edges, np.r_[trees.radii, radii[:count]])
