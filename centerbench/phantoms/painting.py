"""Steps that turn tubes into images. Arrays are float32, and sizes are in world units."""

import numpy as np
from numpy.typing import ArrayLike

from centerbench.core import Array, Centerline, Grid
from centerbench.filters.resampling import interpolate_axis


def occupancy(network: Centerline, grid: Grid) -> Array:
    """Estimate the fraction of each voxel that lies in a tube.

    Parameters
    ----------
    network : Centerline
        The tubes, with radii.
    grid : Grid
        The voxels, in the same coordinates.

    Returns
    -------
    ndarray of float32, of the grid's shape
        Values from 0 to 1, in a ramp one voxel wide at each tube's surface.

    Examples
    --------
    >>> from centerbench import Centerline, Grid
    >>> from centerbench.phantoms import occupancy
    >>> tube = Centerline([[0, 2, 2], [4, 2, 2]], [[0, 1]], radii=[1, 1])
    >>> occupancy(tube, Grid((5, 5, 5)))[2, 2].tolist()
    [0.0, 0.5, 1.0, 0.5, 0.0]
    """
    from centerbench.geometry import tube_distance

    size = float(grid.spacing.mean())
    return np.clip(0.5 - tube_distance(network, grid, size / 2) / size, 0, 1)


def blurred(array: Array, grid: Grid, sigma: ArrayLike) -> Array:
    """Blur an image with a Gaussian whose width is in world units.

    Parameters
    ----------
    array : ndarray, of the grid's shape
        The image.
    grid : Grid
        It gives the voxel size.
    sigma : float or three floats
        The standard deviation along x, y and z.

    Returns
    -------
    ndarray
        It has the shape and type of `array`.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Grid
    >>> from centerbench.phantoms import blurred
    >>> blurred(np.array([[[0.0, 0, 1, 0, 0]]]), Grid((1, 1, 5)), 0.5).round(2)
    array([[[0.  , 0.11, 0.79, 0.11, 0.  ]]])
    """
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(array, np.asarray(sigma) / grid.spacing, truncate=3)


def interpolated(array: Array, shape: tuple[int, ...], step: ArrayLike) -> Array:
    """Interpolate an image linearly onto other voxels, the first of which lies on its first voxel.

    Parameters
    ----------
    array : ndarray, 3D
        The image. Beyond its last voxel, that voxel's value repeats.
    shape : three ints
        The shape of the result.
    step : three floats
        The distance between new voxels along each axis, in old voxels.

    Returns
    -------
    ndarray of that shape

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench.phantoms import interpolated
    >>> interpolated(np.array([[[0.0, 4.0]]]), (1, 1, 3), (1, 1, 0.5))
    array([[[0., 2., 4.]]])
    """
    for axis, (size, stride) in reversed(list(enumerate(zip(shape, np.ravel(step), strict=True)))):
        array = interpolate_axis(array, np.arange(size) * stride, axis)
    return array


def patchiness(grid: Grid, size: ArrayLike, rng: np.random.Generator) -> Array:
    """Draw a smooth random field, such as that of uneven light or stain.

    Parameters
    ----------
    grid : Grid
        The voxels of the field.
    size : float or three floats
        The distance along x, y and z over which it changes, in world units.
    rng : numpy.random.Generator
        The source of its values.

    Returns
    -------
    ndarray of float32, of the grid's shape
        Values from -1 to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Grid
    >>> from centerbench.phantoms import patchiness
    >>> field = patchiness(Grid((20, 20, 20)), 10, np.random.default_rng(0))
    >>> bool(np.abs(np.diff(field)).max() <= 2 / 10)
    True
    """
    step = grid.spacing / size
    knots = rng.uniform(-1, 1, np.ceil(step * grid.shape).astype(np.int64) + 1)
    return interpolated(knots.astype(np.float32), grid.shape, step)


def as_bytes(array: Array) -> Array:
    """Round an image to 8 bits, as a camera records it.

    Parameters
    ----------
    array : ndarray
        The image. Values outside 0 to 255 are clipped.

    Returns
    -------
    ndarray of uint8

    Examples
    --------
    >>> from centerbench.phantoms import as_bytes
    >>> as_bytes([-3, 7.6, 300]).tolist()
    [0, 8, 255]
    """
    return np.rint(array).clip(0, 255).astype(np.uint8)
