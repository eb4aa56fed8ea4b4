from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofs.selection.archive import Archive, Individual
from evofs.selection.mating import COMBINATIONS, MatingPool, OperatorSlots
from evofs.selection.objectives import Objectives
from evofs.selection.operators import MUTATIONS, Breeder
from evofs.selection.prior import RankPrior
from evofs.selection.settings import DEFAULT, PAPER
from evofs.selection.trees import (
    BESIDE,
    THEN,
    Input,
    Neurons,
    Structure,
    Tree,
    decode,
    side_by_side,
    without_leaf,
)

x1, x2, x3 = Input(1), Input(2), Input(3)
tanh, relu, sigmoid = Neurons("tanh"), Neurons("relu"), Neurons("sigmoid")


def make_breeder(settings=DEFAULT, budget=6, kept=(), seed=0):
    return Breeder(settings, range(20), range(1, 21), frozenset(kept), budget, Random(seed))


def individual(index, *objectives):
    return Individual(Tree([x1]), Structure(tuple(range(index + 1))), Objectives(*objectives))


@pytest.mark.parametrize(
    ("nodes", "inputs", "layers", "connections"),
    [
        ([BESIDE, x1, BESIDE, x2, x1], (1, 2), "none", 2 * 7),
        ([THEN, BESIDE, x1, x2, BESIDE, tanh, relu], (1, 2), "1 tanh + 1 relu", 4 + 2 * 7),
        ([THEN, BESIDE, THEN, tanh, relu, sigmoid, x3], (3,), "1 sigmoid + 1 tanh < 1 relu", 2 + 2 + 7),
        ([THEN, x1, BESIDE, Neurons("relu", 16), relu], (1,), "17 relu", 17 + 17 * 7),
    ],
)
def test_decoding(nodes, inputs, layers, connections):
    structure = decode(Tree(nodes))
    assert (structure.inputs, structure.describe_layers(), structure.connections(7)) == (
        inputs,
        layers,
        connections,
    )


def test_a_cut_leaf_gives_way_to_its_sibling():
    tree = Tree([THEN, BESIDE, x1, THEN, x2, tanh, x3])
    assert without_leaf(tree, 6) == [BESIDE, x1, THEN, x2, tanh]
    assert without_leaf(tree, 2) == [THEN, THEN, x2, tanh, x3]
    assert without_leaf(tree, 5) == [THEN, BESIDE, x1, x2, x3]


def test_crossover_grafts_only_where_the_shapes_agree():
    breeder, receiver, donor = (
        make_breeder(),
        Tree([BESIDE, x1, BESIDE, x2, x3]),
        Tree([THEN, THEN, x3, relu, tanh]),
    )
    expected = [donor, [BESIDE, THEN, x3, relu, BESIDE, x2, x3], [BESIDE, x1, tanh]]
    found = {expected.index(breeder.cross(receiver, donor)) for _ in range(40)}
    assert found == {0, 1, 2}


@pytest.mark.parametrize("kind", MUTATIONS)
def test_mutation_changes_as_many_nodes_as_its_strength_says(kind, monkeypatch):
    changes = []
    monkeypatch.setattr(Breeder, "mutate_node", lambda self, tree, index: changes.append(index) or tree)
    breeder, tree = make_breeder(), side_by_side([Input(column) for column in range(10)])
    for _ in range(2000):
        breeder.mutate(tree, MUTATIONS[kind])
    assert len(changes) / 2000 == pytest.approx({"weak": 0.25, "strong": 4}[kind], rel=0.15)


@given(
    st.sampled_from([DEFAULT, PAPER]),
    st.integers(1, 12),
    st.sets(st.integers(0, 19), max_size=3),
    st.integers(0, 2**16),
    st.lists(st.sampled_from(["cross", "weak", "strong", "leaf"]), min_size=1, max_size=40),
)
def test_any_chain_of_operators_decodes_and_stays_in_bounds(settings, budget, kept, seed, chain):
    budget = max(budget, len(kept))
    breeder = make_breeder(settings, budget, kept, seed)
    tree, structure = breeder.repair(breeder.random_tree())
    for step in chain:
        if step == "cross":
            tree = breeder.cross(tree, breeder.random_tree())
        elif step == "leaf":
            tree = breeder.mutate_leaf(tree)
        else:
            tree = breeder.mutate(tree, MUTATIONS[step])
        tree, structure = breeder.repair(tree)
        assert tree.searchSubtree(0) == slice(0, len(tree))
        assert len(tree) <= breeder.max_nodes
        assert structure == decode(tree, frozenset(kept))
        assert 1 <= len(structure.inputs) <= budget
        assert kept <= set(structure.inputs) <= set(range(20))
        assert len(structure.layers) <= settings.max_layers
        assert all(0 < width <= settings.max_width for width in structure.widths)


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=30), st.integers(1, 7))
def test_the_front_is_exactly_what_nothing_dominates(scores, batch):
    archive, everyone = (
        Archive(0),
        [individual(index, *map(float, each)) for index, each in enumerate(scores)],
    )
    for start in range(0, len(everyone), batch):
        archive.add(everyone[start : start + batch])
    expected = {a for a in scores if not any(b != a and min(np.subtract(b, a)) >= 0 for b in scores)}
    assert sorted(each.objectives for each in archive.front) == sorted(expected)
    assert archive.choice().objectives.accuracy == max(each[1] for each in scores)


def test_an_input_must_earn_its_price():
    archive = Archive(input_price=0.1)
    archive.add([individual(0, 1, 0.50, -1), individual(1, 1, 0.60, -2), individual(2, 1, 0.62, -3)])
    assert len(archive.choice().structure.inputs) == 2


@pytest.mark.parametrize(
    ("selection", "shares"),
    [("proportional", [0.0065, 0.3333, 0.6601]), ("tournament", [1 / 27, 7 / 27, 19 / 27])],
)
def test_selection_pressure(selection, shares):
    pool, rng = MatingPool([0, 1, 2], [-300, -200, -100]), Random(0)
    drawn = Counter(pool.draw(selection, rng) for _ in range(4000))
    assert [drawn[index] / 4000 for index in range(3)] == pytest.approx(shares, abs=0.02)


def test_the_best_operators_gain_a_slot_each_generation_until_the_reset():
    # The third has the most connections by far, which must not outweigh its lead in the other two.
    offspring = [individual(0, 0.5, 0.5, -10), individual(0, 0.5, 0.4, -20), individual(0, 0.6, 0.6, -900)]
    slots, seen = OperatorSlots(), []
    for _ in range(4):
        slots.adjust(COMBINATIONS[:3], offspring, Random(0))
        seen.append(slots.probabilities()[str(COMBINATIONS[2])])
        assert sum(slots.probabilities().values()) == 1
    assert seen == [0.5, 0.75, 0.25, 0.5]


def test_the_first_columns_of_any_ranking_are_free():
    prior = RankPrior([np.array([0, 1, 2, 3]), np.array([3, 2, 1, 0])], 5, budget=4, rate=1)
    assert [prior.charge(inputs) for inputs in [(0,), (0, 1), (2, 3)]] == pytest.approx([0, 0, 0])
    assert prior.charge((0, 3)) == pytest.approx(np.log(5) - np.log(3))
