"""Trained networks that decide together. Opening one loads neither scikit-learn nor numba."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evofs.core.storage import State
from evofs.selection.networks import Network
from evofs.selection.scaling import Scaler

COMBINATIONS = ("weighted", "mean", "vote")


@dataclass(frozen=True)
class Ensemble:
    """All that predicting and further training need. `scaler` covers the `inputs` alone."""

    members: list[Network]
    scaler: Scaler
    sharpness: np.ndarray
    competence: np.ndarray
    combine: str
    classes: list[Any]
    n_columns: int
    columns: list[str] | None
    preset: str
    seed: int

    @property
    def inputs(self) -> np.ndarray:
        return np.unique(np.concatenate([member.inputs for member in self.members]))

    def probabilities(self, table: np.ndarray) -> np.ndarray:
        inputs = self.inputs
        values = self.scaler.transform(table[:, inputs])
        each = [
            member.probabilities(values[:, np.searchsorted(inputs, member.inputs)], sharpness)
            for member, sharpness in zip(self.members, self.sharpness, strict=True)
        ]
        return combine(np.array(each), self.competence, self.combine)

    def reduced(self) -> Self:
        """The same ensemble for a table that has only its inputs."""
        inputs = self.inputs
        return replace(
            self,
            members=[member.renumbered(inputs) for member in self.members],
            n_columns=len(inputs),
            columns=self.columns and [self.columns[place] for place in inputs],
        )

    def to_state(self) -> State:
        members = [member.to_state() for member in self.members]
        return vars(self) | {"members": members, "scaler": self.scaler.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        members = [Network.from_state(member) for member in state["members"]]
        parts: State = {"members": members, "scaler": Scaler.from_state(state["scaler"])}
        return cls(**state | parts)


def combine(probabilities: np.ndarray, competence: np.ndarray, rule: str) -> np.ndarray:
    """Merge the members' probabilities, which are stacked along the first axis."""
    weighted = np.average(probabilities, axis=0, weights=competence)
    if rule == "vote":
        votes = np.eye(probabilities.shape[2])[probabilities.argmax(axis=2)].mean(axis=0)
        # Far less than one vote, so the probabilities only break ties.
        return votes + 1e-6 * (weighted - votes)
    return weighted if rule == "weighted" else probabilities.mean(axis=0)
