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


def recolour(images: torch.Tensor) -> torch.Tensor:
    """Change the level, the tilt and a smooth curve over the bands, as another microphone or room would."""
    count, _, bands, _ = images.shape
    level, tilt = torch.randn(2, count, 1, 1, device=images.device)
    curve = torch.nn.functional.interpolate(
        torch.randn(count, 1, 12, device=images.device), bands, mode="linear"
    )
    return (
        images + 0.1 * (level + tilt * torch.linspace(-1, 1, bands, device=images.device) + curve)[..., None]
    )
