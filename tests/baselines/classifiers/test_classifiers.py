import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.utils.estimator_checks import check_estimator

from evofs.baselines.classifiers import LWL, VFI, DecisionTable, HyperPipes, JRip
from evofs.baselines.classifiers.discretise import apply_cuts, mdl_cuts

ALL = [LWL, VFI, HyperPipes, DecisionTable, JRip]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("classifier", ALL)
def test_follows_the_estimator_contract(classifier):
    check_estimator(classifier())


@pytest.mark.parametrize("classifier", ALL)
@given(seed=st.integers(0, 999), rows=st.integers(1, 30), levels=st.integers(1, 4))
def test_tiny_tables_with_ties_and_constant_columns_give_probabilities(classifier, seed, rows, levels):
    rng = np.random.default_rng(seed)
    model = classifier().fit(rng.integers(levels, size=(rows, 3)), rng.integers(4, size=rows))
    probabilities = model.predict_proba(rng.integers(-1, levels + 1, size=(9, 3)))
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("classifier", ALL)
def test_a_change_of_unit_changes_nothing(classifier):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4))
    y = (X[:, 0] > 0).astype(int) + (X[:, 1] > 1)
    units = 2.0 ** np.array([-40, 30, 0, 5])
    model = JRip(random_state=0) if classifier is JRip else classifier()
    expected = model.fit(X[:80], y[:80]).predict_proba(X[80:])
    np.testing.assert_allclose(model.fit(X[:80] * units, y[:80]).predict_proba(X[80:] * units), expected)


@given(seed=st.integers(0, 999))
def test_lwl_skips_no_better_stump(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(150, 3)), np.arange(150) % 3
    X[:, 1] += rng.random() ** 2 * y
    query = X.mean(axis=0)
    distances = np.linalg.norm((X - query) / np.ptp(X, axis=0), axis=1)
    weights = 1.0001 - distances / distances.max()

    def sides(column, cut):
        near = (X[:, column] <= cut) == (query[column] <= cut)
        return [np.bincount(y[side], weights[side], minlength=3) for side in (near, ~near)]

    middles = (np.sort(X, axis=0)[1:] + np.sort(X, axis=0)[:-1]) / 2
    stumps = [sides(column, cut) for column in range(3) for cut in middles[:, column]]
    best = min(stumps, key=lambda stump: sum(side.sum() * entropy(side) for side in stump))[0]
    after_another = LWL().fit(X, y).predict_proba([X[0], query])[1]
    np.testing.assert_allclose(after_another, best / best.sum())


def test_rule_learners_find_a_planted_conjunction():
    X = np.random.default_rng(0).integers(2, size=(300, 8))
    y = X[:, 2] & X[:, 5]
    assert DecisionTable().fit(X, y).columns_.tolist() == [2, 5]
    (rule,) = JRip(random_state=0).fit(X, y).rules_
    assert sorted(rule) == [(2, False, 0.5), (5, False, 0.5)]


@pytest.mark.parametrize("low", [0.3, 0.1 + 0.2])
def test_jrip_parts_neighbouring_floats(low):
    y = np.arange(30) % 3 == 0
    for values in ([low, np.nextafter(low, 1)], [np.nextafter(low, 1), low]):
        X = np.array(values)[y.astype(int), None]
        assert JRip(random_state=0).fit(X, y).score(X, y) == 1


def test_binning_cuts_between_classes_and_leaves_noise_whole():
    X = np.column_stack([np.arange(90.0), np.random.default_rng(0).normal(size=90)])
    codes = np.arange(90) // 30
    cuts = mdl_cuts(X, codes)
    assert cuts.tolist() == [[29.5, 59.5], [np.inf, np.inf]]
    assert apply_cuts(X, cuts).T.tolist() == [codes.tolist(), [0] * 90]
