import numpy as np
import pytest
from scipy import ndimage

from centerbench import InputError
from centerbench.datasets.coronary import Coronary
from centerbench.geometry.raster import draw

SPLITS = ("train", "validation", "test")


def test_splits_share_no_case():
    sources = [[case.source for case in Coronary().cases(split)] for split in SPLITS]
    assert [len(split) for split in sources] == [200, 16, 24]
    assert len({source for split in sources for source in split}) == 240


def test_the_generator_is_frozen():
    """Stored results and the bundled weights rest on these images: a change needs a new VERSION."""
    case = Coronary().cases("validation")[0]
    assert len(case.reference.points) == 393
    assert case.reference.edge_lengths.sum() == pytest.approx(298.781, abs=1e-3)
    assert case.image.array.mean() == pytest.approx(-240.71, abs=1e-2)
    assert case.image.array.std() == pytest.approx(430.71, abs=1e-2)


@pytest.mark.parametrize("split", SPLITS)
def test_every_reference_is_two_rooted_trees_inside_their_mask(split):
    for case in Coronary().cases(split)[:24]:
        reference, mask = case.reference, case.mask
        assert reference.betti() == (2, 0)
        assert sorted(reference.components()[1][reference.roots]) == [0, 1]
        assert (reference.degrees[reference.roots] == 1).all()
        assert (reference.degrees >= 3).sum() >= 2
        assert mask.array[tuple(draw(reference, mask.grid).T)].all()
        assert ndimage.label(mask.array, np.ones((3, 3, 3)))[1] == 2


def test_arteries_are_bright_but_a_small_part_of_what_is_bright():
    case = Coronary().cases("validation")[1]
    image, mask = case.image.array, case.mask.array
    assert image.min() < -750
    assert 200 < np.median(image[mask]) < 500
    assert (image[mask] > 200).sum() < 0.1 * (image > 200).sum()


def test_another_shape_shows_the_same_heart():
    coarse, fine = (Coronary(shape).cases("validation")[0] for shape in [(64, 64, 64), (128, 128, 64)])
    assert fine.image.spacing.tolist() == [0.75, 0.75, 1.5]
    binned = fine.image.array.reshape(64, 2, 64, 2, 64).mean(axis=(1, 3))
    assert np.corrcoef(binned.ravel(), coarse.image.array.ravel())[0, 1] > 0.99
    assert fine.version != coarse.version
    assert fine.source == coarse.source


def test_an_absurd_shape_is_refused():
    with pytest.raises(InputError, match="shape"):
        Coronary((64, 64, 100_000))
