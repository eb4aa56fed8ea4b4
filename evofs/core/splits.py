"""Folds that keep each group on one side and spread every class evenly."""

import numpy as np
from numpy.typing import ArrayLike

Split = tuple[np.ndarray, np.ndarray]


def assign_folds(y: ArrayLike, groups: ArrayLike | None, n_folds: int, seed: int) -> np.ndarray:
    """Return each row's fold. There are fewer than `n_folds` only when groups or rows run out.

    scikit-learn's StratifiedGroupKFold does this too, but takes seconds on thousands of groups and
    can leave a fold empty.
    """
    rng = np.random.default_rng(seed)
    classes = np.unique(np.asarray(y), return_inverse=True)[1]
    if groups is None:
        folds = np.empty(len(classes), dtype=np.intp)
        folds[np.lexsort((rng.random(len(classes)), classes))] = np.arange(len(classes)) % n_folds
        return folds
    members = np.unique(np.asarray(groups), return_inverse=True)[1]
    shares = np.zeros((members.max() + 1, classes.max() + 1))
    np.add.at(shares, (members, classes), 1 / np.bincount(classes)[classes])
    return _deal_groups(shares, min(n_folds, len(shares)), rng)[members]


def _deal_groups(shares: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Give each group, roughly the largest first, to the fold that has least of its classes."""
    sizes = shares.sum(axis=1) * rng.uniform(0.5, 1, len(shares))
    loads = np.zeros((n_folds, shares.shape[1]))
    folds = np.empty(len(shares), dtype=np.intp)
    for turn, group in enumerate(np.argsort(-sizes)):
        cost = loads @ shares[group] + 1e-9 * loads.sum(axis=1)
        folds[group] = turn if turn < n_folds else cost.argmin()
        loads[folds[group]] += shares[group]
    return folds


def grouped_folds(y: ArrayLike, groups: ArrayLike | None, n_folds: int, seed: int) -> list[Split]:
    """Return (training rows, held-out rows) for each fold of `assign_folds`."""
    folds = assign_folds(y, groups, n_folds, seed)
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
