"""What is to be compared: the methods, the classifiers and the settings that they share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import joblib

from evofs.baselines.judges import CLASSIFIERS
from evofs.baselines.selectors import BASELINES, Baseline, from_estimator
from evofs.core.errors import EvofsError, unknown
from evofs.core.storage import State
from evofs.evaluation.normalise import wants_scaling
from evofs.selection.settings import PRESETS

NETWORKS = "networks"
MEAN = "mean"
EVOLVED = ("mcgp", "mcgp-ens", "mcgp-paper", "mcgp-ens-paper")
ENSEMBLES = {"mcgp-ens", "mcgp-ens-paper"}
_LEAST = {"max_features": 1, "ensemble": 1, "folds": 2, "repeats": 1, "seed": 0}

Entries = str | Iterable[Any] | Mapping[str, Any]
"""Built-in names, estimators and (name, estimator) pairs; or a dict of estimators; or "a,b"."""


@dataclass(frozen=True)
class Experiment:
    """`methods` and `classifiers` map each name to the user's estimator, or to None for a built-in one."""

    methods: dict[str, Any]
    classifiers: dict[str, Any]
    max_features: int | None = None
    keep: tuple[str, ...] = ()
    ensemble: int = 5
    normalise: str | None = None
    preset: str = "default"
    time_budget: float | None = None
    folds: int | None = None
    repeats: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        wants_scaling(self.normalise)
        if self.preset not in PRESETS:
            raise unknown("preset", self.preset, PRESETS)
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise EvofsError(f"--{name.replace('_', '-')} must be at least {least}, not {value}.")
        if not self.judges:
            raise EvofsError(
                f"Name at least one classifier besides {NETWORKS!r}, to score all methods alike."
            )

    @property
    def judges(self) -> dict[str, Any]:
        """The classifiers that score every method."""
        return {
            name: CLASSIFIERS[name] if own is None else own
            for name, own in self.classifiers.items()
            if name != NETWORKS
        }

    @property
    def baselines(self) -> dict[str, Baseline]:
        return {
            name: BASELINES[name] if own is None else partial(from_estimator, own)
            for name, own in self.methods.items()
            if name not in EVOLVED
        }

    @property
    def evolved(self) -> list[str]:
        return [name for name in self.methods if name in EVOLVED]

    @property
    def searches(self) -> dict[str, list[str]]:
        """The evolved methods by preset. One search serves all the methods of a preset."""
        searches: dict[str, list[str]] = {}
        for name in self.evolved:
            searches.setdefault("paper" if name.endswith("-paper") else self.preset, []).append(name)
        return searches

    def settings(self) -> State:
        """Everything that changes the result, as JSON values, so that a resume can refuse a change."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "methods": [_identity(*entry) for entry in self.methods.items()],
            "classifiers": [_identity(*entry) for entry in self.classifiers.items()],
        }


def name_methods(entries: Entries) -> dict[str, Any]:
    return _named(entries, "method", [*BASELINES, *EVOLVED], reserved=EVOLVED)


def name_classifiers(entries: Entries) -> dict[str, Any]:
    return _named(entries, "classifier", [*CLASSIFIERS, NETWORKS], reserved=(NETWORKS, MEAN))


def _named(entries: Entries, kind: str, built_in: list[str], reserved: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(entries, str):
        entries = entries.split(",")
    named: dict[str, Any] = {}
    for entry in entries.items() if isinstance(entries, Mapping) else entries:
        name, own = _pair(entry)
        if own is None and name not in built_in:
            raise unknown(kind, name, built_in)
        if own is not None and not (hasattr(own, "fit") or (kind == "method" and callable(own))):
            raise EvofsError(f"The {kind} {name!r} is not a scikit-learn estimator.")
        if named.get(name, own) is not own or (own is not None and name in reserved):
            raise EvofsError(f"The name {name!r} is taken. Give that {kind} another, as (name, estimator).")
        named[name] = own
    if not named:
        raise EvofsError(f"Name at least one {kind}.")
    return named


def _pair(entry: Any) -> tuple[str, Any]:
    if isinstance(entry, str):
        return entry.strip().lower(), None
    return entry if isinstance(entry, tuple) else (getattr(entry, "__name__", type(entry).__name__), entry)


def _identity(name: str, own: Any) -> str:
    if own is None:
        return name
    estimator = own if hasattr(own, "fit") else own(1)
    return f"{name} ({joblib.hash(_described(estimator))[:12]})"


def _described(value: Any) -> Any:
    """An estimator's settings, with functions by name: a lambda does not pickle, and repr is cut short."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value).__name__, _described(value.get_params(deep=False))
    if isinstance(value, dict):
        return {key: _described(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_described(each) for each in value]
    return getattr(value, "__qualname__", value)
