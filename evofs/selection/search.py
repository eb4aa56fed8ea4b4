"""The evolutionary loop."""

import time
from collections.abc import Iterable

from evofs.selection.archive import Archive, Individual, distinct
from evofs.selection.mating import Combination, MatingPool, OperatorSlots
from evofs.selection.objectives import Judge, Objectives
from evofs.selection.operators import MUTATIONS, Breeder
from evofs.selection.trees import Structure, Tree
from evofs.selection.workers import Workers

_PROGRESS = 1.001
"""The factor by which the best merit must grow for the search not to be on a plateau."""


class Search:
    def __init__(self, judge: Judge, breeder: Breeder, archive: Archive, workers: Workers) -> None:
        self.judge, self.breeder, self.archive, self.workers = judge, breeder, archive, workers
        self.settings, self.rng = breeder.settings, breeder.rng
        self.slots = OperatorSlots()
        self.scores: dict[Structure, Objectives] = {}
        self.history: list[dict[str, float]] = []
        self._seen: set[Structure] = set()

    def run(self, seeds: Iterable[Tree], deadline: float = float("inf")) -> str:
        """Evolve from the seeds, and return why it stopped."""
        population = self._evaluate(map(self.breeder.repair, seeds))
        record, last_progress = self._record(), 0
        for generation in range(1, self.settings.generations + 1):
            if time.monotonic() > deadline:
                return "time"
            population = self._next_generation(population)
            if (merit := self._record()) > record * _PROGRESS:
                record, last_progress = merit, generation
            if generation - last_progress == self.settings.patience:
                return "plateau"
        return "generations"

    def _record(self) -> float:
        best = self.archive.elites[0]
        row = {"generation": len(self.history), "inner_score": best.objectives.accuracy}
        self.history.append(row | self.slots.probabilities())
        return self.archive.merit(best)

    def _next_generation(self, population: list[Individual]) -> list[Individual]:
        pools = self._mating_pools(population)
        makers = [self.slots.draw(self.rng) for _ in range(self.settings.population_size)]
        offspring = self._evaluate(self._breed(pools, maker) for maker in makers)
        if self.settings.self_adjust:
            self.slots.adjust(makers, offspring, self.rng)
        return offspring

    def _mating_pools(self, population: list[Individual]) -> list[MatingPool]:
        """One for each objective, in the order of `Objectives`."""
        accurate = others = population
        if self.settings.archive:
            accurate, others = (
                self.archive.elites,
                distinct([*self.archive.front, *self.archive.best_of_size.values()]),
            )
        return [
            MatingPool(others, [each.objectives.independence for each in others]),
            MatingPool(accurate, [self.archive.merit(each) for each in accurate]),
            MatingPool(others, [each.objectives.simplicity for each in others]),
        ]

    def _breed(self, pools: list[MatingPool], maker: Combination) -> tuple[Tree, Structure]:
        def draw_parent() -> Individual:
            return self.rng.choices(pools, self.settings.objective_shares)[0].draw(maker.selection, self.rng)

        breeder, tree = self.breeder, draw_parent().tree
        if self.rng.random() < self.settings.crossover_rate:
            tree = breeder.cross(tree, draw_parent().tree)
        tree, structure = breeder.repair(breeder.mutate(tree, MUTATIONS[maker.mutation]))
        # A copy adds nothing to an archive. Without one, copies are how a good network survives.
        for _ in range(4 * self.settings.archive):
            if structure not in self._seen:
                break
            tree, structure = breeder.repair(breeder.mutate_leaf(tree))
        return tree, structure

    def _evaluate(self, children: Iterable[tuple[Tree, Structure]]) -> list[Individual]:
        """Score each structure not met before. The workers score the first while later ones are bred."""
        born, scoring = [], {}
        for tree, structure in children:
            born.append((tree, structure))
            if structure not in self._seen:
                self._seen.add(structure)
                scoring[structure] = self.workers.start(self.judge.score, structure)
        self.scores |= {structure: score() for structure, score in scoring.items()}
        individuals = [Individual(tree, structure, self.scores[structure]) for tree, structure in born]
        self.archive.add(individuals)
        return individuals
