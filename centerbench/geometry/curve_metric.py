"""The base of the metric families that compare two curves. It imports quickly, as plugins must."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from centerbench.core.centerline import Centerline
from centerbench.core.metric import Comparison, Metric

if TYPE_CHECKING:
    from centerbench.geometry.curves import CurvePair


class CurveMetric(Metric):
    """A family that needs a prediction and a reference. All such families share samples and distances."""

    @abstractmethod
    def score(self, pair: "CurvePair") -> dict[str, float]:
        """A value for each column's key; NaN where one is undefined."""

    def applies(self, comparison: Comparison) -> bool:
        return comparison.has_graphs

    def __call__(self, comparison: Comparison) -> dict[str, float]:
        from centerbench.geometry.curves import CurvePair

        return self.score(CurvePair.shared(comparison))

    def compare(self, prediction: Centerline, reference: Centerline, tolerance: float) -> dict[str, float]:
        return self(Comparison(prediction, reference, tolerance))
