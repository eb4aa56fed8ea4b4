"""Selectors that put the columns in order. Each takes standardised rows and returns its best `budget`."""

import numpy as np
from scipy.stats import entropy
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from evofs.baselines.classifiers.discretise import apply_cuts, mdl_cuts
from evofs.selection.ps import PSFilter

_RFE_STEP = 0.03


def by_ps(X: np.ndarray, y: np.ndarray, budget: int) -> np.ndarray:
    """The columns that pass the PS gate, best first."""
    gate = PSFilter().fit(X, y)
    passed = gate.get_support(indices=True)
    return passed[np.argsort(-gate.scores_[passed], kind="stable")[:budget]]


def by_gain_ratio(X: np.ndarray, y: np.ndarray, budget: int) -> np.ndarray:
    """Columns too weak to be worth a cut all have a ratio of 0, so their F statistic orders them."""
    return np.lexsort((-_f_statistics(X, y), -gain_ratios(X, y)))[:budget]


def gain_ratios(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Information gain over the column's own entropy, after Fayyad and Irani's binning."""
    bins = apply_cuts(X, mdl_cuts(X, y))
    n_cells = (bins.max() + 1) * (y.max() + 1)
    joint = np.array([np.bincount(column * (y.max() + 1) + y, minlength=n_cells) for column in bins.T])
    own = entropy(joint.reshape(len(joint), -1, y.max() + 1).sum(axis=2), axis=1)
    gain = own + entropy(np.bincount(y)) - entropy(joint, axis=1)
    return np.divide(gain, own, out=np.zeros_like(gain), where=own > 0)


def by_mrmr(X: np.ndarray, y: np.ndarray, budget: int) -> np.ndarray:
    """Add the column with the highest F statistic over mean correlation with those already taken."""
    relevance = _f_statistics(X, y)
    directions = normalize(X - X.mean(axis=0), axis=0)
    overlap = np.zeros(X.shape[1])
    taken = [int(relevance.argmax())]
    for _ in range(budget - 1):
        overlap += np.abs(directions[:, taken[-1]] @ directions)
        quotient = relevance / (overlap / len(taken) + 1e-3)
        quotient[taken] = -np.inf
        taken.append(int(quotient.argmax()))
    return np.array(taken)


def by_rfe(X: np.ndarray, y: np.ndarray, budget: int) -> np.ndarray:
    """Eliminate under logistic regression down to the budget, then on among the survivors to order them."""
    kept = np.flatnonzero(_elimination_ranks(X, y, budget, _RFE_STEP) == 1)
    return kept[np.argsort(_elimination_ranks(X[:, kept], y, 1, 0.1), kind="stable")]


def _elimination_ranks(X: np.ndarray, y: np.ndarray, n_left: int, step: float) -> np.ndarray:
    if X.shape[1] <= n_left:
        return np.ones(X.shape[1])
    model = LogisticRegression(C=0.3, max_iter=200, class_weight="balanced")
    return RFE(model, n_features_to_select=n_left, step=step).fit(X, y).ranking_


def _f_statistics(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A constant column gets 0. One that splits the classes perfectly gets a large, finite value."""
    scores = np.zeros(X.shape[1])
    varying = np.ptp(X, axis=0) > 0
    if varying.any():
        # Rounding can make a spread of zero within the classes negative.
        with np.errstate(divide="ignore", invalid="ignore"):
            scores[varying] = np.nan_to_num(np.abs(f_classif(X[:, varying], y)[0]), posinf=1e30)
    return scores
