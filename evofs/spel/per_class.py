"""Multi-label learning for classifiers that know only one label a row."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.spel.learners import class_probabilities, load_learner, save_learner, train


class PerClassClassifier(BaseEstimator):
    """A copy of `estimator` for each column of `y`, trained on the rows where that class is known."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        if len(lacking := np.flatnonzero(~((y == 0).any(axis=0) & (y == 1).any(axis=0)))):
            raise EvofsError(f"Each class needs both a 1 and a 0, and column {lacking[0]} of y lacks one.")
        self.learners_ = [self.estimator] * y.shape[1]
        return self._train(X, y, groups, again=False)

    def continue_fit(self, X: Any, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        return self._train(X, y, groups, again=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.column_stack([class_probabilities(learner, X, 2)[:, 1] for learner in self.learners_])

    def to_state(self) -> State:
        return {"learners": [save_learner(learner) for learner in self.learners_]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        learners = [load_learner(each) for each in state["learners"]]
        self = cls(learners[0])
        self.learners_ = learners
        return self

    def _train(self, X: Any, y: np.ndarray, groups: np.ndarray | None, again: bool) -> Self:
        for index, column in enumerate(y.T):
            rows = np.flatnonzero(~np.isnan(column))
            self.learners_[index] = train(
                self.learners_[index],
                X.take(rows, axis=0),
                column[rows].astype(int),
                again,
                groups=None if groups is None else groups[rows],
            )
        return self
