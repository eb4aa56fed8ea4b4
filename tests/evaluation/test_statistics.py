import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score, recall_score

from evofs.evaluation import statistics
from evofs.evaluation.statistics import Bootstrap, holm, mcnemar, score_intervals, stability


def paired_test(truth, first, second, groups=None):
    return Bootstrap(truth, groups).compare(first, second)


def answers(truth, chance_of_right, rng):
    return np.where(rng.random(len(truth)) < chance_of_right, truth, 1 - truth)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1, max_size=40))
def test_scores_equal_scikit_learns(pairs):
    truth, predicted = map(list, zip(*pairs, strict=True))
    macro = {"labels": sorted(set(truth)), "average": "macro", "zero_division": 0}
    scores = score_intervals(truth, predicted)
    assert scores["uar"] == pytest.approx(recall_score(truth, predicted, **macro))
    assert scores["macro_f1"] == pytest.approx(f1_score(truth, predicted, **macro))
    assert scores["accuracy"] == pytest.approx(accuracy_score(truth, predicted))


def test_stacked_predictions_are_averaged():
    assert score_intervals([0, 0, 1, 1], [[0, 0, 1, 1], [0, 0, 0, 0]])["uar"] == 0.75


@pytest.mark.parametrize("n_rows", [600, 20_000])
def test_interval_over_rows_is_the_binomial_one(n_rows):
    truth = np.arange(n_rows) % 2
    low, high = score_intervals(truth, answers(truth, 0.7, np.random.default_rng(0)))["accuracy_interval"]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.7 * 0.3 / n_rows), rel=0.12)


def test_interval_covers_the_truth_when_ten_speakers_differ():
    rng = np.random.default_rng(0)
    truth, speakers = np.arange(400) % 2, np.arange(400) // 40
    intervals = [
        score_intervals(truth, answers(truth, rng.beta(7, 3, 10)[speakers], rng), speakers)["uar_interval"]
        for _ in range(200)
    ]
    assert 0.91 <= np.mean([low <= 0.7 <= high for low, high in intervals]) <= 0.99


@pytest.mark.parametrize(("n_speakers", "tolerance"), [(8, 1e-9), (15, 0.015)])
def test_paired_test_equals_scipys_permutation_test(n_speakers, tolerance):
    rng = np.random.default_rng(1)
    truth, speakers = np.arange(40 * n_speakers) % 2, np.arange(40 * n_speakers) // 40
    first, second = answers(truth, 0.75, rng), answers(truth, 0.7, rng)
    leads = np.bincount(speakers, first == truth) - np.bincount(speakers, second == truth)
    expected = stats.permutation_test((leads,), np.sum, permutation_type="samples", n_resamples=np.inf)
    test = paired_test(truth, first, second, speakers)
    assert test["p"] == pytest.approx(expected.pvalue, abs=tolerance)
    assert test["difference"] == pytest.approx(leads.sum() / len(truth))
    assert test["interval"][0] < test["difference"] < test["interval"][1]


def test_one_speakers_gain_is_not_significant_however_many_clips():
    truth, speakers = np.arange(1000) % 2, np.arange(1000) // 100
    worse = np.where(speakers == 0, 1 - truth, truth)
    assert paired_test(truth, truth, worse, speakers)["p"] == 1
    assert paired_test(truth, truth, worse)["p"] == 1 / statistics._SIGN_FLIPS


def test_mcnemar_by_hand():
    truth = np.zeros(12)
    first, second = np.array([0] * 11 + [1]), np.array([0] * 2 + [1] * 9 + [0])
    assert mcnemar(truth, first, second) == pytest.approx(2 * (1 + 10) / 2**10)
    assert mcnemar(truth, first, first) == 1


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []


def test_stability_is_the_mean_kuncheva_index_for_equal_sizes():
    masks = np.random.default_rng(0).normal(np.arange(20) / 5, 1, (6, 20)).argsort().argsort() < 5
    overlaps = (masks.astype(int) @ masks.T)[np.triu_indices(6, 1)]
    assert stability(masks) == pytest.approx(np.mean((overlaps * 20 - 25) / (5 * 15)))
    assert stability(masks[:1]) is None
    assert stability(np.ones((3, 4), bool)) is None
