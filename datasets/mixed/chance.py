"""Random numbers and random fields. Lengths are in units of the smallest voxel size."""

import numpy as np
from numpy.random import Generator

from centerbench import Array, Grid


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sometimes(rng: Generator, chance: float, most: float) -> float:
    """A factor that is 1, or by `chance` up to `most`."""
    return log_uniform(rng, 1, most) if rng.random() < chance else 1.0


def direction(rng: Generator) -> Array:
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def smooth_field(grid: Grid, sigma: float, rng: Generator) -> Array:
    """White noise after a Gaussian blur of `sigma`, scaled to a variance of 1."""
    bases = []
    for size, step in zip(grid.shape, grid.spacing, strict=True):
        knots = np.arange(-2 * sigma, size * step + 3 * sigma, sigma) - rng.uniform(0, sigma)
        basis = np.exp(-(((np.arange(size)[:, None] * step - knots) / sigma) ** 2) / 2)
        bases.append((basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32))
    field = rng.standard_normal([basis.shape[1] for basis in bases], np.float32)
    for basis in bases:
        field = np.tensordot(field, basis, (0, 1))
    return field


def streaky_field(grid: Grid, across: float, along: float, rng: Generator) -> Array:
    """White noise that is blurred more along one random direction than across it, with a variance of 1."""
    from scipy import fft

    (x, y, z), (dx, dy, dz), heading = grid.shape, grid.spacing, direction(rng)
    waves = np.ix_(fft.fftfreq(x, dx), fft.fftfreq(y, dy), fft.rfftfreq(z, dz))
    parallel = sum(wave * part for wave, part in zip(waves, heading, strict=True))
    exponent = across**2 * sum(wave**2 for wave in waves) + (along**2 - across**2) * parallel**2
    spectrum = fft.rfftn(rng.standard_normal(grid.shape, np.float32))
    field = fft.irfftn(spectrum * np.exp(-2 * np.pi**2 * exponent).astype(np.float32), grid.shape)
    return (field - field.mean()) / field.std()


def depth_field(grid: Grid, rng: Generator) -> Array:
    """About the signed distance to a curved surface through the volume, which may follow one of its faces."""
    normal = direction(rng) if rng.random() < 0.75 else np.eye(3)[rng.integers(3)]
    axes = zip(grid.shape, grid.spacing, strict=True)
    offsets = np.ix_(
        *((np.arange(n, dtype=np.float32) - n * rng.uniform(0.2, 0.8)) * float(d) for n, d in axes)
    )
    height = sum(offset * float(part) for offset, part in zip(offsets, normal, strict=True))
    radius, wavelength = log_uniform(rng, 14, 600), log_uniform(rng, 4, 25)
    depth = radius - np.sqrt(np.abs(sum(offset**2 for offset in offsets) + 2 * radius * height + radius**2))
    return depth + max(rng.uniform(-0.1, 0.35), 0) * wavelength * smooth_field(grid, wavelength, rng)
