"""A case, loaded once for all methods, and what each method makes of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

import numpy as np

from centerbench.core.centerline import Centerline
from centerbench.core.dataset import Case
from centerbench.core.errors import InputError
from centerbench.core.metric import Comparison
from centerbench.core.results import CaseInfo, CaseView
from centerbench.core.volume import Array, Mask, Volume
from centerbench.registry.data import Data
from centerbench.registry.plugins import describe
from centerbench.runner.chains import Chains, Trace
from centerbench.runner.entries import Entry
from centerbench.runner.jobs import Parcel, pack
from centerbench.store.records import Prediction

CURVE_POINTS = 200
main_process = Lock()
"""Held while loading: data sets need not be thread-safe, and numba's default threading layer is not."""


@dataclass(frozen=True, eq=False)
class LoadedCase:
    info: CaseInfo
    view: CaseView
    truth: Comparison
    """What is known about the case, with no prediction yet."""
    inputs: Mapping[str, Parcel]
    """`image` and `mask`, where a method takes them."""
    flipped_inputs: Mapping[str, Parcel]
    """The same, mirrored, for a case with no reference."""

    def comparison(self, prediction: Prediction) -> Comparison:
        return replace(
            self.truth,
            prediction=prediction.centerline,
            predicted_mask=prediction.mask,
            flipped_prediction=prediction.flipped,
        )

    def stand_in(self, forms: Sequence[str]) -> Prediction:
        """Empty forms of what a failed pipeline would have given, to learn which metrics apply to it."""
        grid = self.view.grid
        centerline = Centerline(radii=np.empty(0), unit=grid.unit) if "centerline" in forms else None
        mask = Mask.on(grid, np.zeros(grid.shape, bool)) if "mask" in forms else None
        return Prediction(centerline, mask, centerline if self.truth.reference is None else None)


def check_inputs(data: Data, cases: Sequence[Case], entries: Sequence[Entry]) -> None:
    """Refuse, before anything runs, cases that lack what a method starts from."""
    name, seen = data.dataset.info().name, set()
    for case in cases:
        if case.id in seen:
            raise InputError(f"{name} has two cases called {case.id}: rename one")
        seen.add(case.id)
        for entry in entries:
            if entry.steps and entry.info.takes == "image" and case.load_image is None:
                raise InputError(
                    f"{entry.info.name} starts from an image, but case {case.id} of {name} has none: "
                    "add it, or use a method that takes a mask, such as lee"
                )
            if entry.steps and entry.info.takes == "mask" and case.load_mask is None:
                raise InputError(
                    f"{entry.info.name} starts from a mask, but case {case.id} of {name} has none: "
                    f"add it, or put a binarizer first, as in otsu+{entry.info.name}"
                )


@contextmanager
def loading(data: Data, case: Case) -> Iterator[None]:
    """Whatever goes wrong while a case loads is the data's fault, and no method's."""
    with main_process:
        try:
            yield
        except (InputError, OSError):
            raise
        except Exception as error:
            raise InputError(f"the data set {data.plugin} fails on {case.id}: {describe(error)}") from error
        finally:
            case.release()


def load_case(data: Data, case: Case, entries: Sequence[Entry], folder: Path) -> LoadedCase:
    """Read or generate a case, and put the inputs of these entries into `folder` for the workers."""
    with loading(data, case):
        image, mask, reference = case.image, case.mask, case.reference
        grid, tolerance = data.dataset.grid(case), data.dataset.tolerance(case)
    shown = image or mask or Mask.on(grid, np.zeros(grid.shape, bool))
    extreme = np.min if shown.dark else np.max
    view = CaseView(reference, shown.grid, tuple(extreme(shown.array, axis=axis) for axis in range(3)))

    wanted = {entry.info.takes for entry in entries if entry.steps}
    inputs = {name: value for name, value in (("image", image), ("mask", mask)) if value and name in wanted}
    mirrored = inputs if reference is None else {}
    return LoadedCase(
        CaseInfo(case.id, grid, float(tolerance), case.group, f"{case.source}/{case.version}"),
        view,
        Comparison(reference=reference, tolerance=tolerance, grid=grid, reference_mask=mask),
        {name: pack(value, folder / name) for name, value in inputs.items()},
        {name: pack(_flipped(value), folder / f"flipped-{name}") for name, value in mirrored.items()},
    )


def _flipped(volume: Volume) -> Volume:
    """The same scene, stored with every array axis reversed."""
    mirror = np.diag([-1.0, -1.0, -1.0, 1.0])
    mirror[:3, 3] = np.subtract(volume.array.shape, 1)
    return replace(volume, array=np.flip(volume.array), affine=volume.affine @ mirror)


class Predictor:
    """Applies entries to one case."""

    def __init__(self, case: LoadedCase, chains: Chains, *, curves: bool = True) -> None:
        self.case, self.chains, self.curves = case, chains, curves
        self._curves: dict[Path, dict[str, Array] | None] = {}

    def __call__(self, entry: Entry) -> tuple[Trace, Prediction]:
        if entry.read:
            return self._read(entry.read(self.case.info, self.case.view))
        trace = self.chains.run(entry.steps, self.case.inputs[entry.info.takes])
        if trace.status != "ok":
            return trace, Prediction()
        last = dict(zip(entry.forms, trace.outputs, strict=True))
        mirrored = None
        if "centerline" in last and self.case.flipped_inputs:
            again = self.chains.run(entry.steps, self.case.flipped_inputs[entry.info.takes])
            if again.status != "ok":
                return replace(again, problem=f"on the mirrored input, {again.problem}"), Prediction()
            mirrored = dict(zip(entry.forms, again.outputs, strict=True))["centerline"].open()
        centerline, mask = (last[form].open() if form in last else None for form in ("centerline", "mask"))
        curve = self._curve(last["volume"]) if self.curves and "volume" in last else None
        return trace, Prediction(centerline, mask, mirrored, curve)

    def _read(self, prediction: Prediction | None) -> tuple[Trace, Prediction]:
        unknown = Trace(seconds=float("nan"), peak_rss_mb=float("nan"))
        if prediction is None:
            problem = f"there is no prediction for case {self.case.info.id}"
            return replace(unknown, status="error", problem=problem, log=problem), Prediction()
        return unknown, prediction

    def _curve(self, grey: Parcel) -> dict[str, Array] | None:
        if grey.path not in self._curves:
            mask = self.case.truth.reference_mask
            self._curves[grey.path] = precision_recall(grey.open(), mask) if mask else None
        return self._curves[grey.path]


def precision_recall(grey: Volume, truth: Mask) -> dict[str, Array] | None:
    """Voxel precision and recall at falling thresholds, spaced evenly in recall."""
    if not truth.array.any() or not grey.grid.matches(truth.grid):
        return None
    values = -grey.array.astype(np.float32) if grey.dark else grey.array
    everywhere, inside = np.sort(values.ravel("K")), np.sort(values[truth.array])
    thresholds = inside[np.linspace(len(inside) - 1, 0, CURVE_POINTS).astype(int)]
    hits = len(inside) - np.searchsorted(inside, thresholds)
    chosen = len(everywhere) - np.searchsorted(everywhere, thresholds)
    return {"precision": hits / chosen, "recall": hits / len(inside)}
