"""PS, the filter: each column's variation level plus its Fisher score."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from evofs.selection.base import ColumnSelector
from evofs.selection.scaling import Scaler
from evofs.selection.workers import SERIAL, Workers, blocks


def ps_scores(
    X: np.ndarray, classes: np.ndarray | None, scaler: Scaler, workers: Workers = SERIAL
) -> np.ndarray:
    """Score each column; a constant one gets −inf. Missing values count as the column's mean."""

    def score(part: slice) -> np.ndarray:
        values = np.nan_to_num(X[:, part] - scaler.mean[part], copy=False, posinf=0, neginf=0)
        values -= values.mean(axis=0)
        # On a range of 1, so that a change of unit changes nothing.
        values /= np.where(scaler.span[part] > 0, scaler.span[part], 1)
        variance = np.einsum("ij,ij->j", values, values) / len(values)
        if classes is None:
            return 1 / (1 + variance)
        between = shares @ (averaging @ values) ** 2
        return 1 / (1 + variance) + between / np.maximum(variance - between, 1e-12)

    if classes is not None:
        counts = np.bincount(classes)
        shares, averaging = counts / len(classes), np.diag(1 / counts)[:, classes]
    scores = np.concatenate(workers.map(score, blocks(*X.shape[::-1])))
    return np.where(scaler.span > 0, scores, -np.inf)


def passes_gate(scores: np.ndarray) -> np.ndarray:
    """Mark the columns that score at least the mean."""
    # Rounding can lift the mean of equal scores above them all.
    return scores >= min(scores[np.isfinite(scores)].mean(), scores.max())


class PSFilter(ColumnSelector):
    """Keep the columns whose variation level plus Fisher score is at least the mean.

    Fitted without labels, it uses the variation level alone.

    Parameters
    ----------
    max_features : int, optional
        Keep at most this many of the columns that pass, the best first.
    keep : list of str or int, optional
        Columns that stay whatever they score. They count towards `max_features`.

    Attributes
    ----------
    scores_ : each column's score, −inf for a constant column.
    support_ : a mask of the kept columns.
    """

    def __init__(self, max_features: int | None = None, *, keep: Sequence[str | int] | None = None) -> None:
        self.max_features = max_features
        self.keep = keep

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        table, labels = self._read_training_data(X, y)
        classes = None if labels is None else np.unique(labels, return_inverse=True)[1]
        self.scores_ = ps_scores(table, classes, self._fit_scaler(table))
        kept = self._kept_columns()
        candidates = np.setdiff1d(np.flatnonzero(passes_gate(self.scores_)), kept)
        ranked = np.concatenate([kept, candidates[np.argsort(-self.scores_[candidates], kind="stable")]])
        self._select(ranked[: self.max_features])
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
