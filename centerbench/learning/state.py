"""A network in training: its steps, its best weights so far, and its checkpoint."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from centerbench.core import Array, InputError, TrainingRecord
from centerbench.learning.examples import TrainingExample
from centerbench.learning.network import Network, mixed_precision
from centerbench.learning.optimizer import optimizer_for
from centerbench.learning.validation import Validation
from centerbench.learning.weights import WeightsHeader, fingerprint, read_header, read_tensors, write_weights


@dataclass
class State:
    """All that a checkpoint holds."""

    network: Network[Any]
    header: WeightsHeader
    best: dict[str, Array] = field(default_factory=dict)
    steps: int = 0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        self.optimizer = optimizer_for(self.network)

    def step(
        self, parts: Sequence[Sequence[TrainingExample]], rate: float, *, frozen_norm: bool = False
    ) -> float:
        """One update from a batch, whose parts go through the network in turn to bound the memory."""
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["peak"]
        self.optimizer.zero_grad()
        for module in self.network.train().modules():
            if frozen_norm and isinstance(module, torch.nn.BatchNorm3d):
                module.eval()
        losses = []
        for part in parts:
            with mixed_precision(self.network.threshold.device):
                loss = self.network.loss(part) * (len(part) / sum(map(len, parts)))
            loss.backward()
            losses.append(loss.detach())
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).isfinite():
            raise InputError(
                f"the gradient is not finite at step {self.steps + 1}: check the loss, also on a patch "
                "without vessels, or lower the schedule's learning_rate"
            )
        self.optimizer.step()
        self.steps += 1
        return torch.stack(losses).sum().item()  # waits for the GPU, so that the step is timed in full

    @torch.no_grad()
    def keep_if_best(self, validation: Validation) -> None:
        score = validation.score(self.network.eval())
        if score >= self.header.validation_score:
            self.best, self.header = self.network.arrays(), replace(self.header, validation_score=score)

    def finish(self, path: Path, validation: Validation) -> TrainingRecord:
        """Choose a threshold on the validation data, and write the weights.

        The last checkpoint is tried beside the best, since the default threshold may have suited neither.
        """
        for tensors in {fingerprint(t): t for t in (self.best, self.network.arrays())}.values():
            self.network.load_arrays(tensors)
            for threshold in self.network.thresholds[1:]:
                self.network.threshold.fill_(threshold)
                self.keep_if_best(validation)
        return self._write(path, self.best)

    def save(self, path: Path) -> None:
        groups = {"network": self.network.arrays(), "best": self.best}
        for index, moments in self.optimizer.state_dict()["state"].items():
            groups[str(index)] = {key: value.cpu().numpy() for key, value in moments.items()}
        self._write(path, {f"{g}/{key}": array for g in groups for key, array in groups[g].items()})

    def load(self, path: Path) -> None:
        groups: dict[str, dict[str, Array]] = defaultdict(dict)
        for name, array in read_tensors(path).items():
            group, key = name.split("/")
            groups[group][key] = array
        self.network.load_arrays(groups.pop("network"))
        self.best, saved = groups.pop("best", {}), read_header(path)
        self.header = replace(self.header, validation_score=saved.validation_score)
        self.steps, self.seconds = saved.record.steps, 60 * saved.record.minutes
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        moments = {
            int(index): {key: _moment(key, array, parameters[int(index)]) for key, array in group.items()}
            for index, group in groups.items()
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def _write(self, path: Path, tensors: dict[str, Array]) -> TrainingRecord:
        record = replace(self.header.record, minutes=self.seconds / 60, steps=self.steps)
        return write_weights(path, replace(self.header, record=record), tensors)


def _moment(key: str, array: Array, parameter: torch.Tensor) -> torch.Tensor:
    """A saved moment in its parameter's memory order, which the fused optimiser takes for granted."""
    return torch.tensor(array) if key == "step" else torch.empty_like(parameter).copy_(torch.tensor(array))
