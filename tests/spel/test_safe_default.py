import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from evofs import EvofsError, MCGPEnsembleClassifier, SpectrogramClassifier, SPELClassifier
from evofs.core.metrics import uar
from evofs.core.storage import read_state, write_state
from evofs.core.tasks import Runner
from evofs.spel.averaging import Average
from evofs.spel.guard import sure_gain
from evofs.spel.linear import LinearClassifier
from evofs.spel.rescaling import Shift
from evofs.spel.shares import likeliest_shares, match_shares
from evofs.spel.views import LazyRows, join, take

CENTRES = 0.7 * np.random.default_rng(0).normal(size=(4, 24))
# Another setting: every row moves, in part straight towards class 0.
ELSEWHERE = 0.9 * CENTRES[0] + np.random.default_rng(1).normal(size=24)


def draw(count, seed, shift=0, shares=(0.25,) * 4):
    y = np.repeat(np.arange(4), np.round(count * np.array(shares)).astype(int))
    return CENTRES[y] + shift + np.random.default_rng(seed).normal(size=(len(y), 24)), y


def ensemble(**settings):
    return SPELClassifier(
        [("linear", LinearClassifier()), ("bayes", GaussianNB())], random_state=0, **settings
    )


def score(model, test):
    return uar(test[1], model.predict(test[0]))


def test_the_default_recovers_from_a_change_of_setting_that_the_published_rule_does_not():
    train, pool, test = draw(300, 0), draw(300, 1, ELSEWHERE)[0], draw(800, 2, ELSEWHERE)
    default = score(ensemble().fit(*train, unlabelled=pool), test)
    assert default > 0.9
    assert default > score(ensemble(n_steps=0).fit(*train), test) + 0.1
    assert (
        default
        > score(ensemble(preset="paper", step_size=50, n_steps=3).fit(*train, unlabelled=pool), test) + 0.1
    )


@pytest.mark.parametrize("shift", [0, ELSEWHERE], ids=["same setting", "another"])
@pytest.mark.parametrize("shares", [(0.1, 0.7, 0.1, 0.1), (0.34, 0.33, 0, 0.33)], ids=["skewed", "lacking"])
def test_an_uneven_pool_is_recognised_and_costs_nothing(shift, shares):
    train, test = draw(400, 0), draw(1000, 2, shift)
    model = ensemble().fit(*train, unlabelled=draw(400, 1, shift, shares)[0])
    np.testing.assert_allclose(model.pool_shares_, shares, atol=0.1)
    assert bool(model.rescalings_) == bool(np.any(shift))
    assert score(model, test) >= score(ensemble().fit(*train), test) - 0.01


