"""A stage that takes the staircase out of a skeleton."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from centerbench import Centerline, InputError, Method, Range


@dataclass(frozen=True)
class Smooth(Method[Centerline, Centerline]):
    """Smooth each branch without shrinking it. Ends and junctions stay in place."""

    passes: int = 20

    search: ClassVar = {"passes": Range(1, 100, log=True)}

    def __post_init__(self) -> None:
        if not 0 <= self.passes <= 200:
            raise InputError(f"smooth: passes must be from 0 to 200, not {self.passes}")

    def __call__(self, centerline: Centerline) -> Centerline:
        from centerbench.geometry.tidying import taubin

        arcs = np.concatenate([centerline.edges, centerline.edges[:, ::-1]])
        # Weighting by nearness leaves a straight line alone, however unevenly it is sampled.
        weights = 1 / np.tile(centerline.edge_lengths, 2).clip(1e-12)
        free = centerline.degrees[arcs[:, 0]] == 2
        moves = taubin(centerline.points, arcs[free], weights[free], self.passes) - centerline.points
        if centerline.radii is not None:
            # The corners of a sparsely sampled graph are real, so no node may leave its vessel.
            moves *= np.minimum(1, centerline.radii / np.linalg.norm(moves, axis=1).clip(1e-12))[:, None]
        return replace(centerline, points=centerline.points + moves)
