"""Signs, none of which needs a label from the pool, that a step did harm."""

import numpy as np
from scipy.stats import entropy
from sklearn.metrics import average_precision_score

from evofs.core.metrics import uar
from evofs.spel.averaging import balanced_losses

_LEAST_VARIETY = 0.7
_MOST_VALIDATION_LOSS = 0.1
_MOST_GROWTH = 0.3


def validation_score(probabilities: np.ndarray, y: np.ndarray) -> float:
    """UAR; for a matrix of labels, the classes' mean average precision over the known entries."""
    if y.ndim == 1:
        return uar(y, probabilities.argmax(axis=1))
    known = ~np.isnan(y)
    present = np.flatnonzero((y == 1).any(axis=0))
    return float(
        np.mean([average_precision_score(y[known[:, k], k], probabilities[known[:, k], k]) for k in present])
    )


def drift(start: np.ndarray, now: np.ndarray, expected: np.ndarray | None) -> str | None:
    """Compare the pool's probabilities with the start's. Multi-label pools have no `expected` shares."""
    if expected is None:
        growth = ((now >= 0.5).mean(axis=0) - (start >= 0.5).mean(axis=0)).max()
        return f"one class spread to another {growth:.0%} of the pool" if growth > _MOST_GROWTH else None
    before = min(_variety(np.bincount(start.argmax(axis=1))), _variety(expected))
    after = _variety(np.bincount(now.argmax(axis=1)))
    if after < _LEAST_VARIETY * before:
        return f"the pool's predictions drifted from {before:.1f} classes in effect to {after:.1f}"
    return None


def forgetting(start: float, now: float, n_rows: int) -> str | None:
    """Adapting costs a little in the old setting, and a score on few rows moves by chance."""
    if now < start - _MOST_VALIDATION_LOSS - n_rows**-0.5:
        return f"the validation score fell from {start:.1%} to {now:.1%}"
    return None


def sure_gain(start: np.ndarray, y: np.ndarray, now: np.ndarray) -> float:
    """The fall in balanced log-loss, less its standard error."""
    gains = balanced_losses(start, y) - balanced_losses(now, y)
    return float(gains.mean() - gains.std() / np.sqrt(len(gains)))


def _variety(counts: np.ndarray) -> float:
    """The number of equally common classes that would be as varied."""
    return float(np.exp(entropy(counts)))
