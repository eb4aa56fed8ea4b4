"""Waveforms to spectrogram images, a batch at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

_FLOOR = 1e-10
_PAPER_RANGE_DB = 80.0


@dataclass(frozen=True)
class Spectrogram:
    """How a clip becomes a (channels, bands, frames) image.

    With `mels` the image is mel power in decibels; without, the STFT's real and imaginary parts.
    `frames` resizes the time axis. `paper` pads short clips with silence and stretches every image
    to [-1, 1]. Otherwise short clips repeat, so that any crop holds sound, and loudness is kept.
    """

    rate: int
    seconds: float
    n_fft: int = 1024
    window: int = 512
    hop: int = 64
    mels: int | None = 256
    frames: int | None = None
    paper: bool = True

    @classmethod
    def compact(cls, rate: int, seconds: float) -> "Spectrogram":
        """64 mel bands from 32 ms windows, 12.5 ms apart: a ninth of the paper's image."""
        window = 2 * round(0.016 * rate)
        return cls(rate, seconds, n_fft=window, window=window, hop=rate // 80, mels=64, paper=False)

    @property
    def samples(self) -> int:
        return round(self.seconds * self.rate)

    @property
    def shape(self) -> tuple[int, int, int]:
        frames = self.frames or self.samples // self.hop + 1
        return (1, self.mels, frames) if self.mels else (2, self.n_fft // 2 + 1, frames)

    def __call__(self, waves: list[np.ndarray]) -> np.ndarray:
        """Return the images of mono waveforms at `rate`, as float16."""
        stft = torch.stft(
            torch.from_numpy(np.stack([self._fit_length(wave) for wave in waves], dtype=np.float32)),
            self.n_fft,
            self.hop,
            self.window,
            torch.hann_window(self.window),
            pad_mode="constant",
            return_complex=True,
        )
        images = self._mel_images(stft) if self.mels else self._resize(torch.stack([stft.real, stft.imag], 1))
        return images.half().numpy()

    def _fit_length(self, wave: np.ndarray) -> np.ndarray:
        middle = wave[max(0, (len(wave) - self.samples) // 2) :][: self.samples]
        if self.paper:
            return np.pad(middle, (0, self.samples - len(middle)))
        return np.resize(middle, self.samples)

    def _mel_images(self, stft: torch.Tensor) -> torch.Tensor:
        power = self._filters @ (stft.real.square() + stft.imag.square())
        decibels = self._resize(10 * power.clamp_min(_FLOOR).log10()[:, None])
        return _stretch(decibels) if self.paper else decibels.clamp_min(-60) / 50

    def _resize(self, images: torch.Tensor) -> torch.Tensor:
        if self.frames is None:
            return images
        return torch.nn.functional.interpolate(images, self.shape[1:], mode="bilinear", antialias=True)

    @cached_property
    def _filters(self) -> torch.Tensor:
        return torch.from_numpy(mel_filters(self.rate, self.n_fft, self.shape[1])).float()


def _stretch(decibels: torch.Tensor) -> torch.Tensor:
    """Scale each image to [-1, 1]. The floor stops digital silence from taking most of that range."""
    top = decibels.amax((1, 2, 3), keepdim=True)
    decibels = decibels.maximum(top - _PAPER_RANGE_DB)
    bottom = decibels.amin((1, 2, 3), keepdim=True)
    return 2 * (decibels - bottom) / (top - bottom).clamp_min(1e-3) - 1


def mel_filters(rate: int, n_fft: int, mels: int) -> np.ndarray:
    """Triangles on the HTK mel scale, a row a band, each summing to 1.

    No side is narrower than one FFT bin: with 256 bands the lowest would otherwise be empty.
    """
    edges = 700 * np.expm1(np.linspace(0, np.log1p(rate / 2 / 700), mels + 2))
    widths = np.maximum(np.diff(edges), rate / n_fft)[:, None]
    offsets = np.fft.rfftfreq(n_fft, 1 / rate) - edges[1:-1, None]
    triangles = np.maximum(0, 1 - np.maximum(-offsets / widths[:-1], offsets / widths[1:]))
    return triangles / triangles.sum(axis=1, keepdims=True)
