"""Classification scores, as fractions from 0 to 1."""

import numpy as np
from numpy.typing import ArrayLike


def uar(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Unweighted average recall over the classes that occur in `truth`."""
    codes = np.unique(np.asarray(truth), return_inverse=True)[1]
    hits = np.asarray(truth) == np.asarray(predicted)
    return float(np.mean(np.bincount(codes, hits) / np.bincount(codes)))


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.asarray(truth) == np.asarray(predicted)))
