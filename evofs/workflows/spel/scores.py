"""Scoring predictions on the test part. This is the only place that its labels reach."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.metrics import confusion_matrix

from evofs.core.metrics import accuracy, uar
from evofs.core.storage import State
from evofs.evaluation.statistics import score_intervals
from evofs.evaluation.units import independent_units
from evofs.spel.detection import correct_priors, label_precisions, wlrap
from evofs.workflows.spel.tasks import class_codes
from evofs.workflows.spel.windows import recording_maxima, recordings


@dataclass(frozen=True)
class ClipJudge:
    """`scored` marks the test rows that have a label which training also has."""

    scored: np.ndarray
    truth: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, test: pd.DataFrame, classes: list[str]) -> Self | None:
        codes = class_codes(test, classes)
        scored = codes >= 0
        return cls(scored, codes[scored], independent_units(test)[scored]) if scored.any() else None

    def score(self, probabilities: np.ndarray) -> State:
        predicted = self._predicted(probabilities)
        return {"uar": uar(self.truth, predicted), "accuracy": accuracy(self.truth, predicted)}

    def intervals(self, probabilities: np.ndarray, seed: int) -> State:
        found = score_intervals(self.truth, self._predicted(probabilities), self.units, seed)
        return {name: found[name] for name in ("uar_interval", "accuracy_interval")}

    def is_right(self, probabilities: np.ndarray) -> np.ndarray:
        return self._predicted(probabilities) == self.truth

    def confusion(self, probabilities: np.ndarray) -> np.ndarray | None:
        return confusion_matrix(
            self.truth, self._predicted(probabilities), labels=range(probabilities.shape[1])
        )

    def _predicted(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[self.scored].argmax(axis=1)


@dataclass(frozen=True)
class RecordingJudge:
    """`truth` is recordings × classes. A recording is right when its true classes outrank all others."""

    windows: pd.DataFrame
    truth: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(
        cls, test: pd.DataFrame, windows: pd.DataFrame, classes: list[str], offsets: np.ndarray
    ) -> Self | None:
        files, codes = pd.Index(recordings(windows)["file"]), class_codes(test, classes)
        marked = (codes >= 0) & np.asarray(test.get("present", True))
        truth = np.zeros((len(files), len(classes)), bool)
        truth[files.get_indexer(test["file"][marked]), codes[marked]] = True
        return cls(windows, truth, offsets) if truth.any() else None

    def score(self, probabilities: np.ndarray) -> State:
        return {"wlrap": wlrap(self.truth, self._maxima(probabilities))}

    def intervals(self, probabilities: np.ndarray, seed: int) -> State:
        each = {
            "precision": label_precisions(self.truth, self._maxima(probabilities)),
            "count": self.truth.sum(axis=1),
        }
        sums = (
            pd.DataFrame(each).groupby(independent_units(recordings(self.windows))).sum().query("count > 0")
        )
        if len(sums) < 2:
            return {"wlrap_interval": [0.0, 1.0]}
        found = bootstrap(
            sums.to_numpy(float).T,
            lambda precision, count, axis: precision.sum(axis) / count.sum(axis),
            paired=True,
            n_resamples=2000,
            method="percentile",
            random_state=seed,
        )
        return {"wlrap_interval": list(found.confidence_interval)}

    def is_right(self, probabilities: np.ndarray) -> np.ndarray:
        return np.isclose(label_precisions(self.truth, self._maxima(probabilities)), self.truth.sum(axis=1))

    def confusion(self, probabilities: np.ndarray) -> np.ndarray | None:
        return None

    def _maxima(self, probabilities: np.ndarray) -> np.ndarray:
        return recording_maxima(self.windows, correct_priors(probabilities, self.offsets))


Judge = ClipJudge | RecordingJudge
