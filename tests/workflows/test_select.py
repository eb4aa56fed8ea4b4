import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evofs import EvofsError
from evofs.baselines import masks
from evofs.core.metrics import uar
from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.selection import settings
from evofs.workflows.model import load_model
from evofs.workflows.select import select


def table(n_rows=120, n_columns=12, seed=0):
    """Six speakers and three classes, which `f0` and `f1` tell apart."""
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    codes = np.arange(n_rows) % 3
    X[:, :2] += 3 * np.eye(3)[codes, :2]
    frame = pd.DataFrame(X).add_prefix("f")
    return frame.assign(label=np.take(["calm", "glad", "sad"], codes), group=np.arange(n_rows) * 6 // n_rows)


def untimed(result):
    return result | {"methods": [each | {"seconds": None} for each in result["methods"]]}


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(masks, "GENERATIONS", 3)
    monkeypatch.setitem(settings.PRESETS, "default", replace(settings.DEFAULT, generations=2))


def assert_at_chance(result):
    chance, n_rows = result["design"]["chance"], result["rows"]
    margin = 3.3 * np.sqrt(chance * (1 - chance) / n_rows)
    assert [row for row in result["scores"] if abs(row["uar"] - chance) > margin] == []
    assert "better" not in [test["verdict"] for test in result["tests"]]
    assert result["selected"]


def test_pure_noise_scores_at_chance():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2000))).add_prefix("f")
    assert_at_chance(select(noise.assign(label=np.arange(200) % 2), max_features=20, folds=3))


def test_shuffled_labels_score_at_chance():
    frame = table(300, 40)
    assert_at_chance(
        select(frame.assign(label=np.random.default_rng(0).permutation(frame["label"])), folds=3)
    )


def test_another_number_of_jobs_gives_the_same_result():
    one, two = (select(table(), folds=2, runner=Runner(jobs)) for jobs in (1, 2))
    assert untimed(one) == untimed(two)


def test_result_and_run_folder_agree(quick, tmp_path):
    frame = table()
    frame.loc[::7, "f5"] = np.nan
    result = select(frame, max_features=4, keep=["f9"], out=tmp_path)
    json.dumps(result, allow_nan=False)
    assert result["protocol"] == "leave one group out (6 folds)"
    assert {"f0", "f1", "f9"} <= set(result["selected"])
    assert len(result["selected"]) <= 4
    assert set(result["search"]["network"]["inputs"]) <= set(frame)
    assert "inner_score" not in json.dumps(result)
    scores = {(row["method"], row["classifier"]): row for row in result["scores"]}
    assert len(scores) == 12
    held_out = pd.read_csv(tmp_path / "predictions.csv")
    assert held_out["label"].tolist() == frame["label"].tolist()
    assert (held_out.groupby("group")["fold"].nunique() == 1).all()
    assert scores["mcgp-ens", "networks"]["uar"] == uar(held_out["label"], held_out["prediction"]) > 0.8
    assert result["confusion"] == pd.crosstab(held_out["label"], held_out["prediction"]).to_numpy().tolist()
    right = (held_out["label"] == held_out["prediction"]).groupby(held_out["group"]).mean()
    assert [each["accuracy"] for each in result["per_group"]] == pytest.approx(right.tolist())
    reduced = pd.read_csv(tmp_path / "selected.csv")
    np.testing.assert_allclose(reduced.filter(regex=r"f\d"), frame[result["selected"]])


@pytest.mark.parametrize("normalise", [None, "speaker"])
def test_the_held_out_score_is_that_of_the_saved_models_procedure(quick, tmp_path, normalise):
    frame = table()
    is_test = frame["group"] >= 4
    select(
        frame.assign(split=np.where(is_test, "test", "train")), normalise=normalise, out=tmp_path / "scored"
    )
    select(frame[~is_test], normalise=normalise, folds=2, out=tmp_path / "trained")
    frame[is_test].to_csv(tmp_path / "new.csv", index=False)
    new = load_model(tmp_path / "trained").predictor.predict(Source(tmp_path / "new.csv"), Runner()).table
    held_out = pd.read_csv(tmp_path / "scored" / "predictions.csv")
    np.testing.assert_allclose(new.filter(like="p_"), held_out.filter(like="p_"), atol=1e-6)


def test_a_budget_above_the_column_count_is_lowered(quick):
    result = select(table(n_columns=3), max_features=50, folds=2)
    assert result["design"]["max_features"] == 3
    assert "lowered to 3" in " ".join(result["notes"])


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"label": "calm"}, {}, "one class"),
        ({"label": np.linspace(0, 1, 120)}, {}, "continuous"),
        ({"label": np.arange(120) // 60}, {"normalise": "speaker"}, "6 of 6 speakers have only one class"),
        ({"label": np.arange(120) // 50}, {}, "'2' has only one group"),
        ({f"f{n}": 1.0 for n in range(12)}, {}, "No feature varies"),
        ({}, {"keep": ["f111"]}, "Did you mean 'f11'"),
        ({}, {"keep": ["f1", "f2"], "max_features": 1}, "--keep names 2"),
        ({}, {"folds": 1}, "--folds must be at least 2"),
        ({}, {"preset": "papers"}, "Did you mean 'paper'"),
    ],
)
def test_mistakes_are_named(change, options, cause):
    with pytest.raises(EvofsError, match=cause):
        select(table().assign(**change), **options)


def test_a_mistake_does_not_cost_the_run_that_it_would_overwrite(quick, tmp_path):
    select(table(), folds=2, out=tmp_path)
    with pytest.raises(EvofsError, match="only one group"):
        select(table().assign(label=np.arange(120) // 50), out=tmp_path, overwrite=True)
    assert load_model(tmp_path).predictor.classes == ["calm", "glad", "sad"]
