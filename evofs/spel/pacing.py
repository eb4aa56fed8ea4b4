"""Which pool rows get a pseudo-label at each step, and how much they count."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evofs.core.targets import balancing_weights
from evofs.spel.shares import match_shares

_SURELY_PRESENT = 0.7
_SURELY_ABSENT = 0.1
# Of the training data's weight. A heavier far pool teaches more of its own mistakes than of its setting.
_FAR_POOL_WEIGHT = 0.1


@dataclass(frozen=True)
class PseudoLabels:
    """One entry per pseudo-label. A multi-label row may have several, and `absent` marks the negatives."""

    rows: np.ndarray
    classes: np.ndarray
    confidence: np.ndarray
    absent: np.ndarray | None = None

    def targets(self, n_classes: int, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows, and their labels in the form of the training labels."""
        if not multilabel:
            return self.rows, self.classes
        rows, places = np.unique(self.rows, return_inverse=True)
        matrix = np.full((len(rows), n_classes), np.nan)
        if self.absent is not None:
            matrix[self.absent[rows]] = 0
        matrix[places, self.classes] = 1
        return rows, matrix


class Pacing(Protocol):
    @property
    def n_steps(self) -> int: ...

    def choose(self, probabilities: np.ndarray, step: int) -> PseudoLabels:
        """Label the pool afresh from the ensemble's probabilities. Steps count from 1."""

    def weights(self, labelled: np.ndarray, pseudo: np.ndarray) -> np.ndarray | None:
        """Training weights for the labelled rows, then the pseudo-labelled ones."""


@dataclass(frozen=True)
class MostConfident:
    """The published rule: the `step_size × step` most confident labels, whatever their class."""

    step_size: int
    n_steps: int
    multilabel: bool

    def choose(self, probabilities: np.ndarray, step: int) -> PseudoLabels:
        if self.multilabel:
            rows, classes = np.indices(probabilities.shape).reshape(2, -1)
        else:
            rows, classes = np.arange(len(probabilities)), probabilities.argmax(axis=1)
        confidence = probabilities[rows, classes]
        top = _largest(confidence, self.step_size * step)
        return PseudoLabels(rows[top], classes[top], confidence[top])

    def weights(self, labelled: np.ndarray, pseudo: np.ndarray) -> None:
        return None


@dataclass(frozen=True)
class ClassByClass:
    """Each class takes its most confident rows, up to its estimated share of the step's allowance."""

    step_size: int
    n_steps: int
    shares: np.ndarray
    farness: float
    """At 0, a pool row counts as a labelled one. At 1, the whole pool has a fixed part of the weight."""

    def choose(self, probabilities: np.ndarray, step: int) -> PseudoLabels:
        matched = match_shares(probabilities, self.shares)
        quotas = np.ceil(self.shares * min(self.step_size * step, len(matched))).astype(int)
        return _fill_quotas(matched, matched == matched.max(axis=1, keepdims=True), quotas)

    def weights(self, labelled: np.ndarray, pseudo: np.ndarray) -> np.ndarray:
        each = (_FAR_POOL_WEIGHT * len(labelled) / (self.step_size * self.n_steps)) ** self.farness
        return np.concatenate([balancing_weights(labelled), each * _half_balanced(pseudo)])


@dataclass(frozen=True)
class EachClassAlone:
    """Multi-label: each class takes a growing part of the windows in which it is surely present.

    Classes that are surely absent from those windows are marked so. With positives alone, the
    pool's background sound would come to mean "present".
    """

    step_size: int | None
    n_steps: int

    def choose(self, probabilities: np.ndarray, step: int) -> PseudoLabels:
        sure = probabilities >= _SURELY_PRESENT
        # A class that is heard everywhere is more likely the pool's background than a call.
        counts = np.minimum(sure.sum(axis=0), 10 + 3 * np.median(sure.sum(axis=0)))
        part = self.step_size * step / max(counts.sum(), 1) if self.step_size else step / self.n_steps
        chosen = _fill_quotas(probabilities, sure, np.ceil(min(part, 1) * counts).astype(int))
        return PseudoLabels(chosen.rows, chosen.classes, chosen.confidence, probabilities <= _SURELY_ABSENT)

    def weights(self, labelled: np.ndarray, pseudo: np.ndarray) -> None:
        return None


def _half_balanced(y: np.ndarray) -> np.ndarray:
    """Full balance would let the few, doubtful rows of a rare class count as much as all of a common one."""
    weights = np.sqrt(balancing_weights(y))
    return weights / weights.mean()


def _fill_quotas(probabilities: np.ndarray, eligible: np.ndarray, quotas: np.ndarray) -> PseudoLabels:
    counts = np.minimum(quotas, eligible.sum(axis=0))
    ranked = np.where(eligible, probabilities, -1).T
    rows = np.concatenate([_largest(column, count) for column, count in zip(ranked, counts, strict=True)])
    classes = np.repeat(np.arange(len(counts)), counts)
    return PseudoLabels(rows, classes, probabilities[rows, classes])


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-values, kind="stable")[:count]
