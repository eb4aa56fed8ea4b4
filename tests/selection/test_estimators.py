import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from evofs import EvofsError, MCGPEnsembleClassifier, MCGPSelector, PSFilter
from evofs.core.storage import read_state, write_state
from evofs.selection import ed2, ensemble, sample
from evofs.selection.settings import DEFAULT
from evofs.selection.trees import Structure

REAL = {"real0", "real1", "real2"}
PRESETS = [{"generations": 6}, {"preset": "paper", "generations": 4, "population_size": 12}]


@parametrize_with_checks([PSFilter(), MCGPSelector(generations=1), MCGPEnsembleClassifier(2, generations=1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("settings", PRESETS)
def test_planted_columns_are_found(planted, settings):
    assert set(MCGPSelector(3, random_state=0, **settings).fit(*planted).get_feature_names_out()) <= REAL
    if "preset" not in settings:
        assert set(MCGPSelector(random_state=0).fit(*planted).get_feature_names_out()) >= REAL


@pytest.mark.parametrize("max_features", [None, 2, 10])
@pytest.mark.parametrize("seed", range(2))
def test_two_columns_that_only_work_together_are_both_found(max_features, seed):
    X = np.random.default_rng(seed).normal(size=(200, 50))
    selector = MCGPSelector(max_features, random_state=seed).fit(X, X[:, 7] * X[:, 31] > 0)
    assert selector.get_support()[[7, 31]].all()
    assert selector.network_.layers


@pytest.mark.parametrize("estimator", [MCGPSelector, MCGPEnsembleClassifier])
@pytest.mark.parametrize("max_features", [20, None])
def test_a_generous_budget_is_not_filled_with_noise(planted, estimator, max_features):
    model = estimator(max_features=max_features, random_state=0).fit(*planted)
    assert set(model.get_feature_names_out()) == REAL


def test_many_weak_columns_still_fill_the_budget():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 300)) + 0.15 * y[:, None]
    X[:, 0] += 0.6 * y
    assert MCGPSelector(20, random_state=0).fit(X, y).get_support().sum() >= 15


def test_a_few_separable_rows_do_not_make_the_ensemble_certain():
    y = np.arange(245) % 3
    X = np.random.default_rng(0).normal(size=(245, 3)) + 12 * np.eye(3)[y]
    model = MCGPEnsembleClassifier(generations=2, random_state=0).fit(X[:45], y[:45])
    assert model.score(X[45:], y[45:]) == 1
    assert 0.002 < np.median(1 - model.predict_proba(X[45:]).max(axis=1)) < 0.05


def test_the_search_improves_on_its_start(planted):
    X, y, groups = planted
    unseeded = MCGPSelector(3, preset=replace(DEFAULT, rankings=()), random_state=0).fit(X, y, groups)
    scores = unseeded.history_["inner_score"]
    assert scores.is_monotonic_increasing
    assert scores.iloc[-1] > scores.iloc[0]
    assert set(unseeded.get_feature_names_out()) == REAL


@pytest.mark.parametrize("settings", PRESETS)
def test_the_seed_alone_decides_the_result(planted, settings):
    def fit(seed, n_jobs):
        return MCGPEnsembleClassifier(3, random_state=seed, n_jobs=n_jobs, **settings).fit(*planted)

    one, two, other = fit(0, 1), fit(0, 2), fit(1, 1)
    pd.testing.assert_frame_equal(one.selector_.front_, two.selector_.front_, check_exact=True)
    assert_array_equal(one.predict_proba(planted[0]), two.predict_proba(planted[0]))
    assert not one.selector_.front_.equals(other.selector_.front_)


def test_the_front_describes_its_networks_and_any_row_can_be_chosen(planted):
    X = planted[0]
    selector = MCGPSelector(8, generations=5, random_state=0).fit(*planted)
    assert selector.front_["chosen"].sum() == 1
    for row in selector.front_.itertuples():
        assert tuple(selector.choose(row.Index).get_feature_names_out()) == row.features
        assert selector.front_["chosen"].idxmax() == row.Index
        correlations = np.abs(np.triu(X[list(row.features)].corr(), 1))
        assert row.correlation == pytest.approx(correlations.max(), abs=1e-4)
        assert row.connections == sum(layer.matrix.size for layer in selector.network_.weights)
    assert set(X.columns[selector.best_support(3)]) == REAL
    with pytest.raises(EvofsError, match="front has rows"):
        selector.choose(999)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"generations": 2}, "generations"), ({"patience": 2}, "plateau"), ({"time_budget": 1e-9}, "time")],
)
def test_stopping(planted, settings, reason):
    selector = MCGPSelector(3, random_state=0, **settings).fit(*planted)
    assert selector.stopped_by_ == reason
    assert len(selector.history_) == (1 if reason == "time" else 3)


