import numpy as np
import pytest
from hypothesis import given, strategies as st
from skimage.measure import block_reduce

from centerbench import Grid, InputError
from centerbench.filters import CONTRAST_REACH, coarsened, local_contrast

shapes = st.tuples(*[st.integers(1, 21)] * 3)


@given(shapes, st.integers(0, 99), st.sampled_from([-3.0, 1e-12, 1e12]), st.floats(-50, 50))
def test_gain_and_offset_change_only_the_sign(shape, seed, gain, offset):
    image = np.random.default_rng(seed).integers(0, 100, shape)
    expected = np.sign(gain) * local_contrast(image)
    np.testing.assert_allclose(local_contrast(gain * (image + offset)), expected, atol=1e-3)


def test_far_voxels_change_nothing():
    image = np.random.default_rng(0).normal(100, 5, (90, 20, 20))
    other, kept = image.copy(), 70 - CONTRAST_REACH
    other[70:] = 1e6
    np.testing.assert_allclose(local_contrast(other)[:kept], local_contrast(image)[:kept], atol=1e-4)


def test_contrast_counts_the_noise_where_a_vessel_lies():
    noise = np.random.default_rng(0).normal(size=(160, 40, 40))
    noise[:, 20, 20] += 6
    contrast = local_contrast(np.r_[100 + 2 * noise[:80], 5000 + 90 * noise[80:]])
    for half in (contrast[:40], contrast[120:]):
        assert half[:, 20, 20].mean() == pytest.approx(6, rel=0.2)
        assert (half[:, :15].mean(), half[:, :15].std()) == pytest.approx((0, 1), abs=0.15)


def test_an_image_without_noise_has_a_bounded_contrast():
    image = np.zeros((60, 60, 60))
    assert not local_contrast(image).any() and not local_contrast(image + 0.1).any()
    image[:, 28:32, 28:32] = 0.003
    assert local_contrast(image)[:, 29, 29] == pytest.approx(25, rel=1e-3)


def test_values_that_are_not_finite_are_refused():
    with pytest.raises(InputError, match="NaN or infinite"):
        local_contrast(np.array([[[1, np.nan]]]))


@given(shapes, st.tuples(*[st.integers(1, 3)] * 3))
def test_coarser_voxels_hold_the_mean_and_lie_amid_their_parts(shape, factors):
    array, grid = np.random.default_rng(0).random(shape), Grid(shape, np.diag([1, 2, 3, 1]))
    expected = block_reduce(array, factors, np.nanmean, cval=np.nan)
    np.testing.assert_allclose(coarsened(array, np.array(factors)), expected, rtol=1e-5)
    coarse = grid.coarsened(np.array(factors))
    assert coarse.shape == expected.shape
    np.testing.assert_allclose(grid.to_index(coarse.to_world([[1, 1, 1]]))[0], 1.5 * np.array(factors) - 0.5)
