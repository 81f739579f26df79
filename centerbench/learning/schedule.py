"""How a network is trained under each preset."""

from dataclasses import dataclass

from centerbench.core import Preset
from centerbench.learning.tiling import TILE_SIZE


@dataclass(frozen=True)
class Schedule:
    """The settings of the training loop for one `Network`. The defaults suit a small network on a CPU.

    Parameters
    ----------
    patch_size
        The side of a training patch, in voxels. It grows, up to 64, if the vessels are too wide for it.
    batch_size
        The patches in one step of the optimiser.
    micro_batch_size
        The most patches in one call of `Network.loss`. The gradients of a larger batch accumulate.
    learning_rate
        AdamW's highest rate. The rate rises over the first 3% of the budget, and then falls to zero.
    dense_rate_fraction
        The fraction of that rate that dense layers get: they diverge at one that suits convolutions.
    betas
        AdamW's decay rates for the gradient's mean and square.
    weight_decay
        AdamW's weight decay.
    epochs
        The budget in epochs, each of as many patches as there are cases. `None` leaves it to the minutes.
    validations
        How many times the network is validated, evenly over the budget. The best checkpoint is kept.
    frozen_norm_fraction
        The last fraction of training, in which batch norm uses its running statistics as in prediction. The
        statistics of a very small batch differ too much from those.
    muon_rate
        If above 0, the highest rate of Muon, which then trains all but the narrowest layers in AdamW's place.
    last_patch_size
        If given, the side of the patches in the last fifth of training. Small patches teach faster, but a
        network that has seen only them is surprised by the depth of a large image.

    Examples
    --------
    >>> from dataclasses import replace
    >>> from centerbench.learning import SCHEDULES, Schedule
    >>> Schedule(learning_rate=1e-3).batch_size, replace(SCHEDULES["paper"], epochs=100).batch_size
    (2, 48)
    """

    patch_size: int = 32
    batch_size: int = 2
    micro_batch_size: int = 4
    learning_rate: float = 1.2e-2
    dense_rate_fraction: float = 0.1
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.01
    epochs: int | None = None
    validations: int = 4
    frozen_norm_fraction: float = 0.3
    muon_rate: float = 0.0
    last_patch_size: int | None = None


SCHEDULES: dict[Preset, Schedule] = {
    "small": Schedule(),
    "paper": Schedule(
        patch_size=TILE_SIZE,
        batch_size=48,
        learning_rate=1e-4,
        dense_rate_fraction=1.0,
        betas=(0.9, 0.999),
        epochs=300,
        validations=300,
        frozen_norm_fraction=0.0,
    ),
}
"""The schedule of each preset. `paper` is that of VesselFusion (Mita, Takezaki and Bise 2026)."""
