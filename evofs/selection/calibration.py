"""The factor on a classifier's held-out logits, and the loss that it then has."""

import numpy as np
from scipy.optimize import brentq

from evofs.selection import kernels
from evofs.selection.sample import Sample

_FACTORS = 2 ** np.arange(-6, 3.1, 0.25)
_SLACK = 1.1
_LEAST_LOSS = 0.25


def loss(logits: np.ndarray, sample: Sample, sharpness: float) -> float:
    return kernels.mean_loss(logits, sample.classes, sample.loss_weights, sharpness)


def calibrate(logits: np.ndarray, sample: Sample) -> tuple[float, float]:
    """The factor that gives the least loss, and that loss, by bisection on its slope."""
    low, high = 0, len(_FACTORS) - 1
    while low < high:
        middle = (low + high) // 2
        if loss(logits, sample, _FACTORS[middle]) <= loss(logits, sample, _FACTORS[middle + 1]):
            high = middle
        else:
            low = middle + 1
    return _FACTORS[low], loss(logits, sample, _FACTORS[low])


def softened_loss(logits: np.ndarray, sample: Sample) -> float:
    """A little above the calibrated loss, and never near 0, where a few rows would decide everything."""
    return max(_SLACK * calibrate(logits, sample)[1], _LEAST_LOSS)


def softened_sharpness(logits: np.ndarray, sample: Sample) -> float:
    """The least factor that brings the loss down to `softened_loss`."""
    target = softened_loss(logits, sample)
    return next(factor for factor in _FACTORS if loss(logits, sample, factor) <= target)


def modest_sharpness(logits: np.ndarray, sample: Sample) -> float:
    """The calibrated factor, but no surer than n rows can show: with no mistake seen, expect one in n."""
    factor, least = calibrate(logits, sample)
    floor = 1 / len(sample.classes)
    return factor if least >= floor else brentq(lambda each: loss(logits, sample, each) - floor, 0, factor)
