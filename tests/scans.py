"""Images of straight tubes whose axes and radii are known."""

from functools import cache

import numpy as np
from scipy import ndimage

import centerbench
from centerbench import Centerline, Grid, Volume
from centerbench.metrics.overlap import length_scores
from centerbench.phantoms import occupancy


@cache
def tracer(name="tracer"):
    return centerbench.load_method(name)


def straight(*tubes):
    """A graph of tubes, each a start, an end and a radius."""
    return Centerline.concatenate([Centerline([a, b], [[0, 1]], [r, r], unit="µm") for a, b, r in tubes])


def scan(axes, size, thickness=1, noise=50, seed=0):
    """A box of `size` µm with slices `thickness` apart: vessels of 1,200 on 200, blurred by 0.6 µm."""
    fine = ndimage.gaussian_filter(occupancy(axes, Grid(size)), 0.6)
    slices = ndimage.uniform_filter1d(fine, thickness, axis=2)[:, :, ::thickness]
    array = 200 + 1000 * slices + np.random.default_rng(seed).normal(0, noise, slices.shape)
    return Volume(array.astype(np.float32), np.diag([1, 1, thickness, 1]), "µm")


def sizes(line, image):
    return centerbench.measures(line, image.grid)


def length_f1(line, other, tolerance=1.0):
    return length_scores(line, other, tolerance=tolerance)["length_f1"]
