"""What a run was started with, and whatever has changed since."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evofs.core.storage import State, check_format, damaged, plain, read_json
from evofs.data.dataset import Dataset

FORMAT = 1
_LIBRARIES = (
    "evofs numpy scipy scikit-learn pandas numba deap pymoo opensmile praat-parselmouth av soxr torch timm "
    "transformers"
)
_PARTS = {"command": str, "settings": dict, "versions": dict, "data": dict, "tables": list}


def new_record(command: str, settings: State) -> State:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES.split():
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    started = {"command": command, "settings": plain(settings), "versions": versions}
    return {"format": FORMAT, **started, "data": {}, "tables": []}


def read_record(path: Path) -> State:
    record = read_json(path)
    check_format(record, FORMAT, path)
    for part, kind in _PARTS.items():
        if not isinstance(record.get(part), kind):
            raise damaged(path, f"it has no {part}")
    return record


def setting_changes(before: State, now: State) -> list[str]:
    if before["command"] != now["command"]:
        return [f"it is a run of {before['command']}, not of {now['command']}"]
    return _described(before["settings"], now["settings"])


def version_changes(before: State, now: State) -> list[str]:
    return _described(before["versions"], now["versions"])


def data_changes(before: State, now: State) -> list[str]:
    was, is_now = before["data"], now["data"]
    return [
        f"the {name} differs in its {', '.join(_changed(was.get(name, {}), is_now.get(name, {})))}"
        for name in _changed(was, is_now)
    ]


def fingerprint(dataset: Dataset) -> dict[str, Any]:
    """Digest each part of a dataset, under a name that a message can use."""
    parts: dict[str, Any] = {"number of rows": len(dataset.rows)}
    for name, column in dataset.rows.items():
        # A clip is known by its content, so that a corpus may move between a run and its resume.
        if name != "file" or "digest" not in dataset.rows:
            parts["content" if name == "digest" else f"{name} column"] = _digest(column.to_csv(index=False))
    if dataset.features is not None:
        parts["feature names"] = _digest(repr(list(dataset.features.columns)))
        parts["feature values"] = _digest_values(dataset.features)
    return parts


def _changed(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]


def _described(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} was {_shown(before.get(key))} and is now {_shown(now.get(key))}"
        for key in _changed(before, now)
    ]


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _digest_values(features: pd.DataFrame) -> str:
    digest = sha256()
    for column in features.to_numpy().T:
        # NaN has many bit patterns, and they all mean the same here.
        digest.update(np.where(np.isnan(column), np.nan, column).astype("<f8").tobytes())
    return digest.hexdigest()[:16]
