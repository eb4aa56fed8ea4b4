"""What a run was started with, in a form that can name whatever has changed since."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from evofs.data.dataset import Dataset


def fingerprint(dataset: Dataset) -> dict[str, Any]:
    """Digest each part of a dataset under a name that a message can use."""
    parts: dict[str, Any] = {"number of rows": len(dataset.rows)}
    for name, column in dataset.rows.items():
        # A clip is known by its content, so that a corpus may move between a run and its resume.
        if name != "file" or "digest" not in dataset.rows:
            parts["content" if name == "digest" else f"{name} column"] = _digest(column.to_csv(index=False))
    if dataset.features is not None:
        parts["feature names"] = _digest(repr(list(dataset.features.columns)))
        parts["feature values"] = _digest_values(dataset.features)
    return parts


def changed(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterable[str]:
    """The keys whose values differ."""
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _digest_values(features: pd.DataFrame) -> str:
    digest = sha256()
    for column in features.to_numpy().T:
        # NaN has many bit patterns, and they all mean the same here.
        digest.update(np.where(np.isnan(column), np.nan, column).astype("<f8").tobytes())
    return digest.hexdigest()[:16]
