"""What each member sees of a set of rows: named features, or spectrograms."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from filelock import FileLock

from evofs.acoustics.extraction import extract_features
from evofs.acoustics.recipes import needed_recipes
from evofs.core.cache import cache_folder
from evofs.core.errors import EvofsError, require
from evofs.core.storage import State
from evofs.core.tasks import Runner, silent
from evofs.core.wording import listed
from evofs.data.audio import AudioError, read_audio
from evofs.data.dataset import Dataset
from evofs.evaluation.normalise import scale_per_group
from evofs.nets.store import MEMORY_BYTES, allocate_images
from evofs.workflows.views import FeatureView

_BATCH_SAMPLES = 2**21
_SEGMENT = ["file", "start", "end"]


@dataclass(frozen=True)
class ImageView:
    """`settings` are those of a `nets.spectrogram.Spectrogram`, which only torch can build."""

    settings: State

    @classmethod
    def of(cls, spectrogram: Any) -> Self:
        return cls(asdict(spectrogram))

    def spectrogram(self) -> Any:
        require("torch", "deep")
        from evofs.nets.spectrogram import Spectrogram

        return Spectrogram(**self.settings)


View = FeatureView | ImageView


def save_view(view: View) -> State:
    return {"image": view.settings} if isinstance(view, ImageView) else {"features": view.to_state()}


def load_view(state: State) -> View:
    return ImageView(state["image"]) if "image" in state else FeatureView.from_state(state["features"])


@dataclass(frozen=True)
class Viewer:
    """Computes views. Every row gets one; where its audio fails, that is missing values or silence."""

    runner: Runner
    device: str | None
    scratch: Path
    failures: list[dict[str, str]] = field(default_factory=list)

    def views(self, views: dict[str, View], dataset: Dataset, role: str) -> dict[str, Any]:
        return {
            name: self._images(view, dataset.rows, role)
            if isinstance(view, ImageView)
            else self._table(view, dataset)
            for name, view in views.items()
        }

    def notes(self) -> list[str]:
        causes = dict.fromkeys(f"{Path(each['file']).name} ({each['reason']})" for each in self.failures)
        return [f"Some members got no input from parts of {listed(causes)}."] if causes else []

    def _table(self, view: FeatureView, dataset: Dataset) -> pd.DataFrame:
        table = self._extracted(view, dataset) if view.recipes else pd.DataFrame(dataset.features)
        if missing := [name for name in view.columns if name not in table]:
            raise EvofsError(f"The data lacks columns that the members need: {listed(missing)}.")
        table = table[list(view.columns)] if view.columns else table
        if view.per_speaker:
            return pd.DataFrame(scale_per_group(table, dataset.rows.get("group")), columns=table.columns)
        return table

    def _extracted(self, view: FeatureView, dataset: Dataset) -> pd.DataFrame:
        numbered = Dataset(dataset.rows.filter(_SEGMENT).assign(number=dataset.rows.index))
        recipes = needed_recipes(view.recipes, view.columns or None)
        found = extract_features(numbered, recipes, self.runner, device=self.device)
        self.failures.extend(found.skipped)
        table = pd.DataFrame(found.features).set_axis(found.rows["number"].to_numpy())
        return table.reindex(dataset.rows.index)

    def _images(self, view: ImageView, rows: pd.DataFrame, role: str) -> np.ndarray:
        """Workers' results pass through memory, so a large set is computed in rounds."""
        spectrogram, segments = view.spectrogram(), rows.reindex(columns=_SEGMENT).to_numpy().tolist()
        images = allocate_images((len(rows), *spectrogram.shape), self.scratch)
        size = max(1, _BATCH_SAMPLES // spectrogram.samples)
        per_round = size * max(self.runner.jobs, MEMORY_BYTES // (8 * size * prod(spectrogram.shape)))
        quiet, stage = replace(self.runner, progress=silent), f"Spectrograms of {role} clips"
        for first in range(0, len(rows), per_round):
            self.runner.progress(stage, first, len(rows))
            starts = range(first, min(first + per_round, len(rows)), size)
            tasks = {str(start): segments[start : start + size] for start in starts}
            for start, done in quiet.map(stage, _batch_of_images, tasks, view).items():
                images[int(start) : int(start) + size] = done["images"]
                self.failures.extend(done["failures"])
        self.runner.progress(stage, len(rows), len(rows))
        return images


@contextmanager
def viewing(runner: Runner, device: str | None) -> Iterator[Viewer]:
    """Mapped spectrograms lie under the cache, since the temporary folder is often in memory itself."""
    home = cache_folder() / "spectrograms"
    home.mkdir(parents=True, exist_ok=True)
    scratch = home / uuid.uuid4().hex
    try:
        with FileLock(scratch.with_suffix(".lock")):
            scratch.mkdir()
            _remove_abandoned(home)
            yield Viewer(runner, device, scratch)
    finally:
        _remove_abandoned(home)


def _remove_abandoned(home: Path) -> None:
    """A folder whose lock is free belongs to a run that has ended, or was killed."""
    for folder in home.glob("*/"):
        with suppress(OSError):  # filelock's Timeout is one
            with FileLock(folder.with_suffix(".lock"), blocking=False):
                shutil.rmtree(folder)
            folder.with_suffix(".lock").unlink()


def _batch_of_images(view: ImageView, segments: Sequence[Sequence[Any]]) -> State:
    from evofs.nets.hardware import limited_threads

    spectrogram, waves, failures = view.spectrogram(), [], []
    for file, start, end in segments:
        try:
            waves.append(read_audio(file, spectrogram.rate, start, end))
        except AudioError as error:
            waves.append(np.zeros(1, np.float32))
            failures.append({"file": file, "reason": error.reason})
    with limited_threads(1):
        return {"images": spectrogram(waves), "failures": failures}
