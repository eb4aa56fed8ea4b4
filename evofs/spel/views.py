"""Several descriptions of the same rows: tables, which are copied freely, and spectrograms, which are not."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError

Views = dict[str, Any]

Columns = list[Any] | int | None
"""A table's column names, or their number if it has none; None for spectrograms."""

ONLY = "X"
"""The name of a view that was given without one."""


@dataclass(frozen=True)
class LazyRows:
    """Chosen rows of spectrogram arrays, scaled and offset, and read only when a batch asks for them."""

    pieces: list[tuple[Any, np.ndarray]]
    scale: np.ndarray | float = 1.0
    offset: np.ndarray | float = 0.0

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.pieces[0][0].shape[1:])

    def __len__(self) -> int:
        return sum(len(rows) for _, rows in self.pieces)

    def __getitem__(self, wanted: np.ndarray) -> np.ndarray:
        batch, start = np.empty((len(wanted), *self.shape[1:]), np.float32), 0
        for array, rows in self.pieces:
            here = (start <= wanted) & (wanted < start + len(rows))
            batch[here] = array[rows[wanted[here] - start]]
            start += len(rows)
        batch *= self.scale
        batch += self.offset
        return batch

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[np.arange(len(self))], dtype=dtype)


def is_table(view: Any) -> bool:
    return len(view.shape) == 2


def count_rows(views: Views) -> int:
    return len(next(iter(views.values())))


def take(views: Views, rows: np.ndarray) -> Views:
    return {name: _take(view, rows) for name, view in views.items()}


def _take(view: Any, rows: np.ndarray) -> Any:
    return view.take(rows, axis=0) if is_table(view) else LazyRows([(view, rows)])


def join(first: Views, second: Views) -> Views:
    return {name: _join([first[name], second[name]]) for name in first}


def _join(parts: list[Any]) -> Any:
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts, ignore_index=True)
    return (
        np.concatenate(parts)
        if is_table(parts[0])
        else LazyRows([(part, np.arange(len(part))) for part in parts])
    )


def as_views(X: Any, names: list[str], role: str) -> Views:
    """Check that `X` has the named views, all of one length. A single view needs no dict around it."""
    if not isinstance(X, Mapping):
        X = {names[0]: X} if len(names) == 1 else {}
    if missing := [name for name in names if name not in X]:
        raise EvofsError(
            f"The {role} must be a dict with a view for every member. It lacks: {', '.join(missing)}."
        )
    views = {name: X[name] if hasattr(X[name], "shape") else np.asarray(X[name]) for name in names}
    if any(len(view.shape) < 2 for view in views.values()):
        raise EvofsError(f"Each view of the {role} must be a table, or an array of spectrograms.")
    if len({len(view) for view in views.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(view)}" for name, view in views.items())
        raise EvofsError(f"The views of the {role} must have the same rows, but {lengths}.")
    return views


def column_names(views: Views) -> dict[str, Columns]:
    return {name: _columns(view) for name, view in views.items()}


def _columns(view: Any) -> Columns:
    if isinstance(view, pd.DataFrame):
        return list(view.columns)
    return view.shape[1] if is_table(view) else None


def aligned_views(X: Any, columns: Mapping[str, Columns], role: str) -> Views:
    """`X` in the training data's form. Columns are matched by name wherever both sides have names."""
    views = as_views(X, list(columns), role)
    return {name: _aligned(view, columns[name], role) for name, view in views.items()}


def _aligned(view: Any, columns: Columns, role: str) -> Any:
    if columns is None:
        return view
    width = columns if isinstance(columns, int) else len(columns)
    if view.shape[1] != width and not (isinstance(view, pd.DataFrame) and isinstance(columns, list)):
        raise EvofsError(f"The {role} has {view.shape[1]} columns, and the training data had {width}.")
    if isinstance(columns, int):
        return np.asarray(view)
    if not isinstance(view, pd.DataFrame):
        return pd.DataFrame(view, columns=columns)
    if missing := [str(column) for column in columns if column not in view.columns]:
        raise EvofsError(
            f"The {role} lacks {len(missing)} of the training columns: {', '.join(missing[:8])}."
        )
    return view[columns]
