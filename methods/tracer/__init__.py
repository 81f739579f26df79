from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from centerbench import Centerline, Context, InputError, Volume
from centerbench.core.training import Preset
from centerbench.learning.method import Learned

if TYPE_CHECKING:
    from .network import Surveyor

BUNDLED = {"coronary": "tracer", "general": "general"}


@dataclass(frozen=True)
class Tracer(Learned[Centerline]):
    """A small network finds axis, direction and radius, and minimal paths join them into a graph."""

    name = "tracer"
    note = "This project's own method."
    design = ()

    weights: str = "auto"
    """Which bundled weights: coronary, general, or auto, which is general on all data but `coronary`."""

    def __post_init__(self) -> None:
        if self.weights not in ("auto", *BUNDLED):
            raise InputError(f"tracer: weights must be auto, coronary or general, not {self.weights!r}")

    def bundled(self, context: Context) -> str:
        automatic = "coronary" if context.dataset == "coronary" else "general"
        return BUNDLED[automatic if self.weights == "auto" else self.weights]

    def setup(self, context: Context) -> Callable[[Volume], Centerline]:
        trace = super().setup(context)
        if self.trained_on(context).dataset != "mixed":
            return trace
        from .scales import at_all_scales

        return partial(at_all_scales, trace)

    def network(self, preset: Preset) -> "Surveyor":
        from .network import Surveyor

        return Surveyor()
