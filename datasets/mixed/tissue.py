"""What is not vessel: organs, sheets, bone, cells, fibres and stripes. A vessel's contrast is about 1."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from centerbench import Array, Centerline, Grid
from centerbench.phantoms import occupancy

from .chance import depth_field, log_uniform, smooth_field, streaky_field


def tissue(grid: Grid, busy: float, deep: bool, rng: Generator) -> Array:
    """Uneven light and texture, and each kind of structure by its chance times `busy`.

    Only a `deep` volume has those that are made of surfaces.
    """
    array = log_uniform(rng, 0.01, 0.4) * smooth_field(grid, rng.uniform(10, 30), rng)
    array += log_uniform(rng, 0.003, 0.14) * smooth_field(grid, log_uniform(rng, 1, 5), rng)
    for paint, chance in _STRUCTURES.items():
        if rng.random() < chance * busy and (deep or paint not in (_sheets, _folds, _bone, _slab)):
            array += paint(grid, rng)
    return array


def body(grid: Grid, rng: Generator) -> tuple[Array, Array]:
    """The depth under the skin of a body in air, and its brightness: layers of fat and bone, then tissue."""
    depth = depth_field(grid, rng) + rng.uniform(0, 12)
    array, level = np.zeros(grid.shape, np.float32), 0.0
    skin = depth
    for brightness in [rng.uniform(0.5, 1.6), rng.uniform(0.1, 0.5), rng.uniform(0.3, 1.5), 0.3][
        : rng.integers(5)
    ]:
        array += (brightness - level) * _step(depth)
        thickness = log_uniform(rng, 0.8, 4)
        depth = depth - thickness * np.exp(rng.uniform(0.1, 0.5) * smooth_field(grid, rng.uniform(2, 8), rng))
        level = brightness
    array *= np.exp(rng.uniform(0, 0.25) * smooth_field(grid, log_uniform(rng, 0.8, 3), rng))
    inner = _step(depth)
    return skin, array * (1 - inner) + inner


def _step(depth: Array, width: float = 1.0) -> Array:
    return np.clip(0.5 + depth / width, 0, 1)


def _patch(grid: Grid, rng: Generator) -> Array | float:
    """Where a texture lies: everywhere, or on one side of a surface."""
    return 1.0 if rng.random() < 0.4 else _step(depth_field(grid, rng), log_uniform(rng, 1, 15))


def _cells(grid: Grid, rng: Generator) -> Array:
    """Scattered or crowded cells, solid or with a stained membrane."""
    largest = log_uniform(rng, 0.8, 7)
    count = round(log_uniform(rng, 3, min(1500, 6000 / largest**2.5)))
    centres, radii = (
        grid.to_world(rng.uniform(0, grid.shape, (count, 3))),
        rng.uniform(0.5, 1, count) * largest,
    )
    array = occupancy(Centerline(centres, radii=radii), grid)
    if largest > 3 and rng.random() < 0.3:
        array -= rng.uniform(0.5, 1) * occupancy(Centerline(centres, radii=radii - 1.2), grid)
    brightness = log_uniform(rng, 0.2, 2.5 if count < 100 else 0.9) * (1 if rng.random() < 0.8 else -0.5)
    return brightness * array * np.exp(0.4 * smooth_field(grid, 3, rng)) * _patch(grid, rng)


def _masses(grid: Grid, rng: Generator) -> Array:
    """Organs or leaks, with sharp or soft edges, which may be smooth or ragged."""
    size = rng.uniform(7, 20)
    depth = size * (smooth_field(grid, size, rng) - rng.uniform(0, 1.2))
    depth += max(rng.uniform(-2, 2), 0) * smooth_field(grid, rng.uniform(1.5, 4), rng)
    return log_uniform(rng, 0.2, 3) * rng.choice([1, 1, -1]) * _step(depth, log_uniform(rng, 1, 8))


def _slab(grid: Grid, rng: Generator) -> Array:
    """One edge, or a slab with two."""
    depth = depth_field(grid, rng)
    array = _step(depth) - _step(depth - log_uniform(rng, 4, 80))
    return log_uniform(rng, 0.3, 8) * rng.choice([1, 1, -1]) * array


def _sheets(grid: Grid, rng: Generator) -> Array:
    """Thin membranes, which may be mottled and may end."""
    array = np.zeros(grid.shape, np.float32)
    for _ in range(rng.integers(1, 4)):
        sheet = _step(log_uniform(rng, 0.4, 2.5) - np.abs(depth_field(grid, rng)))
        mottling = np.exp(rng.uniform(0, 0.35) * smooth_field(grid, log_uniform(rng, 1, 8), rng))
        array += log_uniform(rng, 0.3, 2.5) * rng.choice([1, 1, 1, -1]) * sheet * mottling * _patch(grid, rng)
    return array


def _folds(grid: Grid, rng: Generator) -> Array:
    """Folded tissue with dark clefts, as in a brain."""
    size = log_uniform(rng, 2, 7)
    distance = size * np.abs(smooth_field(grid, size, rng))
    width = rng.uniform(0.2, 1) * np.exp(0.6 * smooth_field(grid, 1.5 * size, rng))
    clefts = np.exp(-((distance / width) ** 2))
    return -log_uniform(rng, 0.2, 1.8) * (clefts + rng.uniform(0, 0.4) * _step(size / 2 - distance, 2))


def _bone(grid: Grid, rng: Generator) -> Array:
    """A bright shell around a sponge of plates. With no shell, it is the walls between packed cells."""
    size, depth = log_uniform(rng, 2, 6), depth_field(grid, rng)
    plates = _step(rng.uniform(0.3, 1) - size * np.abs(smooth_field(grid, size, rng)))
    shell = _step(rng.uniform(-1, 4) - depth)
    return log_uniform(rng, 0.3, 3) * _step(depth) * np.maximum(shell, rng.uniform(0.2, 0.8) * plates)


def _fibres(grid: Grid, rng: Generator) -> Array:
    """The grain of muscle or white matter."""
    across = log_uniform(rng, 0.6, 2.5)
    return (
        log_uniform(rng, 0.04, 0.25)
        * streaky_field(grid, across, across * rng.uniform(2, 8), rng)
        * _patch(grid, rng)
    )


def stripes(grid: Grid, rng: Generator) -> Array:
    """Slices of uneven brightness, and stripes and scratches that each lie in one slice."""
    x, y, z = grid.shape
    array = np.zeros(grid.shape, np.float32) + rng.uniform(0.02, 0.2) * rng.standard_normal(z, np.float32)
    columns = np.arange(x)[:, None] + np.zeros(y)
    if rng.random() < 0.3:  # the rings of tomography
        columns = np.hypot(columns - rng.uniform(-100, 150), np.arange(y) - rng.uniform(-100, 150))
        columns -= columns.min()
    errors = rng.standard_t(4, (int(columns.max()) + 1, z if rng.random() < 0.6 else 1))
    array += rng.uniform(0.02, 0.15) * errors[columns.astype(int)]
    for _ in range(rng.integers(14)):
        across = (np.arange(x)[:, None] - rng.uniform(0, x)) / rng.uniform(0.7, 3)
        along = (np.arange(y) - rng.uniform(0, y)) / rng.uniform(20, 80)
        array[:, :, rng.integers(z)] += rng.uniform(0.2, 1.0) * np.exp(-(across**2) / 2 - along**4)
    return array


_STRUCTURES: dict[Callable[[Grid, Generator], Array], float] = {
    _cells: 0.25,
    _masses: 0.2,
    _slab: 0.1,
    _sheets: 0.12,
    _folds: 0.12,
    _bone: 0.07,
    _fibres: 0.1,
}
