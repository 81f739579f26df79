"""The original's backbone: a 3D ResNet whose bottlenecks squeeze and excite (Hu, Shen and Sun 2018)."""

from torch import Tensor, nn

DEPTHS = (4, 4, 16, 4)
CHANNELS = 2048
REDUCTION = 16


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        inner = outputs // 4
        self.residual = nn.Sequential(
            _normalised(inputs, inner, 1, stride),
            nn.ReLU(inplace=True),
            _normalised(inner, inner, 3, 1),
            nn.ReLU(inplace=True),
            _normalised(inner, outputs, 1, 1),
        )
        self.excite = nn.Sequential(
            nn.Linear(outputs, outputs // REDUCTION),
            nn.ReLU(),
            nn.Linear(outputs // REDUCTION, outputs),
            nn.Sigmoid(),
        )
        self.shortcut = nn.Identity() if inputs == outputs else _normalised(inputs, outputs, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        residual = self.residual(features)
        gates = self.excite(residual.mean(dim=(2, 3, 4)))
        return (self.shortcut(features) + residual * gates[:, :, None, None, None]).relu()


def se_resnet() -> nn.Sequential:
    """From one channel to `CHANNELS`, at a 32nd of the resolution."""
    layers = [_normalised(1, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool3d(3, 2, padding=1)]
    inputs = 64
    for stage, depth in enumerate(DEPTHS):
        outputs = 256 * 2**stage
        layers.append(_Bottleneck(inputs, outputs, stride=2 if stage else 1))
        layers += [_Bottleneck(outputs, outputs, stride=1) for _ in range(depth - 1)]
        inputs = outputs
    return nn.Sequential(*layers)


def _normalised(inputs: int, outputs: int, side: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, side, stride, padding=side // 2, bias=False), nn.BatchNorm3d(outputs)
    )
