"""How far the search must be convinced before it departs from the rankings."""

from collections.abc import Sequence

import numpy as np


class RankPrior:
    """Charges a set of inputs for lying lower in a ranking than that ranking's first columns do.

    Among thousands of columns, some will improve any inner score by chance. Naming the column in place
    r takes about log r nats, and `rate` says how much of the mean loss one nat is worth.
    """

    def __init__(self, rankings: Sequence[np.ndarray], n_columns: int, budget: int, rate: float) -> None:
        by_place = rate * np.log(np.arange(len(rankings[0])) + budget / 4 + 1)
        self.least = by_place.cumsum()
        self.prices = np.full((n_columns, len(rankings)), np.inf)
        for index, order in enumerate(rankings):
            self.prices[order, index] = by_place

    def charge(self, inputs: Sequence[int]) -> float:
        """The charge under the ranking that suits the inputs best."""
        return self.prices.take(inputs, axis=0).sum(axis=0).min() - self.least[len(inputs) - 1]
