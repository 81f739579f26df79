from dataclasses import dataclass
from typing import TYPE_CHECKING

from centerbench import Centerline
from centerbench.core.training import Preset
from centerbench.learning.method import Learned

if TYPE_CHECKING:
    from .network import GraphTransformer


@dataclass(frozen=True)
class VesselFormer(Learned[Centerline]):
    """A Transformer that predicts nodes, edges and radii (Prabhakar and others 2023)."""

    name = "vesselformer"
    note = "Reimplementation in which the image places the queries."

    def network(self, preset: Preset) -> "GraphTransformer":
        from .network import GraphTransformer

        return GraphTransformer()
