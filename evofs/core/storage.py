"""Files that are written whole or not at all, and whose loading never runs code."""

import json
import math
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from evofs.core.errors import EvofsError

State = dict[str, Any]
"""Dicts with text keys, lists, JSON scalars and numeric arrays. Tuples and text arrays return as lists."""

SCRATCH_PREFIX = ".evofs-partial-"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it is written whole."""
    scratch = path.with_name(f"{SCRATCH_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise EvofsError(f"{path} could not be written: {error.strerror or error}.") from error


def write_state(path: Path, state: State) -> None:
    """Save as one safetensors file: the arrays, the rest as JSON, and a checksum of both."""
    outline, arrays = _take_apart(state)
    text = json.dumps(outline)
    with atomically(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={"state": text, "sha256": _checksum(text, arrays)}))


def read_state(path: Path) -> State:
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata()
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if metadata["sha256"] != _checksum(metadata["state"], arrays):
            raise ValueError("its checksum does not match")
        return _put_together(json.loads(metadata["state"]), arrays)
    except (SafetensorError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise damaged(path, error) from error


def as_stored(state: State) -> State:
    """What `read_state` would return had this been saved."""
    outline, arrays = _take_apart(state)
    return _put_together(json.loads(json.dumps(outline)), arrays)


def plain(value: Any) -> Any:
    """A copy in strict JSON's types. Numbers that are not finite become None."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def write_json(path: Path, state: State) -> None:
    with atomically(path) as scratch:
        scratch.write_text(json.dumps(plain(state), indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> State:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from error


def check_format(state: Any, newest: int, path: Path) -> None:
    found = state.get("format") if isinstance(state, dict) else None
    if not isinstance(found, int):
        raise damaged(path, "it states no format")
    if found > newest:
        raise EvofsError(f"{path} has format {found}, and this evofs reads up to {newest}. Upgrade evofs.")


def damaged(path: Path, cause: object) -> EvofsError:
    return EvofsError(f"{path} is damaged, or evofs did not write it ({cause}).")


def _take_apart(state: State) -> tuple[State, dict[str, np.ndarray]]:
    """Arrays are listed by their place in the outline, so that no user's text can pass for one."""
    arrays: dict[str, np.ndarray] = {}
    places: list[list[str | int]] = []

    def outline(value: Any, place: list[str | int]) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            arrays[str(len(places))] = np.asarray(value, order="C")
            places.append(place)
            return None
        if isinstance(value, dict):
            return {str(key): outline(item, [*place, str(key)]) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [outline(item, [*place, index]) for index, item in enumerate(value)]
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value

    return {"values": outline(state, ["values"]), "arrays": places}, arrays


def _put_together(outline: State, arrays: Mapping[str, np.ndarray]) -> State:
    for number, (*steps, last) in enumerate(outline["arrays"]):
        holder = outline
        for step in steps:
            holder = holder[step]
        holder[last] = arrays[str(number)]
    return outline["values"]


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
