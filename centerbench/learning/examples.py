"""Training cases on the working grid, and the patches cut from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from centerbench.core.centerline import Centerline
from centerbench.core.dataset import Case
from centerbench.core.errors import InputError
from centerbench.core.volume import Array, Grid
from centerbench.geometry.raster import draw_array
from centerbench.geometry.resampling import resize
from centerbench.learning.tiling import box, padded
from centerbench.learning.working import Working, axis_order


@dataclass(frozen=True, eq=False)
class Example:
    """An image with its answer, both in array indices."""

    image: Array
    target: Array
    """The centerline's voxels, or the mask's for a network that segments."""
    line: Centerline
    """No edge is longer than a voxel, and radii count the finest voxel side. Empty beside a mask."""

    @classmethod
    def of(cls, case: Case, working: Working, *, segments: bool) -> "Example":
        if case.image is None or (case.mask if segments else case.reference) is None:
            answer = "mask" if segments else "centerline or mask"
            raise InputError(f"case {case.id} cannot be trained on: it needs an image and a {answer}")
        image = working.prepare(case.image)
        if segments and case.mask is not None:
            mask = case.mask.array.transpose(axis_order(case.image.grid))
            return cls(image.array, resize(mask, image.array.shape) > 0.5, Centerline())
        assert case.reference is not None
        return cls(image.array, draw_array(case.reference, image.grid), _dense(case.reference, image.grid))

    def crop(self, centre: Array, side: int) -> "Example":
        """A cube about `centre`, moved and cut to lie inside the image, then padded to suit the networks."""
        size = np.minimum(side, self.image.shape)
        low = np.clip(centre - size // 2, 0, self.image.shape - size)
        image, target = padded(self.image[box(low, low + size)]), padded(self.target[box(low, low + size)])
        points = self.line.points
        line = self.line.select(((points >= low - 0.5) & (points < low + size - 0.5)).all(axis=1))
        return Example(image, target, replace(line, points=line.points - low))

    def turned(self, order: Array, flips: Array) -> "Example":
        """With the axes in another order, and then those marked in `flips` reversed."""
        image, target = (
            np.flip(a.transpose(order), tuple(np.flatnonzero(flips))) for a in (self.image, self.target)
        )
        points = self.line.points[:, order]
        points = np.where(flips, np.array(image.shape) - 1 - points, points)
        return Example(image.copy(), target.copy(), replace(self.line, points=points))

    def vessel_voxel(self, rng: np.random.Generator) -> Array:
        """A random voxel of the target, or the image's centre if there is none."""
        if not len(self._marked):
            return np.array(self.image.shape) // 2
        return np.array(np.unravel_index(rng.choice(self._marked), self.target.shape))

    @cached_property
    def _marked(self) -> Array:
        return np.flatnonzero(self.target)


def augmented(patch: Example, working: Working, rng: np.random.Generator) -> Example:
    """Flip, swap axes of about equal spacing, and change contrast and brightness a little."""
    spacing = np.array(working.spacing)
    order = np.lexsort([rng.random(3), np.cumsum(np.r_[0, spacing[1:] > 1.2 * spacing[:-1]])])
    patch = patch.turned(order, rng.random(3) < 0.5)
    return replace(patch, image=patch.image * rng.uniform(0.9, 1.1) + rng.uniform(-0.05, 0.05))


def _dense(reference: Centerline, grid: Grid) -> Centerline:
    """The reference in array indices, with nodes added along its longer edges."""
    values = grid.to_index(reference.points)
    values = np.c_[values, np.zeros(len(values)) if reference.radii is None else reference.radii]
    edges = reference.edges
    while (long := np.abs(np.diff(values[edges, :3], axis=1)).max(axis=(1, 2), initial=0) > 1.001).any():
        middles = len(values) + np.arange(long.sum())
        values = np.r_[values, values[edges[long]].mean(axis=1)]
        edges = np.r_[edges[~long], np.c_[edges[long, 0], middles], np.c_[middles, edges[long, 1]]]
    radii = None if reference.radii is None else values[:, 3] / grid.spacing.min()
    return Centerline(values[:, :3], edges, radii)
