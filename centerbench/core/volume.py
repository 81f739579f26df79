"""Images and masks, with the geometry that places them in the world."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from centerbench.core.errors import InputError

Array = NDArray[Any]
Unit = Literal["mm", "µm", "voxel"]
"""`voxel` means that neither the file nor the user stated a unit."""


def check_unit(unit: str) -> None:
    if unit not in get_args(Unit):
        raise InputError(f"unknown unit {unit!r}: use one of {', '.join(get_args(Unit))}")


def transform(affine: Array, points: ArrayLike) -> Array:
    """Apply a 4×4 affine to points of shape (..., 3)."""
    return np.asarray(points, dtype=np.float64) @ affine[:3, :3].T + affine[:3, 3]


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the voxels of a volume lie in the world.

    Parameters
    ----------
    shape
        The number of voxels along each of the three array axes.
    affine
        The 4×4 matrix that takes an array index to the LPS position of that voxel's centre.
    unit
        The unit of world positions: `"mm"`, `"µm"`, or `"voxel"` where it is unknown.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Grid
    >>> grid = Grid((64, 64, 20), np.diag([0.5, 0.5, 2, 1]), "mm")
    >>> grid
    <Grid 64×64×20 at 0.5×0.5×2 mm>
    >>> grid.to_world([10, 0, 3]).tolist()
    [5.0, 0.0, 6.0]
    """

    shape: tuple[int, ...]
    affine: Array = field(default_factory=lambda: np.eye(4))
    unit: Unit = "voxel"

    def __post_init__(self) -> None:
        affine = np.array(self.affine, dtype=np.float64)
        if len(self.shape) != 3 or min(self.shape) < 1:
            raise InputError(f"a volume needs three axes of at least one voxel, not the shape {self.shape}")
        if affine.shape != (4, 4) or not np.isfinite(affine).all() or np.linalg.det(affine[:3, :3]) == 0:
            raise InputError(f"an affine must be a finite, invertible 4×4 matrix, not {affine.tolist()}")
        check_unit(self.unit)
        object.__setattr__(self, "shape", tuple(int(side) for side in self.shape))
        object.__setattr__(self, "affine", affine)

    @property
    def spacing(self) -> Array:
        """The voxel size along each array axis, in world units."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_volume(self) -> float:
        """The volume of one voxel, in cubic world units."""
        return float(abs(np.linalg.det(self.affine[:3, :3])))

    def to_world(self, indices: ArrayLike) -> Array:
        """The world positions of array indices of shape (..., 3), which may be fractional."""
        return transform(self.affine, indices)

    def to_index(self, points: ArrayLike) -> Array:
        """The fractional array indices of world points of shape (..., 3)."""
        return transform(np.linalg.inv(self.affine), points)

    def contains(self, voxels: Array) -> Array:
        """Which of these (N, 3) integer indices lie in the array."""
        return np.asarray(((voxels >= 0) & (voxels < self.shape)).all(axis=-1))

    def resized(self, shape: tuple[int, ...]) -> "Grid":
        """The same box, divided into another number of voxels."""
        step = np.divide(self.shape, shape)
        scale = np.diag([*step, 1.0])
        scale[:3, 3] = (step - 1) / 2
        return Grid(shape, self.affine @ scale, self.unit)

    def coarsened(self, factors: Array) -> "Grid":
        """Voxels that each cover `factors` of these, from the same corner. The last may overhang."""
        shape = -(-np.array(self.shape) // factors)
        return replace(self, shape=tuple((shape * factors).tolist())).resized(tuple(shape.tolist()))

    def matches(self, other: "Grid") -> bool:
        """Whether both put every voxel in the same place, to a hundredth of a voxel."""
        if (self.shape, self.unit) != (other.shape, other.unit):
            return False
        corners = np.indices((2, 2, 2)).reshape(3, -1).T * self.shape
        return bool(np.abs(other.to_index(self.to_world(corners)) - corners).max() < 0.01)

    @property
    def summary(self) -> str:
        """The shape and the voxel size, in words."""
        return f"{'×'.join(map(str, self.shape))} at {'×'.join(f'{s:.4g}' for s in self.spacing)} {self.unit}"

    def __repr__(self) -> str:
        return f"<Grid {self.summary}>"

    def __str__(self) -> str:
        origin = ", ".join(f"{value:.6g}" for value in self.affine[:3, 3])
        axes = (np.round(self.affine[:3, :3] / self.spacing, 4).T + 0.0).tolist()
        return f"{self.summary}, origin ({origin}), axes {axes}"


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D image with its place in the world.

    Parameters
    ----------
    array
        The voxels. Readers index them [x, y, z], that is column, row, slice, in any memory order.
    affine
        The 4×4 matrix that takes an array index to the LPS position of that voxel's centre.
    unit
        The unit of world positions: `"mm"`, `"µm"`, or `"voxel"` where it is unknown.
    dark
        Whether vessels are darker than their surroundings.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Volume
    >>> Volume(np.zeros((64, 64, 20), np.uint16), np.diag([1, 1, 5, 1]), "µm")
    <Volume 64×64×20 at 1×1×5 µm, uint16>
    """

    array: Array
    affine: Array = field(default_factory=lambda: np.eye(4))
    unit: Unit = "voxel"
    _: KW_ONLY
    dark: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "array", np.asarray(self.array))
        object.__setattr__(self, "affine", self.grid.affine)

    @classmethod
    def on(cls, grid: Grid, array: Array) -> Self:
        """Place an array on a grid of the same shape."""
        return cls(array, grid.affine, grid.unit)

    @property
    def grid(self) -> Grid:
        """Where the voxels lie."""
        return Grid(self.array.shape, self.affine, self.unit)

    @property
    def spacing(self) -> Array:
        """The voxel size along each array axis, in world units."""
        return self.grid.spacing

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.grid.summary}, {self.array.dtype}>"


@dataclass(frozen=True, eq=False, repr=False)
class Mask(Volume):
    """A boolean volume that is true inside vessels.

    It has the parameters of `Volume`. Any value above zero counts as inside.

    Examples
    --------
    >>> import numpy as np
    >>> from centerbench import Mask, Volume
    >>> image = Volume(np.arange(27).reshape(3, 3, 3), unit="mm")
    >>> Mask.on(image.grid, image.array > 20)
    <Mask 3×3×3 at 1×1×1 mm, bool>
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.array.dtype != np.bool_:
            object.__setattr__(self, "array", self.array > 0)
