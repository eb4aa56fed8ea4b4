"""Making, crossing and mutating trees. All chance comes from the generator that is passed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from evofs.selection.settings import Settings
from evofs.selection.trees import (
    ACTIVATIONS,
    BESIDE,
    THEN,
    Input,
    Leaf,
    Neurons,
    Structure,
    Tree,
    decode,
    join,
    replace,
    without_leaf,
)

MUTATIONS = {"weak": 0.25, "strong": 4.0}
"""The expected number of changed nodes: each of n nodes changes with this chance over n."""

_ADVICE_FOLLOWED = 0.85
_GROWTH = 0.15
"""How often a mutated leaf gains a sibling, and also how often it is cut off. Otherwise it is redrawn."""


class Advice(NamedTuple):
    wanted: list[int]
    """Columns that a network lacks, the most promising first."""
    worth: dict[int, float]
    """How much it leans on each of its inputs."""


NO_ADVICE = Advice([], {})


@dataclass(frozen=True)
class Breeder:
    """Varies trees, and keeps them within the bounds."""

    settings: Settings
    columns: Sequence[int]
    cumulative_chances: Sequence[float]
    kept: frozenset[int]
    budget: int
    rng: Random

    @property
    def max_nodes(self) -> int:
        return 3 * self.budget + 32

    def random_tree(self) -> Tree:
        """A tree of random shape, with up to a full budget of leaves."""
        parts = [Tree([self._draw_input(NO_ADVICE)])]
        parts += [Tree([self._draw_leaf(NO_ADVICE)]) for _ in range(self.rng.randrange(self.budget + 2))]
        while len(parts) > 1:
            self.rng.shuffle(parts)
            parts.append(join(self._draw_operator(), parts.pop(), parts.pop()))
        return parts[0]

    def cross(self, receiver: Tree, donor: Tree) -> Tree:
        """One-point crossover: graft the donor's subtree at a point where both trees have the same shape."""
        here, there = self.rng.choice(_common_points(receiver, donor))
        return replace(receiver, receiver.searchSubtree(here), donor[donor.searchSubtree(there)])

    def mutate(self, tree: Tree, strength: float, advice: Advice = NO_ADVICE) -> Tree:
        chance, draw = strength / len(tree), self.rng.random
        for _ in range(sum([draw() < chance for _ in tree])):
            tree = self.mutate_node(tree, self.rng.randrange(len(tree)), advice)
        return tree

    def mutate_leaf(self, tree: Tree, advice: Advice) -> Tree:
        return self.mutate_node(
            tree, self.rng.choice([i for i, node in enumerate(tree) if not node.arity]), advice
        )

    def mutate_node(self, tree: Tree, index: int, advice: Advice) -> Tree:
        if tree[index].arity:
            return replace(
                tree, slice(index, index + 1), [THEN if tree[index].name == BESIDE.name else BESIDE]
            )
        if type(tree[index]) is Input and advice.worth:
            index = self._weak_input(tree, advice)
        leaf, roll = tree[index], self.rng.random()
        if roll < _GROWTH:
            nodes = [self._draw_operator(), *self.rng.sample([leaf, self._draw_leaf(advice)], 2)]
        elif roll < 2 * _GROWTH and len(tree) > 1:
            return without_leaf(tree, index)
        else:
            nodes = [self.draw_neurons() if type(leaf) is Neurons else self._draw_leaf(advice)]
        return replace(tree, slice(index, index + 1), nodes)

    def repair(self, tree: Tree, advice: Advice = NO_ADVICE) -> tuple[Tree, Structure]:
        """Cut off leaves until the tree is within the bounds, and give it an input if it has none."""
        while True:
            structure = decode(tree, self.kept)
            if not structure.inputs:
                tree = join(BESIDE, [self._draw_input(advice)], tree)
            elif (index := self._surplus_leaf(tree, structure, advice)) is None:
                return tree, structure
            else:
                tree = without_leaf(tree, index) if len(tree) > 1 else self._least_tree()

    def draw_neurons(self) -> Neurons:
        return Neurons(self.rng.choice(ACTIVATIONS), self.rng.choice(self.settings.block_sizes))

    def _least_tree(self) -> Tree:
        return Tree([Input(min(self.kept)) if self.kept else self._draw_input(NO_ADVICE)])

    def _surplus_leaf(self, tree: Tree, structure: Structure, advice: Advice) -> int | None:
        widths = structure.widths
        if len(widths) > self.settings.max_layers or max(widths, default=0) > self.settings.max_width:
            return self.rng.choice([i for i, node in enumerate(tree) if type(node) is Neurons])
        if len(structure.inputs) > self.budget:
            return self._weak_input(tree, advice)
        if len(tree) > self.max_nodes:
            leaves = [i for i, node in enumerate(tree) if not node.arity]
            last = {tree[i]: i for i in leaves}
            return self.rng.choice([i for i in leaves if last[tree[i]] != i] or leaves)
        return None

    def _weak_input(self, tree: Tree, advice: Advice) -> int:
        """The weaker of two inputs drawn at random. One that the advice does not know is new, and spared."""
        inputs = [i for i, node in enumerate(tree) if type(node) is Input]
        return min(
            self.rng.choices(inputs, k=2), key=lambda i: advice.worth.get(tree[i].column, float("inf"))
        )

    def _draw_operator(self) -> object:
        return self.rng.choice((BESIDE, THEN))

    def _draw_leaf(self, advice: Advice) -> Leaf:
        return (
            self.draw_neurons()
            if self.rng.random() < self.settings.neuron_share
            else self._draw_input(advice)
        )

    def _draw_input(self, advice: Advice) -> Input:
        if advice.wanted and self.rng.random() < _ADVICE_FOLLOWED:
            return Input(advice.wanted[int((len(advice.wanted) + 1) ** self.rng.random()) - 1])
        return Input(self.rng.choices(self.columns, cum_weights=self.cumulative_chances)[0])


def _common_points(first: Tree, second: Tree) -> list[tuple[int, int]]:
    """The pairs of nodes that the same path from the root reaches in both trees."""
    points, here, there = [], 0, 0
    while here < len(first):
        points.append((here, there))
        if first[here].arity == second[there].arity:
            here, there = here + 1, there + 1
        else:
            here, there = first.searchSubtree(here).stop, second.searchSubtree(there).stop
    return points
