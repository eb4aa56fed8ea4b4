"""The training loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from evofs.nets.augmentation import crop_time, recolour, shift_bands
from evofs.nets.hardware import low_precision, memory_layout
from evofs.nets.optimisers import make_optimisers

_PREDICTION_VALUES = 2**20


@dataclass(frozen=True)
class Schedule:
    """One bout of training. `plain` is Adam at a constant rate on unchanged images, as in the paper."""

    epochs: int
    batch_size: int
    learning_rate: float
    plain: bool
    crop: float = 1
    muon: bool = False

    def rates(self, updates: int) -> Iterator[float]:
        """The learning rate at each update: constant, or a short rise and then a straight fall."""
        progress, peak = (np.arange(updates) + 0.5) / updates, 0.05 if self.muon else 0.15
        shape = np.ones(updates) if self.plain else np.interp(progress, [0, peak, 1], [0, 1, 0])
        return iter((self.learning_rate * shape).tolist())


@dataclass(frozen=True)
class Trainer:
    """A net on its device. `images` are anything with a `shape` that an array of row numbers can index."""

    net: nn.Module
    device: torch.device
    multilabel: bool
    centre: float
    spread: float

    def epochs(
        self,
        images: Any,
        targets: np.ndarray,
        weights: np.ndarray,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> Iterator[None]:
        """Train, pausing after each epoch. Raises FloatingPointError once the loss is not finite."""
        self.net.to(self.device, memory_format=memory_layout(self.device))
        batches = max(1, len(targets) // schedule.batch_size)
        precision, rates = low_precision(self.device), schedule.rates(batches * schedule.epochs)
        optimisers = make_optimisers(self.net, 0 if schedule.plain else 0.05, schedule.muon, precision)
        scaler = torch.amp.GradScaler(self.device.type, enabled=precision == torch.float16)
        for _ in range(schedule.epochs):
            self.net.train()
            total = torch.zeros((), device=self.device)
            for rows in _draw_rows(weights, batches, schedule.batch_size, rng):
                inputs = self._inputs(images[rows], schedule, rng)
                wanted = torch.from_numpy(targets[rows]).to(self.device)
                with torch.autocast(self.device.type, precision, enabled=precision is not None):
                    logits = self.net(inputs)
                loss = self.loss(logits.float(), wanted, smoothing=0 if schedule.plain else 0.1)
                self.net.zero_grad()
                scaler.scale(loss).backward()
                rate = next(rates)
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = rate
                    scaler.step(optimiser)
                scaler.update()
                total += loss.detach()
            # Checked once an epoch, since reading a value makes a GPU wait.
            if not total.isfinite():
                raise FloatingPointError("the loss is no longer a finite number")
            yield

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Cross-entropy. A multi-label target that is NaN is unknown, and adds nothing."""
        if not self.multilabel:
            return nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing)
        known = targets.isfinite()
        total = nn.functional.binary_cross_entropy_with_logits(
            logits, targets.nan_to_num(), known.float(), reduction="sum"
        )
        return total / known.sum().clamp_min(1)

    @torch.no_grad()
    @torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
    def logits(self, images: Any) -> torch.Tensor:
        """In float32, so that a saved net answers alike on every machine."""
        self.net.to(self.device, memory_format=memory_layout(self.device)).eval()
        count, size = images.shape[0], max(1, _PREDICTION_VALUES // int(np.prod(images.shape[1:])))
        batches = np.split(np.arange(count), range(size, count, size))
        return torch.cat([self.net(self._laid_out(self._standard(images[rows]))) for rows in batches]).cpu()

    def _inputs(self, images: np.ndarray, schedule: Schedule, rng: np.random.Generator) -> torch.Tensor:
        if schedule.plain:
            return self._laid_out(self._standard(images))
        return self._laid_out(recolour(shift_bands(self._standard(crop_time(images, schedule.crop, rng)))))

    def _standard(self, images: np.ndarray) -> torch.Tensor:
        on_device = torch.from_numpy(images.astype(np.float32) if images.itemsize > 4 else images).to(
            self.device
        )
        return (on_device.float().reshape(len(images), -1, *images.shape[-2:]) - self.centre) / self.spread

    def _laid_out(self, images: torch.Tensor) -> torch.Tensor:
        return images.to(memory_format=memory_layout(self.device))


def _draw_rows(weights: np.ndarray, batches: int, batch_size: int, rng: np.random.Generator) -> np.ndarray:
    """An epoch's batches, with rows as frequent as their weights say. Equal weights give a plain shuffle.

    Batches are of one size, so that kernels are planned once and batch normalisation never meets a lone row.
    """
    count = batches * max(2, min(batch_size, len(weights)))
    order = rng.permutation(len(weights))
    marks = (np.arange(count) + rng.random()) / count * weights.sum()
    rows = order[np.searchsorted(np.cumsum(weights[order])[:-1], marks, side="right")]
    return rng.permutation(rows).reshape(batches, -1)
