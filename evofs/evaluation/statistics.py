"""Intervals and significance tests that treat a speaker, not a clip, as the independent observation.

`predicted` holds a label for each row of `truth`, or several such sets stacked (repeats, or classifiers),
whose scores are averaged.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95
METRICS = ("uar", "accuracy", "macro_f1")
_RESAMPLES = 2000
_SIGN_FLIPS = 10_000
# Beyond this, units are bundled at random: the variance is the same, and memory stays bounded.
_MOST_UNITS = 1000


class Bootstrap:
    """Resamples of whole groups, drawn once so that every score and every difference sees the same ones.

    Rows are resampled where there are no groups, or only one.
    """

    def __init__(self, truth: ArrayLike, groups: ArrayLike | None = None, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._seed = seed
        self._truth, self._classes = pd.factorize(pd.Index(np.asarray(truth)), sort=True)
        self._units = _units(len(self._truth), groups, rng)
        n_units = self._units.max() + 1
        resamples = rng.multinomial(n_units, np.full(n_units, 1 / n_units), _RESAMPLES)
        # The first row is the data as it is.
        self._weights = np.vstack([np.ones(n_units), resamples])
        self._support = self._weights @ self._count(self._truth)
        self._tail = _tail(n_units)

    def scores(self, predicted: ArrayLike) -> dict[str, Any]:
        """Return each of `METRICS`, and `<metric>_interval`."""
        draws = dict(zip(METRICS, self._draws(predicted), strict=True))
        return {name: float(draws[name][0]) for name in METRICS} | {
            f"{name}_interval": self._interval(draws[name]) for name in METRICS
        }

    def compare(self, first: ArrayLike, second: ArrayLike) -> dict[str, Any]:
        """Return the first's lead in UAR, its interval, and a two-sided p from swapping the two by unit."""
        lead = self._draws(first)[0] - self._draws(second)[0]
        p = _sign_flip_p(self._uar_by_unit(first) - self._uar_by_unit(second), self._seed)
        return {"difference": float(lead[0]), "interval": self._interval(lead), "p": p}

    def _codes(self, predicted: ArrayLike) -> np.ndarray:
        return self._classes.get_indexer(np.ravel(predicted)).reshape(-1, len(self._truth))

    def _count(self, codes: np.ndarray) -> np.ndarray:
        """Count rows by unit and class. The code −1 is not counted."""
        n_units, width = self._weights.shape[1], len(self._classes) + 1
        counts = np.bincount(self._units * width + codes + 1, minlength=n_units * width)
        return counts.reshape(n_units, width)[:, 1:].astype(float)

    def _hits(self, codes: np.ndarray) -> np.ndarray:
        return self._count(np.where(codes == self._truth, codes, -1))

    def _draws(self, predicted: ArrayLike) -> np.ndarray:
        return np.mean([self._metrics(codes) for codes in self._codes(predicted)], axis=0)

    def _metrics(self, codes: np.ndarray) -> np.ndarray:
        hits, claimed = self._weights @ self._hits(codes), self._weights @ self._count(codes)
        n_present = (self._support > 0).sum(axis=1)
        uar = (hits / np.maximum(self._support, 1)).sum(axis=1) / n_present
        macro_f1 = (2 * hits / np.maximum(self._support + claimed, 1)).sum(axis=1) / n_present
        return np.array([uar, hits.sum(axis=1) / self._support.sum(axis=1), macro_f1])

    def _uar_by_unit(self, predicted: ArrayLike) -> np.ndarray:
        """Each unit's part of the UAR; the parts add up to it."""
        hits = np.mean([self._hits(codes) for codes in self._codes(predicted)], axis=0)
        return (hits / self._support[0]).mean(axis=1)

    def _interval(self, draws: np.ndarray) -> list[float]:
        return np.quantile(draws[1:], [self._tail, 1 - self._tail]).tolist()


def _units(n_rows: int, groups: ArrayLike | None, rng: np.random.Generator) -> np.ndarray:
    units = np.zeros(1, int) if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    if units.max() == 0:
        units = np.arange(n_rows)
    return rng.permutation(units.max() + 1)[units] % _MOST_UNITS


def _tail(n_units: int) -> float:
    """The percentile that widens the interval as Student's t would; the plain one is too narrow for ten."""
    freedom = max(n_units - 1, 1)
    return float(stats.norm.cdf(np.sqrt(n_units / freedom) * stats.t.ppf((1 - CONFIDENCE) / 2, freedom)))


def _sign_flip_p(leads: np.ndarray, seed: int) -> float:
    """How often random signs give a total this far from zero. Exact where the patterns are few."""
    leads = leads[np.abs(leads) > 1e-12]
    if 2 ** len(leads) <= _SIGN_FLIPS:
        flipped = np.arange(2 ** len(leads))[:, None] >> np.arange(len(leads)) & 1
    else:
        flipped = np.random.default_rng(seed).integers(2, size=(_SIGN_FLIPS, len(leads)), dtype=np.int8)
        flipped[0] = 0
    totals = leads.sum() - 2 * (flipped @ leads)
    return float(np.mean(np.abs(totals) >= abs(leads.sum()) - 1e-12))


def score_intervals(
    truth: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None, seed: int = 0
) -> dict[str, Any]:
    return Bootstrap(truth, groups, seed).scores(predicted)


def mcnemar(truth: ArrayLike, first: ArrayLike, second: ArrayLike) -> float:
    """McNemar's exact two-sided p. It treats rows as independent; `Bootstrap.compare` does not."""
    first_right, second_right = (np.asarray(each) == np.asarray(truth) for each in (first, second))
    differing = int(np.sum(first_right != second_right))
    return float(
        stats.binomtest(int(np.sum(first_right > second_right)), differing).pvalue if differing else 1
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at the level tested."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def stability(masks: np.ndarray) -> float | None:
    """Nogueira's index of selections, a boolean row each: 1 if all agree, about 0 if they are random."""
    share = masks.mean()
    if len(masks) < 2 or share in (0, 1):
        return None
    return float(1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)))
