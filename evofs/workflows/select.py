"""The main job: choose features, score that procedure on held-out data, and save its model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evofs.core.tasks import Runner
from evofs.data.source import Source


def select(
    source: Source,
    *,
    features: str | None = None,
    max_features: int | None = None,
    keep: Sequence[str] = (),
    ensemble: int = 5,
    normalise: str | None = None,
    preset: str = "default",
    time_budget: float | None = None,
    folds: int | None = None,
    seed: int = 0,
    device: str | None = None,
    runner: Runner | None = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    raise NotImplementedError
