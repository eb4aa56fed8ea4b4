"""Validation rows, taken from the training data when the user brings none."""

import numpy as np

from evofs.core.splits import grouped_folds
from evofs.spel.members import Labelled
from evofs.spel.views import take

_FOLDS = 6
_ENOUGH_ROWS = 600


def validation_rows(y: np.ndarray, groups: np.ndarray | None, seed: int, n_folds: int = _FOLDS) -> np.ndarray:
    """A mask of whole groups whose loss leaves every class trainable. It is empty if there are none such."""
    strata = y if y.ndim == 1 else np.nan_to_num(y).argmax(axis=1)
    held = np.zeros(len(y), bool)
    for kept, left_out in grouped_folds(strata, groups, n_folds, seed):
        if len(kept) and _kinds(y[kept]) == _kinds(y) and (y.ndim == 1 or (y[left_out] == 1).any()):
            held[left_out] = True
            break
    return held


def hold_out(labelled: Labelled, seed: int) -> tuple[Labelled, Labelled | None]:
    """A sixth, or less of a large corpus: a few weights and temperatures need only so many rows."""
    held = validation_rows(labelled.y, labelled.groups, seed, max(_FOLDS, len(labelled.y) // _ENOUGH_ROWS))
    return (_part(labelled, ~held), _part(labelled, held)) if held.any() else (labelled, None)


def _kinds(y: np.ndarray) -> int:
    """Classes present; for a matrix, each class's presence and absence count apart."""
    return len(np.unique(y)) if y.ndim == 1 else int((y == 1).any(axis=0).sum() + (y == 0).any(axis=0).sum())


def _part(labelled: Labelled, mask: np.ndarray) -> Labelled:
    groups = None if labelled.groups is None else labelled.groups[mask]
    return Labelled(take(labelled.views, np.flatnonzero(mask)), labelled.y[mask], groups)