@pytest.mark.parametrize("settings", PRESETS)
@pytest.mark.parametrize("budget", [2, 4])
def test_kept_columns_stay_in_every_network(planted, settings, budget):
    X, y, groups = planted
    model = MCGPEnsembleClassifier(3, budget, keep=["noise5", "flat"], random_state=0, **settings)
    model.fit(X.assign(flat=1.0), y, groups)
    assert all({"noise5", "flat"} <= set(features) for features in model.selector_.front_["features"])
    assert 2 <= model.get_support().sum() <= budget


def test_missing_constant_and_repeated_columns_do_no_harm(planted):
    X, y, groups = planted
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    X.iloc[0, 0] = np.inf
    X = X.assign(flat=3.0, empty=np.nan, twin=X["real0"])
    model = MCGPEnsembleClassifier(3, 3, generations=5, random_state=0).fit(X, y, groups)
    assert set(model.get_feature_names_out()) == REAL
    assert model.score(X, y) > 0.85


def test_budgets_are_clamped_and_respected_on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 3000)), np.arange(40) % 2
    assert 1 <= MCGPEnsembleClassifier(5, 5, generations=3, random_state=0).fit(X, y).get_support().sum() <= 5
    assert 1 <= MCGPSelector(99, generations=3, random_state=0).fit(X[:, :4], y).get_support().sum() <= 4


def test_columns_that_only_name_the_speaker_earn_nothing_when_groups_are_given():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 20
    voices = rng.normal(size=(20, 3))[groups] + 0.05 * rng.normal(size=(400, 3))

    def best_score(groups_given):
        selector = MCGPSelector(generations=3, random_state=0).fit(voices, groups % 2, groups_given)
        return selector.front_["inner_score"].max()

    assert best_score(groups) < 0.55 < best_score(None)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_search_inside_a_grid_search(planted, monkeypatch, routing):
    seen, assign_folds = [], sample.assign_folds
    monkeypatch.setattr(sample, "assign_folds", lambda *args: seen.append(args[1]) or assign_folds(*args))
    X, y, groups = planted
    pipeline = make_pipeline(MCGPSelector(generations=1, random_state=0), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"mcgpselector__max_features": [1, 3]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(X, y, groups=groups, **({} if routing else {"mcgpselector__groups": groups}))
    assert search.best_params_ == {"mcgpselector__max_features": 3}
    assert [len(set(each)) for each in seen] == [3, 3, 3, 3, 6]


def test_only_so_many_rows_are_searched_and_rare_classes_are_all_among_them():
    classes = np.r_[np.zeros(20_000, int), np.ones(30, int)]
    X = np.random.default_rng(0).normal(size=(len(classes), 4))
    X[:, 2] += 4 * classes
    assert MCGPSelector(1, generations=1, random_state=0).fit(X, classes).get_support(indices=True) == [2]
    first = sample.round_robin(classes, np.random.default_rng(0))[:60]
    assert classes[first].sum() == 30


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_features": 0}, "max_features must be"),
        ({"max_features": 2.5}, "max_features must be"),
        ({"preset": "papper"}, "Did you mean 'paper'"),
        ({"keep": ["rael0"]}, "Did you mean 'real0'"),
        ({"keep": [99]}, "positions from 0 to 42"),
        ({"keep": [0, 1], "max_features": 1}, "2 columns must stay"),
        ({"time_budget": 0}, "time_budget"),
        ({"n_members": 0}, "n_members"),
        ({"combine": "median"}, "combine members"),
    ],
)
def test_bad_settings_are_named(planted, settings, message):
    with pytest.raises(EvofsError, match=message):
        MCGPEnsembleClassifier(**settings).fit(*planted)


def test_bad_labels_and_groups_are_named(planted):
    X, y, groups = planted
    with pytest.raises(EvofsError, match="one class"):
        MCGPSelector().fit(X, ["calm"] * len(y))
    with pytest.raises(EvofsError, match="No class occurs in two groups"):
        MCGPSelector().fit(X, y, groups=y)
    with pytest.raises(EvofsError, match="Row 0 has no group"):
        MCGPSelector().fit(X, y, groups=[None, *groups[1:]])


