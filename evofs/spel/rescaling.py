"""Whether the pool comes from another setting, and the map that brings it to the training data's scale."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from evofs.core.storage import State
from evofs.selection.scaling import Scaler
from evofs.spel.probe import probe
from evofs.spel.views import LazyRows, Views, is_table

_BATCH = 64
# A pool must lie this many times further off than a random draw of the training groups would.
_CHANCE_MARGIN = 2.5
_LEAST_DISTANCE = 0.02
# A column that hardly varies in the pool holds noise, which is not worth magnifying.
_MOST_STRETCH = 5.0
# In median distances from the pool's middle.
_WILD = 5.0


@dataclass(frozen=True)
class Rescaling:
    """`x * scale + offset`, per column of a table or per band of a spectrogram."""

    scale: np.ndarray
    offset: np.ndarray

    def __call__(self, view: Any) -> Any:
        if is_table(view):
            return view * self.scale + self.offset
        shape = (*view.shape[1:-1], 1)
        return LazyRows([(view, np.arange(len(view)))], self.scale.reshape(shape), self.offset.reshape(shape))

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["scale"], state["offset"])


def rescaled(views: Views, rescalings: dict[str, Rescaling]) -> Views:
    return {name: rescalings[name](view) if name in rescalings else view for name, view in views.items()}


class Shift:
    """How one view of the pool differs from the training data, beyond what a change of class mix explains.

    `strength` runs from 0, for a pool that could be a few more of the training speakers, towards 1.
    """

    def __init__(
        self,
        training: Any,
        y: np.ndarray,
        groups: np.ndarray | None,
        pool: Any,
        pool_groups: np.ndarray | None,
    ) -> None:
        # A detection pool is mostly background, so only the backgrounds can be compared.
        self._detects = y.ndim == 2
        level, y = (_floor, np.zeros(len(y), int)) if self._detects else (_mean, y)
        table, pool_table = _summary(training, level), _summary(pool, level)
        self._source = Scaler.fit(table)
        self._tame = _tame_rows(pool_table / self._source.scale)
        pool_table = pool_table[self._tame]
        pool_groups = None if pool_groups is None else pool_groups[self._tame]
        self.probe = partial(probe, table, y, groups, pool_table, pool_groups)
        self._views, self._y, self._n_pool = (training, pool), y, len(pool_table)
        self._target = Scaler.fit(pool_table)
        self._usable = (self._source.span > 0) & (self._target.span > 0)
        standard = self._source.transform(table)
        self._means, self._squares = _means_by(standard, y), _means_by(standard**2, y)
        self.distance = distance = self._distance(self._source.transform(self._target.mean))
        chance = self._chance(standard - self._means[y], groups, pool_groups) + _LEAST_DISTANCE
        self.strength = float(max(0, 1 - (chance / max(distance, 1e-12)) ** 2))

    def rescaling(self, shares: np.ndarray | None) -> Rescaling:
        """Give the pool the mean and spread that training data with these class shares would have."""
        shares = np.full(len(self._means), 1 / len(self._means)) if shares is None else shares
        mean = shares @ self._means
        trust = self._usable * self.strength
        # A small pool says little about its spread.
        scale = self._spread_ratio(shares) ** (trust * self._n_pool / (self._n_pool + 20))
        move = trust * (mean * self._source.scale + self._source.mean - self._target.mean)
        return Rescaling(scale, self._target.mean * (1 - scale) + move)

    def _spread_ratio(self, shares: np.ndarray) -> np.ndarray | float:
        """The training data's deviation over the pool's. A band also varies from frame to frame."""
        if self._detects:
            return 1.0
        between = np.maximum(shares @ self._squares - (shares @ self._means) ** 2, 1e-6)
        wanted, found = between * self._source.scale**2, self._target.scale**2
        if not is_table(self._views[0]):
            training, pool = (_summary(view, _variance) for view in self._views)
            wanted = wanted + shares @ _means_by(training, self._y)
            found = found + pool[self._tame].mean(axis=0)
        return np.sqrt(wanted / found).clip(max=_MOST_STRETCH)

    def _distance(self, mean: np.ndarray) -> float:
        """Mean squared distance per column from the nearest mixture of the class means."""
        gaps = (self._means - mean).T * self._usable[:, None] / np.sqrt(max(self._usable.sum(), 1))
        summing_to_one = np.vstack([gaps, np.full(len(self._means), 100)])
        return float(nnls(summing_to_one, np.append(np.zeros(len(gaps)), 100))[1] ** 2)

    def _chance(
        self, residuals: np.ndarray, groups: np.ndarray | None, pool_groups: np.ndarray | None
    ) -> float:
        """The distance that a pool from the same setting, with as few groups as this one, could reach."""
        groups = np.arange(len(residuals)) if groups is None else groups
        offsets = _means_by(residuals, groups)
        alike = max(1, self._n_pool * len(offsets) / len(residuals))
        n_pool_groups = alike if pool_groups is None else len(np.unique(pool_groups))
        between = (
            np.mean(offsets**2)
            * len(offsets)
            / max(len(offsets) - 1, 1)
            * (1 / n_pool_groups + 1 / len(offsets))
        )
        expected = max(between, np.mean(residuals**2) * (1 / self._n_pool + 1 / len(residuals)))
        # A few training groups may happen to be more alike than groups are.
        return float(_CHANCE_MARGIN * (1 + 4 / len(offsets)) * expected)


def _tame_rows(table: np.ndarray) -> np.ndarray:
    """A mask without the rows, such as failed measurements, that would set the pool's mean on their own."""
    gaps = np.nan_to_num(table - pd.DataFrame(table, copy=False).median().to_numpy()).clip(-1e6, 1e6)
    distances = np.linalg.norm(gaps, axis=1)
    return distances <= _WILD * max(np.median(distances), np.sqrt(table.shape[1]))


def _means_by(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return pd.DataFrame(table, copy=False).groupby(keys).mean().to_numpy()


def _summary(view: Any, level: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A table as it is; a spectrogram's level in each band."""
    if is_table(view):
        return np.asarray(view)
    batches = np.split(np.arange(len(view)), range(_BATCH, len(view), _BATCH))
    return np.concatenate([level(view[rows].astype(np.float32)).reshape(len(rows), -1) for rows in batches])


def _mean(images: np.ndarray) -> np.ndarray:
    return images.mean(axis=-1)


def _variance(images: np.ndarray) -> np.ndarray:
    return images.var(axis=-1)


def _floor(images: np.ndarray) -> np.ndarray:
    return np.quantile(images, 0.1, axis=-1)


def can_rescale(view: Any, multilabel: bool) -> bool:
    """An offset means nothing to a complex spectrogram, and a table of features has no background."""
    if is_table(view):
        return not multilabel
    return len(view.shape) == 3 or view.shape[1] == 1
