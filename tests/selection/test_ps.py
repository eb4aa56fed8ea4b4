import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import f_classif

from evofs import EvofsError, PSFilter
from evofs.selection.scaling import Scaler


def test_scores_worked_by_hand():
    X, y = np.array([[0, 0, 7], [1, 4, 7], [3, 4, 7], [4, 0, 7]]), [0, 0, 1, 1]
    assert_allclose(PSFilter().fit(X, y).scores_, [1 / (1 + 2.5 / 16) + 9, 1 / 1.25, -np.inf])
    assert_allclose(PSFilter().fit(X).scores_, [1 / (1 + 2.5 / 16), 1 / 1.25, -np.inf])


def test_the_supervised_part_is_the_f_statistic_rescaled(planted):
    X, y, _ = planted
    fisher = PSFilter().fit(X, y).scores_ - PSFilter().fit(X).scores_
    assert_allclose(fisher, f_classif(X, y)[0] * 2 / 177)


def test_it_keeps_the_best_whatever_the_units(planted):
    X, y, _ = planted
    rescaled = X * np.geomspace(1e-6, 1e6, X.shape[1]) + 5
    assert list(PSFilter().fit(rescaled, y).get_feature_names_out()) == ["real0", "real1", "real2"]
    assert_allclose(PSFilter().fit(rescaled, y).scores_, PSFilter().fit(X, y).scores_, rtol=1e-6)


def test_kept_columns_count_towards_the_budget(planted):
    names = PSFilter(2, keep=["noise3"]).fit(*planted[:2]).get_feature_names_out()
    assert sorted(name[:4] for name in names) == ["nois", "real"]


def test_equal_scores_all_pass():
    assert PSFilter().fit(np.tile([[0.1], [0.7], [0.3]], 7)).get_support().all()


def test_nothing_but_constants_is_refused():
    with pytest.raises(EvofsError, match="constant or empty"):
        PSFilter().fit(pd.DataFrame({"a": [0.1] * 3, "b": [np.nan] * 3}))


def test_the_scaler_imputes_from_training_rows_and_clips():
    scaler = Scaler.fit([[1, 0.1, np.nan], [3, 0.1, np.nan], [np.inf, 0.1, np.nan]])
    assert_allclose(scaler.transform([[np.nan, 0.1, np.nan], [4, 0.1, 0], [99, -np.inf, 0]])[:, 0], [0, 2, 5])
    assert_allclose(scaler.span, [2, 0, 0])


def test_a_stray_value_does_not_set_the_scale_but_a_rare_flag_does():
    usual = np.tile([-1.0, 1.0], 50)
    scaler = Scaler.fit(np.column_stack([np.r_[usual, 9999], np.r_[0 * usual, 1]]))
    assert_allclose(scaler.mean, [0, 1 / 101])
    assert_allclose(scaler.scale, [1, 10 / 101])
