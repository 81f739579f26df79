from dataclasses import dataclass
from typing import TYPE_CHECKING

from centerbench import Centerline, InputError
from centerbench.core.training import Preset
from centerbench.learning.method import Learned

if TYPE_CHECKING:
    from .network import Diffusion

MOST = 1000


@dataclass(frozen=True)
class VesselFusion(Learned[Centerline]):
    """Diffusion over coarse-to-fine centerline codes, with voting (Mita, Takezaki and Bise 2026)."""

    name = "vesselfusion"
    note = "Reimplementation whose conditioning on the image is ours."
    design = ()

    samples: int = 10
    """K, the number of samples that vote. The paper uses 100."""
    steps: int = 8
    """DDIM steps. The paper uses 100."""
    literal_loop: bool = False
    """Run the whole network once for each sample, as the paper reads. Slower, with the same result."""

    def __post_init__(self) -> None:
        if not (1 <= self.samples <= MOST and 1 <= self.steps <= MOST):
            raise InputError(f"vesselfusion's samples and steps must each be from 1 to {MOST}")

    def network(self, preset: Preset) -> "Diffusion":
        from .network import Diffusion

        return Diffusion(self.samples, self.steps, self.literal_loop)
