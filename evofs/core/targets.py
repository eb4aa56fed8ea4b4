"""Labels as learners take them: a rows × classes matrix, and weights that even out the classes."""

import numpy as np
from numpy.typing import ArrayLike

from evofs.core.errors import EvofsError


def encode_targets(y: ArrayLike, classes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes and the matrix: one-hot for labels, and unchanged for a matrix of 1, 0 and NaN."""
    labels = np.asarray(y)
    if labels.ndim == 2:
        return np.arange(labels.shape[1]), _checked_matrix(labels.astype(float))
    if classes is None:
        classes = np.unique(labels)
        if len(classes) < 2:
            raise EvofsError("Training needs at least two classes, and there is only one class here.")
    matrix = labels[:, None] == classes
    if not matrix.any(axis=1).all():
        strangers = ", ".join(map(str, np.unique(labels[~matrix.any(axis=1)])))
        raise EvofsError(f"These classes were not in the training data: {strangers}.")
    return classes, matrix.astype(float)


def balancing_weights(y: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
    """Row weights of mean 1 that give every class code the same total. Rows not `counted` get 0."""
    counts = np.bincount(y, np.broadcast_to(counted, len(y)))
    return counted * len(y) / (np.count_nonzero(counts) * np.maximum(counts, 1)[y])


def _checked_matrix(matrix: np.ndarray) -> np.ndarray:
    if not np.isin(matrix[~np.isnan(matrix)], (0, 1)).all():
        raise EvofsError("A matrix of labels may hold only 1 (present), 0 (absent) and NaN (unknown).")
    return matrix
