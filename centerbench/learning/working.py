"""Bringing any image to the intensities, voxel size and axis order that a network was trained at."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from centerbench.core.errors import InputError
from centerbench.core.volume import Array, Grid, Unit, Volume
from centerbench.geometry.resampling import resize

CT_WINDOW = (-300.0, 900.0)
RANGE = (-1.6, 3.2)
"""Normalised intensities lie here, with soft tissue or the background near 0."""
VOXEL_RATIOS = (0.25, 10.0)
"""Beyond these ratios of working to given voxel size, the data show vessels of another scale altogether."""


@dataclass(frozen=True)
class Working:
    """The kind of image that weights were trained on."""

    spacing: tuple[float, ...]
    """In ascending order, as the axes are when a network sees them."""
    unit: Unit
    hounsfield: bool

    @classmethod
    def of(cls, images: Iterable[Volume]) -> "Working":
        """The median voxel of these images."""
        spacings, units, kinds = zip(*((np.sort(i.spacing), i.unit, is_ct(i)) for i in images), strict=True)
        if len(set(units)) > 1:
            raise InputError(
                f"the training images mix the units {' and '.join(sorted(set(units)))}: "
                "state one spacing and unit in dataset.toml"
            )
        return cls(tuple(np.median(spacings, axis=0).tolist()), units[0], all(kinds))

    def prepare(self, image: Volume) -> Volume:
        """The normalised float32 image, in the same place in the world, on the grid that the network sees."""
        ct = is_ct(image)
        array = _window(image.array) if ct and self.hounsfield else _stretch(image)
        grid = image.grid
        if ct == self.hounsfield and image.unit == self.unit != "voxel":
            ratios = np.array(self.spacing)[np.argsort(axis_order(grid))] / grid.spacing
            if same_scale(ratios):
                ratios[np.abs(np.log(ratios)) < 0.1] = 1  # not worth the blur of interpolating
                grid = grid.resized(tuple(np.maximum(np.rint(grid.shape / ratios), 1).astype(int)))
        order = axis_order(image.grid)
        array = np.ascontiguousarray(resize(array, grid.shape).transpose(order))
        return Volume(array, grid.affine[:, [*order, 3]], image.unit)


def same_scale(ratios: Array) -> bool:
    """Whether an image is worth resampling by these ratios of working to given voxel size."""
    return bool(VOXEL_RATIOS[0] <= ratios.min() and ratios.max() <= VOXEL_RATIOS[1])


def axis_order(grid: Grid) -> Array:
    """The array axes from finest to coarsest, with equal ones left in their order."""
    return np.argsort(np.round(grid.spacing / grid.spacing.min(), 2), kind="stable")


def sample(array: Array, count: int = 1_000_000) -> Array:
    """About `count` evenly spread voxels."""
    stride = max(1, round((array.size / count) ** (1 / 3)))
    return array[::stride, ::stride, ::stride].astype(np.float32)


def is_ct(image: Volume) -> bool:
    """Only CT holds fat or air far below zero, and nothing brighter than bone in bulk."""
    low, high = np.quantile(sample(image.array), [0.005, 0.99])
    return bool(image.unit != "µm" and not image.dark and low < -80 and high < 5000)


def _window(array: Array) -> Array:
    scale = (RANGE[1] - RANGE[0]) / (CT_WINDOW[1] - CT_WINDOW[0])
    return _rescale(array, CT_WINDOW[0] - RANGE[0] / scale, scale)


def _stretch(image: Volume) -> Array:
    """Put the median at 0 and the brightest half per cent, which is vessel, above 2."""
    sign = -1.0 if image.dark else 1.0
    median, bright = np.quantile(sign * sample(image.array), [0.5, 0.995])
    if bright == median:
        bright = sign * float(image.array.min() if image.dark else image.array.max())
    return _rescale(image.array, sign * median, 2 * sign / ((bright - median) or 1))


def _rescale(array: Array, zero: float, scale: float) -> Array:
    scaled = np.subtract(array, zero, dtype=np.float32)
    scaled *= scale
    if not np.isfinite(scaled).all():
        raise InputError("the image holds NaN or infinite values: replace them with its background value")
    return np.clip(scaled, *RANGE, out=scaled)
