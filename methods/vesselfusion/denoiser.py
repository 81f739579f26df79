"""The Transformer that estimates clean rows from noisy ones, and DDIM sampling with it.

The paper does not say how the image enters. Here each row attends to the codes of candidate voxels that a
CNN proposes. Before training, that attention is the exact posterior mean for independent rows; the
Transformer learns what rows can tell each other, and corrects the attention's logits.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from . import codes

WIDTH = 64
LAYERS = 2


@dataclass(frozen=True)
class Candidates:
    """What the image allows a row to be: one entry for each voxel, and one for padding."""

    codes: Tensor
    log_prior: Tensor
    features: Tensor


def gamma(time: Tensor) -> Tensor:
    """The signal's share of the variance at a time in [0, 1]: the cosine schedule of Analog Bits."""
    return torch.cos((time + 0.0002) / 1.00025 * math.pi / 2) ** 2


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(2 * codes.SIZE + 3, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0, batch_first=True, norm_first=True)
        self.mix = nn.TransformerEncoder(layer, LAYERS, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.key = nn.Linear(WIDTH, codes.SIZE)
        self.query = nn.Linear(WIDTH, 2 * codes.SIZE)
        nn.init.zeros_(self.query.weight)
        nn.init.zeros_(self.query.bias)

    def forward(self, rows: Tensor, time: Tensor, candidates: Candidates) -> Tensor:
        """The clean estimate of (K, L, SIZE) noisy rows, at one time for each of the K."""
        signal = gamma(time)[:, None, None]
        # -|row - √γ code|² / 2(1 - γ), without the term that is the same for every code.
        squares = candidates.codes.square().sum(dim=1)
        bias = candidates.log_prior - signal / (1 - signal) / 2 * squares
        logits = torch.baddbmm(
            bias, rows * signal.sqrt() / (1 - signal), candidates.codes.T.expand(len(rows), -1, -1)
        )
        weights = _softmax(logits)

        crowding = weights.sum(dim=1).clamp(max=4)[..., None]
        seen = weights @ torch.cat([candidates.codes, candidates.features], dim=1)
        level = signal.expand(-1, rows.shape[1], 1)
        facts = torch.cat([rows, seen[..., : codes.SIZE], weights @ crowding, level, level.sqrt()], dim=2)
        tokens = self.mix(self.embed(facts) + seen[..., codes.SIZE :])
        keys = torch.cat([candidates.codes, self.key(candidates.features)], dim=1)
        return _softmax(logits + self.query(tokens) @ keys.T) @ candidates.codes

    def sample(self, noise: Tensor, steps: int, candidates: Candidates) -> Tensor:
        """Deterministic DDIM. It ends on the last clean estimate, as the noise estimate is 0/0 at time 0."""
        times = torch.linspace(1, 0, steps + 1, device=noise.device)
        rows = clean = noise
        for now, then in pairwise(times):
            clean = self(rows, now.expand(len(rows)), candidates)
            noise = (rows - gamma(now).sqrt() * clean) / (1 - gamma(now)).sqrt()
            rows = gamma(then).sqrt() * clean + (1 - gamma(then)).sqrt() * noise
        return clean


def _softmax(logits: Tensor) -> Tensor:
    """Floored, because the denormal numbers of a sharp softmax slow a CPU many times over."""
    return (logits - logits.detach().amax(dim=-1, keepdim=True)).clamp(min=-25).softmax(dim=-1)
