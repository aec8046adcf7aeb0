"""DenseNet-BC in three dimensions (Huang et al., arXiv 1608.06993)."""

from collections.abc import Sequence

import torch
from torch import nn


def densenet(
    outputs: int,
    *,
    blocks: Sequence[int],
    growth: int,
    bottleneck: int,
    stem: int,
    kernel: int,
    stride: Sequence[int] = (2, 2, 2),
    inputs: int = 1,
) -> nn.Sequential:
    """From (n, inputs, x, y, z) to (n, outputs).

    DenseNet-121 has blocks (6, 12, 24, 16), growth 32, bottleneck 4, stem 64 and kernel 7.
    `stem`, `kernel` and `stride` are the first convolution's channels, edge and steps.
    """
    x, y, z = stride
    layers: list[nn.Module] = [
        nn.Conv3d(inputs, stem, kernel, (x, y, z), padding=(kernel - 1) // 2, bias=False),
        nn.BatchNorm3d(stem),
        nn.MaxPool3d(3, stride=2, padding=1),
        nn.ReLU(),  # commutes with the pooling, after which it has an eighth of the work
    ]
    width = stem
    for number, depth in enumerate(blocks):
        if number:
            layers += [*_convolution(width, width // 2, 1), nn.AvgPool3d(2, ceil_mode=True)]
            width //= 2
        for _ in range(depth):
            layers.append(_Dense(width, growth, bottleneck * growth))
            width += growth
    head = nn.Linear(width, outputs)
    layers += [nn.BatchNorm3d(width), nn.ReLU(inplace=True), nn.AdaptiveAvgPool3d(1), nn.Flatten()]
    network = nn.Sequential(*layers, head)
    for module in network.modules():
        if isinstance(module, nn.Conv3d):
            nn.init.kaiming_normal_(module.weight, mode="fan_out")
    nn.init.zeros_(head.bias)
    return network


def _convolution(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    convolution = _Convolution(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return [nn.BatchNorm3d(inputs), nn.ReLU(inplace=True), convolution]


class _Convolution(nn.Conv3d):
    """Stays in float32 on an input narrower than its kernel.

    There the bfloat16 gradient of the weights is wrong on the CPU (PyTorch 2.13, AVX-512).
    """

    def forward(self, channels: torch.Tensor) -> torch.Tensor:
        if channels.dtype != torch.bfloat16 or min(channels.shape[2:]) >= self.kernel_size[0]:
            return super().forward(channels)
        with torch.autocast(channels.device.type, enabled=False):
            return super().forward(channels.float()).bfloat16()


class _Dense(nn.Module):
    """Appends `growth` channels that are computed from all before them."""

    def __init__(self, width: int, growth: int, inner: int) -> None:
        super().__init__()
        self.new = nn.Sequential(*_convolution(width, inner, 1), *_convolution(inner, growth, 3))

    def forward(self, channels: torch.Tensor) -> torch.Tensor:
        return torch.cat([channels, self.new(channels)], 1)
