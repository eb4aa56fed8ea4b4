"""The pool's class shares, when a change of setting has also biased the ensemble.

Counting predictions cannot tell a common class from a favoured one. The shape of the cloud of scores can: it
is a mixture of the clusters that the classes form on validation data, moved and stretched as a whole.
"""

from functools import partial
from operator import itemgetter

import numpy as np
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from scipy.stats import entropy

_ROUNDS = 40
_MOST_ROWS = 2000
_MOST_STARTS = 12
_DOMINANT = 0.7


def mixture_shares(pool: np.ndarray, validation: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the shares, and how clear they are: about 1 for distinct clusters, and 0 for one blur.

    `pool` and `validation` are log-probabilities, rows × classes. `y` belongs to the validation rows.
    """
    n_classes = pool.shape[1]
    even = np.full(n_classes, 1 / n_classes)
    if np.bincount(y, minlength=n_classes).min() < 1 or len(pool) < 4 * n_classes:
        return even, 0
    basis = null_space(np.ones((1, n_classes)))
    known = validation @ basis
    centres = np.array([known[y == code].mean(axis=0) for code in range(n_classes)])
    residuals = known - centres[y]
    to_sphere = _whitener(residuals.T @ residuals / len(y), roundness=min(1, n_classes / len(y)))
    points = pool[:: -(-len(pool) // _MOST_ROWS)] @ basis @ to_sphere
    fit = partial(_fit, points - points.mean(axis=0), centres @ to_sphere)
    likelihood, shares = max((fit(start, fixed=False) for start in _starts(pool)), key=itemgetter(0))
    gain = (likelihood - fit(even, fixed=True)[0] - n_classes / 2) / len(points)
    # Clusters that do not overlap would gain the divergence of these shares from even ones.
    return shares, gain / (entropy(shares, even) + 1e-3)


def _starts(pool: np.ndarray) -> list[np.ndarray]:
    """An even pool, and pools that one class dominates. EM seldom gets from one of these to another."""
    even = np.full(pool.shape[1], 1 / pool.shape[1])
    suspects = np.eye(len(even))[np.argsort(-pool.mean(axis=0))[:_MOST_STARTS]]
    return [even, *(_DOMINANT * suspects + (1 - _DOMINANT) * even)]


def _fit(
    points: np.ndarray, centres: np.ndarray, shares: np.ndarray, fixed: bool
) -> tuple[float, np.ndarray]:
    """EM for the shares, one stretch and one covariance. `points` are centred, which fixes the move."""
    placed, whitener = centres - shares @ centres, np.eye(points.shape[1])
    for _ in range(_ROUNDS):
        joint = np.log(shares) - cdist(points @ whitener, placed @ whitener, "sqeuclidean") / 2
        likelihood = logsumexp(joint, axis=1).sum() + len(points) * np.linalg.slogdet(whitener)[1]
        belongs = softmax(joint, axis=1)
        counts, sums = belongs.sum(axis=0), belongs.T @ points
        shares = shares if fixed else (counts + 1) / (len(points) + len(counts))
        placed = _stretched(centres - counts @ centres / len(points), counts, sums, whitener)
        scatter = points.T @ points - sums.T @ placed - placed.T @ sums + (placed.T * counts) @ placed
        whitener = _whitener(scatter / len(points), roundness=0.02)
    return likelihood, shares


def _stretched(centres: np.ndarray, counts: np.ndarray, sums: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    """The multiple of `centres` that lies nearest the points."""
    sphered = centres @ whitener
    return centres * max(0, np.sum(sphered * (sums @ whitener)) / (counts @ (sphered**2).sum(axis=1) + 1e-12))


def _whitener(covariance: np.ndarray, roundness: float) -> np.ndarray:
    sphere = (np.trace(covariance) / len(covariance) + 1e-6) * np.eye(len(covariance))
    return np.linalg.inv(np.linalg.cholesky((1 - roundness) * covariance + roundness * sphere)).T
