"""What a baseline may see of a fold, and how a scikit-learn estimator is fitted on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from evofs.core.splits import grouped_folds


@dataclass(frozen=True)
class Training:
    """A fold's training rows, imputed and standardised. `y` holds class codes from 0."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    names: list[str]
    seed: int

    def fit(self, estimator: Any, X: Any) -> Any:
        """Fit a copy on `X`, a form of these rows. It gets the seed and the groups wherever it takes them."""
        fresh = clone(estimator)
        settings = fresh.get_params()
        unseeded = [key for key in settings if key.endswith("random_state") and settings[key] is None]
        fresh.set_params(**dict.fromkeys(unseeded, self.seed))
        if self.groups is None:
            return fresh.fit(X, self.y)
        if "cv" in settings:
            fresh.set_params(cv=self._grouped(settings["cv"]))
        return fresh.fit(X, self.y, **({"groups": self.groups} if has_fit_parameter(fresh, "groups") else {}))

    def _grouped(self, cv: Any) -> Any:
        if cv is None or isinstance(cv, int):
            return grouped_folds(self.y, self.groups, cv or 5, self.seed)
        return list(cv.split(self.X, self.y, self.groups)) if hasattr(cv, "split") else cv
