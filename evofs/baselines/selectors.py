"""The baseline selectors by name, behind one signature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline

from evofs.baselines import rankings
from evofs.baselines.masks import ALGORITHMS, search_masks
from evofs.baselines.training import Training
from evofs.baselines.wrapper import WrapperLoss


@dataclass(frozen=True)
class Reduction:
    """A fitted method. `columns` is None where it makes new features, or keeps them all.

    `ordered` says that the first k outputs are the method's answer to a budget of k.
    """

    transform: Callable[[np.ndarray], np.ndarray]
    columns: np.ndarray | None = None
    ordered: bool = False
    evaluations: int | None = None


Baseline = Callable[[Training, int], Reduction]
"""Called with the training rows and the most features that it may keep."""


def keeping(columns: np.ndarray, ordered: bool = False, evaluations: int | None = None) -> Reduction:
    return Reduction(lambda X: X[:, columns], columns, ordered, evaluations)


def _all(training: Training, budget: int) -> Reduction:
    return Reduction(np.asarray)


def _random(training: Training, budget: int) -> Reduction:
    return keeping(
        np.random.default_rng(training.seed).permutation(len(training.names))[:budget], ordered=True
    )


def _pca(training: Training, budget: int) -> Reduction:
    return Reduction(training.fit(PCA(min(budget, len(training.y))), training.X).transform, ordered=True)


def _ranked(rank: Callable[..., np.ndarray], training: Training, budget: int) -> Reduction:
    return keeping(rank(training.X, training.y, budget), ordered=True)


def _searched(algorithm: str, training: Training, budget: int) -> Reduction:
    loss = WrapperLoss(training.X, training.y, training.groups, training.seed)
    columns, evaluations = search_masks(algorithm, loss, len(training.names), budget, training.seed)
    return keeping(columns, evaluations=evaluations)


def from_estimator(estimator: Any, training: Training, budget: int) -> Reduction:
    """Run any scikit-learn transformer, or a function from the budget to one."""
    frame = partial(pd.DataFrame, columns=training.names, copy=True)
    fitted = training.fit(estimator if hasattr(estimator, "fit") else estimator(budget), frame(training.X))
    *preparations, last = [step for _, step in fitted.steps] if isinstance(fitted, Pipeline) else [fitted]
    if hasattr(last, "get_support") and all(isinstance(step, OneToOneFeatureMixin) for step in preparations):
        return keeping(np.flatnonzero(last.get_support()))
    return Reduction(lambda X: _dense(fitted.transform(frame(X))))


def _dense(table: Any) -> np.ndarray:
    return table.toarray() if issparse(table) else np.asarray(table)


BASELINES: dict[str, Baseline] = {
    "all": _all,
    "random": _random,
    "ps": partial(_ranked, rankings.by_ps),
    "pca": _pca,
    "igr": partial(_ranked, rankings.by_gain_ratio),
    "mrmr": partial(_ranked, rankings.by_mrmr),
    "rfe": partial(_ranked, rankings.by_rfe),
    **{name: partial(_searched, name) for name in ALGORITHMS},
}
