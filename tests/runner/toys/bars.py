from dataclasses import dataclass
from functools import partial

import numpy as np

from centerbench import Case, Centerline, Dataset, DatasetInfo, InputError, Mask, Volume

from ._shared import SHAPE, note

AFFINE = np.array([[2.0, 0, 0, 30], [0, 2, 0, -50], [0, 0, 2, 7], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Bars(Dataset):
    """One straight line of ten voxels in each case, with no splits."""

    count: int = 3
    references: bool = True
    unreadable: int = -1

    def info(self):
        return DatasetInfo("bars", "1", synthetic=True)

    def cases(self, split):
        return [
            Case(
                f"bar{n}",
                f"bars/{n}",
                group=f"pair{n // 2}",
                load_image=partial(self._image, n),
                load_mask=partial(_mask, n),
                load_reference=partial(_reference, n) if self.references else None,
            )
            for n in range(self.count if split == "test" else 0)
        ]

    def _image(self, n):
        note("load")
        if n == self.unreadable:
            raise InputError(f"bar{n}.tif is cut short")
        return Volume(np.where(_mask(n).array, 100, 10).astype(np.float32), AFFINE, "mm")


def _mask(n):
    array = np.zeros(SHAPE, bool)
    array[1:11, 1 + n % 7, 2] = True
    return Mask(array, AFFINE, "mm")


def _reference(n):
    return Centerline(_mask(n).grid.to_world([[1, 1 + n % 7, 2], [10, 1 + n % 7, 2]]), [[0, 1]], unit="mm")
