"""Bringing any image to the intensities, voxel size and axis order that a network was trained at."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from centerbench.core import Array, Centerline, Grid, InputError, Mask, Unit, Volume
from centerbench.filters.resampling import resize
from centerbench.learning.pose import Axes, has_fixed_pose, world_axes
from centerbench.learning.tiling import TILE_SIZE, TILE_STRIDE

CT_WINDOW = (-300.0, 900.0)
INTENSITY_RANGE = (-1.6, 3.2)
"""The least and greatest normalised intensity. Soft tissue or the background lies near 0."""
VOXEL_RATIOS = (0.25, 10.0)
"""Beyond these ratios of trained to given voxel size, the data show vessels of another scale altogether."""
WIDEST = 0.99
"""The quantile of the diameters, by length, that stands for the widest vessels."""
PATCH_DIAMETERS = 3
"""A patch lies up to a third of its side off a vessel's axis, and should still hold its whole width."""
LEAST_VIEW = 24
"""The least side of a patch in the image's own voxels, so that a finer grid does not cost its context."""
THICKEST_LAYER = 1.75
"""With `any_scale`, a voxel is divided until no side is more than this many times its shortest."""


@dataclass(frozen=True)
class Preprocessing:
    """How images are prepared for a network: the intensities, voxel size and axes that it was trained at.

    Training derives it from the training cases, and stores it with the weights.

    Parameters
    ----------
    spacing
        The training images' voxel size, in ascending order, as the axes are when a network sees them.
    unit
        The unit of `spacing`.
    hounsfield
        Whether the training images were CT, so that a CT is normalised by a fixed window.
    refinement
        Into how many parts a voxel of `spacing` is divided along each axis before a network sees it.
    patch_side
        In the voxels that a network sees, the smallest training patch that holds the widest vessels.
    pose
        The world axes that the network's axes follow, if the training images had one pose.
    local
        Whether intensities are `filters.local_contrast`, and not `normalised` by a window or the histogram.
    any_scale
        Whether images keep their voxel size, whatever `spacing` is. Thick slices are divided into layers.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Volume
    >>> from centerbench.learning import Preprocessing
    >>> coarse = Volume(np.zeros((8, 8, 8)), np.diag([2, 2, 2, 1]), "µm")
    >>> fine = Volume(np.zeros((20, 20, 40)), np.eye(4), "µm")
    >>> Preprocessing.of([coarse]).prepare(fine).array.shape
    (10, 10, 20)
    """

    spacing: tuple[float, ...]
    unit: Unit
    hounsfield: bool
    refinement: tuple[int, ...] = (1, 1, 1)
    patch_side: int = 0
    pose: Axes = ()
    local: bool = False
    any_scale: bool = False

    def __post_init__(self) -> None:
        for name in ("spacing", "refinement", "pose"):  # JSON gives lists
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @classmethod
    def of(cls, images: Iterable[Volume]) -> "Preprocessing":
        """The preprocessing that brings an image to the median voxel size of these."""
        spacings, units, kinds = zip(*((np.sort(i.spacing), i.unit, is_ct(i)) for i in images), strict=True)
        if len(set(units)) > 1:
            raise InputError(
                f"the training images mix the units {' and '.join(sorted(set(units)))}: "
                "state one spacing and unit in dataset.toml"
            )
        return cls(tuple(np.median(spacings, axis=0).tolist()), units[0], all(kinds))

    def fitted_to(self, references: Iterable[Centerline]) -> "Preprocessing":
        """A copy with a voxel that is fine enough for these vessels, and a patch that is wide enough.

        Each voxel side that is longer than the vessels' median diameter is halved. Such thin vessels are
        faint, so unless the images are CT, their contrast is then local. References with no radii change
        nothing.
        """
        sized = [(r.radii[r.edges].sum(axis=1), r.edge_lengths) for r in references if r.radii is not None]
        if not any(lengths.any() for _, lengths in sized):
            return self
        diameters, lengths = map(np.concatenate, zip(*sized, strict=True))
        median, widest = np.quantile(diameters, [0.5, WIDEST], weights=lengths, method="inverted_cdf")
        fine = replace(self, refinement=tuple(2 if side > 1.001 * median else 1 for side in self.spacing))
        fine = replace(fine, local=max(fine.refinement) > 1 and not self.hounsfield)
        side = max(PATCH_DIAMETERS * widest, LEAST_VIEW * self.spacing[0]) / fine.voxel.min()
        return replace(fine, patch_side=min(math.ceil(round(side / TILE_STRIDE, 6)) * TILE_STRIDE, TILE_SIZE))

    def posed_as(self, grids: Sequence[Grid], references: Sequence[Centerline]) -> "Preprocessing":
        """A copy with the pose of the first of these images, if their vessels show that they share one."""
        if not has_fixed_pose(grids, references):
            return self
        order, _ = self.arrangement(grids[0])
        return replace(self, pose=tuple(np.take(world_axes(grids[0]), order).tolist()))

    def arrangement(self, grid: Grid) -> tuple[Array, tuple[int, ...]]:
        """The order in which a network sees an image's axes, and which of the reordered ones are reversed."""
        if self.any_scale:
            return np.arange(3), ()
        if not self.pose or not (own := world_axes(grid)):
            # From finest to coarsest, with equal ones left in their order.
            return np.argsort(np.round(grid.spacing / grid.spacing.min(), 2), kind="stable"), ()
        order = np.argsort(np.abs(own))[np.abs(self.pose) - 1]
        return order, tuple(np.flatnonzero(np.take(own, order) != self.pose).tolist())

    @property
    def voxel(self) -> Array:
        """The size of the voxel that a network sees."""
        return np.divide(self.spacing, self.refinement)

    def is_comparable(self, grid: Grid) -> bool:
        """Whether a grid has the training images' unit, and a voxel size near enough to resample."""
        ratios = np.array(self.spacing) / grid.spacing[self.arrangement(grid)[0]]
        return bool(
            grid.unit == self.unit and VOXEL_RATIOS[0] <= ratios.min() and ratios.max() <= VOXEL_RATIOS[1]
        )

    def prepare(self, image: Volume) -> Volume:
        """The normalised float32 image, in the same place in the world, on the grid that the network sees."""
        if self.any_scale:
            grid = image.grid.resized(tuple(np.multiply(image.array.shape, layers(image.spacing))))
            return Volume.on(grid, _contrast(resize(image.array, grid.shape), image.dark))
        ct = is_ct(image)
        if self.local:
            array = np.arcsinh(_contrast(image.array, image.dark) / 2).clip(*INTENSITY_RANGE)
        else:
            array = normalised(image, hounsfield=ct and self.hounsfield)
        order, reversed_axes = self.arrangement(image.grid)
        comparable = ct == self.hounsfield and self.unit != "voxel" and self.is_comparable(image.grid)
        ratios = (self.spacing / image.spacing[order] if comparable else np.ones(3)) / self.refinement
        ratios = ratios[np.argsort(order)]
        ratios[np.abs(np.log(ratios)) < 0.1] = 1  # not worth the blur of interpolating
        grid = image.grid.resized(tuple(np.maximum(np.rint(array.shape / ratios), 1).astype(int)))
        array = np.flip(resize(array, grid.shape).transpose(order), reversed_axes)
        affine = grid.affine[:, [*order, 3]]
        for axis in reversed_axes:
            affine[:, 3] += affine[:, axis] * (array.shape[axis] - 1)
            affine[:, axis] *= -1
        return Volume(np.ascontiguousarray(array), affine, image.unit)

    def restore(self, mask: Mask, grid: Grid) -> Mask:
        """Bring a mask from the prepared image's grid back to `grid`, that of the image."""
        order, reversed_axes = self.arrangement(grid)
        array = resize(np.flip(mask.array, reversed_axes).transpose(np.argsort(order)), grid.shape) > 0.5
        if max(self.refinement) > 1:  # vessels thinner than a voxel fill none, so their axes are drawn in
            from centerbench.geometry import draw_array
            from centerbench.morphology import thin_centerline

            array |= draw_array(thin_centerline(mask), grid)
        return Mask.on(grid, array)


