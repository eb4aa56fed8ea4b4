"""Imputing and standardising, learned from training rows only."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evofs.core.storage import State
from evofs.selection.workers import SERIAL, Workers, blocks

CLIP = 5.0
"""Acoustic functionals have wild outliers, and one of them must not decide a whole fit."""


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
    missing = ~np.isfinite(values)
    counts = np.maximum(len(values) - missing.sum(axis=0), 1)
    values[missing] = np.nan
    span = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
    values[missing] = 0
    mean = values.sum(axis=0) / counts
    values -= mean
    values[missing] = 0
    deviation = np.sqrt(np.einsum("ij,ij->j", values, values) / counts)
    return np.stack([mean, np.where((span > 0) & (deviation > 0), deviation, 1), span])
