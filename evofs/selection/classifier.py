"""MCGPEnsembleClassifier: evolved networks as one scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from evofs.core.errors import EvofsError, unknown
from evofs.core.storage import State
from evofs.selection import ed2
from evofs.selection.base import check_count
from evofs.selection.ensemble import COMBINATIONS, Ensemble
from evofs.selection.evolving import EvolvingEstimator
from evofs.selection.networks import Network
from evofs.selection.sample import draw_sample
from evofs.selection.scaling import Scaler
from evofs.selection.selector import MCGPSelector
from evofs.selection.settings import Settings
from evofs.selection.training import make_trainer
from evofs.selection.trees import Structure
from evofs.selection.workers import Workers, start_workers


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
        if self.combine not in COMBINATIONS:
            raise unknown("way to combine members", self.combine, COMBINATIONS)
        table, labels, classes = self._read_examples(X, y)
        self.selector_ = self._selector_for(labels)
        with start_workers(self.n_jobs) as workers:
            engine, result = self.selector_._evolve(table, classes, groups, workers)
            chosen = ed2.assemble(engine, result, self.n_members, self.combine == "weighted")
            structures = [member.structure for member in chosen]
            trained = self._trained(structures, table, classes, None, engine.seed, workers)
        return self._adopt(
            Ensemble(
                *trained,
                sharpness=np.array([member.sharpness for member in chosen]),
                competence=np.array([member.competence for member in chosen]),
                combine=self.combine,
                classes=labels.tolist(),
                n_columns=self.n_features_in_,
                columns=self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None,
                preset="paper" if engine.settings.evolve_weights else "default",
                seed=engine.seed,
            ),
            labels,
        )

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
        importance = None if sample_weight is None else _checked_weights(sample_weight, classes)
        structures, seed = [member.structure for member in self.members_], self._ensemble.seed
        with start_workers(self.n_jobs) as workers:
            members, scaler = self._trained(structures, table, classes, importance, seed, workers)
        retrained = replace(self._ensemble, members=members, scaler=scaler, classes=labels.tolist())
        return self._adopt(retrained, labels)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        table = self._read_table(X)
        return self._ensemble.probabilities(table)

    def reduced(self) -> Self:
        """A copy that takes only the selected columns."""
        check_is_fitted(self)
        return clone(self).set_params(keep=None)._adopt(self._ensemble.reduced(), self.classes_)

    def to_state(self) -> State:
        """What predicting and `continue_fit` need. The search and its front are left out."""
        check_is_fitted(self)
        return self._ensemble.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        ensemble = Ensemble.from_state(state)
        model = cls(len(ensemble.members), combine=ensemble.combine, preset=ensemble.preset)
        return model._adopt(ensemble, np.array(ensemble.classes))

    def _adopt(self, ensemble: Ensemble, labels: np.ndarray) -> Self:
        self._ensemble, self.classes_, self.n_features_in_ = ensemble, labels, ensemble.n_columns
        self.members_, self.competence_ = ensemble.members, ensemble.competence
        if ensemble.columns is not None:
            self.feature_names_in_ = np.array(ensemble.columns, dtype=object)
        self._select(ensemble.inputs)
        return self

    def _selector_for(self, labels: np.ndarray) -> MCGPSelector:
        """A selector with these parameters, as it is once it has read the same table."""
        selector = MCGPSelector(**{name: getattr(self, name) for name in MCGPSelector().get_params()})
        selector.classes_, selector.n_features_in_ = labels, self.n_features_in_
        if hasattr(self, "feature_names_in_"):
            selector.feature_names_in_ = self.feature_names_in_
        return selector

    def _trained(
        self,
        structures: list[Structure],
        table: np.ndarray,
        classes: np.ndarray,
        importance: np.ndarray | None,
        seed: int,
        workers: Workers,
    ) -> tuple[list[Network], Scaler]:
        """Train the members on every row, not only on those that the search saw."""
        columns = np.unique(np.concatenate([structure.inputs for structure in structures]))
        values = table[:, columns]
        scaler = Scaler.fit(values, workers)
        sample = draw_sample(values, classes, None, scaler, seed, workers, None, importance)
        trainer = make_trainer(sample, self._settings(), seed)

        def train(structure: Structure) -> Network:
            return replace(trainer.train(structure.renumbered(columns)), inputs=structure.inputs)

        return workers.map(train, structures), scaler


def _checked_weights(sample_weight: ArrayLike, classes: np.ndarray) -> np.ndarray:
    weights = np.asarray(sample_weight, dtype=float)
    check_consistent_length(classes, weights)
    if not (np.isfinite(weights).all() and weights.min() >= 0 < weights.sum()):
        raise EvofsError("sample_weight must be finite, never negative, and not all 0.")
    return weights
