"""`cnn`: a small net for mel spectrograms, shaped for accuracy per CPU second."""

import math

import torch
from torch import nn


class CompactNet(nn.Module):
    """Strided 2-D convolutions, then convolutions along time, then each channel's mean and deviation.

    Frequency is folded into the channels and not averaged away, because where a pattern lies in
    frequency is much of what it means. Pooling over time lets it train on crops and predict on whole clips.
    """

    def __init__(self, channels: int, bands: int, outputs: int, activation: type[nn.Module]) -> None:
        super().__init__()

        def layer(
            before: int, after: int, size: tuple[int, int], stride: int = 1, pad_bands: int = 0
        ) -> nn.Module:
            padding = (pad_bands, size[1] // 2)
            convolution = nn.Conv2d(before, after, size, stride, padding, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm2d(after), activation(inplace=True))

        self.body = nn.Sequential(
            layer(channels, 16, (5, 5), stride=2, pad_bands=2),
            layer(16, 48, (3, 3), stride=2, pad_bands=1),
            _Residual(layer(48, 48, (3, 3), pad_bands=1)),
            layer(48, 64, (3, 3), stride=2, pad_bands=1),
            _Residual(layer(64, 64, (3, 3), pad_bands=1)),
            layer(64, 192, (math.ceil(bands / 8), 3)),
            _Residual(layer(192, 192, (1, 5))),
        )
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(2 * 192, outputs))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        frames = self.body(images).squeeze(2).float()
        mean = frames.mean(2, keepdim=True)
        deviation = ((frames - mean).square().mean(2) + 1e-5).sqrt()
        return self.head(torch.cat([mean.squeeze(2), deviation], 1))


class _Residual(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)
