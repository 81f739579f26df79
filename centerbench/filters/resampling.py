"""An array on a coarser or finer grid over the same box."""

import numpy as np

from centerbench.core import Array


def resize(array: Array, shape: tuple[int, ...]) -> Array:
    """Resample an array over the same box: averaged along axes that shrink, interpolated along the others.

    The mean over each new voxel is what a coarser scan would hold. Any wider blur costs the thinnest vessels.

    Parameters
    ----------
    array
        A 3D array.
    shape
        The new shape.

    Returns
    -------
    Array
        The float32 values on `Grid.resized(shape)`.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import filters
    >>> filters.resize(np.array([[[0, 2, 4, 6]]]), (1, 1, 2)).tolist()
    [[[1.0, 5.0]]]
    """
    array = array.astype(np.float32, copy=False)
    smaller = tuple(np.minimum(array.shape, shape))
    if smaller != array.shape:
        from skimage.transform import resize_local_mean

        array = resize_local_mean(array, smaller, preserve_range=True)
    for axis in reversed(np.flatnonzero(np.not_equal(array.shape, shape))):
        old, new = array.shape[axis], shape[axis]
        array = interpolate_axis(array, (np.arange(new) + 0.5) * old / new - 0.5, axis)
    return array


def coarsened(array: Array, factors: Array) -> Array:
    """Average an array over boxes of whole voxels.

    Parameters
    ----------
    array
        A 3D array.
    factors
        The sides of a box, in voxels. Where they do not divide the array, the last box is smaller.

    Returns
    -------
    Array
        The float32 values on `Grid.coarsened(factors)`.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import filters
    >>> filters.coarsened(np.array([[[0, 2, 4, 6, 9]]]), np.array([1, 1, 2])).tolist()
    [[[1.0, 5.0, 9.0]]]
    """
    for axis, factor in enumerate(factors):
        planes = np.moveaxis(array, axis, 0)
        total = planes[::factor].astype(np.float32)
        for start in range(1, factor):
            total[: len(planes[start::factor])] += planes[start::factor]
        total /= np.minimum(len(planes) - np.arange(0, len(planes), factor), factor)[:, None, None].astype(
            np.float32
        )
        array = np.moveaxis(total, 0, axis)
    return array


def interpolate_axis(array: Array, positions: Array, axis: int) -> Array:
    """A 3D array at fractional indices along one axis, linearly. Beyond its ends, their values repeat."""
    last = array.shape[axis] - 1
    positions = positions.clip(0, last)
    lower = positions.astype(np.int64)
    weight = (positions - lower).astype(np.float32).reshape(-1, *[1] * (2 - axis))
    return array.take(lower, axis) * (1 - weight) + array.take(np.minimum(lower + 1, last), axis) * weight
