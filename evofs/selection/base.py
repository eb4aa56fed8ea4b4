"""What the estimators share: reading their input and naming their columns."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from evofs.core.errors import EvofsError, unknown
from evofs.selection.scaling import Scaler
from evofs.selection.workers import SERIAL, Workers

_TABLE: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


class ColumnSelector(SelectorMixin, BaseEstimator):
    max_features: int | None
    keep: Sequence[str | int] | None

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Put the selected columns back among columns of zeros. Missing values pass, as in `transform`."""
        with config_context(assume_finite=True):
            return super().inverse_transform(X)

    def _read_training_data(
        self, X: ArrayLike, y: ArrayLike | None, reset: bool = True
    ) -> tuple[np.ndarray, Any]:
        if y is None and not self.__sklearn_tags__().target_tags.required:
            return validate_data(self, X, ensure_min_samples=2, **_TABLE), None
        table, labels = validate_data(self, X, y, reset=reset, ensure_min_samples=2, **_TABLE)
        check_classification_targets(labels)
        if (labels == labels[0]).all():
            raise EvofsError(f"Every row has the label {labels[0]}. Features cannot tell one class apart.")
        return table, labels

    def _read_table(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_TABLE)

    def _fit_scaler(self, table: np.ndarray, workers: Workers = SERIAL) -> Scaler:
        scaler = Scaler.fit(table, workers)
        if not scaler.span.any():
            raise EvofsError("Every column is constant or empty, so there is nothing to select.")
        return scaler

    def _column_names(self) -> np.ndarray:
        unnamed = (f"x{column}" for column in range(self.n_features_in_))
        return self.feature_names_in_ if hasattr(self, "feature_names_in_") else np.array(list(unnamed))

    def _kept_columns(self) -> np.ndarray:
        """The positions of the columns in `keep`, checked against the budget."""
        if self.max_features is not None:
            check_count("max_features", self.max_features)
        wanted = [] if self.keep is None else [self.keep] if np.isscalar(self.keep) else self.keep
        kept = np.unique([self._position(column) for column in wanted]).astype(int)
        if self.max_features is not None and len(kept) > self.max_features:
            raise EvofsError(f"{len(kept)} columns must stay, but max_features is {self.max_features}.")
        return kept

    def _position(self, column: Any) -> int:
        if isinstance(column, str):
            names = self._column_names().tolist()
            if column not in names:
                raise unknown("column", column, names)
            return names.index(column)
        if (
            isinstance(column, bool)
            or not isinstance(column, Integral)
            or not 0 <= int(column) < self.n_features_in_
        ):
            raise EvofsError(
                f"keep takes names, or positions from 0 to {self.n_features_in_ - 1}, not {column!r}."
            )
        return int(column)

    def _select(self, columns: ArrayLike) -> None:
        self.support_ = np.isin(np.arange(self.n_features_in_), columns)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def check_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise EvofsError(f"{name} must be a whole number of at least {least}, not {value!r}.")
