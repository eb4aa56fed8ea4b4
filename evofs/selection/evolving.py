"""What the selector and the ensemble classifier share: their parameters, and the search behind `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, check_random_state

from evofs.core.errors import EvofsError, unknown
from evofs.selection.base import ColumnSelector, check_count
from evofs.selection.settings import PRESETS, Settings


class EvolvingEstimator(ColumnSelector):
    # With metadata routing on, groups reach the search without being asked for: dropping them would leak.
    __metadata_request__fit: ClassVar = {"groups": True}

    preset: str | Settings
    keep: Sequence[str | int] | None
    population_size: int | None
    generations: int | None
    patience: int | None
    time_budget: float | None
    random_state: Any
    n_jobs: int | None
    classes_: np.ndarray

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _settings(self) -> Settings:
        if not isinstance(self.preset, Settings) and self.preset not in PRESETS:
            raise unknown("preset", self.preset, PRESETS)
        if self.time_budget is not None and not (
            isinstance(self.time_budget, Real) and float(self.time_budget) > 0
        ):
            raise EvofsError(f"time_budget must be a number of seconds above 0, not {self.time_budget!r}.")
        least = {"population_size": 1, "generations": 0, "patience": 1}
        given = {name: getattr(self, name) for name in least if getattr(self, name) is not None}
        for name, value in given.items():
            check_count(name, value, least[name])
        return replace(self.preset if isinstance(self.preset, Settings) else PRESETS[self.preset], **given)

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31 - 1))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _read_examples(
        self, X: ArrayLike, y: ArrayLike, reset: bool = True
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the table, the distinct labels, and each row's class as a number."""
        table, labels = self._read_training_data(X, y, reset)
        return table, *np.unique(labels, return_inverse=True)


def number_groups(groups: ArrayLike | None, classes: np.ndarray) -> np.ndarray | None:
    if groups is None:
        return None
    check_consistent_length(classes, groups)
    numbers = pd.factorize(np.asarray(groups).ravel())[0]
    if numbers.min() < 0:
        raise EvofsError(f"Row {numbers.argmin()} has no group. Give every row one, or pass no groups.")
    return numbers
