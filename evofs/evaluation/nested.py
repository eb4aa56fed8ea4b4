"""Nested cross-validation: every method on every fold, as tasks that a runner spreads and checkpoints."""

from dataclasses import dataclass

import numpy as np

from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.evaluation.protocol import Protocol
from evofs.evaluation.study import Fold, Study
from evofs.evaluation.trials import try_baseline, try_search

DEFAULT_BUDGET = 50


@dataclass(frozen=True)
class Evidence:
    """`trials` has, for each method, a trial for each of the protocol's splits.

    `refit` is the first evolved method's search on all rows, and `budgets` what each split allowed.
    """

    study: Study
    protocol: Protocol
    trials: dict[str, list[State]]
    budgets: list[int]
    refit: State | None

    def pooled(self, by_split: list[np.ndarray]) -> np.ndarray:
        """Join the splits' values for their test rows: one row a repeat, in the order of the tested rows."""
        values, joined = iter(by_split), []
        for repeat in self.protocol.repeats:
            order = np.concatenate([test for _, test in repeat]).argsort()
            joined.append(np.concatenate([next(values) for _ in repeat])[order])
        return np.array(joined)

    def predictions(self, method: str, classifier: str) -> np.ndarray:
        return self.pooled([trial["predictions"][classifier] for trial in self.trials[method]])


def cross_validate(study: Study, protocol: Protocol, runner: Runner) -> Evidence:
    folds = [Fold(*split, _seed(study, n)) for n, split in enumerate(protocol.splits)]
    evolved, refit = _run_searches(study, folds, runner)
    budgets = [_budget(study, [trials[n] for trials in evolved.values()]) for n in range(len(folds))]
    trials = evolved | _run_baselines(study, folds, budgets, runner)
    return Evidence(
        study, protocol, {name: trials[name] for name in study.experiment.methods}, budgets, refit
    )


def _seed(study: Study, place: int) -> int:
    """A fold's seed depends on its place alone, so not on the methods, the workers or a resume."""
    return (study.experiment.seed + place) % 2**32


def _run_searches(
    study: Study, folds: list[Fold], runner: Runner
) -> tuple[dict[str, list[State]], State | None]:
    searches = study.experiment.searches
    if not searches:
        return {}, None
    everything = Fold(np.arange(len(study.y)), np.arange(0), _seed(study, 0))
    tasks = {"all rows": (everything, next(iter(searches)))}
    tasks |= {f"{preset} {n}": (fold, preset) for preset in searches for n, fold in enumerate(folds)}
    done = runner.map("Evolving networks", try_search, tasks, study)
    trials = {
        method: [done[f"{preset} {n}"][method] for n in range(len(folds))]
        for preset, methods in searches.items()
        for method in methods
    }
    return trials, done["all rows"]


def _budget(study: Study, evolved: list[State]) -> int:
    """The stated budget, or else what the largest evolved selection took in this fold."""
    half = min(max(len(study.names) // 2, 1), DEFAULT_BUDGET)
    return study.max_features or max((trial["n_features"] for trial in evolved), default=half)


def _run_baselines(
    study: Study, folds: list[Fold], budgets: list[int], runner: Runner
) -> dict[str, list[State]]:
    methods = list(study.experiment.baselines)
    tasks = {f"{name} {n}": (fold, name, budgets[n]) for name in methods for n, fold in enumerate(folds)}
    done = runner.map("Scoring baselines", try_baseline, tasks, study) if tasks else {}
    return {name: [done[f"{name} {n}"] for n in range(len(folds))] for name in methods}
