from dataclasses import dataclass
from typing import TYPE_CHECKING

from centerbench import Centerline
from centerbench.core.training import Preset
from centerbench.learning.method import Learned
from centerbench.learning.schedule import SCHEDULES

if TYPE_CHECKING:
    from .network import CenterlineUnet


@dataclass(frozen=True)
class Unet(Learned[Centerline]):
    """A 3D U-Net trained on centerline voxels: the baseline of the VesselFusion paper."""

    name = "unet"
    note = "Reimplementation with a narrow encoder."
    presets = ("small", "paper")

    def network(self, preset: Preset) -> "CenterlineUnet":
        from .network import CenterlineUnet

        return CenterlineUnet(SCHEDULES[preset])
