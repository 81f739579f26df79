"""How the network of the general weights is trained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from centerbench import Array, Grid, InputError
from centerbench.geometry import tube_distance
from centerbench.learning import Preprocessing, Schedule, TrainingExample, box_slices

from .axis_unet import AxisUnet, precision
from .targets import AxisTargets

WIDEST = 7.5
"""The greatest radius in voxels that the network is taught. Wider vessels are found in a coarser image."""
TAUGHT_VOXELS = 192
"""The head learns from at most this many voxels of a patch."""
SCHEDULE = Schedule(
    patch_size=32,
    last_patch_size=48,
    batch_size=8,
    micro_batch_size=8,
    learning_rate=2e-3,
    dense_rate_fraction=1.0,
    muon_rate=7e-3,
    weight_decay=0.03,
    validations=1,
)


class GeneralNetwork(AxisUnet):
    thresholds = (0.5,)

    def __init__(self) -> None:
        super().__init__(SCHEDULE)

    def preprocessing(self, fitted: Preprocessing) -> Preprocessing:
        return Preprocessing((1, 1, 1), "voxel", hounsfield=False, local=True, any_scale=True)

    def patch(self, example: TrainingExample, rng: np.random.Generator) -> TrainingExample:
        """Unlike the shared patches it is not padded, so that its faces are like those of an image."""
        size = np.minimum(self.schedule.patch_size, _patch_sides(example.image.shape))
        low = rng.integers(example.image.shape - size + 1)
        points, box = example.line.points - low, box_slices(low, low + size)
        line = replace(example.line, points=points).select(
            ((points > -0.5) & (points < size - 0.5)).all(axis=1)
        )
        region = None if example.region is None else example.region[box]
        return TrainingExample(
            example.image[box].astype(np.float32) * rng.uniform(0.8, 1.25), example.target[box], line, region
        )

    def loss(self, batch: Sequence[TrainingExample]) -> Tensor:
        contrast = self.tensor([patch.image for patch in batch])
        with precision(contrast):
            outputs = self(contrast)
        taught = [_taught(patch) for patch in batch]
        targets = [AxisTargets.of(p.line, p.image.shape, p.region, TAUGHT_VOXELS) for p in taught]
        logits = self.restrict_to_regions(outputs[0].float(), taught)
        total = _band_loss(logits, self.tensor([target.band for target in targets]))
        voxels = np.concatenate([np.c_[np.full(len(t.voxels), i), t.voxels] for i, t in enumerate(targets)])
        if not len(voxels):
            return total
        offsets, directions, radii = self.describe(
            contrast, outputs, torch.as_tensor(voxels, device=contrast.device)
        )
        true_offsets, true_directions, true_radii = (
            self.tensor(np.concatenate([getattr(target, name) for target in targets]))
            for name in ("offsets", "directions", "radii")
        )
        errors = (
            0.6 * functional.smooth_l1_loss(offsets, true_offsets, beta=0.1, reduction="none").mean(1)
            + 0.5 * (directions - true_directions).abs().mean((1, 2))
            + 0.6 * (radii - true_radii.log()).abs() * true_radii.clamp(max=1.5) / 1.5
        )
        return total + errors.sum() / (TAUGHT_VOXELS * len(batch))


def _patch_sides(shape: tuple[int, ...]) -> Array:
    """Short sides are cut to a power of two, since PyTorch prepares anew for each shape."""
    return np.array([side if side > 32 else 2 ** int(np.log2(side)) for side in shape])


def _taught(patch: TrainingExample) -> TrainingExample:
    """The patch without what lies in too wide a vessel, and with no answer known along that."""
    line = patch.line
    if line.radii is None:
        raise InputError("the general preset needs references with radii: train with --preset small")
    if not (wide := line.radii > WIDEST).any():
        return patch
    gaps = np.linalg.norm(line.points[:, None] - line.points[wide], axis=2) - line.radii[wide]
    hidden = gaps.min(axis=1) < 0
    unknown = replace(line, radii=np.where(wide, 3.5, 2.0)).select(hidden)
    known = tube_distance(unknown, Grid(patch.image.shape), 0.0) >= 0
    return replace(
        patch, line=line.select(~hidden), region=known if patch.region is None else known & patch.region
    )


def _band_loss(logits: Tensor, band: Tensor) -> Tensor:
    """Cross-entropy and Dice for each patch, so that a lone vessel counts about as much as a dense bed."""
    probability, axes = logits.sigmoid(), (1, 2, 3)
    size = band.sum(axes)
    dice = 1 - (2 * (probability * band).sum(axes) + 60) / (probability.sum(axes) + size + 60)
    entropy = (functional.softplus(logits) - band * logits).sum(axes)
    return (0.5 * dice + 0.4 * entropy / (size + 500)).mean()
