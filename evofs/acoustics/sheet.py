"""One recipe's table, filled as measurements arrive so that the values are held only once."""

import fnmatch
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evofs.acoustics.measure import Measurement
from evofs.acoustics.recipes import Recipe
from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.core.wording import listed


class Sheet:
    """`facts` has each row's measurement without its values."""

    def __init__(self, recipe: Recipe, columns: Sequence[str], n_rows: int) -> None:
        self.recipe, self.facts = recipe, [Measurement()] * n_rows
        self._wanted = wanted_columns(recipe, columns, n_rows)
        self._names = [recipe.prefix + columns[place] for place in self._wanted]
        self._values = np.empty((n_rows, len(self._wanted)), np.float32)

    def put(self, rows: list[int], measured: Measurement) -> None:
        if not measured.problem:
            self._values[rows] = measured.values[self._wanted]
        for row in rows:
            self.facts[row] = replace(measured, values=Measurement().values)

    def finish(self, rows: list[int]) -> pd.DataFrame:
        """Close up the gaps between these ascending rows, in place, and return them."""
        for place, row in enumerate(rows):
            self._values[place] = self._values[row]
        return pd.DataFrame(self._values[: len(rows)], columns=self._names, copy=False)


def wanted_columns(recipe: Recipe, columns: Sequence[str], n_rows: int) -> np.ndarray:
    """The positions of the columns that the recipe keeps. Too large a table is refused."""
    matched: set[str] = set()
    for glob in recipe.columns:
        if not (matches := fnmatch.filter(columns, glob)):
            raise EvofsError(f"{glob!r} in the columns of {recipe.name} matches none of {listed(columns)}.")
        matched.update(matches)
    limits.CELLS.check(n_rows * len(matched), f"The table of {recipe.name} for {n_rows:,} clips")
    return np.flatnonzero([name in matched for name in columns])
