"""What the training loop asks of a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import ClassVar, Generic, TypeVar

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from centerbench.core import Array, Centerline, Mask, Volume
from centerbench.learning.examples import TrainingExample
from centerbench.learning.preprocessing import Preprocessing
from centerbench.learning.schedule import SCHEDULES, Schedule

Out = TypeVar("Out", bound=Centerline | Mask)

OUTSIDE_LOGIT = -30.0
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""Without cuDNN's kernel for bf16, which builds a plan for every new number of tokens."""


class Network(nn.Module, ABC, Generic[Out]):
    """A PyTorch module that the shared loop can train: it has a `loss` for patches, and can `predict`.

    For one logit per voxel, use `CenterlineNetwork` or `MaskNetwork`. Subclass `Network[Centerline]` or
    `Network[Mask]` for any other kind of output, such as points or a graph.

    Parameters
    ----------
    schedule : Schedule, optional
        The patch size, the batch size and the optimiser's settings.

    Attributes
    ----------
    learns_masks
        Whether the targets are masks rather than centerlines.
    thresholds
        The values of `threshold` to choose among on validation data. Training uses the first.
    threshold
        One number, stored with the weights, from which `predict` should count something as found.
    """

    learns_masks: ClassVar[bool] = False
    thresholds: ClassVar[tuple[float, ...]] = (0.5, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.7, 0.9, 0.98)
    threshold: Tensor

    def __init__(self, schedule: Schedule = SCHEDULES["small"]) -> None:
        super().__init__()
        self.schedule = schedule
        self.register_buffer("threshold", torch.tensor(self.thresholds[0]))

    @abstractmethod
    def loss(self, batch: Sequence[TrainingExample]) -> Tensor:
        """The mean loss of a few patches of one shape. On CUDA it runs under `mixed_precision`."""

    @abstractmethod
    def predict(self, image: Volume, seed: int) -> Out:
        """The answer for a whole preprocessed image: a mask on its grid, or points in world coordinates."""

    def preprocessing(self, fitted: Preprocessing) -> Preprocessing:
        """The preprocessing to train with and to store, given the one that suits the training cases."""
        return fitted

    def patch(self, example: TrainingExample, rng: np.random.Generator) -> TrainingExample:
        """Cut a training patch: mostly around a vessel, and sometimes anywhere, to show what to leave out."""
        side = self.schedule.patch_size
        if rng.random() < 0.3:
            return example.crop(example.random_voxel(rng), side)
        jitter = rng.integers(-side // 3, side // 3 + 1, 3)
        return example.crop(example.vessel_voxel(rng) + jitter, side)

    def predict_for_validation(self, example: TrainingExample) -> Out | None:
        """The answer for a validation tile, in its indices, or `None` if it would be hopeless and slow."""
        return self.predict(Volume(example.image), seed=0)

    def restrict_to_regions(self, logits: Tensor, batch: Sequence[TrainingExample]) -> Tensor:
        """Set (B, X, Y, Z) logits to "no vessel" outside the patches' regions, so that no loss arises."""
        if all(patch.region is None for patch in batch):
            return logits
        known = [np.ones_like(patch.target) if patch.region is None else patch.region for patch in batch]
        return logits.where(torch.as_tensor(np.asarray(known), device=logits.device), OUTSIDE_LOGIT)

    def tensor(self, array: Array | Sequence[Array]) -> Tensor:
        """An array, or a list of arrays of one shape, as float32 on the network's device."""
        return torch.as_tensor(np.asarray(array), dtype=torch.float32, device=self.threshold.device)

    def arrays(self) -> dict[str, Array]:
        """A copy of the weights, as a weights file holds them."""
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def load_arrays(self, arrays: Mapping[str, Array]) -> None:
        """Take on weights that `arrays` gave."""
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


@cache
def quick_dtype(device: torch.device) -> torch.dtype:
    """bf16 on a device that has instructions for it, which is about twice as fast, and otherwise float32.

    Parameters
    ----------
    device : torch.device
        A GPU has them from Ampere on, and a CPU if it has AVX-512 BF16.
    """
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)
    return torch.bfloat16 if native else torch.float32


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    """A context in which PyTorch computes in bf16, on a GPU that has it (Ampere or later).

    bf16 has the range of float32, so gradients need no scaling.

    Parameters
    ----------
    device : torch.device
        Where the tensors are. On a CPU or an older GPU, they stay in float32.
    """
    native = device.type == "cuda" and quick_dtype(device) == torch.bfloat16
    with torch.autocast("cuda", torch.bfloat16, enabled=native), sdpa_kernel(_ATTENTION):
        yield
