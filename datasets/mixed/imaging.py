"""One random microscope or scanner for each seed. A typical vessel has a contrast of 1."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from centerbench import Array, Centerline, Grid, Volume
from centerbench.filters import resize
from centerbench.geometry import tube_distance
from centerbench.phantoms import blurred, interpolated, occupancy

from .chance import log_uniform, smooth_field, sometimes
from .tissue import body, stripes, tissue
from .vessels import Specimen

THINNEST = 0.5
"""A thinner vessel is painted with this radius, and dimmer in proportion to its cross-section."""


def image(specimen: Specimen, seed: int, *, with_vessels: bool = True) -> Volume:
    rng = np.random.default_rng([seed, 1])
    canvas, thin, slices = specimen.canvas, specimen.radius < 0.7, specimen.grid.spacing[2]
    blur = rng.uniform(0.05, 0.55) if thin else log_uniform(rng, 0.3, 1.6 if rng.random() < 0.7 else 2.8)
    sigmas = (
        blur,
        blur,
        min(blur * (1 if thin else slices**0.5 * sometimes(rng, 0.5, 3.5)), 2 + specimen.radius),
    )
    vessels = blurred(_vessels(specimen, rng), canvas, sigmas)
    on_axis = (
        np.rint(canvas.to_index(specimen.reference.points)).astype(int).clip(0, np.subtract(canvas.shape, 1))
    )
    walls = np.quantile(vessels[vessels > 0.05 * vessels.max()], 0.6)
    vessels /= max(np.median(vessels[tuple(on_axis.T)]), 0 if thin else walls, 1e-3 * vessels.max())
    if not with_vessels:  # dark tubes are no vessels in an image of bright ones
        vessels *= -1 if rng.random() < 0.25 else 0
    haze = max(rng.uniform(-1, 1.2), 0) * blurred(vessels.clip(-2, 2), canvas, log_uniform(rng, 2, 7))
    busy = rng.choice([0, 1, 1, 1, 2]) if with_vessels else rng.choice([0, 0, 1, 2, 3])
    deep = canvas.shape[2] > 8  # in a thinner stack, a sheet and a vessel look alike
    around = tissue(canvas, busy, deep, rng) * (1 if busy or rng.random() < 0.6 else 0)
    if deep and rng.random() < (0.55 if thin else 0.1):
        depth, brightness = body(canvas, rng)
        if rng.random() < 0.5:
            around = around * np.clip(depth / 3, 0, 1)
        around = around + log_uniform(rng, 1, 6) * brightness
    around = blurred(around, canvas, sigmas)
    if rng.random() < 0.5:  # blood takes the place of the tissue's finer structure
        around += vessels.clip(0, 1) * (blurred(around, canvas, 2.0) - around)
    array = _sliced(vessels + haze + around, specimen.grid, rng)
    if deep and rng.random() < 0.14:  # they arise after the optics, so nothing blurs them
        array += stripes(specimen.grid, rng)
    array = _recorded(array, specimen, 0.12 if with_vessels else 0.4, rng)
    array = resize(_digitised(array, specimen.grid, rng), specimen.output.shape)
    dark = bool(rng.random() < 0.3)
    return Volume((100 - array if dark else array).astype(np.float32), specimen.output.affine, dark=dark)


def _vessels(specimen: Specimen, rng: Generator) -> Array:
    canvas, line = specimen.unsquashed(specimen.canvas), specimen.vessels
    assert line.radii is not None
    radii, line = line.radii, replace(line, radii=line.radii.clip(THINNEST))
    if specimen.radius > 1.5 and rng.random() < 0.25:  # a stained wall around a dim lumen
        wall = rng.uniform(0.7, 1.5)
        distance = tube_distance(line, canvas, 3.0)
        lining = np.exp(-(((distance + 0.8 * wall) / wall) ** 2))
        array = np.maximum(lining, (distance < -wall) * np.float32(max(rng.uniform(-0.5, 0.6), 0)))
    else:
        brightness = np.minimum(radii / THINNEST, 1) ** 2 * radii ** max(rng.uniform(-0.7, 1), 0)
        # Voxels that sample points, and do not average, show a thin vessel as a row of dots.
        array = _shaded(line, brightness, canvas, sometimes(rng, 0.7, 3) if specimen.radius < 0.7 else 1)
    if rng.random() < 0.35:  # blood cells, or uneven staining
        size = log_uniform(rng, 0.8, 3)
        array = array * np.exp(rng.uniform(0.1, 0.55) * smooth_field(canvas, size, rng))
    if specimen.radius > 2 and rng.random() < 0.2:  # blood shades what lies under it
        array = array * np.exp(-array.cumsum(axis=2) / array.max() * rng.uniform(0.1, 0.6) / specimen.radius)
    if specimen.radius > 1.5 and rng.random() < 0.15:  # a rough or flattened surface
        size = specimen.radius * rng.uniform(0.6, 2)
        shifts = [0.2 * specimen.radius * smooth_field(canvas, size, rng) for _ in range(3)]
        array = _warped(array, np.array(shifts) / canvas.spacing[:, None, None, None])
    return array * np.exp(max(rng.uniform(-0.1, 0.55), 0) * smooth_field(canvas, rng.uniform(6, 25), rng))


def _shaded(line: Centerline, brightness: Array, canvas: Grid, sharpness: float) -> Array:
    """Solid tubes with a brightness for each node, to the nearest factor of 1.4."""
    levels = np.rint(2 * np.log2(brightness))
    array = np.zeros(canvas.shape, np.float32)
    for level in np.unique(levels):
        nodes = levels == level
        nodes[line.edges[levels[line.edges].min(axis=1) == level]] = True
        own = line.select(nodes)
        array = np.maximum(array, float(2 ** (level / 2)) * occupancy(own, canvas) ** sharpness)
    return array


def _warped(array: Array, shifts: Array) -> Array:
    from scipy.ndimage import map_coordinates

    return map_coordinates(array, np.indices(array.shape) + shifts, order=1, mode="nearest")


def _sliced(array: Array, grid: Grid, rng: Generator) -> Array:
    """Each slice as the mean of its layers, or as its middle with gaps between slices."""
    layers = array.reshape(*grid.shape, -1)
    count = layers.shape[3]
    return (layers if rng.random() < 0.6 else layers[..., (count - 1) // 2 : count // 2 + 1]).mean(axis=3)


def _recorded(array: Array, specimen: Specimen, skewed: float, rng: Generator) -> Array:
    """The specimen with noise, which by the chance `skewed` has a long tail. It may be sampled coarsely."""
    grid, stride = specimen.grid, np.ones(3, int)
    if specimen.radius > 1.5 and grid.spacing[2] < 2 and min(grid.shape) > 32 and rng.random() < 0.3:
        stride[:] = 2, 2, max(1, round(rng.uniform(2, 8) / grid.spacing[2]))
        array = np.pad(blurred(array, grid, stride * grid.spacing / 3), [(0, n) for n in stride], "edge")
        array = array[:: stride[0], :: stride[1], :: stride[2]]
    grain = max(rng.uniform(-1.2, 1.6), 0) * (0.5 if specimen.radius < 0.7 else 1)
    sigmas = grain, grain, grain / grid.spacing[2] if rng.random() < 0.7 else 0
    tail = log_uniform(rng, 0.05, 4) if rng.random() < skewed else None
    noise = (
        rng.standard_gamma(tail, array.shape, np.float32) - tail
        if tail
        else rng.standard_normal(array.shape, np.float32)
    )
    noise = blurred(noise, Grid(array.shape), sigmas)
    least = 0.08 if specimen.radius < 0.7 and rng.random() < 0.7 else 0.012
    level = log_uniform(rng, least, 0.38 - 0.12 * grain) * (rng.random() < 0.96) * min(tail or 1, 1) ** 0.4
    calm = sometimes(rng, 0.3, 12)  # how much less noisy than a vessel a dark background is
    level *= np.sqrt(calm**-2 + max(rng.uniform(-1, 2), calm > 1) * (array - np.median(array)).clip(0, 4))
    if rng.random() < 0.1:  # few photons, on a background that may give almost none
        photons, darkness = log_uniform(rng, 4, 80), log_uniform(rng, 0.01, 4)
        rates = (array - np.quantile(array, rng.uniform(0.05, 0.8))).clip(0) * photons + darkness
        array, level = (rng.poisson(rates) / photons).astype(np.float32), level * 0.2 * (rng.random() < 0.5)
    return interpolated(array + level * noise / noise.std(), grid.shape, 1 / stride)


def _digitised(array: Array, grid: Grid, rng: Generator) -> Array:
    """What a detector and later processing do: saturation, a black level, few grey values, and cut edges."""
    dim, background, bright = np.quantile(array, [0.16, 0.5, 0.8]).tolist()  # neither cut hides all vessels
    if rng.random() < 0.2:
        array = array.clip(max=max(background + rng.uniform(0.6, 1.6), bright + 0.5))
    if rng.random() < 0.22:
        array = (array - min(background + rng.uniform(-0.5, 3.5) * (background - dim), dim + 0.55)).clip(0)
    if rng.random() < 0.3:
        step = log_uniform(rng, 0.005, 0.2)
        array = np.rint(array / step) * step
    if rng.random() < 0.06:
        array = np.where(
            rng.random(array.shape) < log_uniform(rng, 1e-4, 1e-2), array + log_uniform(rng, 0.5, 5), array
        )
    if rng.random() < 0.08:  # smoothed for display, or against noise
        array = blurred(array, grid, rng.uniform(0.5, 1))
    return array
