import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from evofs import EvofsError
from evofs.baselines import masks
from evofs.baselines.judges import CLASSIFIERS
from evofs.baselines.selectors import BASELINES
from evofs.core.tasks import Runner
from evofs.selection import settings
from evofs.workflows.compare import compare


def table(n_rows=160, n_columns=10, gap=1.5):
    """Eight speakers and two classes, which `f0` and `f1` tell apart."""
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    X[1::2, :2] += gap
    rows = np.arange(n_rows)
    return pd.DataFrame(X).add_prefix("f").assign(label=rows % 2, group=rows * 8 // n_rows)


@pytest.fixture(autouse=True)
def _short_searches(monkeypatch):
    monkeypatch.setattr(masks, "GENERATIONS", 3)
    for name, preset in settings.PRESETS.items():
        monkeypatch.setitem(settings.PRESETS, name, replace(preset, generations=2, population_size=8))


def test_scores_equal_scikit_learns_own_cross_validation():
    frame = table(gap=1)
    [row] = compare(frame, methods=[SelectKBest(k=3)], classifiers="knn")["scores"]
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=3), KNeighborsClassifier())
    X, y = frame.filter(like="f"), frame["label"]
    predicted = cross_val_predict(pipeline, X, y, groups=frame["group"], cv=LeaveOneGroupOut())
    assert (row["method"], row["n_features"]) == ("SelectKBest", 3)
    assert row["uar"] == pytest.approx(balanced_accuracy_score(y, predicted))
    assert row["macro_f1"] == pytest.approx(f1_score(y, predicted, average="macro"))


def test_every_method_and_classifier_runs_within_the_budget():
    methods = [*BASELINES, "mcgp", "mcgp-ens", "mcgp-paper", "mcgp-ens-paper"]
    result = compare(
        table(64), methods=methods, classifiers=[*CLASSIFIERS, "networks"], max_features=3, folds=2
    )
    json.dumps(result, allow_nan=False)
    assert len(result["scores"]) == len(methods) * len(CLASSIFIERS) + 4
    assert [row["method"] for row in result["methods"] if row["n_features"] > 3] == ["all"]
    assert {point["method"] for point in result["curve"]["points"]} == set(methods)
    assert len(result["tests"]) == 4 * (len(CLASSIFIERS) + 2)


@pytest.mark.parametrize("normalise", [None, "speaker"])
def test_held_out_rows_change_nothing_that_is_fitted(normalise):
    def run(frame):
        seen = []
        spy = FunctionTransformer(lambda X: seen.append(np.array(X)) or X)
        methods = ["mcgp-ens", "oga", "rfe", "igr", ("spy", make_pipeline(spy, SimpleImputer()))]
        chosen = compare(frame, methods=methods, classifiers="nb", max_features=4, normalise=normalise)[
            "chosen"
        ]
        return chosen, seen[0].tolist()

    frame = table().assign(split=np.where(np.arange(160) % 10 < 3, "test", "train"))
    frame.loc[::3, "f4"] = np.nan
    altered = frame.copy()
    is_test = frame["split"] == "test"
    altered.loc[is_test, "label"] = 1 - frame["label"]
    altered.loc[is_test, "f4"] = altered.loc[is_test, "f7"] = 100.0 * frame["label"]
    assert run(frame) == run(altered)


def test_copies_of_a_row_do_not_raise_the_score():
    frame = table(100, gap=0).drop(columns="group")
    result = compare(pd.concat([frame] * 4), methods="all", classifiers=[KNeighborsClassifier(1)])
    assert result["scores"][0]["uar"] < 0.65


def test_rows_of_a_small_discrete_table_are_no_copies():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 2)), columns=["a", "b"])
    result = compare(frame.assign(label=frame["a"] ^ frame["b"]), methods="all", classifiers="knn")
    assert result["scores"][0]["uar"] == 1


def test_unlabelled_rows_are_left_out():
    frame = table().astype({"label": "str"})
    frame.loc[:9, "label"] = None
    assert compare(frame, methods="all", classifiers="nb")["rows"] == 150


def test_scaling_per_speaker_removes_their_offsets_and_is_named():
    frame = table(gap=3)
    frame[["f0", "f1"]] += 30 * np.random.default_rng(1).normal(size=(8, 2))[frame["group"]]
    plain, scaled = (compare(frame, methods="all", classifiers="nb", normalise=n) for n in (None, "speaker"))
    assert plain["scores"][0]["uar"] < 0.7 < 0.9 < scaled["scores"][0]["uar"]
    assert scaled["protocol"] == "leave one speaker out (8 folds), features normalised per speaker"


def test_a_loss_is_called_a_loss():
    frame = table(800, gap=0)
    frame["label"] = frame.filter(like="f").sum(axis=1) > 0
    [test] = compare(frame, methods="random,all,mcgp", classifiers="logistic", max_features=1, folds=2)[
        "tests"
    ]
    assert (test["baseline"], test["verdict"], test["p"]) == ("all", "worse", 2 / 2**8)
    assert test["interval"][1] < 0


def test_baselines_get_as_many_features_as_the_search_kept():
    sizes = compare(table(), methods="pca,mcgp", classifiers="nb", folds=3)["methods"]
    assert sizes[0]["n_features"] == sizes[1]["n_features"] < 10


def test_a_point_of_the_curve_is_the_score_at_that_budget():
    whole, small = (compare(table(gap=0.7), methods="mrmr", classifiers="nb", max_features=k) for k in (6, 2))
    curve = {point["n_features"]: point["uar"] for point in whole["curve"]["points"]}
    assert list(curve) == [1, 2, 3, 5, 6]
    assert (curve[2], curve[6]) == (small["scores"][0]["uar"], whole["scores"][0]["uar"])


def test_repeats_are_the_runs_of_their_seeds(tmp_path):
    frame, options = table().drop(columns="group"), {"methods": "pca", "classifiers": "knn"}
    [row] = compare(frame, repeats=2, out=tmp_path, **options)["scores"]
    assert row["uar_by_repeat"] == [
        compare(frame, seed=seed, **options)["scores"][0]["uar"] for seed in (0, 1)
    ]
    assert row["uar"] == pytest.approx(np.mean(row["uar_by_repeat"]))
    assert pd.read_csv(tmp_path / "predictions.csv")["repeat"].value_counts().to_dict() == {1: 160, 2: 160}


def test_an_interrupted_run_resumes_to_the_same_result_and_refuses_another_estimator(tmp_path):
    def interrupt(stage, done, total):
        if done == 5:
            raise KeyboardInterrupt

    def run(n_trees=5, **options):
        methods = {"pca": PCA(2), "best": lambda k: SelectKBest(k=k), "oga": None}
        return compare(
            table(), methods=methods, classifiers=[ExtraTreesClassifier(n_trees)], folds=3, **options
        )

    with pytest.raises(KeyboardInterrupt):
        run(out=tmp_path, runner=Runner(progress=interrupt))
    with pytest.raises(EvofsError, match="classifiers was"):
        run(n_trees=6, out=tmp_path, resume=True)
    assert run(out=tmp_path, resume=True)["scores"] == run()["scores"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"methods": "all,spea"}, "Did you mean 'spea2'"),
        ({"classifiers": ["networks"]}, "at least one classifier besides"),
        ({"methods": []}, "at least one method"),
        ({"classifiers": [GaussianNB(), GaussianNB()]}, "'GaussianNB' is taken"),
        ({"classifiers": [3]}, "not a scikit-learn estimator"),
        ({"methods": [SelectKBest(k=0)]}, "kept no feature"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(EvofsError, match=cause):
        compare(table(), **options)
