"""The shared CNN, with a head that describes the axis at the voxels near it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from centerbench import Array, Centerline, Volume
from centerbench.geometry import PointEvidence, join
from centerbench.learning import (
    INTENSITY_RANGE,
    Network,
    TrainingExample,
    dice_cross_entropy,
    sample_voxels,
    tiles,
)

from .._backbone import Backbone
from .targets import AxisTargets

WIDTH = 64
LEAST_PROBABILITY = 0.003
GAP_COST = 4.0
"""The cost of a gap is high, since the network leaves faint evidence wherever a vessel might be."""
TAUGHT_VOXELS = 256
"""The head learns from at most this many voxels of a patch."""
WEIGHTS = {"offset": 0.5, "direction": 0.5, "radius": 0.3}
LOWEST_KNEE = 0.06
_AROUND = np.indices((3, 3, 3)).reshape(3, -1).T - 1


class TracerNetwork(Network[Centerline]):
    thresholds = (0.5, 0.1, 0.2, 0.3, 0.4, 0.6, 0.75, 0.9)
    knows_radii: Tensor

    def __init__(self, stated_threshold: float | None = None) -> None:
        super().__init__()
        self.stated_threshold = stated_threshold
        self.backbone = Backbone(WIDTH)
        self.surroundings = nn.Linear(2 * 27, WIDTH)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 3 + 9 + 1))
        self.register_buffer("knows_radii", torch.tensor(False))

    def patch(self, example: TrainingExample, rng: np.random.Generator) -> TrainingExample:
        patch = super().patch(example, rng)
        return replace(patch, image=compressed(patch.image, example.image))

    def loss(self, batch: Sequence[TrainingExample]) -> Tensor:
        images = self.tensor([patch.image for patch in batch])
        targets = [
            AxisTargets.of(patch.line, patch.image.shape, patch.region, TAUGHT_VOXELS) for patch in batch
        ]
        logits, features = self.backbone(images)
        total = dice_cross_entropy(
            self.restrict_to_regions(logits, batch), self.tensor([target.band for target in targets])
        )
        for target, *seen in zip(targets, images, logits, features, strict=True):
            if not len(target.voxels):
                continue
            offsets, directions, radii = self._describe(*seen, voxels=target.voxels)
            terms = {
                "offset": functional.smooth_l1_loss(offsets, self.tensor(target.offsets), beta=0.1),
                "direction": (directions - self.tensor(target.directions)).abs().mean(),
            }
            if target.radii is not None:
                self.knows_radii.fill_(True)
                terms["radius"] = (radii.log() - self.tensor(target.radii.clip(0.2)).log()).abs().mean()
            total = total + sum(WEIGHTS[name] * term for name, term in terms.items()) / len(batch)
        return total

    def predict(self, image: Volume, seed: int) -> Centerline:
        threshold = self.stated_threshold or self.threshold.item()
        line = join(self.evidence(image.array), threshold=threshold, gap_cost=GAP_COST)
        radii = None if line.radii is None else line.radii * image.spacing.min()
        return replace(line, points=image.grid.to_world(line.points), radii=radii, unit=image.unit)

    def evidence(self, image: Array) -> PointEvidence:
        """Where each likely voxel puts the axis, in the image's indices."""
        parts = []
        for tile in tiles(compressed(image, image)):
            array = self.tensor(tile.array)
            (logits,), (features,) = self.backbone(array[None])
            probability = logits.sigmoid().cpu().numpy()
            voxels = np.argwhere(probability[tile.core] > LEAST_PROBABILITY) + tile.low
            offsets, *rest = (v.cpu().numpy() for v in self._describe(array, logits, features, voxels=voxels))
            parts.append((tile.origin + voxels + offsets, probability[tuple(voxels.T)], *rest))
        points, probability, directions, radii = map(np.concatenate, zip(*parts, strict=True))
        points = points.clip(-0.49, np.subtract(image.shape, 0.51))
        return PointEvidence(points, probability, radii if self.knows_radii else None, directions)

    def _describe(self, *seen: Tensor, voxels: Array) -> tuple[Tensor, Tensor, Tensor]:
        """Offsets, directions and radii at (N, 3) voxels, from an image, its logits and its features."""
        image, logits, features = seen
        cube = (voxels[:, None] + _AROUND).clip(0, np.subtract(image.shape, 1))
        around = torch.as_tensor(np.ravel_multi_index(tuple(cube.T), image.shape).T, device=image.device)
        nearby = torch.cat([image.take(around), logits.detach().take(around).sigmoid()], dim=1)
        own = self.backbone.describe(logits.detach(), features, torch.as_tensor(voxels, device=image.device))
        values = self.head(own + self.surroundings(nearby)).float()
        return values[:, :3], values[:, 3:12].reshape(-1, 3, 3), values[:, 12].clamp(-2, 4).exp()


def compressed(part: Array, image: Array) -> Array:
    """A part of a normalised image, on a scale that turns logarithmic well above the background's spread.

    0 and 2 stay in place. A noisy image, or a CT with air in it, hardly changes.
    """
    low, median = np.quantile(sample_voxels(image, 10_000), [0.16, 0.5])
    knee = max(5 * float(median - low), LOWEST_KNEE)
    return np.clip(np.arcsinh(part / knee) * float(2 / np.arcsinh(2 / knee)), *INTENSITY_RANGE)
