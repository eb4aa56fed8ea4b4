"""One run of `spel` from its parts onwards: views, the fit, and what the run leaves behind."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.evaluation.normalise import check_scalable
from evofs.evaluation.units import independent_units
from evofs.spel.classifier import SPELClassifier
from evofs.spel.detection import estimate_priors, prior_offsets
from evofs.workflows.model import Model
from evofs.workflows.runs import Outcome
from evofs.workflows.spel.audio import needed_rate
from evofs.workflows.spel.members import Roster
from evofs.workflows.spel.model import Detector, SpelModel
from evofs.workflows.spel.parts import Parts
from evofs.workflows.spel.result import (
    msc_submission,
    pacing_notes,
    pseudo_label_table,
    rcsad_submission,
    summarise,
)
from evofs.workflows.spel.scores import ClipJudge, Judge, RecordingJudge
from evofs.workflows.spel.settings import Settings
from evofs.workflows.spel.tasks import (
    Classification,
    Detection,
    check_negatives,
    class_names,
    given_priors,
    one_sided_classes,
)
from evofs.workflows.spel.views import View, Viewer
from evofs.workflows.views import FeatureView


@dataclass(frozen=True)
class Seen:
    """A part as the members see it: its clips or windows, their views, and labels if it trains."""

    rows: pd.DataFrame
    views: dict[str, Any]
    y: np.ndarray | None = None

    @property
    def groups(self) -> np.ndarray | None:
        units = independent_units(self.rows)
        return units if units.max() + 1 < len(units) else None


class Session:
    def __init__(self, parts: Parts, settings: Settings, viewer: Viewer) -> None:
        self.parts, self.settings, self.viewer = parts, settings, viewer
        self.classes = class_names(parts.train)
        self.detects = settings.task == "detection"
        self.task = Detection(self.classes, settings) if self.detects else Classification(self.classes)
        self.priors = given_priors(settings, self.classes)
        if settings.normalise:
            check_scalable(parts.train.rows["label"], parts.train.rows.get("group"))
        self.roster = Roster(parts, settings, viewer.device).fill()

    def run(self, runner: Runner) -> Outcome:
        train = self._examples(self.parts.train, "training")
        assert train and train.y is not None
        validation = self._examples(self.parts.validation, "validation")
        pool = self._inputs(self.parts.pool, "pool")
        # With no test part, it is the pool that the user wants labelled.
        test = self._inputs(self.parts.test, "test") or pool
        ensemble = self._fit(train, validation, pool, test, runner)
        model = SpelModel(
            ensemble, self.classes, self._narrowed_views(ensemble), self._detector(ensemble, train, pool)
        )
        result = self._result(model, test)
        fitted_on = pd.concat([self.parts.train.rows, self.parts.validation.rows, self.parts.pool.rows])
        return Outcome(result, self._tables(model, pool, test), Model(model, fitted_on))

    def _examples(self, part: Dataset, role: str) -> Seen | None:
        if not len(part.rows):
            return None
        dataset, y = self.task.examples(part)
        if self.detects and role == "training":
            check_negatives(y, self.classes)
        usable = (y == 1).any() if self.detects else len(y)
        return Seen(dataset.rows, self.viewer.views(self.roster.views, dataset, role), y) if usable else None

    def _inputs(self, part: Dataset, role: str) -> Seen | None:
        if not len(part.rows):
            return None
        dataset = self.task.inputs(part)
        return Seen(dataset.rows, self.viewer.views(self.roster.views, dataset, role))

    def _fit(
        self, train: Seen, validation: Seen | None, pool: Seen | None, test: Seen | None, runner: Runner
    ) -> SPELClassifier:
        settings = self.settings
        ensemble = SPELClassifier(
            self.roster.members,
            preset=settings.preset,
            step_size=settings.step_size,
            n_steps=settings.steps,
            pool_shares=None if self.detects or self.priors is None else self.priors.tolist(),
            random_state=settings.seed,
        )
        return ensemble.fit(
            train.views,
            np.asarray(train.y),
            train.groups,
            unlabelled=pool and pool.views,
            unlabelled_groups=pool.groups if pool else None,
            validation=(validation.views, np.asarray(validation.y)) if validation else None,
            watched=test and test.views,
            runner=runner,
        )

    def _narrowed_views(self, ensemble: SPELClassifier) -> dict[str, View]:
        return {
            name: replace(view, columns=ensemble.used_columns(name))
            if isinstance(view, FeatureView)
            else view
            for name, view in self.roster.views.items()
        }

    def _detector(self, ensemble: SPELClassifier, train: Seen, pool: Seen | None) -> Detector | None:
        if not self.detects:
            return None
        training, target = np.nanmean(np.asarray(train.y), axis=0), self.priors
        if self.settings.prior == "pool" and pool:
            target = estimate_priors(
                ensemble.predict_proba(pool.views, self.viewer.device, self.viewer.runner), training
            )
        offsets = prior_offsets(training, training if target is None else target)
        return Detector(float(self.settings.window or 0), offsets, needed_rate(train.rows) / 2)

    def _judge(self, model: SpelModel, test: Seen | None) -> Judge | None:
        if not test or not len(self.parts.test.rows):
            return None
        if model.detector:
            return RecordingJudge.of(self.parts.test.rows, test.rows, self.classes, model.detector.offsets)
        return ClipJudge.of(test.rows, self.classes)

    def _scales_speakers(self) -> bool:
        """An earlier selection brings its own scaling, whatever this run's settings say."""
        return any(isinstance(view, FeatureView) and view.per_speaker for view in self.roster.views.values())

    def _result(self, model: SpelModel, test: Seen | None) -> State:
        parts, settings, judge = self.parts, self.settings, self._judge(model, test)
        notes = [
            *parts.notes,
            *one_sided_classes(parts.test.rows, self.classes),
            *self.roster.notes,
            *self.viewer.notes(),
            *pacing_notes(model.ensemble, self.classes),
            *_scoring_notes(model, judge, settings),
        ]
        return {
            "command": "spel",
            "task": settings.task,
            "preset": settings.preset,
            "seed": settings.seed,
            "protocol": parts.protocol + "; features scaled per speaker" * self._scales_speakers(),
            "classes": self.classes,
            "parts": {
                role: _size(getattr(parts, role).rows) for role in ("train", "validation", "pool", "test")
            },
            **summarise(model.ensemble, self.classes, judge, settings.seed),
            "notes": notes,
        }

    def _tables(self, model: SpelModel, pool: Seen | None, test: Seen | None) -> dict[str, pd.DataFrame]:
        ensemble, tables = model.ensemble, {}
        if pool:
            tables["pseudo_labels.csv"] = pseudo_label_table(ensemble, pool.rows, self.classes)
        if test:
            made = model.predictions(test.rows, ensemble.watched_["after"])
            tables["predictions.csv"] = made.table
            if made.detections is not None:
                tables["detections.txt"] = made.detections
            if self.settings.corpus == "rcsad":
                tables["submission.csv"] = rcsad_submission(made.table)
        if entry := self._inputs(self.parts.submitted, "submitted"):
            probabilities = ensemble.predict_proba(entry.views, self.viewer.device, self.viewer.runner)
            tables["submission.csv"] = msc_submission(model.predictions(entry.rows, probabilities).table)
        return tables


def _size(rows: pd.DataFrame) -> State:
    return {"rows": len(rows), "groups": rows["group"].nunique() if "group" in rows else None}


def _scoring_notes(model: SpelModel, judge: Judge | None, settings: Settings) -> list[str]:
    if judge is None:
        return ["There are no labelled test clips, so nothing is scored. --test SOURCE gives some."]
    if not isinstance(judge, RecordingJudge):
        return []
    notes = ["WLRAP counts unmarked species as absent, so it may be too low."] * (
        not settings.fully_annotated
    )
    if judge.offsets.any():
        final = model.ensemble.watched_["after"]
        bare = replace(judge, offsets=0 * judge.offsets).score(final)["wlrap"]
        notes.append(f"Every score has the prior correction. Without it, the final WLRAP is {bare:.3f}.")
    return notes
