"""A stage that takes the staircase out of a skeleton."""

from dataclasses import dataclass
from typing import ClassVar

from centerbench import Centerline, InputError, Method, Range


@dataclass(frozen=True)
class Smooth(Method[Centerline, Centerline]):
    """Smooth each branch without shrinking it. Ends and junctions stay in place."""

    passes: int = 20

    search: ClassVar = {"passes": Range(1, 100, log=True)}

    def __post_init__(self) -> None:
        if not 0 <= self.passes <= 200:
            raise InputError(f"smooth: passes must be from 0 to 200, not {self.passes}")

    def __call__(self, centerline: Centerline) -> Centerline:
        from centerbench.geometry.tidying import smoothed

        return smoothed(centerline, self.passes)
