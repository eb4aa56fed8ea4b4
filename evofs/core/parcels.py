"""An object packed for a worker, with its large arrays apart so that each needs sending only once."""

import io
import pickle
from collections.abc import Mapping
from typing import Any

import cloudpickle
import joblib
import numpy as np

_LARGE_BYTES = 2**20


def pack(content: Any) -> tuple[bytes, dict[str, np.ndarray]]:
    """Return the pickled rest, and the large arrays under their hashes."""
    arrays: dict[str, np.ndarray] = {}

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            if (
                type(part) not in (np.ndarray, np.memmap)
                or part.dtype.hasobject
                or part.nbytes < _LARGE_BYTES
            ):
                return None
            key = joblib.hash(part)
            arrays.setdefault(key, part)
            return key

    rest = io.BytesIO()
    Packer(rest).dump(content)
    return rest.getvalue(), arrays


def unpack(rest: bytes, arrays: Mapping[str, np.ndarray]) -> Any:
    """Only for what `pack` made in a running job. No file is ever read this way."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, key: str) -> np.ndarray:
            return arrays[key]

    return Unpacker(io.BytesIO(rest)).load()
