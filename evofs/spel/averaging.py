"""From the members' probabilities to the ensemble's."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from evofs.core.storage import State
from evofs.core.targets import balancing_weights

TINY = 1e-6
# How many held-out rows it takes to move the weights and temperatures well away from equal and 1.
_INERTIA = 4.0
_LIFTING_ROUNDS = 20


@dataclass(frozen=True)
class Average:
    """The plain mean of the members' probabilities, or with `powers` their product, each to its power."""

    multilabel: bool
    powers: np.ndarray | None = None
    lift: np.ndarray | None = None
    """A factor for each class."""

    @classmethod
    def fit(cls, probabilities: np.ndarray, y: np.ndarray) -> Self:
        """Calibrate each member on held-out rows, then weight them, both by class-balanced log-loss."""
        multilabel = y.ndim == 2

        def best_powers(start: np.ndarray, answers: np.ndarray) -> np.ndarray:
            return start * _likeliest(
                lambda factors: cls(multilabel, start * factors)(answers), len(start), y
            )

        alone = np.concatenate([best_powers(np.ones(1), answer[None]) for answer in probabilities])
        return cls(multilabel, best_powers(alone / len(alone), probabilities))

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        """Combine members × rows × classes over the members."""
        combined = probabilities.mean(axis=0) if self.powers is None else self._product(probabilities)
        if self.lift is None:
            return combined
        return combined * self.lift / (combined @ self.lift)[:, None]

    def weights(self, n_members: int) -> np.ndarray:
        """Each member's part of the whole."""
        return np.full(n_members, 1 / n_members) if self.powers is None else self.powers / self.powers.sum()

    def lifted(self, probabilities: np.ndarray, floors: np.ndarray) -> Self:
        """Favour each class just enough that it is predicted for `floors` of these rows."""
        combined, lift = replace(self, lift=None)(probabilities), np.ones(len(floors))
        # Less a standard error: in a small pool, the last few rows would set a huge factor.
        floors = (floors - np.sqrt(floors * (1 - floors) / len(combined))).clip(0)
        # Past the class's prior odds, a lift would overrule rows that are plainly of another.
        most = np.maximum(1, (len(floors) - 1) * floors / (1 + TINY - floors))
        # One class's lift takes rows from the others, so they take turns, with the largest last.
        for code in np.tile(np.argsort(floors)[np.sum(floors == 0) :], _LIFTING_ROUNDS):
            rivals = np.delete(combined * lift, code, axis=1).max(axis=1)
            needed = np.quantile(rivals / (combined[:, code] + TINY**2), floors[code])
            lift[code] = min(max(1, needed), most[code])
        return replace(self, lift=lift)

    def _product(self, probabilities: np.ndarray) -> np.ndarray:
        bounded = probabilities.clip(TINY, 1 - TINY)
        if self.multilabel:
            return expit(np.tensordot(np.asarray(self.powers), logit(bounded), axes=1))
        return softmax(np.tensordot(np.asarray(self.powers), np.log(bounded), axes=1), axis=1)

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state)


def _likeliest(predict: Callable[[np.ndarray], np.ndarray], count: int, y: np.ndarray) -> np.ndarray:
    """The positive factors that predict `y` best, drawn towards 1."""

    def cost(logs: np.ndarray) -> float:
        return balanced_losses(predict(np.exp(logs)), y).mean() + _INERTIA / len(y) * logs @ logs / 2

    return np.exp(minimize(cost, np.zeros(count), method="L-BFGS-B").x)


def balanced_losses(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's log-loss, with every class counting alike; for a matrix of labels, each known entry's."""
    if y.ndim == 2:
        return -np.log(np.where(y == 1, probabilities, 1 - probabilities)[~np.isnan(y)] + TINY)
    return -balancing_weights(y) * np.log(probabilities[np.arange(len(y)), y] + TINY)
