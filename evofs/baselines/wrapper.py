"""The fitness of a feature mask: how well shrunk linear discriminant analysis does on held-out groups."""

import numpy as np
from scipy.special import log_softmax

from evofs.core.splits import assign_folds

N_FOLDS = 5
SHRINKAGE = 0.3
# More rows than this no longer change which masks win, only the time taken.
MOST_ROWS = 5000


class WrapperLoss:
    """Class-balanced log-loss over inner folds, for standardised `X` and class codes from 0.

    The rows are sorted by fold, so that a fold's training covariance is the whole minus one block.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, seed: int) -> None:
        folds = assign_folds(y, groups, N_FOLDS, seed)
        rows = np.sort(np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS])
        rows = rows[np.argsort(folds[rows], kind="stable")]
        self._y = y[rows]
        self._columns = np.ascontiguousarray(X[rows].T, dtype=float)
        starts, self._folds = np.unique(folds[rows], return_index=True, return_inverse=True)[1:]
        self._blocks = [slice(*ends) for ends in zip(starts, [*starts[1:], len(rows)], strict=True)]
        self._learn_classes()

    def _learn_classes(self) -> None:
        members = np.eye(self._y.max() + 1)[self._y]
        counts = np.array([members[block].sum(axis=0) for block in self._blocks])
        sums = np.array([self._columns[:, block] @ members[block] for block in self._blocks])
        self._counts = (counts.sum(axis=0) - counts)[:, None, :]
        self._means = (sums.sum(axis=0) - sums) / np.maximum(self._counts, 1)
        # A row whose class its fold never trains on says nothing about the mask.
        self._weights = (self._counts[self._folds, 0, self._y] > 0) / np.bincount(self._y)[self._y]
        self._weights /= max(self._weights.sum(), 1)
        self._absent = np.where(self._counts > 0, 0, -1e6)

    def __call__(self, columns: np.ndarray) -> float:
        parts = [self._columns[columns, block] for block in self._blocks]
        means = self._means[:, columns]
        slopes = np.linalg.solve(self._covariances(parts, means), means)
        offsets = self._absent[:, 0] - 0.5 * (slopes * means).sum(axis=1)
        logits = [slopes[fold].T @ part + offsets[fold, :, None] for fold, part in enumerate(parts)]
        log_chances = log_softmax(np.hstack(logits), axis=0)
        return -float(log_chances[self._y, np.arange(len(self._y))] @ self._weights)

    def _covariances(self, parts: list[np.ndarray], means: np.ndarray) -> np.ndarray:
        products = np.array([part @ part.T for part in parts])
        scatter = products.sum(axis=0) - products - (means * self._counts) @ means.transpose(0, 2, 1)
        within = scatter / np.maximum(self._counts.sum(axis=2, keepdims=True), 1)
        return (1 - SHRINKAGE) * within + SHRINKAGE * np.eye(means.shape[1])
