"""Nearest-neighbour views of a sample, on few enough rows that their cost stays flat."""

import numpy as np

from evofs.selection import kernels
from evofs.selection.sample import Sample, balanced, round_robin

_RELIEF_NEIGHBOURS = 5
_SHARE_FLOOR = 0.05
"""Bounds the loss of a row that is mislabelled or far from its class."""


class Neighbourhood:
    """Up to `n_rows` rows, of which the first `n_queries` look for neighbours in the other folds."""

    def __init__(self, sample: Sample, n_queries: int, n_rows: int, seed: int) -> None:
        self.columns = sample.columns
        self.rows = round_robin(sample.classes, np.random.default_rng(seed))[:n_rows]
        classes, queries = sample.classes[self.rows], self.rows[:n_queries]
        self.layout = classes, sample.folds[self.rows], balanced(classes), len(queries)
        self.weights = balanced(sample.classes[queries], sample.loss_weights[queries] > 0)

    def losses(self, columns: np.ndarray | tuple[int, ...], neighbours: float) -> float:
        shares = kernels.neighbour_shares(self._values(columns), *self.layout, neighbours)
        return float(-np.log((shares + _SHARE_FLOOR) / (1 + _SHARE_FLOOR)) @ self.weights)

    def relief(self, columns: np.ndarray) -> np.ndarray:
        return kernels.relief_scores(self._values(columns), *self.layout, _RELIEF_NEIGHBOURS)

    def _values(self, columns: np.ndarray | tuple[int, ...]) -> np.ndarray:
        return self.columns.take(columns, axis=0).take(self.rows, axis=1)
