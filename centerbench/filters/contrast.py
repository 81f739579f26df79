"""Contrast against the local background, in units of the local noise."""

import numpy as np
from numba import njit
from scipy import ndimage

from centerbench.core import Array, InputError

CELL = 4
"""The side of the cubes of voxels from whose means and variances the background and the noise are found."""
DYNAMIC_RANGE = 25.0
"""The noise counts as at least the strongest contrast nearby over this, so that clean images have a scale."""
ROUNDING = 1e-5
"""It also counts as at least this fraction of the background, since float32 holds little more."""
CONTRAST_REACH = 8 * CELL
"""No voxel that is farther than this along an axis has an effect on `local_contrast`."""


def local_contrast(array: Array) -> Array:
    """Subtract an image's local background, and divide by its local noise.

    The result at a voxel depends only on those within 32 along each axis. It does not change with the
    image's gain or offset, and it changes sign with the image.

    The background is the median over about 28³ voxels. The noise is the deviation from it in the calmer parts
    of 20³ voxels, which includes texture, but at least a 25th of the strongest contrast there.

    Parameters
    ----------
    array
        The (X, Y, Z) voxels.

    Returns
    -------
    (X, Y, Z) ndarray of float32
        About ±1 in noise, 0 where the image is constant, and up to about 30 in a clear vessel.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import filters
    >>> image = np.random.default_rng(0).normal(500, 10, (40, 40, 40))
    >>> image[20, 20] += 80
    >>> round(float(filters.local_contrast(image)[20, 20].mean()))
    9
    """
    array = np.ascontiguousarray(array, np.float32)
    means, variances = _cell_moments(array)
    if not np.isfinite(variances).all():
        raise InputError("the image holds NaN or infinite values: replace them with its background value")
    background = _ranked(means, 7, 3)
    power = variances + (means - background) ** 2
    floor = ndimage.maximum_filter(power, 5, mode="nearest") / DYNAMIC_RANGE**2
    floor += (ROUNDING * background) ** 2
    noise = np.sqrt(ndimage.uniform_filter(_ranked(power, 5, 1) + floor, 3, mode="nearest").clip(floor / 27))
    return _standardised(array, background, noise)


def _ranked(cells: Array, count: int, rank: int) -> Array:
    """The value of that rank, from 0, among `count` cells along each axis in turn."""
    for _ in range(3):
        padded = np.pad(cells, [(count // 2,) * 2, (0, 0), (0, 0)], "reflect")
        values = [padded[start : start + len(cells)] for start in range(count)]
        for turn in range(count):  # an odd-even sort, which is several times faster than SciPy's rank filter
            for i in range(turn % 2, count - 1, 2):
                values[i : i + 2] = np.minimum(*values[i : i + 2]), np.maximum(*values[i : i + 2])
        cells = values[rank].transpose(1, 2, 0)
    return np.ascontiguousarray(cells)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _cell_moments(array: Array) -> tuple[Array, Array]:
    x, y, z = array.shape
    shape = -(-x // CELL), -(-y // CELL), -(-z // CELL)
    means, variances = np.empty(shape), np.empty(shape)
    first, sums, squares = np.empty(z), np.empty(z), np.empty(z)
    for i in range(shape[0]):
        for j in range(shape[1]):
            column = array[CELL * i : CELL * (i + 1), CELL * j : CELL * (j + 1)]
            for k in range(z):  # differences from one of its voxels leave a constant cell exactly 0
                first[k], sums[k], squares[k] = column[0, 0, k - k % CELL], 0, 0
            for u in range(column.shape[0]):
                for v in range(column.shape[1]):
                    row = array[CELL * i + u, CELL * j + v]
                    for k in range(z):
                        sums[k] += row[k] - first[k]
                        squares[k] += (row[k] - first[k]) ** 2
            for k in range(shape[2]):
                total, square, end = 0.0, 0.0, min(CELL * (k + 1), z)
                for w in range(CELL * k, end):
                    total, square = total + sums[w], square + squares[w]
                count = column.shape[0] * column.shape[1] * (end - CELL * k)
                means[i, j, k] = first[CELL * k] + total / count
                variances[i, j, k] = abs(square / count - (total / count) ** 2)
    return means, variances


@njit(cache=True, nogil=True)
def _between(voxel: int, cells: int) -> tuple[int, int, float]:
    """The two cells whose centres a voxel lies between, and the weight of the second."""
    place = min(max((voxel + 0.5) / CELL - 0.5, 0.0), cells - 1.0)
    return int(place), min(int(place) + 1, cells - 1), place - int(place)


@njit(cache=True, nogil=True)
def _along_rows(plane: Array, size: int) -> Array:
    rows = np.empty((len(plane), size))
    for k in range(size):
        low, high, weight = _between(k, plane.shape[1])
        for j in range(len(plane)):
            rows[j, k] = plane[j, low] + weight * (plane[j, high] - plane[j, low])
    return rows


@njit(cache=True, nogil=True, error_model="numpy")
def _standardised(array: Array, background: Array, noise: Array) -> Array:
    """(array - background) / noise, with both interpolated linearly from the cells."""
    result, size = np.empty_like(array), array.shape[2]
    for i in range(array.shape[0]):
        low, high, weight = _between(i, len(background))
        levels = _along_rows(background[low] + weight * (background[high] - background[low]), size)
        scales = _along_rows(noise[low] + weight * (noise[high] - noise[low]), size)
        for j in range(array.shape[1]):
            low, high, weight = _between(j, len(levels))
            for k in range(size):
                level = levels[low, k] + weight * (levels[high, k] - levels[low, k])
                scale = scales[low, k] + weight * (scales[high, k] - scales[low, k])
                result[i, j, k] = (array[i, j, k] - level) / (scale + 1e-300)
    return result
