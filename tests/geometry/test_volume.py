import numpy as np
import pytest

from centerbench import Grid, InputError, Mask, Volume

AFFINE = np.array([[0, -2, 0, 10], [0.6, 0, 0.8, 20], [-0.8, 0, 0.6, 30], [0, 0, 0, 1]])
GRID = Grid((4, 6, 8), AFFINE, "mm")


def test_indices_and_world_points():
    assert GRID.spacing == pytest.approx([1, 2, 1])
    assert GRID.to_world([1, 1, 0]) == pytest.approx([8, 20.6, 29.2])
    assert GRID.to_index([[8, 20.6, 29.2]])[0] == pytest.approx([1, 1, 0])
    assert GRID.contains(np.array([[0, 0, 0], [3, 5, 7], [4, 0, 0], [0, -1, 0]])).tolist() == [1, 1, 0, 0]


def test_resizing_keeps_the_box():
    coarse = GRID.resized((2, 5, 16))
    for corner in (0, 1):
        expected = GRID.to_world(corner * np.array(GRID.shape) - 0.5)
        assert coarse.to_world(corner * np.array(coarse.shape) - 0.5) == pytest.approx(expected)


def test_grids_match_up_to_rounding():
    assert GRID.matches(Grid(GRID.shape, AFFINE * (1 + 1e-8), "mm"))
    assert not GRID.matches(Grid(GRID.shape, AFFINE @ np.diag([1, 1, 1.01, 1]), "mm"))
    assert not GRID.matches(Grid(GRID.shape, AFFINE, "µm"))
    assert not GRID.matches(Grid((4, 6, 9), AFFINE, "mm"))


def test_a_grid_describes_itself():
    assert str(GRID).startswith("4×6×8 at 1×2×1 mm, origin (10, 20, 30)")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((np.zeros((3, 3)),), "three axes"),
        ((np.zeros((3, 0, 3)),), "three axes"),
        ((np.zeros((3, 3, 3)), np.eye(3)), "4×4"),
        ((np.zeros((3, 3, 3)), np.diag([1, 0, 1, 1])), "invertible"),
        ((np.zeros((3, 3, 3)), np.diag([1, np.nan, 1, 1])), "finite"),
        ((np.zeros((3, 3, 3)), np.eye(4), "inch"), "unknown unit"),
    ],
)
def test_bad_volumes_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        Volume(*fields)


def test_a_mask_is_what_lies_above_zero():
    mask = Mask(np.array([0, 255, 0.99998, -1, np.nan]).reshape(5, 1, 1))
    assert mask.array.ravel().tolist() == [False, True, True, False, False]
    assert Mask.on(GRID, np.ones(GRID.shape)).grid.matches(GRID)
