"""One way to train, ask and save any classifier."""

from dataclasses import dataclass
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from evofs.core.errors import EvofsError, require
from evofs.core.storage import State

_HOMES = {
    "linear": ("evofs.spel.linear", "LinearClassifier"),
    "mcgp": ("evofs.selection.classifier", "MCGPEnsembleClassifier"),
    "net": ("evofs.nets.classifier", "SpectrogramClassifier"),
    "per-class": ("evofs.spel.per_class", "PerClassClassifier"),
}


@dataclass(frozen=True)
class Trained:
    """A member that starts from an earlier fit: it is continued where another would be fitted afresh."""

    learner: Any


def train(learner: Any, X: Any, y: np.ndarray, again: bool, **offered: Any) -> Any:
    """Fit, or with `again` continue where the learner can. It gets those of `offered` that it asks for."""
    if isinstance(learner, Trained):
        learner, again = learner.learner, True
    if again and hasattr(learner, "continue_fit"):
        method = learner.continue_fit
    else:
        learner = clone(learner, safe=False)
        method = learner.fit
    accepted = signature(method).parameters
    method(X, y, **{name: value for name, value in offered.items() if name in accepted and value is not None})
    return learner


def class_probabilities(learner: Any, X: Any, n_classes: int) -> np.ndarray:
    """A column for every class code, even one that the learner never saw."""
    known = learner.predict_proba(X)
    probabilities = np.zeros((len(known), n_classes))
    probabilities[:, getattr(learner, "classes_", slice(None))] = known
    return probabilities


def columns_read(learner: Any, n_columns: int) -> np.ndarray:
    """A mask. Only evolved networks are known to leave any out."""
    if kind_of(learner) == "per-class":
        return np.any([columns_read(each, n_columns) for each in learner.learners_], axis=0)
    return learner.get_support() if kind_of(learner) == "mcgp" else np.ones(n_columns, bool)


def kind_of(learner: Any) -> str | None:
    """The name under which evofs saves this learner, or None for anyone else's."""
    if isinstance(learner, Trained):
        return kind_of(learner.learner)
    home = (type(learner).__module__, type(learner).__name__)
    kind = next((kind for kind in _HOMES if _HOMES[kind] == home), None)
    return None if kind == "per-class" and not kind_of(learner.estimator) else kind


def save_learner(learner: Any) -> State:
    if not kind_of(learner):
        raise EvofsError(
            f"{type(learner).__name__} can be saved only with pickle, like the ensemble that holds it."
        )
    return {"kind": kind_of(learner), "state": learner.to_state()}


def load_learner(state: State) -> Any:
    if state["kind"] == "net":
        require("torch", "deep")
    module, name = _HOMES[state["kind"]]
    return getattr(import_module(module), name).from_state(state["state"])
