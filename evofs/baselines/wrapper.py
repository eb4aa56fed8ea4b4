"""The fitness of a feature mask: how well shrunk linear discriminant analysis does on held-out groups."""

import numpy as np

from evofs.selection import kernels
from evofs.selection.sample import draw_sample
from evofs.selection.scaling import Scaler
from evofs.selection.workers import SERIAL

SHRINKAGE = 0.3
"""The share of the covariance that gives way to the identity, times the mean variance."""


class WrapperLoss:
    """Class-balanced log-loss over inner folds, for class codes from 0."""

    def __init__(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, seed: int) -> None:
        self._sample = draw_sample(X, y, groups, Scaler.fit(X), seed, SERIAL)
        self._own_class = self._sample.classes, np.arange(len(self._sample.classes))

    def __call__(self, columns: np.ndarray) -> float:
        sample, rest = self._sample, 1 - SHRINKAGE
        logits = kernels.out_of_fold_logits(
            sample.columns[columns], sample.membership, sample.bounds, sample.counts_outside, SHRINKAGE / rest
        )
        return -float(np.log(kernels.softmax(logits, 1 / rest)[self._own_class]) @ sample.loss_weights)
