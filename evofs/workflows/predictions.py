"""The shape that predictions take, held-out or new."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evofs.core.storage import State, plain

_IDENTIFYING = ["file", "start", "end", "id", "group", "label"]


@dataclass(frozen=True)
class Predictions:
    """`table` is a `prediction_table`. `detections` is a Raven table, from a multi-label model."""

    table: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    detections: pd.DataFrame | None = None

    def result(self, with_table: bool = False) -> State:
        result = {"rows": len(self.table), "skipped": self.skipped, "notes": self.notes}
        if with_table:
            result["predictions"] = (
                self.table.astype(object).where(self.table.notna(), None).to_dict("records")
            )
        return plain(result)


def prediction_table(
    rows: pd.DataFrame, classes: Sequence[str], probabilities: np.ndarray, threshold: float | None = None
) -> pd.DataFrame:
    """What identifies each row, then `prediction`, then `p_CLASS` for each class.

    The prediction is the likeliest class or, with a `threshold`, all that reach it, as in `frog; owl`.
    Rows with neither a file nor an id are given their index, counted from 1, as `id`.
    """
    known = rows.filter(_IDENTIFYING).dropna(axis="columns", how="all")
    if "file" not in known and "id" not in known:
        known.insert(0, "id", rows.index + 1)
    names = np.asarray(classes, dtype=object)
    if threshold is None:
        known["prediction"] = names[probabilities.argmax(axis=1)]
    else:
        known["prediction"] = ["; ".join(names[found]) for found in probabilities >= threshold]
    shares = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
    return pd.concat([known.reset_index(drop=True), shares], axis="columns")
