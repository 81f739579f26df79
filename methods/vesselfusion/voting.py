"""Merging K sampled point sets into one."""

from collections.abc import Sequence

import numpy as np

from centerbench.core.volume import Array


def vote(samples: Sequence[Array], shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The voxels that enough samples hold, and each one's share of the votes.

    "Enough" is the number of votes that brings the result's size closest to the samples' mean size. The
    paper leaves ties open; the lower number wins, since it breaks the line less.
    """
    ballots = np.concatenate([np.unique(np.ravel_multi_index(tuple(s.T), shape)) for s in samples])
    voxels, votes = np.unique(ballots, return_counts=True)
    sizes = np.cumsum(np.bincount(votes, minlength=len(samples) + 1)[:0:-1])[::-1]
    kept = votes > np.argmin(np.abs(sizes - len(ballots) / len(samples)))
    return np.column_stack(np.unravel_index(voxels[kept], shape)), votes[kept] / len(samples)
