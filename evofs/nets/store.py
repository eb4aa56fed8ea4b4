"""Where spectrograms wait between epochs."""

import uuid
from math import prod
from pathlib import Path

import numpy as np

MEMORY_BYTES = 512 * 2**20


def allocate_images(shape: tuple[int, ...], folder: Path) -> np.ndarray:
    """Return an empty float16 array, mapped to a new file in `folder` if it would crowd memory."""
    if 2 * prod(shape) <= MEMORY_BYTES:
        return np.empty(shape, np.float16)
    return np.lib.format.open_memmap(folder / f"{uuid.uuid4().hex}.npy", "w+", np.float16, shape)
