"""Preprocessed training cases, and the patches cut from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from centerbench.core import Array, Case, Centerline, Grid, InputError, Mask
from centerbench.filters.resampling import resize
from centerbench.geometry import draw_array, tube_mask, voxel_size_across
from centerbench.geometry.regions import graph_within
from centerbench.learning.preprocessing import Preprocessing
from centerbench.learning.tiling import box_slices, padded, within_box

_TRIES = 200


@dataclass(frozen=True, eq=False)
class TrainingExample:
    """A preprocessed image with its answer, both in array indices: a whole case, or a patch of one.

    `Network.patch` is given a whole case, and `Network.loss` a list of patches.

    Parameters
    ----------
    image
        The (X, Y, Z) normalised intensities, as float32. Whole cases for `any_scale` are float16.
    target
        (X, Y, Z) booleans: the centerline's voxels, or the mask's for a network that learns masks.
    line
        The centerline, with edges of a voxel at most and radii in the finest voxel size. Empty for masks.
    region
        The voxels whose answer is known, if not all. `target` and `line` hold nothing outside them.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Centerline
    >>> from centerbench.learning import TrainingExample
    >>> image = np.zeros((40, 40, 20), np.float32)
    >>> TrainingExample(image, image > 0, Centerline()).crop(np.array([20, 20, 10]), 32)
    TrainingExample(32×32×24, 0 target voxels)
    """

    image: Array
    target: Array
    line: Centerline
    region: Array | None = None

    def __repr__(self) -> str:
        return f"TrainingExample({'×'.join(map(str, self.image.shape))}, {len(self._marked)} target voxels)"

    @classmethod
    def of(cls, case: Case, preprocessing: Preprocessing, *, learns_masks: bool) -> "TrainingExample":
        """Load and preprocess a case, and then free the memory that the case held."""
        if case.image is None:
            raise InputError(f"case {case.id} cannot be trained on: it has no image")
        image = preprocessing.prepare(case.image)
        order, reversed_axes = preprocessing.arrangement(case.image.grid)

        def resampled(mask: Mask) -> Array:
            return resize(np.flip(mask.array.transpose(order), reversed_axes), image.array.shape) > 0.5

        line = Centerline()
        if learns_masks and case.mask:
            target = resampled(case.mask)
        elif case.reference is None or (learns_masks and case.reference.radii is None):
            answer = "a mask, or a centerline with radii" if learns_masks else "a centerline or a mask"
            raise InputError(f"case {case.id} cannot be trained on: it needs {answer}")
        else:
            reference = graph_within(case.reference, case.region) if case.region else case.reference
            target = (
                tube_mask(reference, image.grid).array if learns_masks else draw_array(reference, image.grid)
            )
            line = line if learns_masks else _dense(reference, image.grid, preprocessing.any_scale)
        region = None if case.region is None else resampled(case.region)
        case.release()
        array = (
            image.array.astype(np.float16) if preprocessing.any_scale else image.array
        )  # so more cases fit
        return cls(array, target if region is None else target & region, line, region)

    def crop(self, centre: Array, side: int) -> "TrainingExample":
        """A cube about `centre`, moved and cut to lie inside the image, then padded to suit the networks."""
        size = np.minimum(side, self.image.shape)
        low = np.clip(centre - size // 2, 0, self.image.shape - size)
        line = self.line.select(within_box(self.line.points, low, low + size))
        return self._changed(
            lambda array: padded(array[box_slices(low, low + size)]), line, line.points - low
        )

    def turned(self, order: Array, flips: Array) -> "TrainingExample":
        """A copy with the axes in another order, and then those marked in `flips` reversed."""
        points, axes = self.line.points[:, order], tuple(np.flatnonzero(flips).tolist())
        points = np.where(flips, np.array(self.image.shape)[order] - 1 - points, points)
        return self._changed(lambda array: np.flip(array.transpose(order), axes).copy(), self.line, points)

    def blanked(self) -> "TrainingExample":
        """A copy with plain background outside the region, for a loss that cannot leave single voxels out."""
        return self if self.region is None else replace(self, image=self.image * self.region)

    def random_voxel(self, rng: np.random.Generator) -> Array:
        """A random voxel of the region, which is by default the whole image."""
        for _ in range(_TRIES):
            voxel = rng.integers(self.image.shape)
            if self.region is None or self.region[tuple(voxel)]:
                return voxel
        return self.vessel_voxel(rng)

    def vessel_voxel(self, rng: np.random.Generator) -> Array:
        """A random voxel of the target, or the image's centre if there is none."""
        if not len(self._marked):
            return np.array(self.image.shape) // 2
        return np.array(np.unravel_index(rng.choice(self._marked), self.target.shape))

    def _changed(
        self, change: Callable[[Array], Array], line: Centerline, points: Array
    ) -> "TrainingExample":
        region = None if self.region is None else change(self.region)
        return TrainingExample(change(self.image), change(self.target), replace(line, points=points), region)

    @cached_property
    def _marked(self) -> Array:
        return np.flatnonzero(self.target)


def augmented(
    patch: TrainingExample, preprocessing: Preprocessing, rng: np.random.Generator
) -> TrainingExample:
    """Flip, swap axes of about equal spacing, and change contrast and brightness a little.

    Anatomy in a fixed pose is only mirrored between left and right.
    """
    spacing = np.array(preprocessing.spacing)
    unlike = (spacing[1:] > 1.2 * spacing[:-1]) | (np.diff(preprocessing.refinement) != 0)
    unlike |= bool(preprocessing.pose)
    order = np.lexsort([rng.random(3), np.cumsum(np.r_[0, unlike])])
    free = np.abs(preprocessing.pose) == 1 if preprocessing.pose else True
    patch = patch.turned(order, (rng.random(3) < 0.5) & free)
    return replace(patch, image=patch.image * rng.uniform(0.9, 1.1) + rng.uniform(-0.05, 0.05))


def _dense(reference: Centerline, grid: Grid, any_scale: bool) -> Centerline:
    """The reference in array indices, with nodes added along its longer edges."""
    if any_scale and reference.radii is not None:
        sizes = voxel_size_across(reference, grid) / grid.spacing.min()
        reference = replace(reference, radii=reference.radii / sizes)
    values = grid.to_index(reference.points)
    values = np.c_[values, np.zeros(len(values)) if reference.radii is None else reference.radii]
    edges = reference.edges
    while (long := np.abs(np.diff(values[edges, :3], axis=1)).max(axis=(1, 2), initial=0) > 1.001).any():
        middles = len(values) + np.arange(long.sum())
        values = np.r_[values, values[edges[long]].mean(axis=1)]
        edges = np.r_[edges[~long], np.c_[edges[long, 0], middles], np.c_[middles, edges[long, 1]]]
    radii = None if reference.radii is None else values[:, 3] / grid.spacing.min()
    return Centerline(values[:, :3], edges, radii)
