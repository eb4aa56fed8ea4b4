"""The genome: trees over `+` and `<`, and the network structure that each stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import ClassVar, NamedTuple

import numpy as np
from deap import gp
from deap.gp import PrimitiveTree as Tree

ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu", "gaussian")

BESIDE = gp.Primitive("+", [object, object], object)
THEN = gp.Primitive("<", [object, object], object)

Layer = tuple[tuple[str, int], ...]
"""Each activation in a hidden layer, with its number of neurons."""


@dataclass(frozen=True, slots=True)
class Input:
    column: int
    arity: ClassVar[int] = 0


@dataclass(frozen=True, slots=True)
class Neurons:
    activation: str
    count: int = 1
    arity: ClassVar[int] = 0


Leaf = Input | Neurons


class Structure(NamedTuple):
    """A network without its weights. Trees that differ only in their order decode to equal structures."""

    inputs: tuple[int, ...]
    layers: tuple[Layer, ...] = ()

    @property
    def widths(self) -> list[int]:
        return [sum(count for _, count in layer) for layer in self.layers]

    def connections(self, n_classes: int) -> int:
        """The paper's formula 9: every weight but the biases."""
        return sum(left * right for left, right in pairwise([len(self.inputs), *self.widths, n_classes]))

    def renumbered(self, columns: np.ndarray) -> "Structure":
        """The same structure for a table that has only `columns`, which are in ascending order."""
        return Structure(tuple(np.searchsorted(columns, self.inputs).tolist()), self.layers)

    def describe_layers(self) -> str:
        layers = (" + ".join(f"{count} {activation}" for activation, count in layer) for layer in self.layers)
        return " < ".join(layers) or "none"


def decode(tree: Tree, always: frozenset[int] = frozenset()) -> Structure:
    """The structure that a tree stands for, with the columns in `always` among its inputs."""
    inputs = tuple(sorted(always.union([node.column for node in tree if type(node) is Input])))
    if Neurons not in map(type, tree):
        return Structure(inputs)
    return Structure(inputs, tuple(_count_neurons(layer) for layer in _layers(tree)))


def _layers(tree: Tree) -> list[list[Neurons]]:
    stack: list[list[list[Neurons]]] = []
    for node in reversed(tree):
        if not node.arity:
            stack.append([[node]] if type(node) is Neurons else [])
            continue
        left, right = stack.pop(), stack.pop()
        if left and right and node.name == BESIDE.name:
            stack.append([[*first, *second] for first, second in zip_longest(left, right, fillvalue=())])
        else:
            stack.append(left + right)
    return stack[0]


def _count_neurons(blocks: list[Neurons]) -> Layer:
    counts = dict.fromkeys(ACTIVATIONS, 0)
    for block in blocks:
        counts[block.activation] += block.count
    return tuple((activation, count) for activation, count in counts.items() if count)


def side_by_side(leaves: Sequence[Leaf]) -> Tree:
    """A balanced tree that joins the leaves with `+`."""
    if len(leaves) == 1:
        return Tree(leaves)
    middle = len(leaves) // 2
    return join(BESIDE, side_by_side(leaves[:middle]), side_by_side(leaves[middle:]))


def join(operator: gp.Primitive, left: Sequence, right: Sequence) -> Tree:
    return Tree([operator, *left, *right])


def replace(tree: Tree, part: slice, nodes: Sequence) -> Tree:
    return Tree([*tree[: part.start], *nodes, *tree[part.stop :]])


def without_leaf(tree: Tree, index: int) -> Tree:
    """The tree in which the leaf's sibling has taken their parent's place."""
    parent, finished = index - 1, 0
    # Walking back in prefix order, the parent is the first operator still short of two subtrees.
    while not (tree[parent].arity and finished < 2):
        finished += 1 - tree[parent].arity
        parent -= 1
    return Tree([*tree[:parent], *tree[parent + 1 : index], *tree[index + 1 :]])
