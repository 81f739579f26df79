"""Small images of vessels of many sizes under many kinds of imaging, for weights that suit unseen data."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from centerbench import Case, Centerline, Dataset, DatasetInfo, Mask, Split, Volume

VERSION = "2"
SEEDS = {"train": range(10_000, 14_300), "validation": range(2000, 2016), "test": range(3000, 3024)}
EMPTY_EVERY = 6
"""One training volume in so many has no vessel. The other splits have none such, as they cannot be scored."""


@dataclass(frozen=True)
class Mixed(Dataset):
    """Synthetic networks and trees with random radii, contrast, polarity, noise, voxels and tissue."""

    def info(self) -> DatasetInfo:
        return DatasetInfo("mixed", VERSION, synthetic=True)

    def cases(self, split: Split) -> list[Case]:
        return [_case(seed, split != "train" or seed % EMPTY_EVERY > 0) for seed in SEEDS[split]]


def _case(seed: int, with_vessels: bool) -> Case:
    return Case(
        f"mixed{seed}",
        source=f"mixed/{seed}",
        version=VERSION,
        load_image=partial(_image, seed, with_vessels),
        load_mask=partial(_mask, seed, with_vessels),
        load_reference=partial(_reference, seed, with_vessels),
    )


def _reference(seed: int, with_vessels: bool) -> Centerline:
    from .vessels import grow

    return grow(seed).reference if with_vessels else Centerline(radii=np.empty(0))


def _mask(seed: int, with_vessels: bool) -> Mask:
    from centerbench.geometry import tube_mask

    from .vessels import grow

    specimen = grow(seed)
    line = specimen.vessels if with_vessels else _reference(seed, with_vessels)
    return Mask.on(specimen.output, tube_mask(line, specimen.unsquashed(specimen.output)).array)


def _image(seed: int, with_vessels: bool) -> Volume:
    from .imaging import image
    from .vessels import grow

    return image(grow(seed), seed, with_vessels=with_vessels)
