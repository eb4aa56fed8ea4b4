"""MCGPSelector: the search as a scikit-learn feature selector."""

import time
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from evofs.core.errors import EvofsError
from evofs.selection.archive import Individual
from evofs.selection.base import check_count
from evofs.selection.engine import Engine, Result
from evofs.selection.evolving import EvolvingEstimator, number_groups
from evofs.selection.ps import ps_scores
from evofs.selection.sample import draw_sample
from evofs.selection.settings import Settings
from evofs.selection.workers import Workers, start_workers


class MCGPSelector(EvolvingEstimator):
    """Select the inputs of a neural network that multi-criteria genetic programming has evolved.

    Missing values are imputed and columns are standardised inside `fit`. Pass `groups` (speakers, say)
    and networks are scored on groups that they were not trained on.

    Parameters
    ----------
    max_features : int, optional
        The most features to select; fewer are taken where more would be noise. Without it, networks have
        up to 64 inputs, and each input is charged 0.15% of a blind guess's loss.
    keep : list of str or int, optional
        Columns that every network has as inputs. They count towards `max_features`.
    preset : "default" or "paper"
        The fast method, or the method as published.
    population_size, generations, patience : int, optional
        Offspring per generation, the most generations, and how many without progress end the search.
        The preset supplies those not given.
    time_budget : float, optional
        Seconds after which no new generation starts. The result then depends on the machine.
    random_state : int, optional
    n_jobs : int, optional
        Threads; -1 means all cores. The result does not depend on it.

    Attributes
    ----------
    front_ : DataFrame of the non-dominated networks. Any row can be passed to `choose`. Its
        `inner_score` is what the search maximised, so it is no estimate of accuracy on new data.
    network_ : the chosen network, which `predict` uses.
    history_ : DataFrame with each generation's best inner score and operator probabilities.
    n_evaluations_ : the number of different networks that were scored.
    stopped_by_ : "plateau", "generations" or "time".
    """

    def __init__(
        self,
        max_features: int | None = None,
        *,
        keep: Sequence[str | int] | None = None,
        preset: str | Settings = "default",
        population_size: int | None = None,
        generations: int | None = None,
        patience: int | None = None,
        time_budget: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_features = max_features
        self.keep = keep
        self.preset = preset
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.time_budget = time_budget
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, self.classes_, classes = self._read_examples(X, y)
        with start_workers(self.n_jobs) as workers:
            self._evolve(table, classes, groups, workers)
        return self

    def choose(self, row: int) -> Self:
        """Select the features of another row of `front_`, by its index, without fitting again."""
        check_is_fitted(self)
        if row not in self.front_.index:
            raise EvofsError(f"The front has rows 0 to {len(self.front_) - 1}, not {row!r}.")
        self.front_["chosen"] = self.front_.index == row
        self.network_ = self._networks[row]
        self._select(self.network_.inputs)
        return self

    def best_support(self, max_features: int) -> np.ndarray:
        """The inputs of the best network met with at most this many, or else of the smallest."""
        check_is_fitted(self)
        check_count("max_features", max_features)
        limit = max(max_features, min(len(inputs) for inputs in self._best_of_size))
        return np.array(next(inputs for inputs in self._best_of_size if len(inputs) <= limit))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        table, inputs = self._read_table(X), np.array(self.network_.inputs)
        return self.network_.probabilities(self._scaler.take(inputs).transform(table[:, inputs]))

    def _evolve(
        self, table: np.ndarray, classes: np.ndarray, groups: ArrayLike | None, workers: Workers
    ) -> tuple[Engine, Result]:
        settings, seed = self._settings(), self._draw_seed()
        deadline = time.monotonic() + (self.time_budget or float("inf"))
        kept = self._kept_columns()
        self._scaler = scaler = self._fit_scaler(table, workers)
        engine = Engine(
            draw_sample(table, classes, number_groups(groups, classes), scaler, seed, workers),
            settings,
            seed,
            workers,
        )
        ps = ps_scores(table, classes, scaler, workers)
        result = engine.search_inputs(ps, kept, self.max_features, deadline)
        self._keep_results(result, workers)
        return engine, result

    def _keep_results(self, result: Result, workers: Workers) -> None:
        search, archive = result.search, result.search.archive
        front = sorted(
            archive.front, key=lambda each: (len(each.structure.inputs), -each.objectives.accuracy)
        )
        by_accuracy = sorted(archive.best_of_size.values(), key=lambda each: -each.objectives.accuracy)
        self._best_of_size = [each.structure.inputs for each in by_accuracy]
        self._networks = workers.map(search.judge.trainer.train, [each.structure for each in front])
        self.front_ = _tabulate(front, self._column_names())
        self.history_ = pd.DataFrame(search.history)
        self.n_evaluations_, self.stopped_by_ = len(search.scores), result.stopped_by
        self.choose([each.structure for each in front].index(result.winner.structure))


def _tabulate(front: list[Individual], names: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "n_features": len(structure.inputs),
            "features": tuple(names.take(structure.inputs).tolist()),
            "hidden": structure.describe_layers(),
            "connections": -objectives.simplicity,
            "correlation": 1 / objectives.independence - 1,
            "inner_score": objectives.accuracy,
        }
        for _, structure, objectives in front
    )
