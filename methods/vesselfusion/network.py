"""VesselFusion's CNN and denoiser together: the training loss, and sampling over a whole image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from centerbench import Centerline, Volume
from centerbench.core.volume import Array
from centerbench.learning.backbone import Backbone
from centerbench.learning.examples import Example
from centerbench.learning.network import Network, voxel_loss
from centerbench.learning.stopwatch import phase
from centerbench.learning.tiling import SIDE, box, tiles

from . import codes
from .denoiser import WIDTH, Candidates, Denoiser, gamma
from .voting import vote

ROWS = 320
"""L. A region that holds more centerline than these rows can is halved."""
CANDIDATES = 768
LEAST_PROBABILITY = 0.01
SAMPLES_AT_ONCE = 10


class Diffusion(Network[Centerline]):
    thresholds = (0.5,)  # the vote sets its own

    def __init__(self, samples: int, steps: int, literal_loop: bool) -> None:
        super().__init__()
        self.samples, self.steps, self.literal_loop = samples, steps, literal_loop
        self.backbone, self.denoiser = Backbone(WIDTH), Denoiser()
        self.padding_features = nn.Parameter(torch.zeros(1, WIDTH))

    def loss(self, batch: Sequence[Example]) -> Tensor:
        """The paper's clean-signal MSE, beside a voxel loss that teaches the CNN to propose candidates.

        Patches are smaller than a tile. Each takes a random place in its own octant of the tile's codes, so
        that the denoiser meets rows far apart, as it will in a whole tile.
        """
        targets = self.tensor([patch.target for patch in batch])
        logits, features = self.backbone(self.tensor([patch.image for patch in batch]))
        shape, device = np.array(targets.shape[1:]), targets.device
        octants = torch.cartesian_prod(*[torch.arange(2)] * 3)[torch.randperm(8)[: len(batch)]]
        slack = torch.as_tensor(SIDE // 2 - shape + 1)
        shifts = (octants * SIDE // 2 + (torch.rand(octants.shape) * slack).long()).to(device)

        voxels = torch.cat([target.nonzero() + shift for target, shift in zip(targets, shifts, strict=True)])
        spare = int(len(voxels) * (0.1 + torch.rand(1).item())) + 8
        clean = torch.cat([codes.encode(voxels), codes.padding(spare, device)])
        time = torch.rand(1, device=device)
        noisy = gamma(time).sqrt() * clean + (1 - gamma(time)).sqrt() * torch.randn_like(clean)

        parts = [
            self._propose(logits[n], features[n], 0 * shape, shape, CANDIDATES // len(batch), shifts[n])
            for n in range(len(batch))
        ]
        estimate = self.denoiser(noisy[None], time, self._with_padding(parts, len(clean)))[0]
        return voxel_loss(logits, targets) + functional.mse_loss(estimate, clean)

    def predict(self, image: Volume, seed: int) -> Centerline:
        generators = [np.random.default_rng([seed, sample]) for sample in range(self.samples)]
        runs = [[rng] for rng in generators] if self.literal_loop else [generators]
        drawn = [sample for run in runs for sample in self._draw(image, run)]
        with phase("voting"):
            voxels, shares = vote(drawn, image.array.shape)
            return replace(Centerline.from_indices(voxels, image.affine), unit=image.unit, confidence=shares)

    def _draw(self, image: Volume, generators: Sequence[np.random.Generator]) -> list[Array]:
        drawn: list[list[Array]] = [[np.empty((0, 3), np.int64)] for _ in generators]
        for tile in tiles(image.array):
            with phase("encoding"):
                (logits,), (features,) = self.backbone(self.tensor([tile.array]))
            for low, high in _regions(_likely(logits), tile.low, tile.high):
                with phase("encoding"):
                    part = self._propose(logits, features, low, high, CANDIDATES)
                    candidates = self._with_padding([part], ROWS)
                with phase("sampling"):
                    noise = self.tensor([rng.standard_normal((ROWS, codes.SIZE)) for rng in generators])
                    clean = [
                        self.denoiser.sample(n, self.steps, candidates) for n in noise.split(SAMPLES_AT_ONCE)
                    ]
                    for sample, rows in zip(drawn, torch.cat(clean), strict=True):
                        voxels = codes.decode(rows).cpu().numpy()
                        sample.append(voxels[((voxels >= low) & (voxels < high)).all(axis=1)] + tile.origin)
        return [np.concatenate(sample) for sample in drawn]

    def _propose(
        self, logits: Tensor, features: Tensor, low: Array, high: Array, most: int, shift: Tensor | int = 0
    ) -> Candidates:
        """The likeliest voxels between `low` and `high`."""
        region = _likely(logits.detach()[box(low, high)])
        voxels = region.nonzero()
        best = region[tuple(voxels.T)].topk(min(len(voxels), most)).indices
        voxels = voxels[best] + torch.as_tensor(low, device=logits.device)
        log_prior = functional.logsigmoid(logits.detach()[tuple(voxels.T)])
        return Candidates(
            codes.encode(voxels + shift), log_prior, self.backbone.describe(logits, features, voxels)
        )

    def _with_padding(self, parts: Sequence[Candidates], rows: int) -> Candidates:
        """The parts, and padding, whose prior is the number of rows that they leave over."""
        log_prior = torch.cat([part.log_prior for part in parts])
        spare = (rows - log_prior.exp().sum()).clamp(min=1)
        return Candidates(
            torch.cat([*(part.codes for part in parts), codes.padding(1, spare.device)]),
            torch.cat([log_prior, spare.log()[None]]),
            torch.cat([*(part.features for part in parts), self.padding_features]),
        )


def _likely(logits: Tensor) -> Tensor:
    return functional.threshold(logits.sigmoid(), LEAST_PROBABILITY, 0)


def _regions(mass: Tensor, low: Array, high: Array) -> Iterator[tuple[Array, Array]]:
    """Boxes that cover the centerline between `low` and `high`, each with few enough voxels for the rows."""
    expected = mass[box(low, high)].sum()
    if expected > 0.9 * ROWS:
        longest = np.arange(3) == np.argmax(high - low)
        yield from _regions(mass, low, np.where(longest, (low + high) // 2, high))
        yield from _regions(mass, np.where(longest, (low + high) // 2, low), high)
    elif expected >= 0.5:
        yield low, high