def layers(spacing: Array) -> Array:
    """Into how many parts a voxel is divided along each axis, so that it is nearly a cube.

    Parameters
    ----------
    spacing
        The voxel size along the three axes.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench.learning import layers
    >>> layers(np.array([1, 1, 5])).tolist()
    [1, 1, 3]
    """
    return np.ceil(spacing / spacing.min() / THICKEST_LAYER - 1e-6).astype(int)


def _contrast(array: Array, dark: bool) -> Array:
    from centerbench.filters import local_contrast

    contrast = local_contrast(array)
    return np.negative(contrast, out=contrast) if dark else contrast


def sample_voxels(array: Array, count: int = 1_000_000) -> Array:
    """Take evenly spread voxels of a volume, to estimate its quantiles quickly.

    Parameters
    ----------
    array
        The (X, Y, Z) voxels.
    count : int, optional
        About how many voxels to take.

    Returns
    -------
    ndarray
        Every n-th voxel along each axis, as float32.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench.learning import sample_voxels
    >>> sample_voxels(np.zeros((40, 40, 40)), 1000).shape
    (10, 10, 10)
    """
    stride = max(1, round((array.size / count) ** (1 / 3)))
    return array[::stride, ::stride, ::stride].astype(np.float32)


def is_ct(image: Volume) -> bool:
    """Tell whether an image is in Hounsfield units.

    Only CT holds fat or air far below zero, and nothing brighter than bone in bulk.

    Parameters
    ----------
    image
        The image, with the values that its file gives.

    Returns
    -------
    bool

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Volume
    >>> from centerbench.learning import is_ct
    >>> is_ct(Volume(np.array([[[-1000, 40, 400]]]), unit="mm"))
    True
    """
    low, high = np.quantile(sample_voxels(image.array), [0.005, 0.99])
    return bool(image.unit != "µm" and not image.dark and low < -80 and high < 5000)


