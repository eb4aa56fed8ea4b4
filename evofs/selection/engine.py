"""Assembles a search: the filter and the rankings decide where it starts and what it may draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import log
from random import Random
from typing import NamedTuple

import numpy as np

from evofs.selection.archive import Archive, Individual
from evofs.selection.objectives import Judge
from evofs.selection.operators import Breeder
from evofs.selection.prior import RankPrior
from evofs.selection.ps import passes_gate
from evofs.selection.rankings import RANKINGS
from evofs.selection.sample import Sample
from evofs.selection.search import Search
from evofs.selection.settings import Settings, for_hidden_layers
from evofs.selection.surplus import without_surplus
from evofs.selection.trees import ACTIVATIONS, THEN, Input, Neurons, Structure, Tree, join, side_by_side
from evofs.selection.workers import Workers

OPEN_BUDGET = 64
"""The most inputs that a search considers when it is given no budget."""
_UNIFORM_FLOOR = 0.25
_LEAST_RANDOM_TREES = 4


class Result(NamedTuple):
    search: Search
    stopped_by: str
    winner: Individual
    budget: int | None
    """The most inputs that an ensemble may have: fewer than were allowed, if more would be noise."""


@dataclass(frozen=True)
class Engine:
    sample: Sample
    settings: Settings
    seed: int
    workers: Workers

    def search_inputs(
        self, ps: np.ndarray, kept: np.ndarray, max_features: int | None, deadline: float
    ) -> Result:
        """Run the main search."""
        candidates = self._candidates(ps, kept)
        budget = min(max_features or OPEN_BUDGET + len(kept), len(candidates))
        rankings = self._rankings(candidates, kept, budget)
        orders, rate = rankings or [candidates], self.settings.rank_price / len(self.sample.classes)
        reference = Structure(tuple(orders[0][:budget].tolist()))
        judge = Judge(
            self.sample,
            self.settings,
            RankPrior(orders, len(ps), budget, rate),
            reference,
            self.seed,
            max_features is not None,
        )
        breeder = self._breeder(self.settings, candidates, kept, budget)
        price = 0 if max_features else self.settings.input_price * log(self.sample.n_classes)
        search = Search(judge, breeder, Archive(price), self.workers)
        seeded = [*rankings, candidates] if rankings else []
        seeds = [tree for order in seeded for tree in self._seeds(order, budget)]
        n_random = max(self.settings.population_size - len(seeds), _LEAST_RANDOM_TREES)
        stopped_by = search.run([*seeds, *(breeder.random_tree() for _ in range(n_random))], deadline)
        winner = search.archive.choice()
        if not self.settings.evolve_weights and (leaner := without_surplus(search, winner)):
            return Result(search, stopped_by, leaner, len(leaner.structure.inputs))
        return Result(search, stopped_by, winner, max_features)

    def widen(self, structure: Structure) -> dict[Structure, np.ndarray]:
        """Evolve wider hidden layers than the main search can afford. Return each one's held-out logits."""
        if self.settings.evolve_weights or not self.settings.neuron_share:
            return {}
        settings, inputs = for_hidden_layers(self.settings), np.array(structure.inputs)
        judge = Judge(
            self.sample,
            settings,
            RankPrior([inputs], len(self.sample.columns), len(inputs), 0),
            Structure(structure.inputs),
            self.seed,
            False,
        )
        judge.held_out_logits = cache(judge.held_out_logits)
        search = Search(judge, self._breeder(settings, inputs, inputs, len(inputs)), Archive(0), self.workers)
        stem = [Input(structure.inputs[0])]
        blocks = [Neurons(name, max(settings.block_sizes)) for name in ACTIVATIONS]
        search.run([Tree(stem), *(join(THEN, stem, [block]) for block in blocks)])
        return {each: judge.held_out_logits(each) for each in search.scores}

    def _candidates(self, ps: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """The columns that may be inputs: those that must stay, then the rest by their PS score."""
        allowed = np.flatnonzero(passes_gate(ps) if self.settings.hard_gate else np.isfinite(ps))
        others = np.setdiff1d(_without_copies(self.sample.columns, np.concatenate([kept, allowed])), kept)
        return np.concatenate([kept, others[np.argsort(-ps[others], kind="stable")]])

    def _rankings(self, candidates: np.ndarray, kept: np.ndarray, budget: int) -> list[np.ndarray]:
        def rank(name: str) -> np.ndarray:
            return RANKINGS[name](self.sample, candidates, kept, budget, self.seed)

        return self.workers.map(rank, self.settings.rankings)

    def _breeder(self, settings: Settings, columns: np.ndarray, kept: np.ndarray, budget: int) -> Breeder:
        by_rank = 1 / (np.arange(len(columns)) + budget)
        floor = 1 if settings.hard_gate else _UNIFORM_FLOOR
        chances = floor / len(columns) + (1 - floor) * by_rank / by_rank.sum()
        return Breeder(
            settings,
            columns.tolist(),
            chances.cumsum().tolist(),
            frozenset(kept.tolist()),
            budget,
            Random(self.seed),
        )

    def _seeds(self, order: np.ndarray, budget: int) -> Iterator[Tree]:
        """The first columns of a ranking, at several sizes, bare and under a hidden layer."""
        for size in np.unique(np.geomspace(1, budget, 10).round().astype(int)):
            tree = side_by_side([Input(column) for column in order[:size].tolist()])
            yield tree
            if self.settings.neuron_share:
                yield join(THEN, tree, [Neurons("relu", max(self.settings.block_sizes))])


def _without_copies(columns: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Copies of a column, in any unit, would share its weight in a ranking and fill the budget together."""
    n_rows = columns.shape[1]
    probes = np.random.default_rng(0).normal(0, n_rows**-0.5, (n_rows, 4)).astype(np.float32)
    prints = (columns @ probes)[order]
    return order[np.unique(np.round(prints * np.sign(prints[:, :1]), 3), axis=0, return_index=True)[1]]
