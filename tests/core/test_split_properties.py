import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evofs.core.splits import grouped_folds

ROWS = st.lists(st.tuples(st.sampled_from("abcd"), st.text("0123", max_size=2)), min_size=2, max_size=60)


@given(ROWS, st.integers(2, 12), st.integers(0, 2**32 - 1))
def test_no_split_shares_a_group_and_each_row_is_held_out_once(rows, n_folds, seed):
    labels, groups = np.array(rows).T
    splits = grouped_folds(labels, groups, n_folds, seed)
    assert len(splits) == min(n_folds, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(rows)))
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == len(rows)
