"""One conjunctive rule: how it is grown, and which rows it covers."""

from typing import NamedTuple

import numpy as np
from numba import njit

_MIN_POSITIVES = 2


class Condition(NamedTuple):
    column: int
    at_most: bool
    threshold: float

    def holds(self, X: np.ndarray) -> np.ndarray:
        values = X[:, self.column]
        return values <= self.threshold if self.at_most else values > self.threshold


Rule = tuple[Condition, ...]


def covers(rule: Rule, X: np.ndarray) -> np.ndarray:
    covered = np.ones(len(X), dtype=bool)
    for condition in rule:
        covered &= condition.holds(X)
    return covered


def grow(rule: Rule, X: np.ndarray, order: np.ndarray, positive: np.ndarray, rows: np.ndarray) -> Rule:
    """Add the condition of highest FOIL gain on the masked `rows`, for as long as one gains anything."""
    rows = rows & covers(rule, X)
    while (rows & positive).any() and (rows & ~positive).any():
        order = _keep(order, rows)
        column, at_most, threshold, positives = _best_condition(X, order, positive)
        if positives < _MIN_POSITIVES:
            break
        rule = (*rule, Condition(column, at_most, threshold))
        rows = rows & rule[-1].holds(X)
    return rule


@njit(cache=True, nogil=True)
def _keep(order: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each column's sorted rows, less those outside the mask."""
    size = len(order) * rows.sum()
    kept, place = np.empty(size + 1, dtype=order.dtype), np.uint64(0)
    for row in order.ravel():
        kept[place] = row
        place += np.uint64(rows[np.uint32(row)])  # no branch to mispredict; unsigned skips the wrap-around
    return kept[:size].reshape(len(order), -1)


@njit(cache=True, nogil=True)
def _best_condition(X: np.ndarray, order: np.ndarray, positive: np.ndarray) -> tuple[int, bool, float, int]:
    """The condition's three fields, and how many positive rows meet it (0 if none gains)."""
    n_rows, n_positive = order.shape[1], positive[order[0]].sum()
    logs = np.log2(np.arange(1.0, n_rows + 2))
    prior = logs[n_positive] - logs[n_rows]
    most, best = 0.0, (0, True, 0.0, 0)
    for column, rows in enumerate(order):
        below = 0
        for place in range(1, n_rows):
            below += positive[np.uint32(rows[place - 1])]
            above = n_positive - below
            low_gain = below * (logs[np.uint32(below)] - logs[place] - prior)
            high_gain = above * (logs[np.uint32(above)] - logs[np.uint32(n_rows - place)] - prior)
            if max(low_gain, high_gain) > most:
                low, high = X[rows[place - 1], column], X[rows[place], column]
                if low < high:
                    most, at_most = max(low_gain, high_gain), low_gain > high_gain
                    middle = low / 2 + high / 2  # rounds up to `high` when the two are neighbouring floats
                    best = (column, at_most, middle if middle < high else low, below if at_most else above)
    return best
