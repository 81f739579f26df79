"""A random grid, and vessels in it. Lengths are in units of the smallest voxel size."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from centerbench import Centerline, Grid
from centerbench.geometry import voxel_size_across
from centerbench.learning import layers
from centerbench.phantoms import Anatomy, grow_network

from .chance import log_uniform
from .trees import grow_trees

SIDE = 56
KINDS = {
    "thinner than a voxel": 0.09,
    "enlarged": 0.23,
    "usual": 0.45,
    "wide": 0.04,
    "thin stack": 0.16,
    "small crop": 0.03,
}


@dataclass(frozen=True, eq=False)
class Specimen:
    vessels: Centerline
    """Round tubes, before the squash. They may reach beyond the grid."""
    radius: float
    """That of a typical vessel."""
    grid: Grid
    canvas: Grid
    """The grid with each thick slice divided into layers."""
    squash: float
    """The factor by which the image flattens the vessels along z."""
    output: Grid
    """The voxels of the image: `grid`, or for an image that was enlarged afterwards, finer ones."""

    def unsquashed(self, grid: Grid) -> Grid:
        """One of the specimen's grids, in the coordinates of `vessels`."""
        return replace(grid, affine=np.diag([1, 1, self.squash, 1]) @ grid.affine)

    @property
    def reference(self) -> Centerline:
        """The axes within the grid, with the radii of circles that have the cross-sections' areas."""
        line, taller = self.vessels, self.unsquashed(self.grid)
        indices = taller.to_index(line.points)
        squashed = replace(line, points=self.grid.to_world(indices))
        if line.radii is not None:
            scale = voxel_size_across(squashed, self.grid) / voxel_size_across(line, taller)
            squashed = replace(squashed, radii=line.radii * scale)
        inside = (indices >= -0.5) & (indices < np.subtract(self.grid.shape, 0.5))
        return squashed.select(np.asarray(inside.all(axis=1)))


@lru_cache(maxsize=1)
def grow(seed: int) -> Specimen:
    rng = np.random.default_rng([seed, 0])
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    thickness = log_uniform(rng, 1.1, 8.0) if rng.random() < 0.5 else 1.0
    side = depth = SIDE
    if kind == "thinner than a voxel":
        thickness, radius = min(thickness, 1.7) if rng.random() < 0.2 else 1.0, log_uniform(rng, 0.28, 0.7)
    elif kind == "enlarged":
        side = depth = SIDE // 2
        thin = rng.random() < 0.85
        thickness = 1.0 if thin and rng.random() < 0.8 else min(thickness, 3.5)
        radius = log_uniform(rng, 0.28, 0.7) if thin else log_uniform(rng, 0.7, 2.5)
    elif kind == "usual":
        radius = log_uniform(rng, 0.7 * thickness**0.4, 5.0)
    elif kind == "wide":
        radius = log_uniform(rng, 5, 30)
    elif kind == "thin stack":
        radius = log_uniform(rng, 1.5, 7) if rng.random() < 0.8 else log_uniform(rng, 7, 30)
        depth = int(rng.choice([4, 4, 8, 8, 16] if radius < 7 else [16, 32]))
        thickness = min(thickness, depth / 4)
    else:
        radius, side, depth, thickness = log_uniform(rng, 1, 5), 16, 16, min(thickness, 1.7)
    parts = int(layers(np.array([1, 1, thickness]))[2])
    grid = Grid((side, side, math.ceil(depth / parts)), np.diag([1, 1, thickness, 1]))
    canvas = grid.resized((side, side, grid.shape[2] * parts))
    looped = (
        kind in ("thinner than a voxel", "usual")
        and radius < 4
        and rng.random() < (0.12 if radius < 0.7 else 0.55)
    )
    flat = kind == "thin stack" or rng.random() < 0.2
    squash = log_uniform(rng, 1, 3) if flat and radius > 2 and not looped else 1.0
    output = grid.resized(tuple(2 * n for n in canvas.shape)) if kind == "enlarged" else grid
    specimen, box = (
        Specimen(Centerline(), radius, grid, canvas, squash, output),
        canvas.spacing * canvas.shape,
    )
    while len(specimen.reference.points) < 12:
        vessels = (
            _network(canvas, radius, rng) if looped else grow_trees(box * [1, 1, squash], radius, flat, rng)
        )
        vessels = _uneven(vessels, radius, rng)
        if kind == "thin stack":  # a vessel that fills the stack has its axis in it
            top = (grid.shape[2] - 1) * thickness * squash
            heights = vessels.points[:, 2].clip(0.1 * top, 0.9 * top)
            vessels = (
                replace(vessels, points=np.c_[vessels.points[:, :2], heights]) if depth < 16 else vessels
            )
        specimen = replace(specimen, vessels=vessels)
    return specimen


def _network(canvas: Grid, radius: float, rng: Generator) -> Centerline:
    """A capillary bed. Half of them avoid a large ball, which leaves empty space and vessels that end."""
    anatomy = Anatomy(
        junction_distance=float(np.clip(max(radius, 1.4) * log_uniform(rng, 5, 12), 9, 30)),
        capillary=(0.7 * max(radius, 0.8), 1.4 * max(radius, 0.8)),
        trunk=(1.8 * max(radius, 0.8), 5 * max(radius, 0.8)),
        trunk_fraction=min(radius**2 * rng.uniform(0.003, 0.03), 0.15) * (rng.random() < 0.6),
    )
    network = grow_network(anatomy, canvas, rng)
    assert network.radii is not None
    network = replace(network, radii=network.radii * min(radius / 0.8, 1))
    if rng.random() < 0.5:
        return network
    network = network.select(np.linalg.norm(network.points - rng.uniform(0, SIDE, 3), axis=1) > SIDE / 2)
    count, component = network.components()
    return network.select(np.bincount(component, minlength=count)[component] >= 8)


def _uneven(vessels: Centerline, radius: float, rng: Generator) -> Centerline:
    """The vessels with swellings, which may be as strong as an axon's beads, and small bends."""
    assert vessels.radii is not None
    size = max(radius, 1.0)
    depth, pace = (
        (rng.uniform(0, 0.2), 0.25) if rng.random() < 0.8 or radius > 3 else (rng.uniform(0.2, 0.5), 0.6)
    )
    swelling = np.sin(vessels.points @ rng.normal(0, pace / size, (3, 2))).mean(axis=1) * depth
    bends = np.sin(vessels.points @ rng.normal(0, 0.3 / size**0.5, (3, 3))) * min(size, 4) ** 0.5
    points = vessels.points + bends * max(rng.uniform(-0.6, 0.7), 0) * (radius < 6)
    return Centerline(points, vessels.edges, vessels.radii * np.exp(swelling))
