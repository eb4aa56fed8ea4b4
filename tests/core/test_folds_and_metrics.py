import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, recall_score

from evofs.core.errors import EvofsError, require
from evofs.core.metrics import accuracy, uar
from evofs.core.splits import assign_folds, grouped_folds

pairs = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcdefgh")), min_size=2, max_size=60)


@given(pairs, st.integers(2, 6), st.integers(0, 99))
def test_folds_hold_out_every_row_once_and_share_no_group(rows, n_folds, seed):
    y, groups = np.array(rows).T
    folds = grouped_folds(y, groups, n_folds, seed)
    assert len(folds) == min(n_folds, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    assert all(not set(groups[train]) & set(groups[test]) for train, test in folds)


@pytest.mark.parametrize("groups", [None, np.arange(120) // 2])
def test_each_class_is_spread_evenly(groups):
    y = np.repeat([0, 1, 2], [90, 20, 10])
    folds = assign_folds(y, groups, 5, seed=3)
    assert [np.bincount(y[folds == fold]).tolist() for fold in range(5)] == [[18, 4, 2]] * 5


@given(pairs)
def test_scores_equal_scikit_learns(rows):
    truth, predicted = np.array(rows).T
    assert uar(truth, predicted) == pytest.approx(
        recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    )
    assert accuracy(truth, predicted) == pytest.approx(accuracy_score(truth, predicted))


def test_a_missing_extra_gives_the_command_that_installs_it():
    with pytest.raises(EvofsError, match=r'pip install "\.\[audio\]"'):
        require("no_such_module", "audio")
