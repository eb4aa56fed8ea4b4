"""VEGA's choice of parents, and the self-adjusting choice of operators."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, product
from random import Random
from typing import NamedTuple

import numpy as np

from evofs.selection.archive import Individual
from evofs.selection.operators import MUTATIONS

_TOURNAMENT_SIZE = 3


class Combination(NamedTuple):
    selection: str
    mutation: str

    def __str__(self) -> str:
        return "+".join(self)


COMBINATIONS = [Combination(*pair) for pair in product(("tournament", "proportional"), MUTATIONS)]


def unit_scale(values: np.ndarray) -> np.ndarray:
    """Stretch each column to run from 0 to 1."""
    span = np.ptp(values, axis=0)
    return (values - values.min(axis=0)) / np.where(span > 0, span, 1)


class MatingPool:
    """Candidates for parenthood, judged by one objective."""

    def __init__(self, candidates: Sequence[Individual], fitness: Sequence[float]) -> None:
        self.candidates, self.fitness = candidates, fitness
        self.cumulative = list(accumulate((unit_scale(np.array(fitness)) + 0.01).tolist()))

    def draw(self, selection: str, rng: Random) -> Individual:
        if selection == "proportional":
            return rng.choices(self.candidates, cum_weights=self.cumulative)[0]
        entrants = rng.choices(range(len(self.candidates)), k=_TOURNAMENT_SIZE)
        return self.candidates[max(entrants, key=self.fitness.__getitem__)]


class OperatorSlots:
    """Four equally likely slots, each holding a combination of operators."""

    def __init__(self) -> None:
        self.slots = list(COMBINATIONS)

    def probabilities(self) -> dict[str, float]:
        return {str(each): self.slots.count(each) / len(self.slots) for each in COMBINATIONS}

    def draw(self, rng: Random) -> Combination:
        return rng.choice(self.slots)

    def adjust(self, makers: Sequence[Combination], offspring: Sequence[Individual], rng: Random) -> None:
        """Give the least likely slot to the combination whose offspring did best (the paper's formula 10)."""
        fitness = unit_scale(np.array([child.objectives for child in offspring])).sum(axis=1)
        best = max(sorted(set(makers)), key=lambda each: fitness[[maker == each for maker in makers]].mean())
        counts = Counter(each for each in self.slots if each != best)
        rarest = [slot for slot, each in enumerate(self.slots) if counts[each] == min(counts.values())]
        self.slots[rng.choice(rarest)] = best
        if len(set(self.slots)) == 1:
            self.slots = list(COMBINATIONS)
