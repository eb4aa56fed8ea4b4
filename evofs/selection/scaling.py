"""Imputing and standardising, learned from training rows only."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evofs.core.storage import State
from evofs.selection.workers import SERIAL, Workers, blocks

CLIP = 5.0
"""Acoustic functionals have wild outliers, and one of them must not decide a whole fit."""
_SWAMPED = 0.4


@dataclass(frozen=True)
class Scaler:
    """Standardises columns and clips them at ±5. A missing or infinite value becomes the mean."""

    mean: np.ndarray
    scale: np.ndarray
    span: np.ndarray
    """The largest value less the smallest: 0 for a constant or empty column."""

    @classmethod
    def fit(cls, X: ArrayLike, workers: Workers = SERIAL) -> Self:
        table = np.asarray(X)
        parts = workers.map(lambda part: _describe(table[:, part]), blocks(*table.shape[::-1]))
        return cls(*np.concatenate(parts, axis=1))

    def transform(self, X: ArrayLike) -> np.ndarray:
        values = np.asarray(X, dtype=float)
        scaled = (values - self.mean) / self.scale
        scaled[~np.isfinite(values)] = 0
        return scaled.clip(-CLIP, CLIP, out=scaled)

    def take(self, columns: np.ndarray | slice) -> Self:
        """The scaler for some of the columns."""
        return type(self)(self.mean[columns], self.scale[columns], self.span[columns])

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["mean"], state["scale"], state["span"])


def _describe(block: np.ndarray) -> np.ndarray:
    values = block.astype(float)
    values[~np.isfinite(values)] = np.nan
    mean, deviation, span = _moments(values)
    # A stray value such as 9999 would set the scale itself, and leave the rest of its column looking flat.
    stray = np.abs(values - mean) > CLIP * deviation
    suspects = np.flatnonzero(stray.any(axis=0))
    if len(suspects):
        usual_mean, usual_deviation, usual_span = _moments(
            np.where(stray[:, suspects], np.nan, values[:, suspects])
        )
        swamped = (usual_span > 0) & (usual_deviation < _SWAMPED * deviation[suspects])
        mean[suspects[swamped]], deviation[suspects[swamped]] = usual_mean[swamped], usual_deviation[swamped]
    return np.stack([mean, np.where(span > 0, deviation, 1), span])


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean, deviation and span, without its NaNs."""
    missing = np.isnan(values)
    counts = np.maximum(len(values) - missing.sum(axis=0), 1)
    span = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
    centred = np.where(missing, 0, values)
    mean = centred.sum(axis=0) / counts
    centred -= mean
    centred[missing] = 0
    # Squares of very large or small values would overflow or vanish.
    centred /= np.where(span > 0, span, 1)
    return mean, span * np.sqrt(np.einsum("ij,ij->j", centred, centred) / counts), span
