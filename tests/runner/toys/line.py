import time
from dataclasses import dataclass

import numpy as np

from centerbench import Centerline, Mask, Method

from ._shared import note


@dataclass(frozen=True)
class Line(Method[Mask, Centerline]):
    """Joins the first voxel to the last."""

    shift: tuple[float, float, float] = (0, 0, 0)
    slow_setup: float = 0.0

    def setup(self, context):
        time.sleep(self.slow_setup)
        return self

    def __call__(self, mask):
        note("line", mask)
        ends = np.argwhere(mask.array)[[0, -1]] + self.shift
        mask.array[:] = False  # spoils its input, which must not reach any other method
        return Centerline(mask.grid.to_world(ends), [[0, 1]])
