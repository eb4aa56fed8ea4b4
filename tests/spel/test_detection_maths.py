import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import label_ranking_average_precision_score

from evofs.spel.detection import correct_priors, estimate_priors, prior_offsets, window_starts, wlrap
from evofs.spel.pacing import EachClassAlone, MostConfident


@given(st.integers(0, 1000))
def test_wlrap_is_scikit_learns_weighted_by_true_labels(seed):
    rng = np.random.default_rng(seed)
    truth, scores = rng.random((12, 5)) < 0.4, rng.integers(4, size=(12, 5)) / 4
    expected = label_ranking_average_precision_score(truth, scores, sample_weight=truth.sum(axis=1))
    assert wlrap(truth, scores) == pytest.approx(expected)


@given(st.floats(0.1, 200), st.floats(0.5, 10))
def test_windows_reach_the_very_end_without_a_gap(duration, window):
    starts = window_starts(duration, window)
    assert starts[0] <= 1e-3
    assert starts[-1] + window == pytest.approx(max(duration, window))
    assert (np.diff(starts) <= window / 2 + 2e-3).all()


def test_prior_correction_is_bayes_rule():
    # Odds of 1 under prior odds of 1/4 are odds of 4 under even ones.
    corrected = correct_priors(np.array([[0.5]]), prior_offsets(np.array([0.2]), np.array([0.5])))
    assert corrected.item() == pytest.approx(0.8)


def test_priors_are_recovered_from_unlabelled_rows():
    rng = np.random.default_rng(0)
    present = rng.random((4000, 2)) < [0.1, 0.7]
    evidence = 2 * (rng.normal(size=present.shape) + np.where(present, 1, -1))
    found = estimate_priors(expit(evidence + np.log(0.3 / 0.7)), np.array([0.3, 0.3]))
    np.testing.assert_allclose(found, [0.1, 0.7], atol=0.03)


PROBABILITIES = np.array([[0.95, 0.9, 0.01], [0.5, 0.02, 0.8], [0.03, 0.4, 0.3]])


def test_a_published_pseudo_label_is_one_class_in_one_window():
    rows, matrix = MostConfident(3, 1, multilabel=True).choose(PROBABILITIES, 1).targets(3, True)
    assert rows.tolist() == [0, 1]
    np.testing.assert_array_equal(matrix, [[1, 1, np.nan], [np.nan, np.nan, 1]])


def test_the_default_also_marks_sure_absences():
    matrix = EachClassAlone(None, 1).choose(PROBABILITIES, 1).targets(3, True)[1]
    np.testing.assert_array_equal(matrix, [[1, 1, 0], [np.nan, 0, 1]])
