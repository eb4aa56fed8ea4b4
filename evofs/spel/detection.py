"""From probabilities in sliding windows to scores for whole recordings."""

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from evofs.spel.averaging import TINY
from evofs.spel.shares import likeliest_shares


def window_starts(duration: float, window: float) -> np.ndarray:
    """Windows that overlap by half. The last ends where the recording does, so that no call is cut off."""
    last = max(duration - window, 0)
    return np.append(np.arange(0, last - 1e-3, window / 2), last)


def label_precisions(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Per recording, the sum of the precisions down to each of its true classes. Ties count against."""
    ranks = rankdata(-scores, method="max", axis=1)
    ranks_among_true = rankdata(np.where(truth, -scores, np.inf), method="max", axis=1)
    return np.sum(truth * ranks_among_true / ranks, axis=1)


def wlrap(truth: np.ndarray, scores: np.ndarray) -> float:
    """Label ranking average precision, with each recording weighted by its number of true classes."""
    return float(label_precisions(truth, scores).sum() / truth.sum())


def prior_offsets(training: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The log of the target's odds of each class over the training data's."""
    return _log_odds(target) - _log_odds(training)


def correct_priors(probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return expit(_log_odds(probabilities) + offsets) if offsets.any() else probabilities


def estimate_priors(probabilities: np.ndarray, training: np.ndarray) -> np.ndarray:
    """How often each class is present, by EM on unlabelled rows. No class is ruled out, or made certain."""
    even = correct_priors(probabilities, -_log_odds(training))
    shares = np.array([likeliest_shares(np.column_stack([column, 1 - column]))[0] for column in even.T])
    return (len(even) * shares + 1) / (len(even) + 2)


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(TINY, 1 - TINY))
