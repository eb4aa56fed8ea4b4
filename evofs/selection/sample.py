"""Training rows laid out for the kernels: standardised, column by column, sorted by inner fold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evofs.core.errors import EvofsError
from evofs.core.splits import assign_folds
from evofs.core.targets import balancing_weights
from evofs.selection.scaling import Scaler
from evofs.selection.workers import Workers, blocks

N_FOLDS = 5
SEARCH_ROWS = 8192
"""The search sees at most this many rows. More would cost time and hardly change a selection."""


@dataclass(frozen=True)
class Sample:
    columns: np.ndarray
    """float32, a row per feature."""
    classes: np.ndarray
    folds: np.ndarray
    importance: np.ndarray
    n_classes: int

    @cached_property
    def membership(self) -> np.ndarray:
        return np.eye(self.n_classes, dtype=np.float32)[self.classes]

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(np.bincount(self.folds))])

    @cached_property
    def counts_outside(self) -> np.ndarray:
        """For each fold, the class counts of the other folds."""
        inside = np.add.reduceat(self.membership, self.bounds[:-1])
        return inside.sum(axis=0) - inside

    @cached_property
    def loss_weights(self) -> np.ndarray:
        """Equal for every class and summing to 1. A row whose class no other fold has counts for nothing."""
        learnable = self.counts_outside[self.folds, self.classes] > 0
        if not learnable.any():
            raise EvofsError(
                "No class occurs in two groups (or, without groups, in two rows), so nothing can be "
                "learned from some and checked on others. Check the label and group columns."
            )
        return balanced(self.classes, learnable)

    def take(self, columns: np.ndarray) -> Self:
        return replace(self, columns=self.columns[columns])


def balanced(classes: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
    """`balancing_weights` as the kernels take them: float32, summing to 1."""
    return (balancing_weights(classes, counted) / len(classes)).astype(np.float32)


def draw_sample(
    X: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray | None,
    scaler: Scaler,
    seed: int,
    workers: Workers,
    max_rows: int | None = SEARCH_ROWS,
    importance: np.ndarray | None = None,
) -> Sample:
    rows = _stratified_rows(classes, max_rows or len(classes), np.random.default_rng(seed))
    row_groups = None if groups is None or len(np.unique(groups[rows])) == 1 else groups[rows]
    folds = assign_folds(classes[rows], row_groups, N_FOLDS, seed)
    order = np.argsort(folds, kind="stable")
    rows = rows[order]
    columns = np.empty((X.shape[1], len(rows)), np.float32)

    def fill(part: slice) -> None:
        columns[part] = scaler.take(part).transform(X[rows, part]).T

    workers.map(fill, blocks(*columns.shape))
    importance = np.ones(len(rows)) if importance is None else importance[rows]
    return Sample(
        columns,
        classes[rows].astype(np.int32),
        folds[order].astype(np.int32),
        importance.astype(np.float32),
        int(classes.max()) + 1,
    )


def round_robin(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order that takes the classes in turn, so that any first part of it holds the rare ones."""
    shuffled = rng.permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    turn = np.arange(len(classes)) - np.searchsorted(classes[by_class], classes[by_class])
    return by_class[np.argsort(turn, kind="stable")]


def _stratified_rows(classes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(round_robin(classes, rng)[:count])
