"""The one training loop: a budget of minutes or epochs, validation, the best checkpoint, and resuming."""

import hashlib
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from centerbench.core import Case, Centerline, InputError, Preset, TrainingJob, TrainingRecord, Volume
from centerbench.geometry import within
from centerbench.learning.examples import TrainingExample, augmented
from centerbench.learning.network import Network
from centerbench.learning.pool import Pool
from centerbench.learning.preprocessing import Preprocessing
from centerbench.learning.state import State
from centerbench.learning.validation import Validation, validation_tiles
from centerbench.learning.weights import WeightsHeader, read_header, read_tensors

logger = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 30.0
"""For each five million parameters or part of them, so that writing takes little of the time."""
WARM_UP = 0.03
LAST_PART = 0.2


def train(name: str, build: Callable[[Preset], Network[Any]], job: TrainingJob) -> TrainingRecord:
    """Write `NAME.safetensors` into `job.out`. Only the optimiser's steps count against the minutes."""
    if not job.train or not job.validation:
        raise InputError(f"training {name} needs at least one training and one validation case")
    # This call comes before the seed, since a first one may import a module that draws random numbers.
    if not isinstance(build(job.preset), Network):
        raise InputError(f"{name} gave no Network: wrap the model in a CenterlineNetwork or a MaskNetwork")
    torch.manual_seed(job.seed)
    network = build(job.preset).to(job.device)
    schedule, cases = network.schedule, [*job.train, *job.validation]
    data = [(case.former_source or case.source, case.version) for case in cases], len(job.train)
    facts = name, job.preset, str(network), schedule, data, job.seed, float(job.minutes)
    recipe = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    final, checkpoint = job.out / f"{name}.safetensors", job.out / f"{name}.checkpoint.safetensors"
    for path in (final, checkpoint):
        if path.exists() and not _is_from(read_header(path), recipe, job):
            raise InputError(f"{path} is from other data or settings: choose another --out, or delete it")
    if final.exists():
        read_tensors(final)  # damaged weights must not pass for finished ones
        logger.warning("%s is finished, and is kept: to train again after a change of code, delete it", final)
        return read_header(final).record

    resumed = read_header(checkpoint) if checkpoint.exists() else None
    preprocessing = resumed.preprocessing if resumed else network.preprocessing(_preprocessing(job.train))
    network.schedule = replace(schedule, patch_size=max(schedule.patch_size, preprocessing.patch_side))
    state = State(network, WeightsHeader(name, recipe, preprocessing, job.record(), validation_score=-1.0))
    if resumed:
        state.load(checkpoint)

    rng = np.random.default_rng([job.seed, state.steps])
    torch.manual_seed(int(rng.integers(2**31)))
    load = partial(TrainingExample.of, preprocessing=preprocessing, learns_masks=network.learns_masks)
    tiles = validation_tiles(job.validation, load)
    validation = Validation(tiles, preprocessing, by_points=job.dataset.ranking == "f1_r1")
    job.progress(done := _spent(state, job), "loading the cases")
    pool = Pool(job.train, load, rng)
    interval = CHECKPOINT_SECONDS * math.ceil(sum(p.numel() for p in network.parameters()) / 5e6)
    saved = state.seconds
    while done < 1:
        if schedule.last_patch_size and done > 1 - LAST_PART:
            network.schedule = replace(
                schedule, patch_size=max(schedule.last_patch_size, preprocessing.patch_side)
            )
        batch, rate = _batch(pool, preprocessing, network, rng), min((done + 1e-3) / WARM_UP, 1 - done)
        wall, cpu = time.perf_counter(), time.process_time()
        loss = state.step(batch, rate, frozen_norm=done > 1 - schedule.frozen_norm_fraction)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        # Waiting for a busy processor is not charged, or it would cut one method's training short.
        state.seconds += min(wall, cpu) if job.device == "cpu" else wall
        before, done = done, _spent(state, job)
        if int(schedule.validations * done) > int(schedule.validations * before):
            state.keep_if_best(validation)
        if state.seconds - saved > interval:
            state.save(checkpoint)
            saved = state.seconds
        best = state.header.validation_score
        line = f"step {state.steps}, loss {loss:.3f}" + (f", validation {best:.3f}" if best >= 0 else "")
        job.progress(done, line)

    if schedule.epochs:
        epochs = min(state.steps * schedule.batch_size / len(job.train), schedule.epochs)
        record = replace(state.header.record, epochs=epochs, planned_epochs=schedule.epochs)
        state.header = replace(state.header, record=record)
    record = state.finish(final, validation)
    checkpoint.unlink(missing_ok=True)
    if not state.header.validation_score:
        logger.warning("%s finds no vessel in the validation cases: train it for more --minutes", name)
    return record


def _is_from(header: WeightsHeader, recipe: str, job: TrainingJob) -> bool:
    """Whether this job wrote the file. Recipes from before format 3 hashed other names, and cannot tell."""
    old, new = header.record, job.record()
    if old.centerbench_version or not old.command:
        return header.recipe == recipe
    return (old.command, old.dataset_version) == (new.command, new.dataset_version) and job.has_sources(old)


def _spent(state: State, job: TrainingJob) -> float:
    """The fraction of the minutes or of the epochs that is used, whichever is more."""
    schedule = state.network.schedule
    patches = (schedule.epochs or math.inf) * len(job.train)
    return min(max(state.seconds / (60 * job.minutes), state.steps * schedule.batch_size / patches), 1.0)


def _preprocessing(cases: Sequence[Case]) -> Preprocessing:
    """The preprocessing that suits the images and the references of up to 16 evenly spread cases."""
    grids, references = [], []

    def images() -> Iterator[Volume]:
        for case in cases[:: -(-len(cases) // 16)]:
            if case.image is None:
                raise InputError(f"case {case.id} cannot be trained on: it has no image")
            grids.append(case.image.grid)
            references.append(within(case.reference, case.region) or Centerline())
            yield case.image
            case.release()

    return Preprocessing.of(images()).fitted_to(references).posed_as(grids, references)


def _batch(
    pool: Pool, preprocessing: Preprocessing, network: Network[Any], rng: np.random.Generator
) -> list[list[TrainingExample]]:
    """One batch, in parts of one shape each. Shapes differ only where an image is thinner than a patch."""
    by_shape = defaultdict(list)
    for example in pool.draw(network.schedule.batch_size):
        patch = augmented(network.patch(example, rng), preprocessing, rng)
        by_shape[patch.image.shape].append(patch)
    size = network.schedule.micro_batch_size
    return [group[i : i + size] for group in by_shape.values() for i in range(0, len(group), size)]
