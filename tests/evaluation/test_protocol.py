import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofs import EvofsError
from evofs.evaluation.protocol import plan_folds
from evofs.evaluation.units import independent_units


def rows(n=120, **columns):
    """Two classes. Each other column is a function of the row's number, as text."""
    made = {"label": lambda i: "ab"[i % 2]} | columns
    return pd.DataFrame({name: [make(i) for i in range(n)] for name, make in made.items()}, dtype="str")


def shared(protocol, values):
    return {each for train, test in protocol.splits for each in set(values[train]) & set(values[test])}


@pytest.mark.parametrize(
    ("columns", "n_folds", "name"),
    [
        ({}, None, "stratified 5-fold cross-validation"),
        ({"group": lambda i: i // 12}, None, "leave one speaker out (10 folds)"),
        ({"group": lambda i: i // 12}, 3, "3-fold cross-validation with the 10 speakers kept apart"),
        ({"group": lambda i: i // 4}, None, "5-fold cross-validation with the 30 speakers kept apart"),
        (
            {"group": lambda i: i // 4, "fold": lambda i: i // 40},
            None,
            "the given 3 folds, with speakers kept apart",
        ),
    ],
)
def test_default_protocols(columns, n_folds, name):
    protocol = plan_folds(rows(**columns), n_folds, noun="speaker")
    assert (protocol.name, protocol.notes) == (name, [])
    assert protocol.tested.tolist() == list(range(120))


@given(st.integers(0, 10_000), st.booleans(), st.integers(2, 8))
def test_no_split_shares_a_group_a_recording_or_a_duplicate(seed, grouped, n_folds):
    rng = np.random.default_rng(seed)
    table = rows(
        file=lambda i: i // 3,
        start=float,
        digest=lambda i: i,
        **({"group": lambda i: i // 10} if grouped else {}),
    )
    table.loc[rng.integers(120, size=4), "digest"] = table["digest"].to_numpy()[rng.integers(120, size=4)]
    protocol = plan_folds(table, n_folds, repeats=2, seed=seed)
    assert not any(shared(protocol, table[name].to_numpy()) for name in table.columns.drop("label"))
    for repeat in protocol.repeats:
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(120))


@pytest.mark.parametrize("name", [lambda i: f"sentence{i % 12}.wav", lambda i: "unknown"])
def test_clips_of_different_speakers_may_share_a_name(name):
    protocol = plan_folds(rows(group=lambda i: i // 12, file=name))
    assert (protocol.name, protocol.notes) == ("leave one group out (10 folds)", [])


def test_repeats_draw_other_folds():
    first, second = plan_folds(rows(), repeats=2).repeats
    assert set(first[0][1]) != set(second[0][1])


@pytest.mark.parametrize(
    ("parts", "train", "test"),
    [
        (["train", "validation", "test"], range(80), range(80, 120)),
        (["train"] * 2 + ["validation"], range(80), range(80, 120)),
    ],
)
def test_given_split(parts, train, test):
    [split] = plan_folds(rows(split=lambda i: parts[i // 40])).splits
    assert [part.tolist() for part in split] == [list(train), list(test)]


def test_a_duplicate_of_a_test_row_leaves_the_given_training_part():
    protocol = plan_folds(rows(split=lambda i: "train" if i < 100 else "test", digest=lambda i: i % 119))
    assert protocol.splits[0][0].tolist() == list(range(1, 100))
    assert "duplicates" in protocol.notes[0]


def test_given_folds_that_share_speakers_say_so_and_can_be_overruled():
    table = rows(group=lambda i: i // 12, fold=lambda i: i % 3)
    assert "the same groups in training and test" in plan_folds(table).name
    assert not shared(plan_folds(table, 5), table["group"].to_numpy())


@pytest.mark.parametrize(
    ("columns", "n_folds", "n_splits", "note"),
    [
        ({"group": lambda i: i // 40}, 10, 3, "only 3 groups, so there are 3 folds"),
        ({"group": lambda i: "ann"}, None, 5, "same group"),
        ({"split": lambda i: "train"}, None, 5, "went unused"),
        ({"file": lambda i: i}, None, 5, "No speakers are known"),
        ({"file": lambda i: "long.wav", "start": float, "group": lambda i: i // 40}, None, 3, "optimistic"),
        (
            {"fold": lambda i: i // 40, "label": lambda i: "abc"[i % 2 if i else 2]},
            None,
            3,
            "no training rows of: c",
        ),
    ],
)
def test_awkward_designs_go_ahead_and_say_so(columns, n_folds, n_splits, note):
    protocol = plan_folds(rows(**columns), n_folds)
    assert len(protocol.splits) == n_splits
    assert note in " ".join(protocol.notes)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (
            {"group": lambda i: i // 12, "label": lambda i: "ab"[i % 2] if i > 5 else "c"},
            "'c' has only one group",
        ),
        ({"label": lambda i: "ab"[i % 2] if i else "c"}, "'c' has only one row"),
        ({"fold": lambda i: i % 2}, "holds only the class"),
    ],
)
def test_a_class_that_cannot_be_both_learned_and_tested_is_refused(columns, cause):
    with pytest.raises(EvofsError, match=cause):
        plan_folds(rows(**columns))


def test_units_join_speakers_who_share_a_clip_but_not_all_speakers():
    table = rows(12, group=lambda i: i // 2, digest=lambda i: i % 11, file=lambda i: i % 2, start=float)
    assert independent_units(table).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 0, 0]
