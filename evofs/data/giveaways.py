"""Columns that give the label away."""

from collections import defaultdict

import numpy as np
import pandas as pd

from evofs.core.wording import listed
from evofs.data.roles import plain

# In fewer, a wide table has such columns by chance.
_FEWEST_ROWS = 20


def label_copies(
    features: pd.DataFrame, columns: pd.Index, rows: pd.DataFrame, label: str
) -> tuple[list[str], list[str]]:
    """Return the features that are the label again, and a note on any others that it decides.

    `columns` are those that the features were encoded from. A copy is named like the label, as
    `emotion_number` is, or has its own value for each of three classes or more. With two classes, that could
    be the very marker that the user is looking for.
    """
    if "label" not in rows:
        return [], []
    if rows["label"].hasnans:
        features = features[rows["label"].notna()]
    labels, by_column = rows["label"].dropna(), defaultdict(list)
    for name in _decided_by(labels, features):
        by_column[name if name in columns else name.rpartition("=")[0]].append(name)
    words = (plain(label), "label", "class", "target")
    copies, others = [], []
    for column, names in by_column.items():
        recoded = len(features[names].drop_duplicates()) == labels.nunique() > 2
        if recoded or any(word in plain(column) for word in words):
            copies += names
        else:
            others += names
    note = f"The label alone decides {listed(others)}. Leave out a copy of the label with --ignore."
    return copies, [note] if others else []


def _decided_by(labels: pd.Series, features: pd.DataFrame) -> list[str]:
    """Features that vary between classes and never within one."""
    classes = pd.factorize(labels)[0]
    # An id or a measurement given as the label decides every column.
    if len(classes) < max(_FEWEST_ROWS, 2 * labels.nunique()):
        return []
    values, firsts = features.to_numpy(), np.unique(classes, return_index=True)[1]
    suspects = np.flatnonzero(np.ptp(values[firsts], axis=0) > 0)
    for row, first in enumerate(firsts[classes]):
        suspects = suspects[values[row, suspects] == values[first, suspects]]
        if not len(suspects):
            break
    return list(features.columns[suspects])