@pytest.mark.parametrize(("count", "wild", "value"), [(20, 1, -9999), (100, 5, 30), (100, 20, 1e30)])
def test_wild_pool_rows_cost_nothing(count, wild, value):
    train, pool, test = draw(400, 0), draw(count, 1)[0], draw(1000, 2)
    pool[:: count // wild] = value
    assert score(ensemble().fit(*train, unlabelled=pool), test) >= score(ensemble().fit(*train), test) - 0.01


def test_a_column_that_hardly_varies_in_the_pool_is_not_magnified():
    (X, y), pool = draw(400, 0), draw(400, 1, ELSEWHERE)[0]
    pool[:, 0] *= 1e-5
    assert Shift(X, y, None, pool, None).rescaling(None).scale.max() <= 5


def blurred(count, seed, shift=0, shares=(0.25,) * 4):
    X, y = draw(count, seed, 0, shares)
    return X - 0.7 * CENTRES[y] + shift, y


@pytest.mark.parametrize("seed", range(3))
def test_a_blurred_far_pool_of_mostly_the_favoured_class_loses_no_accuracy(seed):
    shares, shift = (0.7, 0.1, 0.1, 0.1), ELSEWHERE
    train, test = draw(400, seed), blurred(4000, 20, shift, shares)
    plain = ensemble(n_steps=0).fit(*train)
    model = ensemble().fit(*train, unlabelled=blurred(400, 10 + seed, shift, shares)[0])
    assert model.rescalings_
    assert model.score(*test) >= plain.score(*test) - 0.01 > 0.6
    assert score(model, test) >= score(plain, test) - 0.01


def test_an_even_prior_lifts_the_doubt():
    train, pool, test = draw(400, 0), blurred(400, 1, ELSEWHERE)[0], blurred(2000, 2, ELSEWHERE)
    doubting = ensemble().fit(*train, unlabelled=pool)
    told = ensemble(pool_shares=[1] * 4).fit(*train, unlabelled=pool)
    assert (doubting.doubted_class_, told.doubted_class_) == (0, None)
    assert score(told, test) > score(doubting, test) + 0.05 > score(ensemble().fit(*train), test) + 0.05


class Spoiled(BaseEstimator):
    """A sound member until it is trained a third time."""

    def __init__(self, fault):
        self.fault = fault

    def fit(self, X, y):
        self.inner_, self.rounds_ = GaussianNB().fit(X, y), 1
        return self

    def continue_fit(self, X, y):
        self.rounds_ += 1
        if self.rounds_ == 3 and self.fault == "diverged":
            raise FloatingPointError("the loss is no longer a finite number")
        return self

    def predict_proba(self, X):
        spoiled = {"collapsed": np.eye(4)[[0] * len(X)], "nan": np.full((len(X), 4), np.nan)}
        return spoiled[self.fault] if self.rounds_ == 3 else self.inner_.predict_proba(X)


@pytest.mark.parametrize(
    ("fault", "reason"), [("collapsed", "drifted"), ("nan", "not finite"), ("diverged", "loss")]
)
def test_a_harmful_step_is_undone_and_reported(fault, reason):
    model = SPELClassifier([Spoiled(fault)], random_state=0).fit(
        *draw(200, 0), unlabelled=draw(200, 1, ELSEWHERE)[0]
    )
    assert [bool(step.undone) for step in model.steps_] == [False, True]
    assert reason in model.steps_[1].undone
    assert model.kept_step_ == 1
    assert score(model, draw(200, 2, ELSEWHERE)) > 0.85


def test_calibration_softens_the_overconfident_and_discounts_the_useless():
    rng = np.random.default_rng(0)
    true = rng.dirichlet(np.ones(3), 3000)
    y = (rng.random((3000, 1)) > true.cumsum(axis=1)).sum(axis=1)
    cubed = true**3 / (true**3).sum(axis=1, keepdims=True)
    average = Average.fit(np.stack([cubed, rng.dirichlet(np.ones(3), 3000)]), y)
    np.testing.assert_allclose(average.powers, [1 / 3, 0], atol=0.06)


def test_a_lift_keeps_a_class_the_prediction_for_its_floor_and_no_more():
    answers = np.random.default_rng(0).dirichlet([2, 2, 3], (2, 500))
    lifted = Average(multilabel=False).lifted(answers, np.array([0.6, 0, 0.1]))
    standard_error = np.sqrt(0.6 * 0.4 / 500)
    assert np.mean(lifted(answers).argmax(axis=1) == 0) == pytest.approx(0.6 - standard_error, abs=0.005)
    np.testing.assert_array_equal(lifted.lift[1:], 1)
    np.testing.assert_allclose(lifted(answers).sum(axis=1), 1)


def test_a_lift_overrules_no_row_that_is_plainly_of_another_class():
    answers = np.repeat([[0.98, 0.01, 0.01], [0.001, 0.998, 0.001]], 50, axis=0)[None]
    lifted = Average(multilabel=False).lifted(answers, np.array([0.8, 0, 0]))
    np.testing.assert_array_equal(lifted(answers).argmax(axis=1), answers[0].argmax(axis=1))


def test_a_gain_on_validation_rows_counts_only_beyond_its_standard_error():
    y, start = np.arange(4) % 2, np.full((4, 2), 0.5)

    def answers(*right):
        return np.where(np.eye(2)[y], np.c_[list(right)], 1 - np.c_[list(right)])

    assert sure_gain(start, y, answers(0.6, 0.6, 0.6, 0.6)) == pytest.approx(np.log(1.2), abs=1e-5)
    assert sure_gain(start, y, answers(0.9, 0.9, 0.9, 0.1)) < 0 < np.log(1.8**3 * 0.2)


def test_shares_are_recovered_and_can_be_imposed():
    X, _ = draw(2000, 0, shares=(0.6, 0.3, 0.1, 0))
    density = np.exp(-((X[:, None] - CENTRES) ** 2).sum(axis=2) / 2)
    probabilities = density / density.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(likeliest_shares(probabilities), [0.6, 0.3, 0.1, 0], atol=0.02)
    np.testing.assert_allclose(match_shares(probabilities, np.full(4, 0.25)).mean(axis=0), 0.25, atol=0.01)


def test_watched_rows_affect_nothing():
    train, pool, probe = draw(120, 0), draw(80, 1, ELSEWHERE)[0], draw(40, 2)[0]
    watching = ensemble().fit(*train, unlabelled=pool, watched=probe)
    np.testing.assert_array_equal(
        watching.predict_proba(probe), ensemble().fit(*train, unlabelled=pool).predict_proba(probe)
    )
    np.testing.assert_allclose(watching.watched_["after"], watching.predict_proba(probe))


class GroupSpy(GaussianNB):
    def fit(self, X, y, groups=None):
        self.groups_, self.first_column_ = groups, X[:, 0]
        return super().fit(X, y)


def test_groups_reach_the_validation_split_the_members_and_the_pool():
    (X, y), pool = draw(240, 0), draw(60, 1, ELSEWHERE)[0]
    groups = np.arange(240) % 6
    model = SPELClassifier([GroupSpy()], random_state=0)
    spy = model.fit(X, y, groups, unlabelled=pool, unlabelled_groups=np.arange(60) % 2).members_[0].learner
    assert len(set(groups[np.isin(X[:, 0], spy.first_column_)])) == 5
    assert len(set(spy.groups_[:200])) == 5
    assert len(set(spy.groups_[200:]) - set(spy.groups_[:200])) == 2


def two_views(count, seed, shift=0):
    X, y = draw(count, seed, shift)
    table = pd.DataFrame(X).add_prefix("f")
    return {"table": table, "mel": np.repeat(X[:, :, None], 8, axis=2).astype(np.float16)}, np.array(
        list("abcd")
    )[y]


@pytest.fixture(scope="module")
def mixed():
    members = [
        ("evolved", MCGPEnsembleClassifier(2, population_size=10, generations=2), "table"),
        ("linear", LinearClassifier(), "table"),
        ("deep", SpectrogramClassifier(epochs=2, step_epochs=1, device="cpu"), "mel"),
    ]
    return SPELClassifier(members, n_steps=2, random_state=0).fit(
        *two_views(120, 0), unlabelled=two_views(80, 1, ELSEWHERE)[0]
    )


def test_evolved_and_deep_members_learn_together_and_survive_saving(mixed, tmp_path):
    views, y = two_views(80, 2, ELSEWHERE)
    assert mixed.score(views, y) > 0.8
    write_state(tmp_path / "model", mixed.to_state())
    reordered = views | {"table": views["table"].iloc[:, ::-1]}
    for copy in (
        SPELClassifier.from_state(read_state(tmp_path / "model")),
        pickle.loads(pickle.dumps(mixed)),
    ):
        np.testing.assert_array_equal(copy.predict_proba(reordered, "cpu"), mixed.predict_proba(views))


def test_an_interrupted_fit_resumes_to_the_same_result(mixed, tmp_path):
    def interrupt(stage, done, total):
        if (stage, done) == ("Step 2", 1):
            raise KeyboardInterrupt

    views, y = two_views(120, 0)
    pool, resumed_from = two_views(80, 1, ELSEWHERE)[0], {}
    with pytest.raises(KeyboardInterrupt):
        clone(mixed).fit(views, y, unlabelled=pool, runner=Runner(checkpoints=tmp_path, progress=interrupt))
    runner = Runner(
        checkpoints=tmp_path, progress=lambda stage, done, _: resumed_from.setdefault(stage, done)
    )
    resumed = clone(mixed).fit(views, y, unlabelled=pool, runner=runner)
    assert (resumed_from["Training members"], resumed_from["Step 1"], resumed_from["Step 2"]) == (3, 3, 1)
    np.testing.assert_array_equal(resumed.predict_proba(pool), mixed.predict_proba(pool))


def test_the_number_of_jobs_changes_nothing(mixed):
    pool = two_views(80, 1, ELSEWHERE)[0]
    spread = clone(mixed).set_params(n_jobs=2).fit(*two_views(120, 0), unlabelled=pool)
    np.testing.assert_array_equal(spread.predict_proba(pool), mixed.predict_proba(pool))


def test_others_classifiers_are_seeded_too():
    model = SPELClassifier([RandomForestClassifier(5)], n_steps=1, random_state=0)
    first, second = (clone(model).fit(*draw(60, 0), unlabelled=draw(20, 1)[0]) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(CENTRES), second.predict_proba(CENTRES))


def test_multilabel_members_learn_from_known_entries_only():
    X, y = draw(400, 0)
    matrix = np.where(np.random.default_rng(0).random((400, 4)) < 0.5, np.eye(4)[y], np.nan)
    model = ensemble().fit(X, matrix, unlabelled=draw(100, 1)[0])
    test, truth = draw(200, 2)
    assert model.kept_step_ > 0
    assert np.mean(model.predict(test) == np.eye(4)[truth]) > 0.95


def test_a_spectrograms_bands_get_back_their_level_and_their_range():
    rng = np.random.default_rng(0)
    images = rng.normal(size=(2000, 3, 1)) / 4 + rng.normal(size=(2000, 3, 20))
    changed = images[1000:] * np.c_[[2, 1, 0.5]] + np.c_[[3, -2, 1]]
    rescaling = Shift(images[:1000], np.arange(1000) % 2, None, changed, None).rescaling(None)
    np.testing.assert_allclose(rescaling.scale, [0.5, 1, 2], rtol=0.03)
    np.testing.assert_allclose(rescaling(changed), images[1000:], atol=0.15)


def test_a_multilabel_class_with_no_example_is_named():
    X, y = draw(80, 0)
    with pytest.raises(EvofsError, match="column 4 of y"):
        ensemble().fit(X, np.eye(5)[y])


def test_spectrogram_rows_are_joined_without_being_copied():
    images = np.arange(24.0).reshape(6, 2, 2)
    both = join(take({"mel": images}, np.array([5, 0])), take({"mel": -images}, np.array([1])))["mel"]
    assert isinstance(both, LazyRows)
    np.testing.assert_array_equal(both[np.array([2, 0])], [-images[1], images[5]])


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (ensemble(preset="papr"), {}, "Did you mean 'paper'"),
        (ensemble(step_size=0), {}, "step size"),
        (SPELClassifier([]), {}, "at least one member"),
        (SPELClassifier([("a", GaussianNB(), "u"), ("b", GaussianNB(), "v")]), {}, "lacks: u, v"),
        (ensemble(), {"groups": [1, 2]}, "2 groups given for 40 rows"),
        (ensemble(), {"unlabelled": np.zeros((5, 3))}, "3 columns"),
        (ensemble(), {"validation": (np.zeros((1, 24)), [9])}, "not in the training data: 9"),
    ],
)
def test_mistakes_are_named(model, arguments, message):
    with pytest.raises(EvofsError, match=message):
        model.fit(*draw(40, 0), **arguments)
