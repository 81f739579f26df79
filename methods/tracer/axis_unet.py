"""The network of the general weights: a residual U-Net on local contrast, and a head for the axis."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from centerbench import Array, Centerline, Volume
from centerbench.geometry import PointEvidence, join
from centerbench.learning import Network, Schedule, quick_dtype

from .._backbone import Conv3d, from_blocks, to_blocks

WIDTHS = (32, 48, 96)
"""Channels at a half, a quarter and an eighth of the resolution."""
HEAD_WIDTH = 96
LEAST_PROBABILITY = 0.02
GAP_COST = 1.5
FRINGE = 0.5
"""A voxel is passed over if its probability is under this fraction of a neighbour's."""
SLAB = 14
"""The planes of features that are computed at once."""
AT_ONCE = 8192
"""The voxels that the head describes at once."""
_AROUND = np.indices((3, 3, 3)).reshape(3, -1).T - 1


class Residual(nn.Module):
    """Adds one convolution of its input to it. So shallow a network needs no normalisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = Conv3d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return self.convolution(features.relu()).add_(features)


class Stem(nn.Module):
    """Linear filters on the contrast. It is compressed only after them, so that an edge hides no vessel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.filters = Conv3d(8, width, 2)
        with torch.no_grad():
            self.filters.weight[width // 4 :] -= self.filters.weight[width // 4 :].mean((1, 2, 3, 4), True)

    def forward(self, blocks: Tensor) -> Tensor:
        return _compressed(self.filters(blocks))


class AxisUnet(Network[Centerline]):
    """The layers, and prediction with them. `GeneralNetwork` adds what training needs."""

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule)
        a, b, c = WIDTHS
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(Stem(a), Residual(a)),
                nn.Sequential(Conv3d(a, b, 3, 2, 1), Residual(b)),
                nn.Sequential(Conv3d(b, c, 3, 2, 1), Residual(c), Residual(c)),
            ]
        )
        self.narrow = nn.ModuleList([Conv3d(c, b, 1), Conv3d(b, a, 1)])
        self.decoder = nn.ModuleList([nn.Sequential(Residual(b), Residual(b)), Residual(a)])
        self.band = Conv3d(a, 8, 1)
        assert self.band.bias is not None
        nn.init.constant_(self.band.bias, -4.0)
        self.head = nn.Sequential(
            nn.Linear(a + b + 2 * 27 + 6, HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(HEAD_WIDTH, HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(HEAD_WIDTH, 3 + 9 + 1),
        )
        self.to(memory_format=torch.channels_last_3d)

    def forward(self, contrast: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits like the (B, X, Y, Z) input, and features at a half and at a quarter of its resolution."""
        x, y, z = contrast.shape[1:]
        # With a voxel of padding, each feature of the first layer sees its own 2³ voxels amid 4³.
        padded = functional.pad(contrast, (1, 1 + z % 2, 1, 1 + y % 2, 1, 1 + x % 2))
        planes = (x + 1) // 2
        half = _in_slabs(lambda a, b: self.encoder[0](to_blocks(padded[:, 2 * a : 2 * b + 2])), planes, 1)
        quarter = self.encoder[1](half)
        quarter = self.decoder[0](_with_coarser(quarter, self.narrow[0](self.encoder[2](quarter).relu())))
        coarser = self.narrow[1](quarter.relu())
        decoded = _in_slabs(
            lambda a, b: self.decoder[1](_with_coarser(half[:, :, a:b], coarser, a)), planes, 1
        )
        logits = _in_slabs(lambda a, b: self.band(decoded[:, :, a:b].relu()), planes, 0)
        return from_blocks(logits)[:, :x, :y, :z], decoded, quarter

    def describe(
        self, contrast: Tensor, outputs: Sequence[Tensor], voxels: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Offsets, directions and log radii at (N, 4) voxels, whose first index is that of the image."""
        logits, half, quarter = outputs
        contrast, logits = (functional.pad(part, (1,) * 6) for part in (contrast, logits.detach()))
        values = torch.cat(
            [self._head_at(contrast, logits, half, quarter, voxels=part) for part in voxels.split(AT_ONCE)]
        )
        return values[:, :3], values[:, 3:12].reshape(-1, 3, 3), values[:, 12]

    def _head_at(self, *seen: Tensor, voxels: Tensor) -> Tensor:
        (contrast, logits, half, quarter), (image, x, y, z) = seen, voxels.T
        around = _flat_indices(contrast, voxels, _AROUND)
        parts = [
            _features_at(half, image, x // 2, y // 2, z // 2),
            _features_at(quarter, image, x // 4, y // 4, z // 4),
            _compressed(contrast.take(around)),
            logits.take(around).clamp(-6, 6) / 3,
            2 * (voxels[:, 1:] % 2) - 1,
            2 * (voxels[:, 1:] // 2 % 2) - 1,
        ]
        with torch.autocast(half.device.type, torch.bfloat16, enabled=half.dtype == torch.bfloat16):
            return self.head(torch.cat([part.to(half.dtype) for part in parts], dim=1)).float()

    @torch.inference_mode()
    def evidence(self, contrast: Array) -> PointEvidence:
        """Where each likely voxel of a preprocessed image puts the axis, in its indices."""
        given = self.tensor(contrast)[None]
        with precision(given):
            outputs = self(given)
        voxels = _likely_voxels(outputs[0])
        offsets, directions, radii = self.describe(given, outputs, voxels)
        parts = (
            voxels[:, 1:] + offsets,
            outputs[0][tuple(voxels.T)].float().sigmoid(),
            radii.exp(),
            directions,
        )
        points, *rest = (part.cpu().numpy() for part in parts)
        return PointEvidence(points.clip(-0.49, np.subtract(contrast.shape, 0.51)), *rest)

    def predict(self, image: Volume, seed: int) -> Centerline:
        """The axes at one scale, for validation. `any_scale.trace` gives the whole answer."""
        line = join(self.evidence(image.array), threshold=self.threshold.item(), gap_cost=GAP_COST)
        return Centerline(image.grid.to_world(line.points), line.edges, unit=image.unit)


def _in_slabs(layers: Callable[[int, int], Tensor], planes: int, reach: int) -> Tensor:
    """What `layers` gives for all planes along x, in slabs that overlap by the layers' `reach`.

    Slabs stay in the processor's cache, and need no fresh memory from the system.
    """
    if planes <= 2 * SLAB:
        return layers(0, planes)
    for start in range(0, planes, SLAB):
        first = max(start - reach, 0)
        slab = layers(first, min(start + SLAB + reach, planes))[:, :, start - first :][:, :, :SLAB]
        if not start:
            whole = slab.new_empty(len(slab), planes, *slab.shape[3:], slab.shape[1]).movedim(4, 1)
        whole[:, :, start : start + SLAB] = slab
    return whole


def _with_coarser(features: Tensor, coarser: Tensor, start: int = 0) -> Tensor:
    """Features from the plane `start` on, plus those of the whole level with half their resolution."""
    x, y, z = features.shape[2:]
    larger = functional.interpolate(coarser[:, :, start // 2 : (start + x + 1) // 2], scale_factor=2)
    return features + larger[:, :, start % 2 : start % 2 + x, :y, :z]


def precision(contrast: Tensor) -> torch.autocast:
    """bf16 where it is quick, but not on thin images: there oneDNN's gradients of a convolution are wrong."""
    quick = quick_dtype(contrast.device) == torch.bfloat16 and min(contrast.shape[1:]) >= 32
    return torch.autocast(contrast.device.type, torch.bfloat16, enabled=quick)


def _compressed(contrast: Tensor) -> Tensor:
    """Linear in noise, and like a square root well above it."""
    return contrast * (contrast.abs() + 2).rsqrt_() * 0.7


def _likely_voxels(logits: Tensor) -> Tensor:
    """The (N, 4) voxels that may lie on an axis, without the fringe beside far likelier ones."""
    voxels = torch.nonzero(logits > np.log(LEAST_PROBABILITY / (1 - LEAST_PROBABILITY)))
    padded = functional.pad(logits, (1,) * 6, value=-30)
    faces = _AROUND[np.abs(_AROUND).sum(axis=1) <= 1]
    probability = padded.take(_flat_indices(padded, voxels, faces)).float().sigmoid()
    return voxels[probability[:, len(faces) // 2] > FRINGE * probability.amax(dim=1)]


def _flat_indices(padded: Tensor, voxels: Tensor, steps: Array) -> Tensor:
    """(N, M) flat indices of the M neighbours of (N, 4) voxels, in images with one voxel of padding."""
    (_, planes, rows, columns), (image, x, y, z) = padded.shape, voxels.T
    shifts = torch.as_tensor((steps + 1) @ [rows * columns, columns, 1], device=voxels.device)
    return (((image * planes + x) * rows + y) * columns + z)[:, None] + shifts


def _features_at(features: Tensor, image: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    """`features[image, :, x, y, z]`, with a gradient in the memory order that convolutions are quick in."""
    _, width, planes, rows, columns = features.shape
    return (
        features.movedim(1, 4)
        .reshape(-1, width)
        .index_select(0, ((image * planes + x) * rows + y) * columns + z)
    )
