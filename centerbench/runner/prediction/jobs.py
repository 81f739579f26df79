"""The jobs that workers run. Volumes travel as files, so every stage gets a copy that it cannot spoil."""

import pickle
import random
import sys
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from centerbench.core import Centerline, Context, InputError, Mask, Volume
from centerbench.registry.pipelines import TYPES, Stage
from centerbench.runner.workers import child

WARM_UP_SIDE = 24
_functions: dict[str, Callable[..., Any]] = {}


@dataclass(frozen=True)
class Pickled:
    """A value in a file of this run's private temporary folder."""

    path: Path
    layout: Hashable = None
    """What compiled kernels specialise on."""

    def open(self) -> Any:
        with self.path.open("rb") as file:
            return pickle.load(file)


@dataclass(frozen=True)
class Timed:
    output: Pickled | OSError
    """A failure to write is the machine's and not the method's, so it is handed back and not raised."""
    seconds: float
    baseline_rss: int
    peak_rss: int


def to_pickle(value: object, path: Path) -> Pickled:
    layout = None
    if isinstance(value, Volume):
        array = value.array
        if not (array.flags.forc and array.flags.writeable and array.dtype.isnative):
            value = replace(value, array=array.astype(array.dtype.newbyteorder("=")))
        layout = (value.array.dtype.str, value.array.flags.f_contiguous)
    with path.open("wb") as file:
        pickle.dump(value, file, protocol=5)
    return Pickled(path, layout)


def set_up(key: str, stage: Stage, context: Context) -> None:
    _seed(context)
    _functions[key] = stage.method.setup(context)
    if not callable(_functions[key]):
        raise InputError(f"the setup of {stage.plugin} must return the function to time, such as self")


def warm_up(key: str, inputs: Sequence[Pickled]) -> None:
    """Run on a tiny tube, so that imports and compilation happen before the timer starts."""
    source, *images = (_tiny_tube(value.open()) for value in inputs)
    if isinstance(source, Centerline) and images and isinstance(images[0], Volume):
        axis = [(WARM_UP_SIDE // 2, WARM_UP_SIDE // 2, z) for z in range(WARM_UP_SIDE)]
        source = replace(source, points=images[0].grid.to_world(axis))
    _functions[key](source, *images)


def run_stage(key: str, stage: Stage, context: Context, inputs: Sequence[Pickled], target: Path) -> Timed:
    baseline = child.reset_peak()
    values = [value.open() for value in inputs]
    _seed(context)
    _synchronise(context)
    started = time.perf_counter()
    output = _functions[key](*values)
    _synchronise(context)
    seconds, peak = time.perf_counter() - started, child.peak()
    output = _checked(output, values[0], stage)
    try:
        return Timed(to_pickle(output, target), seconds, baseline, peak)
    except OSError as error:
        return Timed(error, seconds, baseline, peak)


def apply_stages(
    stages: Sequence[Stage], functions: Sequence[Callable[..., Any]], value: Any, image: Volume | None = None
) -> Any:
    """Apply each stage's function to the output of the one before, in this process.

    Stages that need the image get `image`, which by default is the first `value`.
    """
    if any(stage.needs_image for stage in stages):  # otherwise the input is let go after the first stage
        image = image or value
    for stage, function in zip(stages, functions, strict=True):
        source, value = value, function(*stage.arguments(value, image))
        if isinstance(source, Volume | Centerline):  # and not a volume in blocks
            value = _checked(value, source, stage)
        elif isinstance(value, Centerline):
            value = replace(value, unit=source.grid.unit)
    return value


def _checked(output: Any, source: Volume | Centerline, stage: Stage) -> Any:
    """A stage's output, checked against what it declares, in its input's unit."""
    name, promised = stage.plugin.name, TYPES[stage.forms[1]]
    if not isinstance(output, promised):
        raise InputError(f"{name} returned a {type(output).__name__}: return a {promised.__name__}")
    if isinstance(output, Volume) and isinstance(source, Volume):
        same_voxels = output.array.shape == source.array.shape
        if same_voxels and (output.affine == np.eye(4)).all() and not np.allclose(source.affine, np.eye(4)):
            raise InputError(f"{name} dropped its input's geometry: use {promised.__name__}.on(grid, array)")
    if isinstance(output, Centerline) and isinstance(source, Centerline):
        output = replace(output, polarity=output.polarity or source.polarity)
    return replace(output, unit=source.unit)


def _tiny_tube(like: Volume | Centerline) -> Volume | Centerline:
    if isinstance(like, Centerline):
        nodes = np.arange(WARM_UP_SIDE)
        radii = None if like.radii is None else np.ones(WARM_UP_SIDE)
        return Centerline(np.outer(nodes, [1, 0, 0]), np.c_[nodes[:-1], nodes[1:]], radii, unit=like.unit)
    x, y, z = np.indices((WARM_UP_SIDE,) * 3) - WARM_UP_SIDE // 2
    tube = (x**2 + y**2 <= 9) & (np.abs(z) < WARM_UP_SIDE // 2 - 2)
    if isinstance(like, Mask):
        array = tube
    else:
        low, high = np.nanmin(like.array), np.nanmax(like.array)
        array = np.where(tube != like.dark, high, low)
    return replace(like, array=np.asarray(array, order="F" if like.array.flags.f_contiguous else "C"))


def _seed(context: Context) -> None:
    """Seed the global generators, so that a plugin that uses them does not depend on the order of cases."""
    random.seed(context.seed)
    np.random.seed(context.seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(context.seed)


def _synchronise(context: Context) -> None:
    if context.device != "cpu" and "torch" in sys.modules:
        sys.modules["torch"].accelerator.synchronize(context.device)
