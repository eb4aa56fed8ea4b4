"""Digests of a table's rows, by which copies are kept on one side of a split."""

from hashlib import sha256

import numpy as np
import pandas as pd

_BLOCK_CELLS = 1 << 20


def row_digests(features: pd.DataFrame) -> list[str]:
    """Equal rows share a digest, unless the columns hold so few values that rows coincide by chance."""
    digests = content_digests(features)
    if len(set(digests)) == len(digests):
        return digests
    bits = np.log2(features.nunique(dropna=False).to_numpy(float)).sum()
    if bits > 2 * np.log2(len(features)) + 10:
        return digests
    return [f"{digest}-{row}" for row, digest in enumerate(digests)]


def content_digests(features: pd.DataFrame) -> list[str]:
    """Rounding to float32 gives a table the same digests in CSV and in Parquet."""
    blocks = np.array_split(features.to_numpy(), features.size // _BLOCK_CELLS + 1)
    with np.errstate(over="ignore"):
        rounded = (np.nan_to_num(block.astype("<f4", order="C"), nan=np.inf) + 0 for block in blocks)
        return [sha256(row.tobytes()).hexdigest()[:32] for block in rounded for row in block]
