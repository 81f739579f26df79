"""Tracing vessels of any width and polarity with one network, from the coarsest level to the finest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from centerbench import Array, Centerline, Grid, Volume
from centerbench.geometry import join, voxel_size_across

from .axis_unet import GAP_COST
from .grafting import grafted, inside_tubes, reaching_faces
from .handover import HANDOVER, better_than_finer, confirmed, long_stretches, mean_along
from .levels import NEAR, Finder, Image, Survey, levels, survey
from .measuring import with_measured_radii

THRESHOLD = 0.5
SHORTEST = 6.0
"""A connected component is dropped if it is shorter than this many voxels of its level."""
LEAST_SURE = 6.0
"""Or if it is that short once each part counts only by how sure the network is of it. The limit is for a
threshold of 0.5, and in proportion for others."""
THIN = 0.7
"""Around vessels of a smaller radius in voxels, the image is enlarged and traced again."""
FAINT = 2.0
"""Such vessels are faint, so in the enlarged image the threshold is raised to this power."""
DARK_TAIL = 0.5
"""Dark vessels are looked for if so many voxels are strongly dark for each that is strongly bright."""
DARK_VOXELS = 10.0
"""Or so many for each voxel of length that the bright vessels have."""
DARK_LEAD = 1.5
"""They are chosen if they are so many times as long as the bright ones."""


def trace(find: Finder, image: Image, *, threshold: float, polarity: str) -> Centerline:
    """The graph of the vessels for which `find` gives evidence. `polarity` is bright, dark or auto."""
    world, image = image.grid, _in_own_frame(image)
    pyramid, dark = levels(image), polarity == "dark" or (polarity == "auto" and image.dark)
    tracing = Tracing(find, image.grid, threshold, dark)
    draft = tracing.draft(pyramid)
    if polarity == "auto" and not dark and draft.may_be_dark:
        other = replace(tracing, dark=True)
        if (rival := other.draft(pyramid)).length > DARK_LEAD * draft.length:
            tracing, draft = other, rival
    line = tracing.finished(draft, pyramid[0])
    points = world.to_world(image.grid.to_index(line.points))
    return replace(line, points=points, unit=world.unit, polarity="dark" if tracing.dark else "bright")


def _in_own_frame(image: Image) -> Image:
    """The image without its place and rotation in the world, so that neither can change the graph."""
    axes, affine = image.grid.affine[:3, :3], np.eye(4)
    affine[:3, :3] = np.linalg.cholesky(axes.T @ axes).T
    if isinstance(image, Volume):
        return replace(image, affine=affine)
    return replace(image, grid=replace(image.grid, affine=affine))


@dataclass(frozen=True, eq=False)
class Draft:
    """The vessels of one polarity, before any part of the image is enlarged."""

    wide: Centerline
    """What the coarse levels have kept, in world coordinates."""
    finest: Centerline
    """The rest, in the indices of `grid`."""
    grid: Grid
    tails: Array

    @property
    def may_be_dark(self) -> bool:
        """Whether enough voxels are strongly dark, beside the bright ones or beside the vessels found."""
        bright, dark = self.tails
        return bool(dark > min(DARK_TAIL * bright, DARK_VOXELS * self.length))

    @property
    def length(self) -> float:
        """The length in voxels, each part counted by how sure the network is of it."""
        return float(
            _sure_lengths(self.finest).sum() + _sure_lengths(self.wide).sum() / self.grid.spacing.min()
        )


@dataclass(frozen=True)
class Tracing:
    """The steps that trace one image in one polarity."""

    find: Finder
    grid: Grid
    threshold: float
    dark: bool

    def draft(self, pyramid: Sequence[Image]) -> Draft:
        surveys = [survey(self.find, image, dark=self.dark) for image in pyramid]
        wide = Centerline(radii=np.empty(0), confidence=np.empty(0))
        for coarse, fine, image in zip(surveys[:0:-1], surveys[-2::-1], pyramid[-2::-1], strict=True):
            line = self._joined(coarse, wide, self.threshold)
            line = line.select(long_stretches(line, better_than_finer(line, coarse.grid, fine)))
            wide = self._added(line, coarse.grid, wide, image)
        tails = np.sum([level.tails for level in surveys], axis=0)
        return Draft(
            wide, self._joined(confirmed(*surveys[:2]), wide, self.threshold), surveys[0].grid, tails
        )

    def finished(self, draft: Draft, image: Image) -> Centerline:
        line, grid = draft.finest, draft.grid
        assert line.radii is not None
        if not len(thin := line.points[line.radii < THIN]):
            return self._added(line, grid, draft.wide, image)
        seeds = KDTree(thin)

        def is_near(indices: Array) -> Array:
            return np.isfinite(seeds.query(indices, distance_upper_bound=NEAR / 2)[0])

        line = line.select(~is_near(line.points) | long_stretches(line, line.radii > HANDOVER))
        kept = self._added(line, grid, draft.wide, image)
        level = survey(self.find, image, dark=self.dark, enlarge_near=grid.to_world(thin))
        near = is_near(grid.to_index(level.grid.to_world(level.evidence.points)))
        line = self._joined(replace(level, evidence=level.evidence.select(near)), kept, self.threshold**FAINT)
        return self._added(line, level.grid, kept, image)

    def _joined(self, level: Survey, wide: Centerline, threshold: float) -> Centerline:
        """The level's graph outside the wider vessels, in its indices."""
        evidence, size = level.evidence, float(level.grid.spacing.min())
        evidence = evidence.select(~inside_tubes(level.grid.to_world(evidence.points), wide, size))
        line = join(evidence, threshold=threshold, gap_cost=GAP_COST, shortest=SHORTEST)
        assert line.radii is not None and line.confidence is not None
        _, component = line.components()
        sure = np.bincount(component[line.edges[:, 0]], _sure_lengths(line), len(component))
        return replace(line, radii=mean_along(line, line.radii, 2)).select(
            sure[component] >= LEAST_SURE * 2 * threshold
        )

    def _added(self, line: Centerline, grid: Grid, wide: Centerline, image: Image) -> Centerline:
        """The wider vessels and a graph in the indices of `grid`, whose radii are measured in `image`."""
        line = replace(line, points=grid.to_world(line.points))
        line = replace(line, radii=line.radii * voxel_size_across(line, grid))
        line = with_measured_radii(line, image, dark=self.dark)
        line = reaching_faces(line, self.grid, float(grid.spacing.max()))
        return grafted(line, wide, float(grid.spacing.min()))


def _sure_lengths(line: Centerline) -> Array:
    assert line.confidence is not None
    return line.edge_lengths * line.confidence[line.edges].prod(axis=1)
