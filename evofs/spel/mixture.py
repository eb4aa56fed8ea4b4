"""The class shares of a pool from another setting.

Counting predictions cannot tell a common class from one that the new setting favours. The shape of the cloud
of scores can, if it is a mixture of the training classes' clusters, moved and stretched as a whole.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import entropy

from evofs.spel.probe import Probe

_ROUNDS = 20
# Among six classes, this gives the dominant one 70%.
_DOMINANCE = 0.64
# Set on Berlin and CREMA-D. Each pair is the span over which a sign goes from ignored to believed.
_DOUBTFUL_TO_EVIDENT = (0.08, 0.2)
_BLURRED_TO_CLEAR = (0.55, 0.8)
_POSSIBLE_TO_RULED_OUT = (0.02, 0.035)
# The more structure even shares explain, the more a wrong model can gain by bending to it.
_ERROR_PER_STRUCTURE = 0.5


@dataclass(frozen=True)
class Mix:
    """`kept` is the part of the pool that each class may still claim, since it may dominate.

    `doubted` is the class that got its share only because nothing showed it to be less common.
    """

    shares: np.ndarray
    kept: np.ndarray | float = 0
    doubted: int | None = None


def estimate_mix(probe: Probe, believed: np.ndarray, counted: np.ndarray, farness: float) -> Mix:
    """Move from the ensemble's `believed` shares to the evidence, as far as the pool is from its setting.

    A class that may dominate keeps its `counted` predictions.
    """
    even = np.full(len(counted), 1 / len(counted))
    suspects = _DOMINANCE * np.eye(len(even)) + (1 - _DOMINANCE) * even
    points, centres = _sphered(probe)
    fit = partial(_fit, points, centres)
    baseline = fit(even, free=False)[0]
    structure = baseline - _fit(points, 0 * centres, even, free=False)[0]
    # In log-likelihood per row, since the model's own error outweighs chance.
    gains = np.array([fit(shares, free=False)[0] for shares in suspects]) - baseline
    shares = _blend(even, suspects[gains.argmax()], gains.max(), _DOUBTFUL_TO_EVIDENT)
    shares = believed + farness * (shares - believed)
    likelihood, fitted = fit(shares, free=True)
    # Clusters that do not overlap would gain the divergence of the fitted shares from even ones.
    gain = likelihood - baseline - len(even) / 2 / len(probe.pool)
    shares = _blend(shares, fitted, gain / (entropy(fitted, even) + 1e-3), _BLURRED_TO_CLEAR)
    # Another class's claim rules one out only by the margin that is beyond doubt.
    shortfalls = max(0, max(gains.max(), gain) - _DOUBTFUL_TO_EVIDENT[1]) - gains
    shortfalls += _ERROR_PER_STRUCTURE * structure
    kept = np.minimum(counted, suspects.max()) * np.interp(shortfalls, _POSSIBLE_TO_RULED_OUT, (1, 0))
    return _raised(shares, kept)


def _blend(doubting: np.ndarray, believing: np.ndarray, sign: float, span: tuple[float, float]) -> np.ndarray:
    return doubting + np.interp(sign, span, (0, 1)) * (believing - doubting)


def _raised(shares: np.ndarray, kept: np.ndarray) -> Mix:
    """Raise the class that falls furthest short of what it should keep, at all the others' cost."""
    code = int((kept - shares).argmax())
    if kept[code] < shares[code] + 0.05:
        return Mix(shares, kept)
    raised = shares * (1 - kept[code]) / (1 - shares[code])
    raised[code] = kept[code]
    return Mix(raised, kept, code)


def _sphered(probe: Probe) -> tuple[np.ndarray, np.ndarray]:
    """The pool's scores and the classes' centres, on axes that make a training class round."""
    centres = np.array([probe.known[probe.y == code].mean(axis=0) for code in range(probe.y.max() + 1)])
    residuals = probe.known - centres[probe.y]
    scatter = residuals.T @ residuals
    sphere = (np.trace(scatter) / len(residuals) + 1e-12) * np.eye(len(scatter))
    whitener = np.linalg.inv(np.linalg.cholesky((scatter + len(scatter) * sphere) / len(residuals))).T
    return probe.pool @ whitener, centres @ whitener


def _fit(points: np.ndarray, centres: np.ndarray, shares: np.ndarray, free: bool) -> tuple[float, np.ndarray]:
    """EM for a stretch, a variance and, if `free`, the shares. Centred `points` fix the move."""
    (count, width), spread = points.shape, np.mean(points**2) + 1e-12
    placed = centres - shares @ centres
    variance = spread / (1 + shares @ np.mean(placed**2, axis=1))
    placed = placed * np.sqrt(variance)
    for _ in range(_ROUNDS):
        joint = np.log(shares) + (points @ placed.T - np.sum(placed**2, axis=1) / 2) / variance
        likelihood = logsumexp(joint, axis=1).mean() - width / 2 * (spread / variance + np.log(variance))
        belongs = softmax(joint, axis=1)
        counts = belongs.sum(axis=0)
        shares = (counts + 1) / (count + len(counts)) if free else shares
        placed = centres - counts @ centres / count
        agreement, size = np.sum(placed * (belongs.T @ points)), counts @ np.sum(placed**2, axis=1)
        stretch = max(0, agreement / (size + 1e-12))
        placed = stretch * placed
        variance = max(spread - stretch * agreement / points.size, 1e-6 * spread)
    return float(likelihood), shares
