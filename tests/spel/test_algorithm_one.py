"""The paper preset against Algorithm 1, on cases that can be worked out by hand."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from evofs import SPELClassifier

TRAINING = np.array([[10], [11]]), np.array(["no", "yes"])
POOL = np.arange(4)[:, None]

# The probability of "yes" for pool rows 0 to 3, after each round of training.
FIRST = [[0.9, 0.6, 0.2, 0.5], [0.9, 0.9, 0.5, 0.1], [0.1, 0.9, 0.6, 0.3], [1.0, 0.0, 0.2, 0.6]]
SECOND = [[0.5, 0.6, 0.0, 1.0], [0.3, 1.0, 0.4, 0.3], [0.3, 0.9, 0.8, 0.5], [0.6, 0.2, 0.4, 0.8]]
# Their means: [.7 .6 .1 .75], [.6 .95 .45 .2], [.2 .9 .7 .4], [.8 .1 .3 .7]


class Refitted(BaseEstimator):
    def __init__(self, script):
        self.script = script

    def fit(self, X, y):
        self.lessons_ = [list(zip(X[:, 0].tolist(), y.tolist(), strict=True))]
        return self

    def predict_proba(self, X):
        yes = np.array(self.script[len(self.lessons_) - 1])[X[:, 0]]
        return np.column_stack([1 - yes, yes])


class Continued(Refitted):
    def continue_fit(self, X, y):
        self.lessons_.append(list(zip(X[:, 0].tolist(), y.tolist(), strict=True)))
        return self


def paper(members, **settings):
    return SPELClassifier([(str(n), each) for n, each in enumerate(members)], preset="paper", **settings)


def test_each_step_takes_the_m_times_j_most_confident_afresh():
    model = paper([Continued(FIRST), Continued(SECOND)], step_size=1, n_steps=3).fit(
        *TRAINING, unlabelled=POOL
    )
    labelled = [(10, 0), (11, 1)]
    for member in model.members_:
        assert member.learner.lessons_ == [
            labelled,
            [*labelled, (2, 0)],
            [*labelled, (1, 1), (3, 0)],  # row 2 has dropped out
            [*labelled, (1, 1), (0, 0), (2, 1)],  # and returns with the other label
        ]
    np.testing.assert_allclose(model.steps_[2].pseudo_labels.confidence, [0.9, 0.8, 0.7])
    np.testing.assert_allclose(model.predict_proba(POOL)[:, 1], [0.8, 0.1, 0.3, 0.7])
    assert model.predict(POOL).tolist() == ["yes", "no", "no", "yes"]


def test_one_member_is_self_paced_learning():
    model = paper([Continued(SECOND)], step_size=2, n_steps=1).fit(*TRAINING, unlabelled=POOL)
    assert model.members_[0].learner.lessons_[1][2:] == [(2, 0), (3, 1)]


def test_no_steps_is_the_plain_ensemble():
    model = paper([Continued(FIRST), Continued(SECOND)], n_steps=0).fit(*TRAINING, unlabelled=POOL)
    np.testing.assert_allclose(model.predict_proba(POOL)[:, 1], [0.7, 0.6, 0.1, 0.75])


def test_a_member_that_cannot_continue_is_refitted():
    model = paper([Refitted(FIRST)], step_size=1, n_steps=2).fit(*TRAINING, unlabelled=POOL)
    assert model.members_[0].learner.lessons_ == [[(10, 0), (11, 1), (0, 1), (2, 0)]]


class BestWith(BaseEstimator):
    """Right only when trained on exactly this many rows."""

    def __init__(self, rows):
        self.rows = rows

    def fit(self, X, y):
        self.right_ = len(y) == self.rows
        return self

    def predict_proba(self, X):
        return np.eye(2)[(X[:, 0] % 2 == self.right_).astype(int)]


@pytest.mark.parametrize(("added", "m", "k"), [(150, 50, 3), (1000, 50, 20)])
def test_m_and_k_are_tuned_on_validation_data(added, m, k):
    pool = np.arange(1200)[:, None]
    model = paper([BestWith(2 + added)]).fit(*TRAINING, unlabelled=pool, validation=TRAINING)
    assert (model.step_size_, model.kept_step_) == (m, k)
    assert max(len(step.pseudo_labels.rows) for step in model.steps_) == 1000


def test_with_k_given_only_m_is_tuned():
    pool = np.arange(1200)[:, None]
    model = paper([BestWith(2 + 600)], n_steps=4).fit(*TRAINING, unlabelled=pool, validation=TRAINING)
    assert (model.step_size_, model.kept_step_) == (150, 4)
