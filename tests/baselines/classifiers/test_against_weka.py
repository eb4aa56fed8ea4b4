"""Debian's Weka is the independent answer for the five classifiers."""

import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import train_test_split

from evofs.baselines.classifiers import LWL, VFI, DecisionTable, HyperPipes, JRip

script = runpy.run_path(str(Path(__file__).parents[3] / "experiments" / "against_weka.py"))
JAR, weka_probabilities = script["JAR"], script["weka_probabilities"]
pytestmark = pytest.mark.skipif(
    not (JAR.exists() and shutil.which("java")) and os.environ.get("CI") != "true",
    reason="Weka is not installed",
)


def halves(X, y):
    return train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)


digits = datasets.load_digits()
TABLES = {
    "iris": halves(*datasets.load_iris(return_X_y=True)),
    "wine": halves(*datasets.load_wine(return_X_y=True)),
    "cancer": halves(*datasets.load_breast_cancer(return_X_y=True)),
    "digits": halves(digits.data[:700], digits.target[:700]),
    "noisy": halves(*datasets.make_classification(700, n_informative=5, n_classes=4, random_state=0)),
}


def assert_same(ours, theirs):
    # Weka prints three decimals.
    np.testing.assert_allclose(ours, theirs, atol=0.001)
    second, first = np.sort(theirs, axis=1)[:, -2:].T
    clear = first > second
    assert clear.any()
    assert (ours.argmax(axis=1) == theirs.argmax(axis=1))[clear].all()


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("ours", "name"), [(VFI, "misc.VFI"), (HyperPipes, "misc.HyperPipes")])
def test_interval_classifiers_predict_as_weka_does(ours, name, table):
    X, test, y, _ = TABLES[table]
    assert_same(ours().fit(X, y).predict_proba(test), weka_probabilities(name, X, test, y))


@pytest.mark.parametrize("table", TABLES)
def test_lwl_predicts_as_weka_does(table):
    X, test, y, _ = TABLES[table]
    # Weka lets a test row widen the columns' ranges for all later ones, so only the last may lie outside.
    inside = np.clip(test[:80], X.min(axis=0), X.max(axis=0))
    test = np.vstack([inside, 2 * test[-1]])
    assert_same(LWL().fit(X, y).predict_proba(test), weka_probabilities("lazy.LWL", X, test, y))


@pytest.mark.parametrize(
    ("ours", "name"), [(JRip(random_state=0), "rules.JRip"), (DecisionTable(), "rules.DecisionTable")]
)
def test_rule_learners_are_as_accurate_as_wekas(ours, name):
    gaps = [
        ours.fit(X, y).score(test, truth)
        - np.mean(weka_probabilities(name, X, test, y).argmax(axis=1) == truth)
        for X, test, y, truth in TABLES.values()
    ]
    assert abs(np.mean(gaps)) < 0.03
