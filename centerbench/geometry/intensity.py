"""Statistics of an image's values that binarizers and filters share."""

import numpy as np

from centerbench.core.errors import InputError
from centerbench.core.volume import Array


def value_range(array: Array) -> tuple[np.float64, np.float64]:
    """The least and greatest value of an image, which must be finite."""
    low, high = np.float64(array.min()), np.float64(array.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError("the image holds NaN or infinite values: replace them with its background value")
    return low, high


def high_quantile(scratch: Array, quantile: float) -> float:
    """A quantile of an array, which is reordered. If that is not above zero, the maximum."""
    flat = scratch.reshape(-1)
    rank = round(quantile * (flat.size - 1))
    flat.partition(rank)
    return float(flat[rank] if flat[rank] > 0 else flat[rank:].max())
