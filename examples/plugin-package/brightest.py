"""A method that ships as a package of its own."""

from dataclasses import dataclass

import numpy as np

from centerbench import Mask, Method, Volume


@dataclass(frozen=True)
class Brightest(Method[Volume, Mask]):
    """The brightest few percent of the voxels."""

    percent: float = 5.0

    def __call__(self, image: Volume) -> Mask:
        values = -image.array.astype(np.float32) if image.dark else image.array
        return Mask.on(image.grid, values > np.percentile(values, 100 - self.percent))
