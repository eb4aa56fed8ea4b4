"""The model that `select` saves: an evolved ensemble and the columns it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.selection.ensemble import Ensemble
from evofs.workflows.predictions import Predictions, prediction_table
from evofs.workflows.views import FeatureView


@dataclass(frozen=True)
class SelectModel:
    """`ensemble` takes the view's columns as an array. `classes` names the columns of its probabilities."""

    ensemble: Ensemble
    classes: Sequence[str]
    view: FeatureView

    def predict(self, source: Source, runner: Runner, device: str | None = None) -> Predictions:
        seen = self.view.read(source, runner, device)
        probabilities = self.ensemble.probabilities(np.asarray(seen.features))
        return Predictions(prediction_table(seen.rows, self.classes, probabilities), seen.notes, seen.skipped)

    def to_state(self) -> State:
        return {
            "ensemble": self.ensemble.to_state(),
            "classes": list(self.classes),
            "view": self.view.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        ensemble = Ensemble.from_state(state["ensemble"])
        return cls(ensemble, state["classes"], FeatureView.from_state(state["view"]))
