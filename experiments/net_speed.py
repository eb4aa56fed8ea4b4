"""Clips a second in training: the paper's ResNet-18 in evofs and in a plain PyTorch loop, and `cnn`.

    python experiments/net_speed.py [--device cuda] [--older-cpu]

`--older-cpu` holds torch to AVX2, as on a processor without bfloat16.
"""

import argparse
import os
import time

import numpy as np
import timm
import torch

from evofs import SpectrogramClassifier
from evofs.nets import hardware

BATCH = 16
PAPER_IMAGE = (1, 256, 512)


class PlainADA(torch.nn.Module):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        positive = x.clamp(min=0)
        return 0.01 * x.clamp(max=0) + positive * torch.exp(-0.5 * positive)


def examples(count: int, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    return np.random.default_rng(0).uniform(-1, 1, (count, *shape)).astype(np.float16), np.arange(count) % 6


def plain_loop(device: str, batches: int) -> float:
    images, y = examples(batches * BATCH, PAPER_IMAGE)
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

    run(2 * BATCH)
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
    parser.add_argument("--older-cpu", action="store_true")
    options = parser.parse_args()
    if options.older_cpu:
        # torch reads both at its first computation.
        os.environ.update(ONEDNN_MAX_CPU_ISA="AVX2", ATEN_CPU_CAPABILITY="avx2")
    device, count = hardware.choose_device(options.device), BATCH * options.batches
    print(f"{device}, training in {hardware.low_precision(device) or torch.float32}")
    resnet = SpectrogramClassifier("resnet18", activation="ada", preset="paper", device=options.device)
    print(f"ResNet-18, plain loop: {plain_loop(options.device, options.batches):.1f} clips/s")
    print(f"ResNet-18, evofs:      {evofs_loop(resnet, *examples(count, PAPER_IMAGE)):.1f} clips/s")
    cnn = SpectrogramClassifier(device=options.device)
    print(f"cnn, 3 s clips:        {evofs_loop(cnn, *examples(40 * count, (1, 64, 241))):.0f} clips/s")


if __name__ == "__main__":
    main()
