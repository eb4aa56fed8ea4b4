"""The result that `select` and `compare` share, as docs/results.md describes it."""

import numpy as np
import pandas as pd

from evofs.core.metrics import accuracy, uar
from evofs.core.storage import State
from evofs.core.wording import counted
from evofs.data.dataset import Dataset
from evofs.evaluation.nested import Evidence
from evofs.evaluation.scores import Scoreboard
from evofs.evaluation.statistics import stability

_FEW_UNITS = 6
"""With fewer, even a lead in every one of them has a two-sided p above 0.05."""


def summarise(evidence: Evidence, dataset: Dataset, method: str, classifier: str) -> State:
    """`method` and `classifier` name the headline."""
    study, board = evidence.study, Scoreboard(evidence)
    headline = evidence.predictions(method, classifier)
    masks = {name: _masks(evidence, name) for name in evidence.trials}
    return {
        "rows": len(study.y),
        "features": len(study.names),
        "classes": study.classes,
        "protocol": _protocol(evidence),
        "design": _design(evidence, dataset.rows),
        "scores": board.scores(),
        "methods": [_method(evidence, name, masks[name]) | board.overall(name) for name in evidence.trials],
        "tests": board.tests(),
        "headline": {"method": method, "classifier": classifier},
        "curve": board.curve(),
        "chosen": {name: _shares(each, study.names) for name, each in masks.items() if each is not None},
        "confusion": _confusion(evidence, headline),
        "per_group": _per_group(evidence, dataset.rows, headline),
        "search": evidence.refit and {"method": study.experiment.evolved[0], **evidence.refit["search"]},
        "skipped": dataset.skipped,
        "notes": [*dataset.notes, *evidence.protocol.notes, *_notes(evidence)],
    }


def _protocol(evidence: Evidence) -> str:
    experiment = evidence.study.experiment
    repeated = f", repeated with {experiment.repeats} seeds" if experiment.repeats > 1 else ""
    scaled = ", features normalised per speaker" if experiment.normalise else ""
    return evidence.protocol.name + repeated + scaled


def _design(evidence: Evidence, rows: pd.DataFrame) -> State:
    study, tested = evidence.study, evidence.protocol.tested
    return {
        "folds": len(evidence.protocol.repeats[0]),
        "repeats": study.experiment.repeats,
        "seed": study.experiment.seed,
        "tested_rows": len(tested),
        "groups": rows["group"].nunique() if "group" in rows else None,
        "normalise": study.experiment.normalise,
        "max_features": study.max_features,
        "preset": study.experiment.preset,
        "chance": 1 / len(np.unique(study.y[tested])),
        "resampled": "groups" if "group" in rows and _n_tested_units(evidence) > 1 else "rows",
    }


def _n_tested_units(evidence: Evidence) -> int:
    return len(np.unique(evidence.study.units[evidence.protocol.tested]))


def _masks(evidence: Evidence, method: str) -> np.ndarray | None:
    trials = evidence.trials[method]
    if trials[0]["columns"] is None:
        return None
    return np.array([np.isin(np.arange(len(evidence.study.names)), trial["columns"]) for trial in trials])


def _method(evidence: Evidence, method: str, masks: np.ndarray | None) -> State:
    trials = evidence.trials[method]
    counts = [trial["evaluations"] for trial in trials]
    return {
        "method": method,
        "evolved": method in evidence.study.experiment.evolved,
        # The median, since each worker's first fold also loads the compiled kernels.
        "seconds": np.median([trial["seconds"] for trial in trials]),
        "evaluations": None if None in counts else round(np.mean(counts)),
        "stability": None if masks is None else stability(masks),
    }


def _shares(masks: np.ndarray, names: list[str]) -> list[State]:
    shares = masks.mean(axis=0)
    ranked = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return [{"feature": names[column], "share": shares[column]} for column in ranked]


def _confusion(evidence: Evidence, predicted: np.ndarray) -> list[list[int]]:
    counts = np.zeros((len(evidence.study.classes),) * 2, dtype=int)
    np.add.at(counts, (evidence.study.y[evidence.protocol.tested], predicted), 1)
    return counts.tolist()


def _per_group(evidence: Evidence, rows: pd.DataFrame, predicted: np.ndarray) -> list[State]:
    if "group" not in rows:
        return []
    tested = evidence.protocol.tested
    groups = rows["group"].iloc[tested]
    truth = np.broadcast_to(evidence.study.y[tested], predicted.shape)
    table = []
    for group, members in sorted(groups.groupby(groups).indices.items()):
        pair = truth[:, members].ravel(), predicted[:, members].ravel()
        table.append({"group": group, "rows": len(members), "uar": uar(*pair), "accuracy": accuracy(*pair)})
    return table


def _notes(evidence: Evidence) -> list[str]:
    experiment, n_columns = evidence.study.experiment, len(evidence.study.names)
    notes = []
    if (experiment.max_features or 0) > n_columns:
        notes.append(f"--max-features was lowered to {n_columns:,}, the number of columns.")
    if experiment.max_features is None and set(experiment.baselines) - {"all"}:
        limit = "as many features as the search did in the same fold" if experiment.evolved else None
        notes.append(
            f"Baselines could keep {limit or counted(evidence.budgets[0], 'feature')}; see --max-features."
        )
    if experiment.time_budget is not None:
        notes.append("The search had a time budget, so the same seed may give another result.")
    if 1 < (n_units := _n_tested_units(evidence)) < _FEW_UNITS:
        notes.append(
            f"With {n_units} independent groups or rows tested, intervals are rough and no test can succeed."
        )
    return notes + [
        f"{method} kept more features than the budget that the other methods had."
        for method, trials in evidence.trials.items()
        if experiment.methods[method] is not None
        and any(trial["n_features"] > budget for trial, budget in zip(trials, evidence.budgets, strict=True))
    ]
