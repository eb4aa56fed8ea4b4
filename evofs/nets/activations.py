"""Leaky ADA, the apical dendrite activation."""

import math
from functools import partial

import torch
from torch import nn

SLOPE = 0.01
ALPHA = 0.5


class LeakyADA(nn.Module):
    """`0.01 min(0, x) + max(0, x) exp(-α max(0, x))`. A learned α is kept as its logarithm."""

    def __init__(self, inplace: bool = False, learned: bool = False) -> None:
        # timm passes `inplace` to every activation.
        super().__init__()
        self.log_alpha = nn.Parameter(torch.tensor(math.log(ALPHA))) if learned else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        alpha = ALPHA if self.log_alpha is None else self.log_alpha.exp()
        # The exponential is 1 below zero, so one product serves both sides. Autocast would widen it.
        with torch.autocast(x.device.type, enabled=False):
            return nn.functional.leaky_relu(x, SLOPE) * (x.relu() * -alpha).exp_()


ACTIVATIONS = {"relu": nn.ReLU, "ada": LeakyADA, "learned-ada": partial(LeakyADA, learned=True)}
