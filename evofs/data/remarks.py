"""What a user should know about a finished table: its copies and its gaps."""

from pathlib import PurePath

import numpy as np
import pandas as pd

from evofs.core.wording import counted, listed
from evofs.data.dataset import Dataset


def remarks(dataset: Dataset) -> list[str]:
    return [*_copies(dataset.rows), *([] if dataset.features is None else _gaps(dataset.features))]


def _copies(rows: pd.DataFrame) -> list[str]:
    # One segment under two labels is two annotations, not two recordings.
    if "present" in rows:
        rows = rows.drop_duplicates(["file", "start", "end"])
    copies = rows[rows["digest"].duplicated(keep=False)]
    if copies.empty:
        return []
    sets = _names(copies).groupby(copies["digest"], sort=False).agg(lambda names: " = ".join(names.head(3)))
    differ = "label" in rows and (copies.groupby("digest")["label"].nunique() > 1).any()
    warning = ", some with different labels" if differ else ""
    return [
        f"Found {counted(len(sets), 'set')} of identical examples{warning}: "
        f"{listed(sets, most=3)}. Each set stays on one side of every split."
    ]


def _names(rows: pd.DataFrame) -> pd.Series:
    if "file" in rows:
        return rows["file"].map(lambda file: PurePath(str(file)).name)
    return rows["id"].map(str) if "id" in rows else rows.index.to_series().map(lambda row: f"row {row + 1}")


def _gaps(features: pd.DataFrame) -> list[str]:
    gaps = np.isnan(features.to_numpy()).sum(axis=0)
    if not gaps.any():
        return []
    return [
        f"Found {counted(gaps.sum(), 'missing or infinite value')}, in "
        f"{listed(features.columns[gaps > 0], 3)}. Models impute them from their training rows."
    ]
