"""Cheap rankings of the columns, which seed the search. Each drops its worst columns again and again."""

from collections.abc import Callable

import numpy as np

from evofs.selection.neighbourhood import Neighbourhood
from evofs.selection.sample import Sample, balanced

_RIDGE_PENALTY = 0.5
_RIDGE_STEPS = 8


def ridge_ranking(
    sample: Sample, candidates: np.ndarray, kept: np.ndarray, budget: int, seed: int
) -> np.ndarray:
    """Rank by the weights of a ridge classifier, which is penalised more while more columns remain."""
    row_weights = balanced(sample.classes)
    targets = (sample.membership.T - np.float32(1 / sample.n_classes)) * row_weights
    weights = np.zeros((len(sample.columns), sample.n_classes), np.float32)

    def score(columns: np.ndarray) -> np.ndarray:
        values = sample.columns[columns]
        penalty = _RIDGE_PENALTY * max(len(columns) / budget, 1) ** 0.5

        def apply(direction: np.ndarray) -> np.ndarray:
            outputs = direction.T @ values
            return (
                values @ ((outputs - (outputs @ row_weights)[:, None]) * row_weights).T + penalty * direction
            )

        weights[columns] = _conjugate_gradients(apply, values @ targets.T, weights[columns])
        return np.abs(weights[columns]).sum(axis=1)

    return _prune(score, candidates, kept, budget, survival=0.85)


def relief_ranking(
    sample: Sample, candidates: np.ndarray, kept: np.ndarray, budget: int, seed: int
) -> np.ndarray:
    """Rank by Relief, which sees columns that only work together."""
    return _prune(Neighbourhood(sample, 1024, 2048, seed).relief, candidates, kept, budget, survival=0.5)


RANKINGS = {"ridge": ridge_ranking, "relief": relief_ranking}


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
        count = max(int(count * survival), budget) if count > budget else int(count * min(survival, 0.7))
    return order


def _conjugate_gradients(
    apply: Callable[[np.ndarray], np.ndarray], targets: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """A few steps towards `apply(x) = targets`, for all columns of x at once, which SciPy's cannot do.

    Unlike a direct solve, its cost grows no faster than the table.
    """
    solution, residual = start, targets - apply(start)
    direction, size = residual, np.einsum("ij,ij->j", residual, residual)
    for _ in range(_RIDGE_STEPS):
        image = apply(direction)
        step = size / (np.einsum("ij,ij->j", direction, image) + 1e-30)
        solution, residual = solution + step * direction, residual - step * image
        size, previous = np.einsum("ij,ij->j", residual, residual), size
        direction = residual + size / (previous + 1e-30) * direction
    return solution
