"""Jerman et al. (2015): "beyond Frangi", a ratio of regularised eigenvalues."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from centerbench import Range
from centerbench.core.volume import Array
from centerbench.geometry.intensity import high_quantile
from centerbench.geometry.vesselness import TINY, ZOOM, MultiscaleFilter


@dataclass(frozen=True)
class Bfrangi(MultiscaleFilter):
    """Jerman's vesselness, which is even across a vessel's width and at junctions."""

    note = "Reimplemented; a high quantile stands in for each scale's greatest eigenvalue."
    search: ClassVar[Mapping[str, Range]] = {"tau": Range(0.1, 1.0), "zoom": ZOOM}

    tau: float = 0.75
    """Lower values let fainter vessels, and more noise, reach a response of 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_positive("tau")

    def respond(self, array: Array, spacing: Array, scales: Array) -> Array:
        from centerbench.geometry.hessian import eigenvalues, raise_to, smooth

        np.negative(array, out=array)  # so that tubes have positive eigenvalues
        field, strongest, best = np.empty_like(array), np.empty_like(array), np.zeros_like(array)
        for scale in scales:
            smooth(array, scale / spacing, field)
            strongest.fill(0)
            raise_to(strongest, field, spacing / scale, lambda hessian: eigenvalues(hessian)[2])
            floor = self.tau * high_quantile(strongest, self.quantile)
            raise_to(best, field, spacing / scale, partial(_vesselness, floor=floor))
        return best


def _vesselness(hessian: Array, floor: float) -> Array:
    from centerbench.geometry.hessian import eigenvalues

    _, middle, most = eigenvalues(hessian)
    # The formula reaches 1 at a ratio of one half, and stays there.
    ratio = np.clip(middle / np.maximum(most, floor + TINY), 0, 0.5) * (most > 0)
    return np.minimum(27 * ratio * ratio * (1 - ratio) / (np.square(1 + ratio) * (1 + ratio)), 1)
