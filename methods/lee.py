"""Lee, Kashyap and Chu (1994): Building skeleton models via 3-D medial surface/axis thinning algorithms."""

from dataclasses import dataclass

from centerbench import Centerline, Mask, Method


@dataclass(frozen=True)
class Lee(Method[Mask, Centerline]):
    """Lee's six-direction thinning, keeping every piece and loop."""

    note = "Reimplementation that fills cavities, respects spacing and never erases a vessel."

    def __call__(self, mask: Mask) -> Centerline:
        from centerbench.geometry.skeleton import thin_centerline

        return thin_centerline(mask)
