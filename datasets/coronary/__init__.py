"""Synthetic coronary CT angiograms with exact centerlines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from centerbench import Case, Centerline, Dataset, DatasetInfo, Grid, InputError, Mask, Volume
from centerbench.core.dataset import Split

VERSION = "1"
FIELD_OF_VIEW = 96.0  # mm
DEFAULT_SHAPE = (64, 64, 64)
SEEDS = {"train": range(1000, 1200), "validation": range(2000, 2016), "test": range(3000, 3024)}


@dataclass(frozen=True)
class Coronary(Dataset):
    """Synthetic CT of a heart with two coronary trees, among chambers, veins, lung vessels and bone."""

    shape: tuple[int, int, int] = DEFAULT_SHAPE
    """The same anatomy is sampled at any shape."""

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or not all(16 <= side <= 640 for side in self.shape):
            raise InputError(f"coronary's shape must be three sides of 16 to 640 voxels, not {self.shape}")

    def info(self) -> DatasetInfo:
        version = f"{VERSION}-{'x'.join(map(str, self.shape))}"
        return DatasetInfo("coronary", version, ranking="f1_r1", synthetic=True)

    def cases(self, split: Split) -> Sequence[Case]:
        grid = _grid(self.shape)
        return [
            Case(
                f"heart{seed}",
                source=f"coronary/{seed}",
                version=self.info().version,
                load_image=partial(_image, seed, grid),
                load_mask=partial(_mask, seed, grid),
                load_reference=partial(_reference, seed),
            )
            for seed in SEEDS[split]
        ]

    def grid(self, case: Case) -> Grid:
        """Every shape is scored on the default grid, so that R means the same distance."""
        return _grid(DEFAULT_SHAPE)


def _grid(shape: tuple[int, int, int]) -> Grid:
    """A cube centred on the world's origin."""
    return Grid((1, 1, 1), np.diag([FIELD_OF_VIEW] * 3 + [1.0]), "mm").resized(shape)


def _reference(seed: int) -> Centerline:
    from .anatomy import grow

    return grow(seed).arteries


def _mask(seed: int, grid: Grid) -> Mask:
    from centerbench.geometry.tubes import tube_mask

    return tube_mask(_reference(seed), grid)


def _image(seed: int, grid: Grid) -> Volume:
    from .anatomy import grow
    from .scan import scan

    return scan(grow(seed), grid, seed)
