from itertools import combinations

import numpy as np
import pytest
from sklearn.feature_selection import RFECV, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from evofs.baselines import masks, wrapper
from evofs.baselines.rankings import by_mrmr, gain_ratios
from evofs.baselines.selectors import BASELINES, from_estimator
from evofs.baselines.training import Training
from evofs.core.splits import assign_folds

INFORMATIVE = [4, 11, 17]


def training(n_columns=20, n_rows=150):
    """Each of three classes stands out in one column. Column 0 is constant."""
    y = np.arange(n_rows) % 3
    X = np.random.default_rng(0).normal(size=(n_rows, 20))
    X[np.arange(n_rows), np.take(INFORMATIVE, y)] += 2.5
    X[:, 0] = 1
    X = StandardScaler().fit_transform(X)[:, -n_columns:]
    return Training(X, y, np.arange(n_rows) // 15, [f"c{n}" for n in range(n_columns)], seed=0)


@pytest.fixture(autouse=True)
def _short_searches(monkeypatch):
    monkeypatch.setattr(masks, "GENERATIONS", 12)


@pytest.mark.parametrize("name", ["ps", "igr", "mrmr", "rfe", "oga", "nsga2", "spea2"])
def test_finds_the_informative_columns_within_the_budget(name):
    assert sorted(BASELINES[name](training(), 3).columns) == INFORMATIVE


@pytest.mark.parametrize("name", sorted(set(BASELINES) - {"all"}))
@pytest.mark.parametrize(("n_columns", "budget"), [(1, 1), (3, 3), (20, 1)])
def test_keeps_at_least_one_feature_and_at_most_the_budget(name, n_columns, budget):
    data = training(n_columns, n_rows=30)
    assert 1 <= BASELINES[name](data, budget).transform(data.X).shape[1] <= budget


@pytest.mark.parametrize("name", masks.ALGORITHMS)
def test_mask_search_reaches_the_exhaustive_optimum_and_repeats(name):
    costs = np.random.default_rng(1).normal(size=(14, 14))

    def loss(columns):
        return costs[np.ix_(columns, columns)].sum()

    best = min((each for size in (1, 2, 3) for each in combinations(range(14), size)), key=loss)
    first, again = (masks.search_masks(name, loss, 14, 3, seed=0) for _ in range(2))
    assert (tuple(first[0]), first[1]) == (best, again[1])


def test_wrapper_loss_equals_a_plain_cross_validation():
    data, columns = training(n_rows=140), np.array([2, 4, 11])
    X, y, folds = data.X[:, columns], data.y, assign_folds(data.y, data.groups, 5, 0)
    chances = np.empty((len(y), 3))
    for fold in range(5):
        train = folds != fold
        means = np.array([X[train & (y == code)].mean(axis=0) for code in range(3)])
        within = np.cov((X - means[y])[train].T, bias=True)
        target = X[train].var(axis=0).mean() * np.eye(3)
        precision = np.linalg.inv((1 - wrapper.SHRINKAGE) * within + wrapper.SHRINKAGE * target)
        gaps = X[~train, None] - means
        densities = np.exp(-0.5 * np.einsum("nci,ij,ncj->nc", gaps, precision, gaps))
        chances[~train] = densities / densities.sum(axis=1, keepdims=True)
    expected = log_loss(y, chances, sample_weight=1 / np.bincount(y)[y])
    assert wrapper.WrapperLoss(data.X, y, data.groups, 0)(columns) == pytest.approx(expected, rel=1e-4)


def test_gain_ratio_by_hand():
    y = np.repeat([0, 1, 2, 3], 20)
    halves, noisy_halves = y // 2, (y // 2 + (np.arange(80) % 20 < 2)) % 2
    X = np.column_stack([halves, noisy_halves, np.arange(80) % 2, np.zeros(80)]).astype(float)
    one_tenth = -(0.1 * np.log2(0.1) + 0.9 * np.log2(0.9))
    assert gain_ratios(X, y) == pytest.approx([1, 1 - one_tenth, 0, 0])


def test_mrmr_passes_over_a_copy():
    data = training()
    X = np.column_stack([data.X, data.X[:, INFORMATIVE]])
    assert len({X[0, column] for column in by_mrmr(X, data.y, 3)}) == 3


def test_a_function_is_given_the_budget():
    assert len(from_estimator(lambda k: SelectKBest(k=k), training(n_columns=19), 7).columns) == 7


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_groups_reach_a_users_own_inner_folds(cv):
    data = training(n_columns=3)
    for train, test in data.fit(RFECV(LogisticRegression(), cv=cv), data.X).cv:
        assert not set(data.groups[train]) & set(data.groups[test])
