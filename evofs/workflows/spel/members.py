"""From `--member KIND[:SET]` and `--selection RUN` to estimators, and the views that they need."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from evofs.acoustics.recipes import load_recipes
from evofs.core.errors import EvofsError, require, unknown
from evofs.core.wording import counted
from evofs.selection.classifier import MCGPEnsembleClassifier
from evofs.spel.learners import Trained
from evofs.workflows.model import load_model
from evofs.workflows.run_record import read_record
from evofs.workflows.runs import RECORD_FILE
from evofs.workflows.select_model import SelectModel
from evofs.workflows.spel.audio import needed_rate, usual_seconds
from evofs.workflows.spel.parts import Parts
from evofs.workflows.spel.settings import ON_FEATURES, Settings
from evofs.workflows.spel.views import ImageView, View
from evofs.workflows.views import FeatureView

_IMAGES = ("mel", "mel256", "stft")
_FOR_TABLES = ("mcgp", "linear")
_FOR_CLIPS = ("mcgp:egemaps", "linear:compare", "cnn", "cnn")
_FOR_DETECTION = ("cnn", "cnn")


def check_members(specs: tuple[str, ...], device: str | None) -> None:
    """Refuse a misspelt net or device before any audio is read."""
    for kind, _, view in (spec.partition(":") for spec in specs):
        if kind in ON_FEATURES:
            continue
        require("torch", "deep")
        from evofs.nets.architectures import check_architecture
        from evofs.nets.hardware import choose_device

        check_architecture(kind, others=list(ON_FEATURES))
        choose_device(device)
        if view and view not in _IMAGES:
            raise unknown("kind of spectrogram", view, _IMAGES)


@dataclass
class Roster:
    """Gathers the members of one run."""

    parts: Parts
    settings: Settings
    device: str | None
    members: list[tuple[str, Any, str]] = field(default_factory=list)
    views: dict[str, View] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fill(self) -> "Roster":
        if self.settings.selection:
            self._add_selection(Path(self.settings.selection))
        specs = self.settings.members or self._default_specs()
        total, seen = Counter(specs), Counter[str]()
        for spec in specs:
            seen[spec] += 1
            kind, _, view = spec.partition(":")
            learner, view = (self._on_features if kind in ON_FEATURES else self._net)(kind, view)
            self.members.append((spec if total[spec] == 1 else f"{spec} #{seen[spec]}", learner, view))
        return self

    @property
    def _is_audio(self) -> bool:
        return self.parts.train.features is None

    def _default_specs(self) -> tuple[str, ...]:
        if not self._is_audio:
            specs: tuple[str, ...] = _FOR_TABLES
        elif self.settings.preset == "paper":
            specs = self.settings.nearest_experiment.members
        else:
            specs = _FOR_DETECTION if self.settings.task == "detection" else _FOR_CLIPS
        return tuple(spec for spec in specs if not (self.settings.selection and spec.startswith("mcgp")))

    def _on_features(self, kind: str, features: str) -> tuple[Any, str]:
        if features and not self._is_audio:
            raise EvofsError(f"{kind}:{features} needs audio, and this is a table. Use plain {kind}.")
        features = features or ("egemaps" if self._is_audio else "")
        recipes = load_recipes(features) if features else []
        self.views[features or "table"] = FeatureView((), recipes, bool(self.settings.normalise))
        return ON_FEATURES[kind](), features or "table"

    def _net(self, architecture: str, image: str) -> tuple[Any, str]:
        if not self._is_audio:
            raise EvofsError(f"{architecture} needs audio, and this is a table. Use mcgp or linear members.")
        require("torch", "deep")
        from evofs.nets.classifier import SpectrogramClassifier

        # A timm name with a tag, such as resnet18.a1_in1k, names a set of weights.
        chosen: dict[str, Any] = {"pretrained": "." in architecture, "device": self.device}
        chosen["activation"] = "ada" if architecture == "resnet18" else None
        published = self.settings.preset == "paper" and architecture != "cnn"
        if published:
            chosen |= {"preset": "paper", **self.settings.nearest_experiment.net}
        chosen["epochs"] = self.settings.epochs or chosen.get("epochs")
        image = image or ("mel256" if published else "mel")
        self.views[image] = self._image_view(image)
        return SpectrogramClassifier(architecture, **chosen), image

    def _image_view(self, image: str) -> ImageView:
        from evofs.nets.spectrogram import Spectrogram

        rate, seconds = self._sound["rate"], self._sound["seconds"]
        if image == "mel":
            return ImageView.of(Spectrogram.compact(rate, seconds))
        if image == "stft":
            return ImageView.of(Spectrogram(rate, seconds, mels=None))
        return ImageView.of(Spectrogram(rate, seconds, frames=self._sound.get("frames", 512)))

    @cached_property
    def _sound(self) -> dict[str, Any]:
        if experiment := self.settings.experiment:
            return experiment.image | {"seconds": self.settings.window}
        # Bands that only one of the two settings has would tell them apart, and nothing else.
        rate = min(needed_rate(part.rows) for part in (self.parts.train, self.parts.pool) if len(part.rows))
        seconds = self.settings.window or usual_seconds(self.parts.train.rows)
        longer = "; longer clips give their middle" * (self.settings.task != "detection")
        self.notes.append(f"Spectrograms cover {seconds:g} s at {rate / 1000:g} kHz{longer}.")
        return {"rate": rate, "seconds": seconds}

    def _add_selection(self, run: Path) -> None:
        model = load_model(run)
        if not isinstance(earlier := model.predictor, SelectModel):
            raise EvofsError(f"--selection needs a run of select, and {run} is not one.")
        if self._is_audio and not earlier.view.recipes:
            raise EvofsError(
                f"{run} chose columns of a table, and does not know how to compute them from audio."
            )
        view = replace(earlier.view, recipes=earlier.view.recipes if self._is_audio else ())
        held_out = pd.concat([self.parts.validation.rows, self.parts.pool.rows, self.parts.test.rows])
        learner: Any
        if seen := _count_seen(held_out, model.fitted_on):
            learner, view = _same_search(run), replace(view, columns=())
            self.notes.append(
                f"{run} had seen the content or the speaker of {counted(seen, 'held-out row')}, "
                "so its selection was redone on the training part alone."
            )
        else:
            named = earlier.ensemble.to_state() | {"columns": list(view.columns)}
            learner = Trained(MCGPEnsembleClassifier.from_state(named))
            self.notes.append(
                f"The networks and {counted(len(view.columns), 'feature')} of {run} are a member."
            )
        self.views["selection"] = view
        self.members.append(("selection", learner, "selection"))


def _count_seen(rows: pd.DataFrame, fitted_on: pd.DataFrame) -> int:
    shared = [name for name in ("digest", "group", "file", "id") if name in rows and name in fitted_on]
    return int(rows[shared].isin({name: set(fitted_on[name].dropna()) for name in shared}).any(axis=1).sum())


def _same_search(run: Path) -> MCGPEnsembleClassifier:
    record = (run if run.is_dir() else run.parent) / RECORD_FILE
    if not record.is_file():
        raise EvofsError(f"The selection of {run} must be redone, which needs its whole run folder.")
    asked = read_record(record)["settings"]
    return MCGPEnsembleClassifier(
        asked["ensemble"], asked["max_features"], keep=asked["keep"] or None, preset=asked["preset"]
    )
