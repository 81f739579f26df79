import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from centerbench import InputError
from centerbench.methods.vesselfusion import VesselFusion, codes
from centerbench.methods.vesselfusion.denoiser import WIDTH, Candidates, Denoiser, gamma
from centerbench.methods.vesselfusion.network import ROWS, _regions
from centerbench.methods.vesselfusion.voting import vote

VOXELS = torch.tensor([[0, 0, 0], [3, 40, 63], [4, 40, 63], [31, 32, 9]])
PRIOR = torch.tensor([0.1, 0.2, 0.3, 0.4])
CANDIDATES = Candidates(codes.encode(VOXELS), PRIOR.log(), torch.zeros(4, WIDTH))


def test_every_voxel_survives_its_code_and_a_little_noise():
    voxels = torch.cartesian_prod(*[torch.arange(64)] * 3)
    rows = torch.cat([codes.encode(voxels), codes.padding(5, voxels.device)])
    noise = 0.48 * (torch.rand(rows.shape, generator=torch.Generator().manual_seed(0)) - 0.5)
    assert rows.shape[1] == 16
    assert torch.equal(codes.decode(rows + noise), voxels)


def test_a_code_worked_by_hand():
    # 22 is cell 5 (binary 0101, lowest bit first) and the third voxel of four.
    expected = [1, 1, -1, 1, -1, -1, -1, -1, -1, 1, 1, 1, 1, 0.25, -0.75, 0.75]
    assert codes.encode(torch.tensor([[22, 0, 63]]))[0].tolist() == expected


@torch.no_grad()
def test_before_training_the_denoiser_is_the_posterior_mean():
    rows, time = torch.randn(1, 7, 16, generator=torch.Generator().manual_seed(0)), torch.tensor([0.7])
    signal, table = gamma(time).item(), CANDIDATES.codes.numpy()
    distances = ((rows[0].numpy()[:, None] - signal**0.5 * table) ** 2).sum(axis=2)
    expected = softmax(np.log(PRIOR.numpy()) - distances / (2 * (1 - signal)), axis=1) @ table
    assert Denoiser()(rows, time, CANDIDATES)[0].numpy() == pytest.approx(expected, abs=1e-5)


@torch.no_grad()
def test_ddim_draws_from_the_prior():
    noise = torch.randn(20, 100, 16, generator=torch.Generator().manual_seed(0))
    drawn = codes.decode(Denoiser().sample(noise, 40, CANDIDATES).flatten(0, 1))
    shares = (drawn[:, None] == VOXELS).all(dim=2).float().mean(dim=0)
    assert shares.numpy() == pytest.approx(PRIOR.numpy(), abs=0.04)


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 2)] * 3), max_size=15), min_size=1, max_size=6))
def test_the_vote_follows_the_formula(samples):
    sets = [set(sample) for sample in samples]
    votes = {voxel: sum(voxel in s for s in sets) for voxel in set().union(*sets)}
    options = [{v for v in votes if votes[v] >= least} for least in range(1, len(sets) + 1)]
    expected = min(options, key=lambda kept: abs(len(kept) - sum(map(len, sets)) / len(sets)))

    voxels, shares = vote([np.array(sample, int).reshape(-1, 3) for sample in samples], (3, 3, 3))
    found = dict(zip(map(tuple, voxels.tolist()), shares, strict=True))
    assert found == {voxel: votes[voxel] / len(sets) for voxel in expected}


def test_dense_tiles_are_split_until_the_rows_suffice():
    mass = (torch.rand(64, 48, 32, generator=torch.Generator().manual_seed(0)) < 0.03).float()
    regions = _regions(mass, np.zeros(3, int), np.array(mass.shape))
    counts = [mass[a:x, b:y, c:z].sum() for (a, b, c), (x, y, z) in regions]
    assert max(counts) < ROWS
    assert sum(counts) == mass.sum()


def test_no_samples_is_refused():
    with pytest.raises(InputError, match="samples"):
        VesselFusion(samples=0)
