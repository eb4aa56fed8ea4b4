"""One clip to one row of values, in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple, Protocol

import numpy as np

from evofs.acoustics import pieces
from evofs.acoustics.encoder import Encoder
from evofs.acoustics.praat import Praat
from evofs.acoustics.recipes import Recipe
from evofs.acoustics.smile import Smile
from evofs.core.errors import EvofsError
from evofs.data.audio import AudioError, open_audio, resampled

PIECE_SECONDS = 120
_SHORTEST_SECONDS = 0.06
# Less than one step of 16-bit audio.
_SILENCE = 2.0**-16
# Annotations and lossy codecs round the end of a recording.
_OVERHANG_SECONDS = 0.25


class Clip(NamedTuple):
    file: str
    start: float | None = None
    end: float | None = None


class Measurer(Protocol):
    @property
    def columns(self) -> tuple[str, ...]: ...

    def __call__(self, signal: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Measurement:
    """A clip's values, or the `problem` that leaves it without. `kept` is the power that resampling left."""

    values: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    digest: str = ""
    seconds: float = 0.0
    kept: float = 1.0
    problem: str = ""


class _NoFeatures:
    columns = ()

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        return np.empty(0)


CHECK_ONLY = Recipe("check", "check", rate=0, columns=())
"""Decodes each clip at its own rate and measures nothing, to find unusable clips and copies."""


class Loaded:
    """The measurer last asked for, since an encoder takes as long to load as many clips take to measure."""

    def __init__(self) -> None:
        self._last: dict[str, Measurer] = {}

    def measurer(self, key: str, recipe: Recipe, device: str | None) -> Measurer:
        if key not in self._last:
            self._last.clear()
            try:
                self._last[key] = measurer_for(recipe, device)
            except EvofsError:
                raise
            except Exception as error:  # It would otherwise pass for the fault of each clip in turn.
                raise EvofsError(f"{recipe.name} could not be set up: {error!r}") from error
        return self._last[key]


def measurer_for(recipe: Recipe, device: str | None) -> Measurer:
    if recipe.kind == "encoder":
        return Encoder(recipe.rate, device=device, **recipe.settings)
    if recipe.kind == "opensmile":
        return Smile(recipe.rate, **recipe.settings)
    return Praat(recipe.rate, **recipe.settings) if recipe.kind == "praat" else _NoFeatures()


def measure_clip(clip: Clip, measurer: Measurer, rate: int) -> Measurement:
    try:
        with open_audio(*clip) as (native_rate, blocks):
            measured = measure_blocks(blocks, native_rate, measurer, rate or native_rate)
    except AudioError as error:
        return Measurement(problem=error.reason)
    reached = max(clip.start or 0, 0) + measured.seconds
    if clip.end is not None and clip.end > reached + _OVERHANG_SECONDS and not measured.problem:
        return Measurement(problem=f"the segment runs past the end of the recording, at {reached:.2f} s")
    return measured


def measure_blocks(
    blocks: Iterable[np.ndarray], native_rate: int, measurer: Measurer, rate: int
) -> Measurement:
    """Measure each piece that has sound, and join the pieces' values."""
    heard = _Tally()
    rows, lengths, energy = [], [], 0.0
    for piece in pieces.cut(resampled(map(heard.add, blocks), native_rate, rate), PIECE_SECONDS * rate):
        if len(piece) >= _SHORTEST_SECONDS * rate and np.ptp(piece) > _SILENCE:
            rows.append(measurer(piece))
            lengths.append(len(piece))
            energy += float(piece @ piece) / rate
    seconds = heard.length / native_rate
    if not rows:
        return Measurement(problem="shorter than 60 ms" if seconds < _SHORTEST_SECONDS else "silent")
    values = pieces.join(rows, lengths, measurer.columns)
    kept = energy / (heard.energy / native_rate)
    return Measurement(values.astype(np.float32), heard.content.hexdigest()[:32], seconds, kept)


class _Tally:
    """The length, energy and digest of decoded sound. The digest ignores the container and its tags."""

    def __init__(self) -> None:
        self.length, self.energy, self.content = 0, 0.0, sha256()

    def add(self, block: np.ndarray) -> np.ndarray:
        clipped = block.clip(-1, 1)
        self.length += len(block)
        self.energy += float(clipped @ clipped)
        self.content.update(np.rint(clipped * 32767).astype("<i2").tobytes())
        return block
