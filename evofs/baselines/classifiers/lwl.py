"""Locally weighted learning: one decision stump for each row to be classified."""

import numpy as np
from numba import njit
from sklearn.utils import Tags

from evofs.baselines.classifiers.base import VotingBase, sorted_rows

# Just over 1, so that the farthest training row keeps a little weight.
_NEAREST_WEIGHT = 1.0001


class LWL(VotingBase):
    """Weight the training rows by nearness to the query, and ask the stump of least weighted entropy.

    Weights fall linearly with Euclidean distance, on columns scaled to the range that the training
    rows and the query span together.
    """

    def _learn(self, X: np.ndarray, codes: np.ndarray) -> None:
        self.columns_, self.codes_, self.order_ = np.array(X.T, order="C"), codes, sorted_rows(X)

    def _votes(self, X: np.ndarray) -> np.ndarray:
        return _local_votes(X, self.columns_, self.order_, self.codes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # one split cannot always part three classes
        return tags


@njit(cache=True, nogil=True)
def _local_votes(
    queries: np.ndarray, columns: np.ndarray, order: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    votes = np.zeros((len(queries), codes.max() + 1))
    column, cut = 0, np.inf
    for index, query in enumerate(queries):
        weights = _weights(query, columns, order)
        # The last query's stump is usually near the best, so it rules out most others from the start.
        sides = _sides(columns[column], cut, codes, weights)
        to_beat = (_entropy(sides[0]) + _entropy(sides[1])) * (1 + 1e-9) + 1e-6
        column, cut = _best_stump(columns, order, codes, weights, to_beat)
        _copy(_sides(columns[column], cut, codes, weights)[int(query[column] > cut)], votes[index])
    return votes


@njit(cache=True, nogil=True)
def _sides(values: np.ndarray, cut: float, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The class weights up to the cut, and beyond it."""
    sides = np.zeros((2, codes.max() + 1))
    for row in range(len(codes)):
        sides[int(values[row] > cut), codes[row]] += weights[row]
    return sides


@njit(cache=True, nogil=True)
def _weights(query: np.ndarray, columns: np.ndarray, order: np.ndarray) -> np.ndarray:
    squares = np.zeros(columns.shape[1])
    for column, values in enumerate(columns):
        value = query[column]
        span = max(values[order[column, -1]], value) - min(values[order[column, 0]], value)
        scale = 1 / span if span > 0 else 0.0
        for row in range(len(values)):
            squares[row] += ((values[row] - value) * scale) ** 2
    return _NEAREST_WEIGHT - np.sqrt(squares / (squares.max() or 1.0))


@njit(cache=True, nogil=True)
def _best_stump(
    columns: np.ndarray, order: np.ndarray, codes: np.ndarray, weights: np.ndarray, to_beat: float
) -> tuple[int, float]:
    """The column and cut of least entropy; an infinite cut when every column is constant.

    Two bounds spare most blocks of rows a logarithm for each cut. Adding rows to a side never lowers its
    total entropy, and the sum of both sides' can fall only so steeply.
    """
    totals = np.bincount(codes, weights)
    before, through, spare = np.empty_like(totals), np.empty_like(totals), np.empty_like(totals)
    size = int(min(np.sqrt(len(codes)), len(codes) / 16)) + 1
    least, best_column, best_cut = to_beat, 0, np.inf
    for column, rows in enumerate(order):
        through[:] = 0
        beyond = _entropy(totals)
        for start in range(0, len(rows), size):
            _copy(through, before)
            for row in rows[start : start + size]:
                through[np.uint32(codes[np.uint32(row)])] += weights[np.uint32(row)]  # no wrap-around
            sloping = beyond - _steepest_fall(before, through, totals)
            beyond = _entropy(_rest(totals, through, spare))
            if _entropy(before) + max(beyond, sloping) < least:
                block = rows[start : start + size + 1]
                entropy, cut = _best_cut(columns[column], block, codes, weights, before, totals, spare)
                if entropy < least * (1 - 1e-12):  # rounding must not decide a tie
                    least, best_column, best_cut = entropy, column, cut
    return best_column, best_cut


@njit(cache=True, nogil=True, inline="always")
def _steepest_fall(before: np.ndarray, through: np.ndarray, totals: np.ndarray) -> float:
    """The most that both sides' entropy can fall while the left's class weights grow from `before`.

    The slope for a class is the log of its share on the left over that on the right, and log x ≤ x − 1.
    """
    left = right = fall = 0.0
    for code in range(len(totals)):
        left, right = left + before[code], right + totals[code] - before[code]
    for code in range(len(totals)):
        odds = through[code] * right / max(left * (totals[code] - through[code]), 1e-30)
        fall += (through[code] - before[code]) * max(odds - 1, 0.0)
    return fall


@njit(cache=True, nogil=True)
def _best_cut(
    values: np.ndarray,
    block: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    left: np.ndarray,
    totals: np.ndarray,
    spare: np.ndarray,
) -> tuple[float, float]:
    """Try every cut between a block's rows. `left` starts as the class weights before the block."""
    least, cut = np.inf, np.inf
    for index in range(len(block) - 1):
        row, following = block[index], block[index + 1]
        left[codes[row]] += weights[row]
        if values[row] < values[following]:
            entropy = _entropy(left) + _entropy(_rest(totals, left, spare))
            if entropy < least:
                least, cut = entropy, (values[row] + values[following]) / 2
    return least, cut


@njit(cache=True, nogil=True, inline="always")
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for code in range(len(source)):
        out[code] = source[code]


@njit(cache=True, nogil=True, inline="always")
def _rest(totals: np.ndarray, part: np.ndarray, out: np.ndarray) -> np.ndarray:
    for code in range(len(totals)):
        out[code] = totals[code] - part[code]
    return out


@njit(cache=True, nogil=True, inline="always")
def _entropy(class_weights: np.ndarray) -> float:
    """Entropy times total weight."""
    total = terms = 0.0
    for weight in class_weights:
        if weight > 1e-9:
            total += weight
            terms += weight * np.log(weight)
    return total * np.log(total) - terms if total else 0.0
