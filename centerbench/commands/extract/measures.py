"""The table that `extract` writes about each result."""

from typing import Any

import numpy as np

from centerbench.commands.extract.files import ZarrResult
from centerbench.core import Centerline, Grid, Mask, Volume
from centerbench.runner.prediction.jobs import Pickled


def measures(result: Centerline | Volume, grid: Grid) -> dict[str, float]:
    """The sizes of a centerline or a mask, in its own unit, as in the table that `extract` writes.

    Parameters
    ----------
    result
        What a method gave. A grey-level volume has no sizes.
    grid
        The voxels that it was found in. Their staircase is taken out of lengths.

    Returns
    -------
    dict
        For a centerline: `length`, `branches`, `junctions`, `ends`, `pieces` (connected components), `loops`,
        `mean_radius` and `tortuosity`. For a mask: `volume`.

    Examples
    --------
    >>> from centerbench import Centerline, Grid, measures
    >>> measures(Centerline([[0, 0, 0], [30, 40, 0]], [[0, 1]]), Grid((64, 64, 8)))["length"]
    50.0
    """
    if isinstance(result, Mask):
        return {"volume": int(np.count_nonzero(result.array)) * result.grid.voxel_volume}
    if isinstance(result, Volume):
        return {}
    from centerbench.geometry.branches import packed_branches
    from centerbench.geometry.length import true_lengths

    lengths = true_lengths(result, float(grid.spacing.max()), grid)
    nodes, offsets = packed_branches(result)
    first, last = nodes[offsets[:-1]], nodes[offsets[1:] - 1]
    total, (pieces, loops) = float(lengths.sum()), result.betti()

    # A branch that closes on itself has no chord, so its edges stay out of the tortuosity.
    on_ring = np.zeros(len(result.points), bool)
    on_ring[nodes[np.repeat(first == last, np.diff(offsets))]] = True
    on_ring &= result.degrees == 2
    chords = np.linalg.norm(result.points[first] - result.points[last], axis=1).sum()
    arcs = lengths[~on_ring[result.edges].any(axis=1)].sum()
    radii = np.full(len(result.points), np.nan) if result.radii is None else result.radii
    return {
        "length": total,
        "branches": len(first),
        "junctions": int((result.degrees > 2).sum()),
        "ends": int((result.degrees == 1).sum()),
        "pieces": pieces,
        "loops": loops,
        "mean_radius": float(radii[result.edges].mean(axis=1) @ lengths / total) if total else np.nan,
        "tortuosity": float(arcs / chords) if chords else np.nan,
    }


def measure_pickled(pickled: Pickled, grid: Grid, gives: str) -> dict[str, Any]:
    """`measures` as a worker's job, also for voxels that were made in blocks, with a graph's polarity."""
    if isinstance(result := pickled.open(), ZarrResult):
        return {"volume": result.nonzero * grid.voxel_volume} if gives == "mask" else {}
    stated = isinstance(result, Centerline) and result.polarity
    return ({"polarity": stated} if stated else {}) | measures(result, grid)
