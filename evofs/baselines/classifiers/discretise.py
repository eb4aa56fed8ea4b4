"""Fayyad and Irani's supervised binning: split by entropy while a split pays for its description."""

import numpy as np
from numba import njit
from scipy.special import xlogy

from evofs.baselines.classifiers.base import sorted_rows


def mdl_cuts(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A row of ascending cuts for each column, padded with infinity. `codes` are classes from 0."""
    order = sorted_rows(X)
    values = np.take_along_axis(X.T, order, axis=1)
    counts = np.arange(len(X) + 1)
    is_cut = _cut_places(values, codes[order], xlogy(counts, counts) / np.log(2))
    columns, places = np.nonzero(is_cut)
    cuts = np.full((X.shape[1], is_cut.sum(axis=1).max()), np.inf)
    ranks = np.arange(len(columns)) - np.searchsorted(columns, columns)
    cuts[columns, ranks] = (values[columns, places - 1] + values[columns, places]) / 2
    return cuts


def apply_cuts(X: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The bin of each value: how many of its column's cuts lie below it."""
    bins = np.zeros(X.shape, dtype=np.int32)
    for cut in cuts.T:
        bins += cut < X
    return bins


@njit(cache=True, nogil=True)
def _cut_places(values: np.ndarray, codes: np.ndarray, n_log_n: np.ndarray) -> np.ndarray:
    is_cut = np.zeros(values.shape, dtype=np.bool_)
    for column in range(len(values)):
        spans = [(0, values.shape[1])]
        while spans:
            start, stop = spans.pop()
            place = start + _split(values[column, start:stop], codes[column, start:stop], n_log_n)
            if place > start:
                is_cut[column, place] = True
                spans += [(start, place), (place, stop)]
    return is_cut


@njit(cache=True, nogil=True)
def _split(values: np.ndarray, codes: np.ndarray, n_log_n: np.ndarray) -> int:
    """How many of the sorted rows go left of the best cut, or 0 if it does not pay."""
    right = np.bincount(codes)
    left = np.zeros_like(right)
    class_terms, least, best, candidates = 0.0, np.inf, 0, 0
    for place in range(1, len(codes)):
        code = codes[place - 1]
        class_terms -= n_log_n[left[code]] + n_log_n[right[code]]
        left[code] += 1
        right[code] -= 1
        class_terms += n_log_n[left[code]] + n_log_n[right[code]]
        if values[place - 1] < values[place]:
            candidates += 1
            entropy = n_log_n[place] + n_log_n[len(codes) - place] - class_terms
            if entropy < least - 1e-9:
                least, best = entropy, place
    return best if best and _pays(codes, best, candidates, n_log_n) else 0


@njit(cache=True, nogil=True)
def _pays(codes: np.ndarray, place: int, candidates: int, n_log_n: np.ndarray) -> bool:
    classes, entropy = _mix(codes, n_log_n)
    left_classes, left = _mix(codes[:place], n_log_n)
    right_classes, right = _mix(codes[place:], n_log_n)
    gain = len(codes) * entropy - place * left - (len(codes) - place) * right
    tables = np.log2(3.0**classes - 2) - classes * entropy + left_classes * left + right_classes * right
    return gain > max(np.log2(candidates) + tables, 1e-9)


@njit(cache=True, nogil=True)
def _mix(codes: np.ndarray, n_log_n: np.ndarray) -> tuple[int, float]:
    """The number of classes present, and their entropy in bits."""
    counts = np.bincount(codes)
    return int(np.count_nonzero(counts)), (n_log_n[len(codes)] - n_log_n[counts].sum()) / len(codes)
