"""From the members' probabilities to the ensemble's."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from evofs.core.storage import State

TINY = 1e-6
# How many held-out rows it takes to move the weights and temperatures well away from equal and 1.
_INERTIA = 4.0


@dataclass(frozen=True)
class Average:
    """A weighted mean of probabilities, each member's first sharpened or softened by its `sharpness`."""

    weights: np.ndarray
    sharpness: np.ndarray
    multilabel: bool

    @classmethod
    def plain(cls, n_members: int, multilabel: bool) -> Self:
        return cls(np.full(n_members, 1 / n_members), np.ones(n_members), multilabel)

    @classmethod
    def fit(cls, probabilities: np.ndarray, y: np.ndarray) -> Self:
        """Calibrate each member on held-out rows, then weight them, both by class-balanced log-loss."""
        n_members, multilabel = len(probabilities), y.ndim == 2

        def minimise(build: Callable[[np.ndarray], Self], size: int, rows: np.ndarray) -> np.ndarray:
            def cost(logs: np.ndarray) -> float:
                return balanced_loss(build(logs)(rows), y) + _INERTIA / len(y) * logs @ logs / 2

            return minimize(cost, np.zeros(size), method="L-BFGS-B").x

        alone = [
            minimise(lambda log: cls(np.ones(1), np.exp(log), multilabel), 1, p[None]) for p in probabilities
        ]
        sharpness = np.exp(np.concatenate(alone))
        logs = minimise(lambda logs: cls(softmax(logs), sharpness, multilabel), n_members, probabilities)
        return cls(softmax(logs), sharpness, multilabel)

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        """Average members × rows × classes over the members."""
        return np.tensordot(self.weights, self.calibrated(probabilities), axes=1)

    def calibrated(self, probabilities: np.ndarray) -> np.ndarray:
        if (self.sharpness == 1).all():
            return probabilities
        sharpness, bounded = self.sharpness[:, None, None], probabilities.clip(TINY, 1 - TINY)
        return (
            expit(sharpness * logit(bounded))
            if self.multilabel
            else softmax(sharpness * np.log(bounded), axis=2)
        )

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        """The members' mean log-probabilities, which unlike probabilities do not pile up at 0 and 1."""
        return np.tensordot(self.sharpness / len(self.sharpness), np.log(probabilities + TINY**2), axes=1)

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["weights"], state["sharpness"], state["multilabel"])


def balancing_weights(y: np.ndarray) -> np.ndarray:
    """Row weights of mean 1 that give every class the same total."""
    counts = np.bincount(y)
    return len(y) / (np.count_nonzero(counts) * counts[y])


def balanced_loss(probabilities: np.ndarray, y: np.ndarray) -> float:
    """Log-loss with every class counting alike; for a matrix of labels, every known entry."""
    if y.ndim == 2:
        return float(-np.log(np.where(y == 1, probabilities, 1 - probabilities)[~np.isnan(y)] + TINY).mean())
    return float(-np.mean(balancing_weights(y) * np.log(probabilities[np.arange(len(y)), y] + TINY)))
