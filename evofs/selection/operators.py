"""Making, crossing and mutating trees. All chance comes from the generator that is passed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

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

_GROWTH = 0.15
"""How often a mutated leaf gains a sibling, and also how often it is cut off. Otherwise it is redrawn."""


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
        parts = [Tree([self._draw_input()])]
        parts += [Tree([self._draw_leaf()]) for _ in range(self.rng.randrange(self.budget + 2))]
        while len(parts) > 1:
            self.rng.shuffle(parts)
            parts.append(join(self._draw_operator(), parts.pop(), parts.pop()))
        return parts[0]

    def cross(self, receiver: Tree, donor: Tree) -> Tree:
        """One-point crossover: graft the donor's subtree at a point where both trees have the same shape."""
        here, there = self.rng.choice(_common_points(receiver, donor))
        return replace(receiver, receiver.searchSubtree(here), donor[donor.searchSubtree(there)])

    def mutate(self, tree: Tree, strength: float) -> Tree:
        chance, draw = strength / len(tree), self.rng.random
        for _ in range(sum([draw() < chance for _ in tree])):
            tree = self.mutate_node(tree, self.rng.randrange(len(tree)))
        return tree

    def mutate_leaf(self, tree: Tree) -> Tree:
        return self.mutate_node(tree, self.rng.choice([i for i, node in enumerate(tree) if not node.arity]))

    def mutate_node(self, tree: Tree, index: int) -> Tree:
        if tree[index].arity:
            return replace(
                tree, slice(index, index + 1), [THEN if tree[index].name == BESIDE.name else BESIDE]
            )
        leaf, roll = tree[index], self.rng.random()
        if roll < _GROWTH:
            nodes = [self._draw_operator(), *self.rng.sample([leaf, self._draw_leaf()], 2)]
        elif roll < 2 * _GROWTH and len(tree) > 1:
            return without_leaf(tree, index)
        else:
            nodes = [self._draw_neurons() if type(leaf) is Neurons else self._draw_leaf()]
        return replace(tree, slice(index, index + 1), nodes)

    def repair(self, tree: Tree) -> tuple[Tree, Structure]:
        """Cut off leaves until the tree is within the bounds, and give it an input if it has none."""
        while True:
            structure = decode(tree, self.kept)
            if not structure.inputs:
                tree = join(BESIDE, [self._draw_input()], tree)
            elif (index := self._surplus_leaf(tree, structure)) is None:
                return tree, structure
            else:
                tree = without_leaf(tree, index) if len(tree) > 1 else self._least_tree()

    def _draw_neurons(self) -> Neurons:
        return Neurons(self.rng.choice(ACTIVATIONS), self.rng.choice(self.settings.block_sizes))

    def _least_tree(self) -> Tree:
        return Tree([Input(min(self.kept)) if self.kept else self._draw_input()])

    def _surplus_leaf(self, tree: Tree, structure: Structure) -> int | None:
        widths = structure.widths
        if len(widths) > self.settings.max_layers or max(widths, default=0) > self.settings.max_width:
            return self.rng.choice([i for i, node in enumerate(tree) if type(node) is Neurons])
        if len(structure.inputs) > self.budget:
            return self.rng.choice([i for i, node in enumerate(tree) if type(node) is Input])
        if len(tree) > self.max_nodes:
            leaves = [i for i, node in enumerate(tree) if not node.arity]
            last = {tree[i]: i for i in leaves}
            return self.rng.choice([i for i in leaves if last[tree[i]] != i] or leaves)
        return None

    def _draw_operator(self) -> object:
        return self.rng.choice((BESIDE, THEN))

    def _draw_leaf(self) -> Leaf:
        return self._draw_neurons() if self.rng.random() < self.settings.neuron_share else self._draw_input()

    def _draw_input(self) -> Input:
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
