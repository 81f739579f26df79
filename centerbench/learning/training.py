"""The one training loop: a time budget, validation, the best checkpoint, and resuming."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from centerbench.core.dataset import Case
from centerbench.core.errors import InputError
from centerbench.core.training import TrainingJob, TrainingRecord
from centerbench.core.volume import Array, Volume
from centerbench.learning.examples import Example, augmented
from centerbench.learning.network import Network
from centerbench.learning.pool import Pool
from centerbench.learning.tiling import SIDE
from centerbench.learning.weights import Header, fingerprint, read_header, read_tensors, write_weights
from centerbench.learning.working import Working

VALIDATIONS = 4
VALIDATION_TILES = 16
CHECKPOINT_SECONDS = 30.0
WARM_UP = 0.03


def train(name: str, build: Callable[[], Network[Any]], job: TrainingJob) -> TrainingRecord:
    """Write `NAME.safetensors` into `job.out`. Only the optimiser's steps count against the budget."""
    if not job.train or not job.validation:
        raise InputError(f"training {name} needs at least one training and one validation case")
    torch.manual_seed(job.seed)
    network = build().to(job.device)
    cases = [*job.train, *job.validation]
    facts = (str(network), [(c.source, c.version) for c in cases], len(job.train), job.seed, job.minutes)
    recipe = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    final, checkpoint = job.out / f"{name}.safetensors", job.out / f"{name}.checkpoint.safetensors"
    for path in (final, checkpoint):
        if path.exists() and read_header(path).recipe != recipe:
            raise InputError(f"{path} is from other data or settings: choose another --out, or delete it")
    if final.exists():
        return read_header(final).record

    working = Working.of(_images(job.train[:: -(-len(job.train) // 16)]))
    sources = tuple(case.source for case in cases)
    record = TrainingRecord(job.dataset.name, job.dataset.version, sources, 0.0, 0, job.command, "")
    state = _State(network, _optimizer(network), Header(name, recipe, working, record, validation_score=-1.0))
    if checkpoint.exists():
        state.load(checkpoint)

    rng = np.random.default_rng([job.seed, state.steps])
    torch.manual_seed(int(rng.integers(2**31)))
    validation = _validation_tiles(job, working, network)
    job.progress(state.seconds / 60 / job.minutes, "loading the cases")
    pool = Pool(job.train, lambda case: _example(case, working, network), rng)
    budget, saved = 60 * job.minutes, state.seconds
    while (done := state.seconds / budget) < 1:
        batch = _batch(pool, working, network, rng)
        start = time.perf_counter()
        loss = state.step(batch, min((done + 1e-3) / WARM_UP, 1 - done))
        state.seconds += time.perf_counter() - start
        if int(VALIDATIONS * state.seconds / budget) > int(VALIDATIONS * done):
            state.keep_if_best(_score(network, validation))
        if state.seconds - saved > CHECKPOINT_SECONDS:
            state.save(checkpoint)
            saved = state.seconds
        best = state.header.validation_score
        line = f"step {state.steps}, loss {loss:.3f}" + (f", validation {best:.3f}" if best >= 0 else "")
        job.progress(min(state.seconds / budget, 1), line)

    record = state.finish(final, validation)
    checkpoint.unlink(missing_ok=True)
    return record


@dataclass
class _State:
    """All that a checkpoint holds."""

    network: Network[Any]
    optimizer: torch.optim.Optimizer
    header: Header
    best: dict[str, Array] = field(default_factory=dict)
    steps: int = 0
    seconds: float = 0.0

    def step(self, batch: Sequence[Example], rate: float) -> float:
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["peak"]
        self.optimizer.zero_grad()
        loss = self.network.train().loss(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True)
        self.optimizer.step()
        self.steps += 1
        return loss.item()

    def keep_if_best(self, score: float) -> None:
        if score >= self.header.validation_score:
            self.best, self.header = self._tensors(), replace(self.header, validation_score=score)

    def finish(self, path: Path, validation: Sequence[Example]) -> TrainingRecord:
        """Choose a threshold on the validation data, and write the weights.

        The last checkpoint is tried beside the best, since the default threshold may have suited neither.
        """
        for tensors in {fingerprint(t): t for t in (self.best, self._tensors())}.values():
            self._restore(tensors)
            for threshold in self.network.thresholds[1:]:
                self.network.threshold.fill_(threshold)
                self.keep_if_best(_score(self.network, validation))
        return self._write(path, self.best)

    def save(self, path: Path) -> None:
        groups = {"network": self._tensors(), "best": self.best}
        for index, moments in self.optimizer.state_dict()["state"].items():
            groups[str(index)] = {key: value.cpu().numpy() for key, value in moments.items()}
        self._write(
            path, {f"{g}/{key}": value for g, group in groups.items() for key, value in group.items()}
        )

    def load(self, path: Path) -> None:
        groups: dict[str, dict[str, Array]] = defaultdict(dict)
        for name, array in read_tensors(path).items():
            group, key = name.split("/")
            groups[group][key] = array
        self._restore(groups.pop("network"))
        self.best, self.header = groups.pop("best", {}), read_header(path)
        self.steps, self.seconds = self.header.record.steps, 60 * self.header.record.minutes
        moments = {int(i): {key: torch.tensor(a) for key, a in group.items()} for i, group in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def _tensors(self) -> dict[str, Array]:
        return {name: value.cpu().numpy().copy() for name, value in self.network.state_dict().items()}

    def _restore(self, tensors: dict[str, Array]) -> None:
        self.network.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})

    def _write(self, path: Path, tensors: dict[str, Array]) -> TrainingRecord:
        record = replace(
            self.header.record, minutes=self.seconds / 60, steps=self.steps, digest=fingerprint(tensors)
        )
        write_weights(path, replace(self.header, record=record), tensors)
        return record


def _optimizer(network: Network[Any]) -> torch.optim.Optimizer:
    """Dense layers diverge at the rate that suits batch-normalised convolutions, so they get a tenth."""
    parameters = list(network.parameters())
    groups = [
        {"params": [p for p in parameters if p.ndim != 2], "peak": network.learning_rate},
        {"params": [p for p in parameters if p.ndim == 2], "peak": network.learning_rate / 10},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _images(cases: Sequence[Case]) -> Iterator[Volume]:
    for case in cases:
        if case.image is None:
            raise InputError(f"case {case.id} cannot be trained on: it has no image")
        yield case.image
        case.release()


def _example(case: Case, working: Working, network: Network[Any]) -> Example:
    example = Example.of(case, working, segments=network.segments)
    case.release()
    return example


def _batch(pool: Pool, working: Working, network: Network[Any], rng: np.random.Generator) -> list[Example]:
    """Patches of one shape. They differ only where an image is thinner than a patch."""
    patches = [
        augmented(network.patch(example, rng), working, rng) for example in pool.draw(network.batch_size)
    ]
    return [patch for patch in patches if patch.image.shape == patches[0].image.shape]


def _validation_tiles(job: TrainingJob, working: Working, network: Network[Any]) -> list[Example]:
    """The same tiles for every method, few enough that validation costs little on images of any size."""
    rng = np.random.default_rng(0)
    cases = job.validation[:VALIDATION_TILES]
    chosen = []
    for case in cases:
        example = _example(case, working, network)
        count = VALIDATION_TILES // len(cases) if max(example.image.shape) > SIDE else 1
        chosen += [example.crop(example.vessel_voxel(rng), SIDE) for _ in range(count)]
    if not any(tile.target.any() for tile in chosen):
        raise InputError("no validation image holds any of its reference: check that they share a frame")
    return chosen


@torch.no_grad()
def _score(network: Network[Any], validation: Sequence[Example]) -> float:
    return float(np.mean([network.eval().validate(example) for example in validation]))
