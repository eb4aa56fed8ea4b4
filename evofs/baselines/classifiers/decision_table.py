"""Kohavi's decision table: a look-up table over a few binned columns."""

import heapq
from collections.abc import Iterable
from itertools import count

import numpy as np
from numba import njit

from evofs.baselines.classifiers.base import VotingBase
from evofs.baselines.classifiers.discretise import apply_cuts, mdl_cuts

_PATIENCE = 5


class DecisionTable(VotingBase):
    """Predict the majority of the training rows in the same cell, or of all rows if the cell is empty.

    The columns, `columns_`, come from a best-first forward search on leave-one-out accuracy.
    """

    def _learn(self, X: np.ndarray, codes: np.ndarray) -> None:
        cuts = mdl_cuts(X, codes)
        useful = np.flatnonzero(np.isfinite(cuts).any(axis=1))
        self.columns_ = useful[_search(np.ascontiguousarray(apply_cuts(X[:, useful], cuts[useful]).T), codes)]
        self.cuts_ = cuts[self.columns_]
        self.class_sizes_ = np.bincount(codes)
        self.table_: dict[tuple[int, ...], np.ndarray] = {}
        for cell, code in zip(self._cells(X), codes, strict=True):
            self.table_.setdefault(cell, np.zeros_like(self.class_sizes_))[code] += 1

    def _votes(self, X: np.ndarray) -> np.ndarray:
        return np.array([self.table_.get(cell, self.class_sizes_) for cell in self._cells(X)]) + 1

    def _cells(self, X: np.ndarray) -> Iterable[tuple[int, ...]]:
        return map(tuple, apply_cuts(X[:, self.columns_], self.cuts_).tolist())


def _search(bins: np.ndarray, codes: np.ndarray) -> list[int]:
    """Extend the best open subset by every column, until several in a row bring no better one."""
    best: frozenset[int] = frozenset()
    most_hits = _hits_with(np.zeros((1, len(codes)), dtype=np.int32), np.zeros_like(codes), codes)[0]
    turn, stale = count(), 0
    queue, seen = [(-most_hits, next(turn), best)], {best}
    while queue and stale < _PATIENCE:
        subset = heapq.heappop(queue)[2]
        hits = _hits_with(bins, _cell_numbers(bins[sorted(subset)]), codes)
        stale += 1
        children = (subset | {column} for column in np.argsort(-hits, kind="stable").tolist())
        # The search stops before it could reach any but the first few children.
        for _, child in zip(range(_PATIENCE), (each for each in children if each not in seen), strict=False):
            (column,) = child - subset
            seen.add(child)
            heapq.heappush(queue, (-hits[column], next(turn), child))
            if hits[column] > most_hits:
                best, most_hits, stale = child, hits[column], 0
    return sorted(best)


def _cell_numbers(bins: np.ndarray) -> np.ndarray:
    cells = np.zeros(bins.shape[1], dtype=np.intp)
    for column in bins:
        cells = np.unique(cells * (column.max() + 1) + column, return_inverse=True)[1]
    return cells


@njit(cache=True, nogil=True)
def _hits_with(bins: np.ndarray, cells: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each column, the leave-one-out hits of the table whose `cells` it splits further."""
    sizes = np.bincount(codes)
    wins_overall = np.array([_wins_without_one(sizes, code) for code in range(len(sizes))])
    hits = np.zeros(len(bins), dtype=np.int64)
    n_cells = cells.max() + 1
    for column, values in enumerate(bins):
        table = np.zeros(((values.max() + 1) * n_cells, len(sizes)), dtype=np.int64)
        for row in range(len(codes)):
            table[values[row] * n_cells + cells[row], codes[row]] += 1
        for counts in table:
            code = _first_largest(counts)
            if counts.sum() == 1:
                hits[column] += wins_overall[code]
            elif counts[code] and _wins_without_one(counts, code):
                hits[column] += counts[code]
    return hits


@njit(cache=True, nogil=True, inline="always")
def _first_largest(counts: np.ndarray) -> int:
    largest = 0
    for code in range(1, len(counts)):
        if counts[code] > counts[largest]:
            largest = code
    return largest


@njit(cache=True, nogil=True, inline="always")
def _wins_without_one(counts: np.ndarray, code: int) -> bool:
    counts[code] -= 1
    wins = _first_largest(counts) == code
    counts[code] += 1
    return wins
