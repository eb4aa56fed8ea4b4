"""Cheap rankings of the columns, which seed the search. Each drops its worst columns again and again."""

from collections.abc import Callable

import numpy as np

from evofs.selection.relief import nearest_examples, relief_scores
from evofs.selection.sample import Sample, balanced, round_robin

_RELIEF_ROWS, _RELIEF_QUERIES = 2048, 1024
_PENALTY = 0.2
_STEPS = 4
_MEMORY = 0.5
"""How much of a column's earlier scores carries over, so that one round's luck does not drop it."""


def logistic_ranking(
    sample: Sample, candidates: np.ndarray, kept: np.ndarray, budget: int, seed: int
) -> np.ndarray:
    """Rank by the weights of a logistic regression, which is penalised more while more columns remain."""
    row_weights = balanced(sample.classes)
    targets = np.ascontiguousarray(sample.membership.T)
    weights = np.zeros((sample.n_classes, len(sample.columns)), np.float32)
    alone = np.linalg.norm(
        sample.columns @ ((targets - np.float32(1 / sample.n_classes)) * row_weights).T, axis=1
    )
    scores = np.zeros(len(sample.columns))

    def score(columns: np.ndarray) -> np.ndarray:
        penalty = _PENALTY * max(len(columns) / budget, 1) ** 0.75 / sample.n_classes
        steps = _STEPS * (3 if len(columns) == len(candidates) else 1)
        fitted = _improve(weights[:, columns], sample.columns[columns], targets, row_weights, penalty, steps)
        weights[:, columns] = fitted
        # A column that also helps alone is less likely to owe its weight to chance.
        merit = np.linalg.norm(fitted, axis=0) * alone[columns] ** 0.2
        scores[columns] = _MEMORY * scores[columns] + merit / max(merit.mean(), 1e-30)
        return scores[columns]

    return _prune(score, candidates, kept, budget, survival=0.85)


def relief_ranking(
    sample: Sample, candidates: np.ndarray, kept: np.ndarray, budget: int, seed: int
) -> np.ndarray:
    """Rank by Relief, which sees columns that only work together."""
    rows = round_robin(sample.classes, np.random.default_rng(seed))[:_RELIEF_ROWS]
    table, classes, folds = sample.columns.take(rows, axis=1), sample.classes[rows], sample.folds[rows]
    weights = balanced(classes[:_RELIEF_QUERIES])

    def score(columns: np.ndarray) -> np.ndarray:
        values = table[columns]
        queries = np.ascontiguousarray(values[:, :_RELIEF_QUERIES])
        return relief_scores(values, nearest_examples(values, queries, classes, folds), weights)

    return _prune(score, candidates, kept, budget, survival=0.5)


RANKINGS = {"logistic": logistic_ranking, "relief": relief_ranking}


def _prune(
    score: Callable[[np.ndarray], np.ndarray],
    candidates: np.ndarray,
    kept: np.ndarray,
    budget: int,
    survival: float,
) -> np.ndarray:
    order, count = candidates.copy(), len(candidates)
    while count > max(len(kept), 1):
        alive = order[:count]
        order[:count] = alive[
            np.argsort(-np.where(np.isin(alive, kept), np.inf, score(alive)), kind="stable")
        ]
        # Small steps only pay near the budget.
        share = survival if budget < count < 16 * budget else min(survival, 0.65)
        count = max(int(count * share), budget if count > budget else 0)
    return order


def _improve(
    weights: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
    row_weights: np.ndarray,
    penalty: float,
    steps: int,
) -> np.ndarray:
    """A few conjugate-gradient steps on a penalised logistic regression.

    Starting from the last round's weights, that is enough for a ranking, and far cheaper than a full fit.
    """
    centre = values @ row_weights

    def logits_of(matrix: np.ndarray) -> np.ndarray:
        return matrix @ values - (matrix @ centre)[:, None]

    logits, direction, previous = logits_of(weights), np.zeros_like(weights), np.zeros_like(weights)
    for _ in range(steps):
        shares = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        errors = (targets - shares) * row_weights
        descent = errors @ values.T - np.outer(errors.sum(axis=1), centre) - penalty * weights
        carried = np.vdot(descent, descent - previous) / size if (size := np.vdot(previous, previous)) else 0
        direction, previous = descent + max(carried, 0) * direction, descent
        change = logits_of(direction)
        spread = (shares * change**2).sum(axis=0) - (shares * change).sum(axis=0) ** 2
        step = np.vdot(descent, direction) / (
            spread @ row_weights + penalty * np.vdot(direction, direction) + 1e-30
        )
        weights, logits = weights + step * direction, logits + step * change
    return weights
