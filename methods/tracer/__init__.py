from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal, cast

from centerbench import Centerline, Context, InputError, Preset, Range, Volume
from centerbench.learning import LearnedMethod

if TYPE_CHECKING:
    from centerbench.learning import Network

    from .general_network import GeneralNetwork


@dataclass(frozen=True)
class Tracer(LearnedMethod[Centerline]):
    """A small network finds axis, direction and radius, and minimal paths join them into a graph.

    Parameters
    ----------
    weights
        Which bundled weights to use: `general` for any image, or `coronary` for the phantom of that name.
    threshold
        The probability from which a point counts as vessel, from 0 to 1. The default suits the weights.
    polarity
        Whether the general weights follow bright or dark vessels. `auto` takes dark ones if the image is
        declared dark, or else whichever it shows. Other weights need a dark image to be declared.
    """

    note = "This project's own method."
    design = ()
    presets = ("small", "general")

    weights: Literal["general", "coronary"] = "general"
    threshold: float | None = None
    polarity: Literal["auto", "bright", "dark"] = "auto"

    search: ClassVar = {"threshold": Range(0.05, 0.99)}

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise InputError(f"tracer: threshold must lie between 0 and 1, not {self.threshold}")

    def bundled(self, context: Context) -> str:
        return "tracer" if self.weights == "coronary" else "general"

    def takes_blocks(self, context: Context) -> bool:
        return self.trained_on(context).preset == "general"

    def setup(self, context: Context) -> Callable[[Volume], Centerline]:
        record = self.trained_on(context)
        if record.preset == "general":
            from .any_scale import THRESHOLD, trace

            find = cast("GeneralNetwork", self.load(context)[0]).evidence
            return partial(trace, find, threshold=self.threshold or THRESHOLD, polarity=self.polarity)
        if self.polarity != "auto":
            raise InputError(
                "tracer: polarity is for the general weights: leave it out, and use --dark if need be"
            )
        if (record.dataset, record.dataset_version) == ("mixed", "1"):
            from .old_scales import at_all_scales

            return partial(at_all_scales, super().setup(context))
        return super().setup(context)

    def network(self, preset: Preset) -> "Network[Centerline]":
        from .general_network import GeneralNetwork
        from .network import TracerNetwork

        return GeneralNetwork() if preset == "general" else TracerNetwork(self.threshold)
