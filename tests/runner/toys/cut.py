import time
from dataclasses import dataclass
from typing import ClassVar

from centerbench import Mask, Method, Range, Volume

from ._shared import note


@dataclass(frozen=True)
class Cut(Method[Volume, Mask]):
    """A fixed threshold."""

    level: float = 50.0
    pause: float = 0.0
    search: ClassVar = {"level": Range(0.0, 200.0)}

    def __call__(self, image):
        note("cut", image)
        time.sleep(self.pause)
        return Mask(image.array > self.level, image.affine)
