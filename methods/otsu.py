"""Otsu (1979): the threshold that best separates two classes of intensity."""

from dataclasses import dataclass

import numpy as np

from centerbench import InputError, Mask, Method, Volume
from centerbench.core.volume import Array
from centerbench.geometry.intensity import value_range

MAX_BINS = 2**16


@dataclass(frozen=True)
class Otsu(Method[Volume, Mask]):
    """Otsu's threshold, for the whole volume or for each slice."""

    per_slice: bool = False
    """Threshold each slice of the last axis alone. A slice without vessels then has its noise split."""
    bins: int = 256

    def __post_init__(self) -> None:
        if not 2 <= self.bins <= MAX_BINS:
            raise InputError(f"otsu: bins must be from 2 to {MAX_BINS}, not {self.bins}")

    def __call__(self, image: Volume) -> Mask:
        array = image.array.view(np.uint8) if image.array.dtype == np.bool_ else image.array
        if not self.per_slice:
            return Mask.on(image.grid, _vessels(array, self.bins, image.dark))
        slices = [_vessels(plane, self.bins, image.dark) for plane in np.moveaxis(array, 2, 0)]
        return Mask.on(image.grid, np.stack(slices, axis=2))


def _vessels(array: Array, bins: int, dark: bool) -> Array:
    low, high = value_range(array)
    if low == high:
        return np.zeros(array.shape, bool)
    counts, edges = np.histogram(array.ravel("K"), bins, (low, high))
    share, moment = np.cumsum(counts) / array.size, np.cumsum(counts * np.arange(bins)) / array.size
    between = (moment[-1] * share - moment)[:-1] ** 2 / (share * (1 - share))[:-1]
    # Cutting at the bin's edge, not its centre, gives exactly the two classes that were compared.
    cut = edges[np.argmax(between) + 1]
    return array < cut if dark else array >= cut
