"""A linear head for features or embeddings."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from evofs.core.storage import State
from evofs.selection.scaling import Scaler


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression that imputes and standardises, and saves without pickle.

    With no `C`, the penalty grows with the columns, and past 1,000 rows with the rows too: a weaker one
    gains little in the training data's setting, and loses much in another.
    """

    def __init__(self, C: float | None = None) -> None:
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        table = validate_data(self, X, ensure_all_finite=False)
        self.scaler_ = Scaler.fit(table)
        return self._solve(self._regression(np.size(y)), table, y, sample_weight)

    def continue_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the scaling, and start from the present weights."""
        regression = self._regression(np.size(y))
        if np.array_equal(np.unique(y), self.classes_):
            regression.coef_, regression.intercept_ = self.coef_, self.intercept_
        return self._solve(regression, self._checked(X), y, sample_weight)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        table = self._checked(X)
        logits = self.scaler_.transform(table) @ self.coef_.T + self.intercept_
        return softmax(np.hstack([np.zeros_like(logits), logits]) if len(self.coef_) == 1 else logits, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def to_state(self) -> State:
        return {
            "C": self.C,
            "classes": self.classes_.tolist(),
            "columns": getattr(self, "feature_names_in_", None),
            "scaler": self.scaler_.to_state(),
            "coef": self.coef_,
            "intercept": self.intercept_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = cls(state["C"])
        self.classes_, self.scaler_ = np.array(state["classes"]), Scaler.from_state(state["scaler"])
        self.coef_, self.intercept_ = state["coef"], state["intercept"]
        self.n_features_in_ = self.coef_.shape[1]
        if state["columns"] is not None:
            self.feature_names_in_ = np.array(state["columns"], dtype=object)
        return self

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, ensure_all_finite=False, reset=False)

    def _scaled(self, table: np.ndarray) -> np.ndarray:
        """In float32, a few rows at a time, since embeddings in float64 are slow to allocate and read."""
        scaled = np.empty(table.shape, np.float32)
        for rows in gen_batches(len(table), 1 + 2**17 // table.shape[1]):
            scaled[rows] = self.scaler_.transform(table[rows])
        return scaled

    def _regression(self, n_rows: int) -> LogisticRegression:
        C = self.C or 20 / self.n_features_in_ * min(1, 1000 / n_rows)
        return LogisticRegression(C=C, tol=1e-3, max_iter=200, warm_start=True)

    def _solve(
        self, regression: LogisticRegression, table: np.ndarray, y: ArrayLike, weights: ArrayLike | None
    ) -> Self:
        # Stopping short of the optimum only regularises a little more.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.fit(self._scaled(table), y, sample_weight=weights)
        self.classes_, self.intercept_ = regression.classes_, regression.intercept_
        self.coef_ = np.ascontiguousarray(regression.coef_)
        return self
