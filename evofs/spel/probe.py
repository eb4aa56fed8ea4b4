"""Class scores for the pool from a ridge classifier, to show how its rows cluster.

The members' own scores will not do: they are known for few validation rows, and their clusters are
lopsided. A ridge classifier's are nearly Gaussian, and it scores every training group as unseen for free.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from evofs.core.metrics import uar
from evofs.core.targets import balancing_weights
from evofs.selection.scaling import Scaler

_MOST_ROWS = 2000
_PENALTY = 2.0
# A group of this many rows is moved halfway to the common centre.
_HALF_CENTRED = 5


@dataclass(frozen=True)
class Probe:
    """Centred scores, with one column fewer than there are classes. `skill` is UAR on unseen groups."""

    known: np.ndarray
    y: np.ndarray
    pool: np.ndarray
    skill: float


def probe(
    table: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    pool: np.ndarray,
    pool_groups: np.ndarray | None,
) -> Probe:
    """Each side is standardised on its own rows, so that a change of level or scale shows in no score."""
    rows = _some_of_each(y)
    y, groups = y[rows], None if groups is None else groups[rows]
    unseen, weights = _ridge(_standard(table[rows]), y, groups)
    rows = _some_of_each(np.zeros(len(pool), int))
    scores = _standard(pool[rows]) @ weights
    skill = uar(y, unseen.argmax(axis=1))
    # Speakers' own levels blur the clusters. Where a group is mostly one class, its level is the signal.
    if groups is not None and uar(y, _centred(unseen, groups).argmax(axis=1)) > skill:
        unseen = _centred(unseen, groups)
        scores = scores if pool_groups is None else _centred(scores, pool_groups[rows])
    basis = null_space(np.ones((1, unseen.shape[1])))
    return Probe(unseen @ basis, y, (scores - scores.mean(axis=0)) @ basis, skill)


def _some_of_each(y: np.ndarray) -> np.ndarray:
    """Row numbers, with the large classes thinned."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    codes = np.unique(y)
    return np.concatenate(
        [shuffled[y[shuffled] == code][: max(2, _MOST_ROWS // len(codes))] for code in codes]
    )


def _standard(table: np.ndarray) -> np.ndarray:
    scaler = Scaler.fit(table)
    return (scaler.transform(table) / np.sqrt(table.shape[1])).astype(np.float32)


def _ridge(table: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's scores from a fit without its group, and the weights of the whole fit."""
    balance, n_classes = balancing_weights(y), y.max() + 1
    table = table - np.average(table, axis=0, weights=balance).astype(np.float32)
    targets = np.eye(n_classes)[y] - 1 / n_classes
    inverse = np.linalg.inv(table @ table.T + np.diag(_PENALTY / balance))
    dual = inverse @ targets
    unseen = targets - dual / np.diag(inverse)[:, None]
    for rows in _members(groups):
        unseen[rows] = targets[rows] - np.linalg.solve(inverse[np.ix_(rows, rows)], dual[rows])
    return unseen, table.T @ dual.astype(np.float32)


def _centred(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    centred = scores.astype(float)
    for rows in _members(groups):
        centred[rows] -= scores[rows].sum(axis=0) / (len(rows) + _HALF_CENTRED)
    return centred


def _members(groups: np.ndarray | None) -> list[np.ndarray]:
    """Each group's row numbers. One group alone is as good as none."""
    found = [] if groups is None else [np.flatnonzero(groups == group) for group in np.unique(groups)]
    return found if len(found) > 1 else []