def test_the_ensemble_learns_what_no_line_separates():
    X = np.random.default_rng(0).normal(size=(300, 8))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.2
    assert cross_val_score(MCGPEnsembleClassifier(3, generations=5, random_state=0), X, y, cv=2).mean() > 0.88


@pytest.mark.parametrize("settings", PRESETS)
def test_saving_reducing_and_pickling_change_no_prediction(planted, settings, tmp_path):
    X, y, _ = planted
    model = MCGPEnsembleClassifier(3, random_state=0, **settings).fit(*planted)
    assert len(model.members_) == 3
    assert set(model.get_support(indices=True)) == {
        column for each in model.members_ for column in each.inputs
    }
    write_state(tmp_path / "model", model.reduced().to_state())
    loaded, columns = (
        MCGPEnsembleClassifier.from_state(read_state(tmp_path / "model")),
        model.get_feature_names_out(),
    )
    assert_allclose(loaded.predict_proba(X[columns]), model.predict_proba(X))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    expected = model.continue_fit(X[:90], y[:90]).predict_proba(X)
    assert_allclose(loaded.continue_fit(X[columns][:90], y[:90]).predict_proba(X[columns]), expected)


def test_continuing_keeps_structures_and_follows_new_labels_and_weights(planted):
    X, y, _ = planted
    model = MCGPEnsembleClassifier(3, generations=3, random_state=0).fit(*planted)
    structures, binary = [each.structure for each in model.members_], np.where(y == "sad", "low", "other")
    flipped = np.where(binary == "low", "other", "low")
    model.continue_fit(pd.concat([X, X]), np.r_[binary, flipped], sample_weight=np.repeat([0.01, 1], len(y)))
    assert [each.structure for each in model.members_] == structures
    assert model.score(X, flipped) > 0.85


def test_ed2_prefers_a_complement_to_a_copy_and_keeps_the_budget():
    class Rows:
        loss_weights = np.full(4, 0.25)

    def candidate(inputs, own_class):
        return ed2.Candidate(Structure(inputs), 1.0, 0.5, np.array(own_class))

    best, copy = candidate((0,), [0.9, 0.9, 0.9, 0.2]), candidate((0,), [0.9, 0.9, 0.8, 0.2])
    complement = candidate((1,), [0.5, 0.5, 0.5, 0.9])
    for budget, second in [(None, complement), (1, copy)]:
        members = ed2.choose_members([copy, complement, best], Rows, 2, budget, weighted=True)
        assert members[0] is best
        assert members[1] is second


@pytest.mark.parametrize(("rule", "first"), [("weighted", 0.7), ("mean", 0.6), ("vote", 1 / 3)])
def test_ways_to_combine(rule, first):
    each = np.array([[[1.0, 0.0]], [[0.4, 0.6]], [[0.4, 0.6]]])
    assert_allclose(ensemble.combine(each, np.array([2, 1, 1]), rule), [[first, 1 - first]], atol=1e-5)


@pytest.mark.parametrize("n_columns", [6, 14, 100])
def test_one_perfect_column_is_selected_alone(n_columns):
    X, y = np.random.default_rng(0).normal(size=(200, n_columns)), np.arange(200) % 2
    X[:, 3] = y
    assert MCGPSelector(random_state=0).fit(X, y).get_support(indices=True).tolist() == [3]


@pytest.mark.parametrize("unit", [1, 1e160, 1e-200])
def test_stray_values_units_and_converted_copies_change_no_selection(planted, unit):
    X, y, groups = planted
    X.loc[5, "real1"] = 9999
    X = X.assign(fahrenheit=(32 - 1.8 * X["real0"]).astype("float32").astype(float)) * unit
    names = MCGPSelector(4, generations=5, random_state=0).fit(X, y, groups).get_feature_names_out()
    assert {"real1", "real2"} <= set(names)
    assert len({"real0", "fahrenheit"}.intersection(names)) == 1


def test_a_refused_call_leaves_a_fitted_model_as_it_was(planted):
    X, y, _ = planted
    model = MCGPEnsembleClassifier(2, generations=1, random_state=0).fit(X, y)
    expected, others = model.predict(X), np.char.upper(y)
    with pytest.raises(EvofsError):
        model.continue_fit(X, others, sample_weight=-np.ones(len(y)))
    with pytest.raises(EvofsError):
        model.set_params(keep=["absent"]).fit(X, others)
    assert_array_equal(model.predict(X), expected)
