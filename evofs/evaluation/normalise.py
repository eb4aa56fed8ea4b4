"""Scaling each speaker's features on that speaker's own clips. No label is used and nothing is stored."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evofs.core.errors import EvofsError, unknown

MIN_CLIPS = 3


def wants_scaling(normalise: str | None) -> bool:
    """Read the `normalise` setting."""
    if normalise not in (None, "speaker"):
        raise unknown("normalisation", normalise, ["speaker"])
    return normalise is not None


def scale_per_group(X: ArrayLike, groups: ArrayLike | None) -> np.ndarray:
    """Standardise within each speaker, refusing speakers with too few clips for that to mean anything."""
    return standardise_groups(X, _checked_groups(groups))


def standardise_groups(X: ArrayLike, groups: ArrayLike) -> np.ndarray:
    """Give each column mean 0 and deviation 1 within each group. Missing values stay missing."""
    values = np.asarray(X)
    scaled = np.empty(values.shape, dtype=np.result_type(values.dtype, np.float32))
    for rows in pd.Series(np.arange(len(values))).groupby(np.asarray(groups)).indices.values():
        scaled[rows] = _standardise(values[rows].astype(float))
    return scaled


def _standardise(block: np.ndarray) -> np.ndarray:
    known = np.isfinite(block)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = block.sum(axis=0, where=known) / counts
    centred = np.where(known, block - mean, np.nan)
    deviation = np.sqrt(np.nansum(centred**2, axis=0) / counts)
    # A constant column's deviation is rounding error, which must not be blown up to 1.
    return centred / np.where(deviation > 1e-12 * np.abs(mean), deviation, np.inf)


def check_scalable(labels: ArrayLike, groups: ArrayLike | None) -> None:
    """Refuse training data in which scaling per speaker would remove the class along with the voice."""
    n_classes = pd.Series(np.asarray(labels)).groupby(_checked_groups(groups)).nunique()
    n_single, n_labelled = (n_classes == 1).sum(), (n_classes > 0).sum()
    if 2 * n_single > n_labelled:
        raise EvofsError(
            f"{n_single} of {n_labelled} speakers have only one class, so scaling each speaker would erase "
            "the difference between the classes. Leave out --normalise speaker."
        )


def _checked_groups(groups: ArrayLike | None) -> np.ndarray:
    if groups is None or pd.isna(np.asarray(groups)).any():
        raise EvofsError("Scaling per speaker needs every clip's speaker. Name that column with --group.")
    sizes = pd.Series(np.asarray(groups)).value_counts()
    if len(short := sizes[sizes < MIN_CLIPS]):
        others = f", and {len(short) - 1} more have too few" if len(short) > 1 else ""
        raise EvofsError(
            f"Scaling per speaker needs at least {MIN_CLIPS} clips of each speaker, but speaker "
            f"{str(short.index[0])!r} has {short.iloc[0]}{others}. Give more clips of each, or train "
            "without --normalise speaker."
        )
    return np.asarray(groups)
