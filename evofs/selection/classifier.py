"""MCGPEnsembleClassifier: evolved networks as one scikit-learn classifier."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from evofs.core.errors import EvofsError, unknown
from evofs.core.storage import State
from evofs.selection import ed2
from evofs.selection.base import check_count
from evofs.selection.engine import Engine
from evofs.selection.evolving import EvolvingEstimator
from evofs.selection.networks import Network
from evofs.selection.sample import draw_sample
from evofs.selection.scaling import Scaler
from evofs.selection.search import Search
from evofs.selection.selector import MCGPSelector
from evofs.selection.settings import Settings
from evofs.selection.training import make_trainer
from evofs.selection.trees import Structure
from evofs.selection.workers import Workers, start_workers

_AUDITIONED = 12


class MCGPEnsembleClassifier(ClassifierMixin, EvolvingEstimator):
    """An ensemble of evolved networks. As a transformer, it selects the union of their inputs.

    Parameters
    ----------
    n_members : int
        The number of networks. There are fewer only if the search found too few that fit the budget.
    max_features : int, optional
        The most features that the members use between them.
    combine : "weighted", "mean" or "vote"
        Average the probabilities by each member's out-of-fold competence, average them plainly, or vote.

    The other parameters are those of `MCGPSelector`.

    Attributes
    ----------
    members_ : the networks.
    competence_ : each member's weight.
    selector_ : the fitted `MCGPSelector` whose search the members come from.
    """

    def __init__(
        self,
        n_members: int = 5,
        max_features: int | None = None,
        *,
        combine: str = "weighted",
        keep: Sequence[str | int] | None = None,
        preset: str | Settings = "default",
        population_size: int | None = None,
        generations: int | None = None,
        patience: int | None = None,
        time_budget: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_members = n_members
        self.max_features = max_features
        self.combine = combine
        self.keep = keep
        self.preset = preset
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.time_budget = time_budget
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        check_count("n_members", self.n_members)
        if self.combine not in ed2.COMBINATIONS:
            raise unknown("way to combine members", self.combine, ed2.COMBINATIONS)
        table, labels, classes = self._read_examples(X, y)
        selector = MCGPSelector(**{name: getattr(self, name) for name in MCGPSelector().get_params()})
        with start_workers(self.n_jobs) as workers:
            engine, search = selector._evolve(X, y, groups, workers)
            members = self._choose_members(engine, search)
            self.selector_, self.classes_, self._seed = selector, labels, engine.seed
            self._sharpness = np.array([member.sharpness for member in members])
            self.competence_ = np.array([member.competence for member in members])
            self._train([member.structure for member in members], table, classes, None, workers)
        return self

    def continue_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Keep the evolved structures and train their weights on this data, whose classes may be others."""
        check_is_fitted(self)
        table, labels, classes = self._read_examples(X, y, reset=False)
        importance = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        check_consistent_length(classes, importance)
        if importance is not None and not (
            np.isfinite(importance).all() and importance.min() >= 0 < importance.sum()
        ):
            raise EvofsError("sample_weight must be finite, never negative, and not all 0.")
        with start_workers(self.n_jobs) as workers:
            self._train([member.structure for member in self.members_], table, classes, importance, workers)
        self.classes_ = labels
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        table, columns = self._read_table(X), self.get_support(indices=True)
        values = self._scaler.transform(table[:, columns])
        each = [
            member.probabilities(values[:, np.searchsorted(columns, member.inputs)], sharpness)
            for member, sharpness in zip(self.members_, self._sharpness, strict=True)
        ]
        return ed2.combine(np.array(each), self.competence_, self.combine)

    def reduced(self) -> Self:
        """A copy that takes only the selected columns."""
        columns, reduced = self.get_support(indices=True), copy(self)
        reduced.members_ = [member.renumbered(columns) for member in self.members_]
        reduced.n_features_in_, reduced.support_, reduced.keep = len(columns), self.support_[columns], None
        if hasattr(self, "feature_names_in_"):
            reduced.feature_names_in_ = self.feature_names_in_[columns]
        if hasattr(self, "selector_"):
            del reduced.selector_
        return reduced

    def to_state(self) -> State:
        """What predicting and `continue_fit` need. The search and its front are left out."""
        check_is_fitted(self)
        return {
            "preset": "paper" if self._settings().evolve_weights else "default",
            "combine": self.combine,
            "seed": self._seed,
            "classes": self.classes_.tolist(),
            "n_columns": self.n_features_in_,
            "columns": self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None,
            "scaler": self._scaler.to_state(),
            "members": [member.to_state() for member in self.members_],
            "sharpness": self._sharpness,
            "competence": self.competence_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(len(state["members"]), combine=state["combine"], preset=state["preset"])
        model.classes_, model.n_features_in_ = np.array(state["classes"]), state["n_columns"]
        if state["columns"] is not None:
            model.feature_names_in_ = np.array(state["columns"], dtype=object)
        model.members_ = [Network.from_state(member) for member in state["members"]]
        model._seed, model._scaler = state["seed"], Scaler.from_state(state["scaler"])
        model._sharpness, model.competence_ = state["sharpness"], state["competence"]
        model._select(np.concatenate([member.inputs for member in model.members_]))
        return model

    def _choose_members(self, engine: Engine, search: Search) -> list[ed2.Candidate]:
        chosen = search.archive.choice().structure
        evolved = sorted(
            search.scores, key=lambda each: search.archive.merit_of(each, search.scores[each]), reverse=True
        )
        if self.max_features:
            # Otherwise the first member could spend the budget on columns that no other network has.
            evolved = [each for each in evolved if len({*each.inputs, *chosen.inputs}) <= self.max_features]
        structures = evolved[: max(_AUDITIONED, 2 * self.n_members)]
        if not engine.settings.evolve_weights and engine.settings.neuron_share:
            structures += engine.search_hidden_layers(chosen).scores
        trainer, weighted = search.judge.trainer, self.combine == "weighted"
        candidates = engine.workers.map(lambda each: ed2.audition(each, trainer), dict.fromkeys(structures))
        return ed2.choose_members(candidates, engine.sample, self.n_members, self.max_features, weighted)

    def _train(
        self,
        structures: list[Structure],
        table: np.ndarray,
        classes: np.ndarray,
        importance: np.ndarray | None,
        workers: Workers,
    ) -> None:
        """Train the members on every row, not only on those that the search saw."""
        self._select(np.concatenate([structure.inputs for structure in structures]))
        columns = self.get_support(indices=True)
        values = table[:, columns]
        self._scaler = Scaler.fit(values, workers)
        sample = draw_sample(values, classes, None, self._scaler, self._seed, workers, None, importance)
        trainer = make_trainer(sample, self._settings(), self._seed)

        def train(structure: Structure) -> Network:
            return replace(trainer.train(structure.renumbered(columns)), inputs=structure.inputs)

        self.members_ = workers.map(train, structures)
