"""Clips a second in training: the paper's ResNet-18 in evofs and in a plain PyTorch loop, and `cnn`.

python experiments/net_speed.py [--device cuda]
"""

import argparse
import time

import numpy as np
import timm
import torch

from evofs import SpectrogramClassifier

BATCH = 16


class PlainADA(torch.nn.Module):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        positive = x.clamp(min=0)
        return 0.01 * x.clamp(max=0) + positive * torch.exp(-0.5 * positive)


def plain_loop(images: np.ndarray, y: np.ndarray, device: str) -> float:
    net = timm.create_model("resnet18", in_chans=1, num_classes=6, act_layer=PlainADA).to(device)
    optimiser = torch.optim.Adam(net.parameters(), 5e-4)

    def run(count: int) -> float:
        for start in range(0, count, BATCH):
            inputs = torch.from_numpy(images[start : start + BATCH]).float().to(device)
            targets = torch.from_numpy(y[start : start + BATCH]).to(device)
            loss = torch.nn.functional.cross_entropy(net(inputs), targets)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return loss.item()

    run(BATCH)
    start = time.perf_counter()
    run(len(y))
    return len(y) / (time.perf_counter() - start)


def evofs_loop(net: SpectrogramClassifier, images: np.ndarray, y: np.ndarray) -> float:
    net.set_params(epochs=1, step_epochs=1).fit(images[: 2 * BATCH], y[: 2 * BATCH])
    start = time.perf_counter()
    net.continue_fit(images, y)
    return len(y) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batches", type=int, default=4)
    options = parser.parse_args()
    count, rng = BATCH * options.batches, np.random.default_rng(0)
    large, y = rng.uniform(-1, 1, (count, 1, 256, 512)).astype(np.float16), np.arange(count) % 6
    resnet = SpectrogramClassifier("resnet18", activation="ada", preset="paper", device=options.device)
    print(f"ResNet-18, plain loop: {plain_loop(large, y, options.device):.1f} clips/s")
    print(f"ResNet-18, evofs:      {evofs_loop(resnet, large, y):.1f} clips/s")
    compact = rng.uniform(-1, 1, (20 * count, 1, 64, 241)).astype(np.float16)
    cnn = SpectrogramClassifier(device=options.device)
    print(f"cnn, 3 s clips:        {evofs_loop(cnn, compact, np.tile(y, 20)):.0f} clips/s")


if __name__ == "__main__":
    main()
