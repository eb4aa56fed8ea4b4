"""The scikit-learn plumbing that the five classifiers share."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class VotingBase(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose probabilities are each class's share of some votes."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        table, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._learn(table, codes)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        votes = self._votes(validate_data(self, X, dtype=np.float64, order="C", reset=False)).astype(float)
        votes[~votes.any(axis=1)] = 1
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    @abstractmethod
    def _learn(self, X: np.ndarray, codes: np.ndarray) -> None: ...

    @abstractmethod
    def _votes(self, X: np.ndarray) -> np.ndarray: ...


def sorted_rows(X: np.ndarray) -> np.ndarray:
    """For each column, the row numbers in ascending order of its values."""
    return np.argsort(np.ascontiguousarray(X.T), axis=1).astype(np.int32)
