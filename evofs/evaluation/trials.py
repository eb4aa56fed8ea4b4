"""The work of one fold. A method is fitted on the training rows alone, and then predicts the rest."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from evofs.baselines.selectors import Reduction, keeping
from evofs.baselines.training import Training
from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.evaluation.experiment import ENSEMBLES, NETWORKS
from evofs.evaluation.study import Fold, Study
from evofs.selection.classifier import MCGPEnsembleClassifier
from evofs.selection.scaling import Scaler
from evofs.selection.selector import MCGPSelector

Evolved = MCGPSelector | MCGPEnsembleClassifier

SIZES = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 100, 200, 500, 1000)
"""Where the curve of score against number of features is measured."""


class _Bench:
    """A fold, scaled on its training rows, on which the classifiers score a reduction."""

    def __init__(self, study: Study, fold: Fold) -> None:
        self.raw_train, self.raw_test = study.tables(fold)
        scaler = Scaler.fit(self.raw_train)
        self.classes, codes = np.unique(study.y[fold.train], return_inverse=True)
        scaled = scaler.transform(self.raw_train)
        self.training = Training(scaled, codes, study.inner_groups(fold), study.names, fold.seed)
        self.test = scaler.transform(self.raw_test)
        self.judges = study.experiment.judges

    def score(self, reduction: Reduction, seconds: float) -> State:
        train, test = reduction.transform(self.training.X), reduction.transform(self.test)
        smaller = sizes_below(train.shape[1]) if reduction.ordered else []
        return {
            "columns": reduction.columns,
            "n_features": train.shape[1],
            "seconds": seconds,
            "evaluations": reduction.evaluations,
            "predictions": {name: self._predict(judge, train, test) for name, judge in self.judges.items()},
            "curve": {str(size): self.point(train[:, :size], test[:, :size]) for size in smaller},
        }

    def point(self, train: np.ndarray, test: np.ndarray) -> State:
        first = next(iter(self.judges.values()))
        return {"n_features": train.shape[1], "predictions": self._predict(first, train, test)}

    def _predict(self, judge: Any, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        return self.classes[np.ravel(self.training.fit(judge, train).predict(test))]


def sizes_below(n_features: int) -> list[int]:
    return [size for size in SIZES if size < n_features]


def try_baseline(study: Study, task: tuple[Fold, str, int]) -> State:
    fold, method, budget = task
    bench = _Bench(study, fold)
    with _quietly():
        start = perf_counter()
        reduction = study.experiment.baselines[method](bench.training, budget)
        seconds = perf_counter() - start
        if not reduction.transform(bench.test).size:
            raise EvofsError(f"The method {method!r} kept no feature in one of the folds.")
        return bench.score(reduction, seconds)


def try_search(study: Study, task: tuple[Fold, str]) -> State:
    """Score each evolved method of a preset. With no test rows, return what was fitted instead."""
    fold, preset = task
    start = perf_counter()
    fitted = _evolve(study, fold, preset)
    seconds = perf_counter() - start
    selector = fitted.selector_ if isinstance(fitted, MCGPEnsembleClassifier) else fitted
    if not len(fold.test):
        ensemble = fitted.reduced().to_state() if isinstance(fitted, MCGPEnsembleClassifier) else None
        columns = fitted.get_support(indices=True)
        return {"ensemble": ensemble, "columns": columns, "search": _describe(study, selector)}
    bench = _Bench(study, fold)
    with _quietly():
        return {
            method: _score_evolved(
                study, bench, fitted if method in ENSEMBLES else selector, selector, seconds
            )
            for method in study.experiment.searches[preset]
        }


def _evolve(study: Study, fold: Fold, preset: str) -> Evolved:
    """The one procedure behind both the held-out scores and the saved model."""
    experiment = study.experiment
    wants_ensemble = not ENSEMBLES.isdisjoint(experiment.searches[preset])
    estimator = MCGPEnsembleClassifier(experiment.ensemble) if wants_ensemble else MCGPSelector()
    estimator.set_params(
        max_features=study.max_features,
        keep=[study.names.index(name) for name in experiment.keep],
        preset=preset,
        time_budget=experiment.time_budget,
        random_state=fold.seed,
        n_jobs=1,
    )
    return estimator.fit(study.tables(fold)[0], study.y[fold.train], groups=study.inner_groups(fold))


def _score_evolved(
    study: Study, bench: _Bench, model: Evolved, selector: MCGPSelector, seconds: float
) -> State:
    reduction = keeping(model.get_support(indices=True), evaluations=selector.n_evaluations_)
    trial = bench.score(reduction, seconds)
    trial["probabilities"] = np.zeros((len(bench.test), len(study.classes)))
    trial["probabilities"][:, bench.classes] = model.predict_proba(bench.raw_test)
    trial["predictions"][NETWORKS] = trial["probabilities"].argmax(axis=1)
    if model is selector:
        for size in sizes_below(trial["n_features"]):
            columns = selector.best_support(size)
            trial["curve"][str(size)] = bench.point(bench.training.X[:, columns], bench.test[:, columns])
    return trial


def _describe(study: Study, selector: MCGPSelector) -> State:
    # The search saw an array, and so knows its columns as x0, x1, …
    names = {f"x{index}": name for index, name in enumerate(study.names)}
    front = selector.front_.drop(columns="inner_score")
    front["features"] = [[names[each] for each in features] for features in front["features"]]
    network = {
        "inputs": [study.names[index] for index in selector.network_.inputs],
        "layers": selector.network_.layers,
        "outputs": study.classes,
    }
    operators = selector.history_.filter(like="+").to_dict("list")
    return {"front": front.to_dict("records"), "network": network, "operators": operators}


@contextmanager
def _quietly() -> Iterator[None]:
    """The classifiers' iteration limits are part of their fixed settings, and nothing for a user to mend."""
    with warnings.catch_warnings(), np.errstate(divide="ignore", invalid="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
