"""The model that `spel` saves: the ensemble, and how to make each member's view of new data."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.data.source import Source
from evofs.spel.classifier import SPELClassifier
from evofs.spel.detection import correct_priors
from evofs.spel.views import is_table
from evofs.workflows.extract import load_table
from evofs.workflows.predictions import Predictions, prediction_table
from evofs.workflows.spel.sources import read_rows
from evofs.workflows.spel.views import View, load_view, save_view, viewing
from evofs.workflows.spel.windows import DETECTED, raven_table, recording_maxima, recordings, sliding_windows
from evofs.workflows.views import FeatureView

# Starting a worker takes as long as a net does on this many clips.
_WORTH_WORKERS = 2000


@dataclass(frozen=True)
class Detector:
    """What a multi-label model adds: its window, the prior correction, and the top of a detection's box."""

    seconds: float
    offsets: np.ndarray
    top_hertz: float


@dataclass(frozen=True)
class SpelModel:
    ensemble: SPELClassifier
    classes: list[str]
    views: dict[str, View]
    detector: Detector | None = None

    def predict(self, source: Source, runner: Runner, device: str | None = None) -> Predictions:
        dataset = self._read(source, runner, device)
        with viewing(runner, device) as viewer:
            views = {
                # Columns that no member reads were not computed, and stand in as missing.
                name: view.reindex(columns=self.ensemble.columns_[name]) if is_table(view) else view
                for name, view in viewer.views(self.views, dataset, "new").items()
            }
            heavy = len(dataset.rows) > _WORTH_WORKERS and not all(map(is_table, views.values()))
            probabilities = self.ensemble.predict_proba(views, device, runner if heavy else Runner())
        made = self.predictions(dataset.rows, probabilities)
        return replace(made, notes=[*dataset.notes, *viewer.notes()], skipped=dataset.skipped)

    def predictions(self, rows: pd.DataFrame, probabilities: np.ndarray) -> Predictions:
        """A row for each clip, or for each recording whose sliding windows are `rows`."""
        if not self.detector:
            return Predictions(prediction_table(rows, self.classes, probabilities))
        corrected = correct_priors(probabilities, self.detector.offsets)
        table = prediction_table(recordings(rows), self.classes, recording_maxima(rows, corrected), DETECTED)
        return Predictions(
            table, detections=raven_table(rows, corrected, self.classes, self.detector.top_hertz)
        )

    def to_state(self) -> State:
        return {
            "ensemble": self.ensemble.to_state(),
            "classes": self.classes,
            "views": {name: save_view(view) for name, view in self.views.items()},
            "detector": self.detector and asdict(self.detector),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        views = {name: load_view(view) for name, view in state["views"].items()}
        detector = Detector(**state["detector"]) if state["detector"] else None
        return cls(SPELClassifier.from_state(state["ensemble"]), state["classes"], views, detector)

    def _read(self, source: Source, runner: Runner, device: str | None) -> Dataset:
        tables = [view for view in self.views.values() if isinstance(view, FeatureView) and not view.recipes]
        if tables:
            columns = list(dict.fromkeys(name for view in tables for name in view.columns))
            return load_table(source, None, runner, labelled=False, device=device, columns=columns)[0]
        dataset = read_rows(source, runner, "detection" if self.detector else "classification", audio=True)
        if dataset.features is not None:
            raise EvofsError(f"This model was trained on audio, and {source} is a table of features.")
        return (
            replace(dataset, rows=sliding_windows(dataset.rows, self.detector.seconds))
            if self.detector
            else dataset
        )
