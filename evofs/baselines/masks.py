"""Genetic searches over feature masks: one criterion (OGA), or loss against size (NSGA-II, SPEA2)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.spea2 import SPEA2, SPEA2Survival
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.config import Config
from pymoo.core.duplicate import DuplicateElimination
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.optimize import minimize

# pymoo prints this to standard output, where it would spoil `--json`.
Config.warnings["not_compiled"] = False

POPULATION = 50
GENERATIONS = 50
ALGORITHMS: dict[str, tuple[Callable[..., Any], int]] = {
    "oga": (GA, 1),
    "nsga2": (NSGA2, 2),
    # Both criteria already run from about 0 to 1, and pymoo's scaling divides by zero on a front of one size.
    "spea2": (lambda **operators: SPEA2(survival=SPEA2Survival(normalize=False), **operators), 2),
}


def search_masks(
    name: str, loss: Callable[[np.ndarray], float], n_columns: int, budget: int, seed: int
) -> tuple[np.ndarray, int]:
    """Return the columns of the mask with the least loss, and how many masks were scored."""
    build, n_criteria = ALGORITHMS[name]
    first = _trim(np.ones((POPULATION, n_columns), bool), budget, np.random.default_rng(seed))
    algorithm = build(
        pop_size=POPULATION,
        sampling=first,
        crossover=UniformCrossover(),
        mutation=_BalancedFlips(budget),
        eliminate_duplicates=_SameMask(),
    )
    problem = _MaskProblem(loss, n_columns, budget, n_criteria)
    result = minimize(problem, algorithm, ("n_gen", GENERATIONS), seed=seed, copy_algorithm=False)
    masks, criteria = result.pop.get("X", "F")
    return np.flatnonzero(masks[criteria[:, 0].argmin()]), result.algorithm.evaluator.n_eval


class _MaskProblem(Problem):
    def __init__(self, loss: Callable[[np.ndarray], float], n_columns: int, budget: int, n_criteria: int):
        super().__init__(n_var=n_columns, n_obj=n_criteria, xl=0, xu=1, vtype=bool)
        self.loss, self.budget = loss, budget

    def _evaluate(self, masks: np.ndarray, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        losses = [self.loss(np.flatnonzero(mask)) for mask in masks]
        out["F"] = np.column_stack([losses, masks.sum(axis=1) / self.budget])[:, : self.n_obj]


class _BalancedFlips(Mutation):
    """Drop one column and add one, on average, then return to the budget.

    Flipping all bits alike would almost only add columns on a wide table.
    """

    def __init__(self, budget: int) -> None:
        super().__init__()
        self.budget = budget

    def _do(self, problem: Problem, masks: np.ndarray, *args: Any, **kwargs: Any) -> np.ndarray:
        rng = kwargs["random_state"]
        sizes = masks.sum(axis=1, keepdims=True)
        n_alike = np.where(masks, sizes, problem.n_var - sizes)
        return _trim(masks ^ (rng.random(masks.shape) * np.maximum(n_alike, 2) < 1), self.budget, rng)


def _trim(masks: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    """Bring each mask to between one column and the budget, at random."""
    sizes = masks.sum(axis=1)
    for row in np.flatnonzero(sizes > budget):
        masks[row, rng.permutation(np.flatnonzero(masks[row]))[budget:]] = False
    masks[sizes == 0, rng.integers(masks.shape[1], size=np.sum(sizes == 0))] = True
    return masks


class _SameMask(DuplicateElimination):
    """pymoo's own measures all distances, which takes longer than the fitness on a wide table."""

    def _do(self, population: Any, others: Any, is_duplicate: np.ndarray) -> np.ndarray:
        seen = set() if others is None else {other.X.tobytes() for other in others}
        for index, individual in enumerate(population):
            is_duplicate[index] = (key := individual.X.tobytes()) in seen
            seen.add(key)
        return is_duplicate
