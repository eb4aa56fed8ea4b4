"""Random changes to a batch of spectrograms that leave its classes alone."""

import numpy as np
import torch


def crop_time(images: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Keep a random stretch of each image, wrapping at its end so that every frame is as likely."""
    frames = images.shape[-1]
    width = max(min(frames, 32), round(share * frames))
    doubled = np.concatenate([images, images[..., :width]], axis=-1)
    starts = rng.integers(frames, size=len(images))
    return np.stack([image[..., start : start + width] for image, start in zip(doubled, starts, strict=True)])


def shift_bands(images: torch.Tensor) -> torch.Tensor:
    """Move each image up or down by up to a twentieth of its height, as another voice would."""
    count, _, bands, _ = images.shape
    shifts = torch.randint(-(bands // 20), bands // 20 + 1, (count, 1), device=images.device)
    sources = (torch.arange(bands, device=images.device) + shifts).clamp(0, bands - 1)
    return images[torch.arange(count, device=images.device)[:, None], :, sources].transpose(1, 2)


def disturb(images: torch.Tensor) -> torch.Tensor:
    """Mask a band and a moment, and change the level and tilt as another microphone would."""
    count, _, bands, frames = images.shape
    level, tilt = 0.15 * torch.randn(2, count, 1, 1, 1, device=images.device)
    images = images + level + tilt * torch.linspace(-1, 1, bands, device=images.device)[:, None]
    kept = (
        _gaps(count, bands, images.device)[:, None, :, None]
        & _gaps(count, frames, images.device)[:, None, None]
    )
    return images * kept


def _gaps(count: int, length: int, device: torch.device) -> torch.Tensor:
    """Masks that are false over up to an eighth of `length`."""
    centre, reach = length * torch.rand(2, count, 1, device=device)
    return (torch.arange(length, device=device) - centre).abs() >= reach / 16


def mix_pairs(
    images: torch.Tensor, targets: torch.Tensor, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Mixup with the neighbour in the batch, which is already shuffled."""
    share = float(rng.beta(0.2, 0.2))
    return images.lerp(images.roll(1, 0), share), targets.lerp(targets.roll(1, 0), share)
