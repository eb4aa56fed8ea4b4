"""What a baseline may see of a fold, and how a scikit-learn estimator is fitted on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import chi2
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import get_tags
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
        if _wants_counts(fresh):
            fresh = make_pipeline(MinMaxScaler(clip=True), fresh)
        settings = fresh.get_params()
        unseeded = [key for key in settings if key.endswith("random_state") and settings[key] is None]
        fresh.set_params(**dict.fromkeys(unseeded, self.seed))
        if self.groups is None:
            return fresh.fit(X, self.y)
        if "cv" in settings:
            fresh.set_params(cv=self._grouped(settings["cv"]))
        return fresh.fit(X, self.y, **dict.fromkeys(_group_parameters(fresh), self.groups))

    def _grouped(self, cv: Any) -> Any:
        if cv is None or isinstance(cv, int):
            return grouped_folds(self.y, self.groups, cv or 5, self.seed)
        return list(cv.split(self.X, self.y, self.groups)) if hasattr(cv, "split") else cv


def _wants_counts(estimator: Any) -> bool:
    tagged = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.positive_only
    return tagged or any(value is chi2 for value in estimator.get_params().values())


def _group_parameters(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return [f"{name}__{each}" for name, step in steps for each in _group_parameters(step)]
    return ["groups"] if has_fit_parameter(estimator, "groups") else []
