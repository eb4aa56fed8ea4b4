"""HyperPipes and VFI, which both vote with the range that each class spans in each column."""

import numpy as np
from numba import njit

from evofs.baselines.classifiers.base import VotingBase

_SMOOTHING = 1e-11
_CONFIDENCE_POWER = -0.6


class HyperPipes(VotingBase):
    """A class gets one vote for each column whose value lies in the range of its training rows."""

    def _learn(self, X: np.ndarray, codes: np.ndarray) -> None:
        self.lows_, self.highs_ = _class_ranges(X, codes)

    def _votes(self, X: np.ndarray) -> np.ndarray:
        ranges = zip(self.lows_, self.highs_, strict=True)
        return np.column_stack([((low <= X) & (high >= X)).sum(axis=1) for low, high in ranges])


class VFI(VotingBase):
    """Voting feature intervals (Demiröz and Güvenir), with purer intervals weighted more.

    The ends of the classes' ranges cut each column into intervals. A column shares its vote among
    the classes by the fraction of each class's training rows that lie in the value's interval.
    """

    def _learn(self, X: np.ndarray, codes: np.ndarray) -> None:
        self.ends_ = _distinct_ends(np.concatenate(_class_ranges(X, codes)).T)
        self.votes_ = _interval_votes(_interval_counts(X, codes, self.ends_), np.bincount(codes))

    def _votes(self, X: np.ndarray) -> np.ndarray:
        return _summed_votes(X, self.ends_, self.votes_)


def _class_ranges(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parts = [X[codes == code] for code in range(codes.max() + 1)]
    return np.array([part.min(axis=0) for part in parts]), np.array([part.max(axis=0) for part in parts])


def _distinct_ends(ends: np.ndarray) -> np.ndarray:
    """Sort each column's ends, padding with infinity in place of repeats."""
    ends = np.sort(np.ascontiguousarray(ends), axis=1)
    ends[:, 1:][np.diff(ends, axis=1) == 0] = np.inf
    return np.sort(ends, axis=1)


@njit(cache=True, nogil=True, inline="always")
def _place(value: float, ends: np.ndarray) -> int:
    """2i for a value inside interval i, and 2i + 1 for one on the end between intervals i and i + 1."""
    place = 0
    for end in ends:
        place += int(value > end) + int(value >= end)
    return place


@njit(cache=True, nogil=True)
def _interval_counts(X: np.ndarray, codes: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Rows by column, interval and class. A row on an end counts half to either side."""
    counts = np.zeros((X.shape[1], ends.shape[1] + 1, codes.max() + 1))
    for column in range(X.shape[1]):
        for row in range(len(X)):
            place = _place(X[row, column], ends[column])
            counts[column, place // 2, codes[row]] += 0.5
            counts[column, (place + 1) // 2, codes[row]] += 0.5
    return counts


def _interval_votes(counts: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """The vote by column, place and class."""
    places = np.arange(2 * counts.shape[1] - 1)
    shares = ((counts[:, places // 2] + counts[:, (places + 1) // 2]) / 2 + _SMOOTHING) / class_sizes
    shares /= shares.sum(axis=2, keepdims=True)
    entropy = -np.sum(shares * np.log2(shares), axis=2, keepdims=True)
    return shares * np.clip(entropy, np.finfo(float).eps, 1) ** _CONFIDENCE_POWER


@njit(cache=True, nogil=True)
def _summed_votes(X: np.ndarray, ends: np.ndarray, votes: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(X), votes.shape[2]))
    for column in range(X.shape[1]):
        for row in range(len(X)):
            place = _place(X[row, column], ends[column])
            for code in range(votes.shape[2]):
                totals[row, code] += votes[column, place, code]
    return totals
