"""Nested JSON values and arrays in one safetensors file, so that loading never runs code."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from evofs.core.errors import EvofsError

State = dict[str, Any]
"""Dicts with text keys, lists, JSON scalars and numeric arrays. Tuples and text arrays return as lists."""

_ARRAY = "$array"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it is written whole."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_state(path: Path, state: State) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic) or value.dtype.kind not in "biuf":
            return value.tolist()
        arrays[str(len(arrays))] = np.asarray(value, order="C")
        return {_ARRAY: str(len(arrays) - 1)}

    text = json.dumps(state, default=set_aside)
    with atomically(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={"state": text}))


def read_state(path: Path) -> State:
    try:
        with safe_open(path, framework="numpy") as file:
            return json.loads(
                file.metadata()["state"],
                object_hook=lambda item: file.get_tensor(item[_ARRAY]) if _ARRAY in item else item,
            )
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise EvofsError(f"{path} is damaged, or evofs did not write it ({error}).") from error