def normalised(image: Volume, *, hounsfield: bool) -> Array:
    """Scale and clip an image's intensities as the learned methods do.

    Parameters
    ----------
    image
        The image, with the values that its file gives.
    hounsfield : bool
        If true, −300 to 900 HU fill the range. Otherwise the median goes to 0 and the 99.5th percentile to 2.

    Returns
    -------
    (X, Y, Z) ndarray
        Float32 intensities from −1.6 to 3.2, in which vessels are bright.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Volume
    >>> from centerbench.learning import normalised
    >>> normalised(Volume(np.array([[[-1000, 100, 350]]])), hounsfield=True).round(2) + 0
    array([[[-1.6,  0. ,  1. ]]], dtype=float32)
    """
    if hounsfield:
        scale = (INTENSITY_RANGE[1] - INTENSITY_RANGE[0]) / (CT_WINDOW[1] - CT_WINDOW[0])
        return _rescale(image.array, CT_WINDOW[0] - INTENSITY_RANGE[0] / scale, scale)
    sign = -1.0 if image.dark else 1.0
    median, bright = np.quantile(sign * sample_voxels(image.array), [0.5, 0.995])
    if bright == median:
        bright = sign * float(image.array.min() if image.dark else image.array.max())
    return _rescale(image.array, sign * median, 2 * sign / ((bright - median) or 1))


def _rescale(array: Array, zero: float, scale: float) -> Array:
    scaled = np.subtract(array, zero, dtype=np.float32)
    scaled *= scale
    if not np.isfinite(scaled).all():
        raise InputError("the image holds NaN or infinite values: replace them with its background value")
    return np.clip(scaled, *INTENSITY_RANGE, out=scaled)
