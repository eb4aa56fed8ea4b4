"""The networks worth remembering: the front, the best of each size, and the best overall."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import exp
from typing import NamedTuple

import numpy as np
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from evofs.selection.objectives import Objectives
from evofs.selection.trees import Structure, Tree

_N_ELITES = 4


class Individual(NamedTuple):
    tree: Tree
    structure: Structure
    objectives: Objectives


@dataclass
class Archive:
    input_price: float
    """The loss that an input must save to be worth having."""
    front: list[Individual] = field(default_factory=list)
    best_of_size: dict[int, Individual] = field(default_factory=dict)
    elites: list[Individual] = field(default_factory=list)
    """The few of most merit, the best first."""

    def merit(self, individual: Individual) -> float:
        return self.merit_of(individual.structure, individual.objectives)

    def merit_of(self, structure: Structure, objectives: Objectives) -> float:
        return objectives.accuracy * exp(-self.input_price * len(structure.inputs))

    def add(self, individuals: list[Individual]) -> None:
        candidates = distinct([*self.front, *individuals])
        scores = -np.array([each.objectives for each in candidates])
        rows = NonDominatedSorting().do(scores, only_non_dominated_front=True)
        # Equal scores dominate neither way, so without this the front could grow without end.
        self.front = list(
            {candidates[row].objectives: candidates[row] for row in sorted(rows, reverse=True)}.values()
        )[::-1]
        for each in individuals:
            rival = self.best_of_size.setdefault(len(each.structure.inputs), each)
            if each.objectives.accuracy > rival.objectives.accuracy:
                self.best_of_size[len(each.structure.inputs)] = each
        self.elites = sorted(distinct([*self.elites, *individuals]), key=self.merit, reverse=True)[:_N_ELITES]

    def choice(self) -> Individual:
        """The network on the front with the most merit; among equals, the simplest."""
        return max(self.front, key=lambda each: (self.merit(each), each.objectives.simplicity))


def distinct(individuals: Iterable[Individual]) -> list[Individual]:
    return list({each.structure: each for each in individuals}.values())
