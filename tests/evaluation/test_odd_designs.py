import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evofs import MCGPSelector
from evofs.baselines.training import Training
from evofs.evaluation.protocol import plan_folds
from evofs.selection import sample
from evofs.workflows.compare import compare


def counts(n_groups):
    labels = np.arange(120) % 2
    values = np.random.default_rng(0).poisson(3, (120, 5))
    values[:, 1] += 8 * labels
    values[:, 2] += 8 * (1 - labels)
    return pd.DataFrame(values, columns=list("abcde")).assign(label=labels, group=np.arange(120) % n_groups)


def test_with_one_class_a_group_every_fold_tests_every_class():
    rows = counts(6)[["label", "group"]].astype(str)
    splits = plan_folds(rows).splits
    assert [rows["label"][test].value_counts().tolist() for _, test in splits] == [[20, 20]] * 3


def test_two_groups_a_class_are_enough():
    result = compare(counts(4), methods="mcgp,oga", classifiers="nb", max_features=2)
    assert min(row["uar"] for row in result["scores"]) > 0.9


def test_estimators_that_need_counts_can_join():
    result = compare(counts(5), methods=[SelectKBest(chi2, k=2)], classifiers=[MultinomialNB()])
    assert {row["feature"] for row in result["chosen"]["SelectKBest"]} == {"b", "c"}
    assert result["scores"][0]["uar"] > 0.9


def test_groups_reach_a_step_of_a_pipeline(monkeypatch):
    seen, assign_folds, table = [], sample.assign_folds, counts(5)
    monkeypatch.setattr(sample, "assign_folds", lambda *args: seen.append(args[1]) or assign_folds(*args))
    X = table[list("abcde")].to_numpy(float)
    training = Training(X, table["label"].to_numpy(), table["group"].to_numpy(), list("abcde"), 0)
    training.fit(make_pipeline(StandardScaler(), MCGPSelector(generations=0)), X)
    assert len(set(seen[0])) == 5
