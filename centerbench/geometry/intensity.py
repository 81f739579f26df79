"""Checks on an image's values that binarizers share."""

import numpy as np

from centerbench.core.errors import InputError
from centerbench.core.volume import Array


def value_range(array: Array) -> tuple[np.float64, np.float64]:
    """The least and greatest value of an image, which must be finite."""
    low, high = np.float64(array.min()), np.float64(array.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError("the image holds NaN or infinite values: replace them with its background value")
    return low, high
