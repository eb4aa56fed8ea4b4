"""Score selection methods side by side, on the same folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evofs.core.tasks import Runner
from evofs.data.source import Source


def compare(
    source: Source,
    *,
    methods: Sequence[str] | None = None,
    classifiers: Sequence[str] | None = None,
    features: str | None = None,
    max_features: int | None = None,
    ensemble: int = 5,
    normalise: str | None = None,
    preset: str = "default",
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    device: str | None = None,
    runner: Runner | None = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    raise NotImplementedError
