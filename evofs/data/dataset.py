"""The one type that every reader returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Dataset:
    """Examples, with what is known about each. Both frames are indexed 0, 1, 2, …

    `rows` has whichever of these are known: `file`, `start` and `end` (seconds; missing means the file's
    edge), `id`, `label` (text; missing means unlabelled), `group` and `fold` (text), `split` (train,
    validation or test) and `digest` (the same for rows with the same content; audio gets it in extraction).
    Annotated recordings add `present`, which is false where the label is confirmed absent. `features` holds
    float columns, NaN where missing, and is None for audio that has not been through extraction. `recipes`
    are the saved states of the recipes behind a table that evofs extracted.
    """

    rows: pd.DataFrame
    features: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    recipes: list[dict[str, Any]] = field(default_factory=list)

    def take(self, keep: ArrayLike) -> "Dataset":
        """The rows at these positions, or where this mask is true."""
        keep = np.asarray(keep)
        features = None if self.features is None else self.features.iloc[keep].reset_index(drop=True)
        return replace(self, rows=self.rows.iloc[keep].reset_index(drop=True), features=features)

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=[*self.notes, *notes])
