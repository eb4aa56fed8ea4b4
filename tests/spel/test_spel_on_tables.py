import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from evofs import EvofsError
from evofs.cli.app import app
from evofs.data.source import Source
from evofs.workflows.predict import predict
from evofs.workflows.select import select
from evofs.workflows.spel import spel

CENTRES = np.random.default_rng(0).normal(size=(4, 10))
NAMES = np.array(["anger", "calm", "joy", "fear"])


def table(prefix, seed, classes=(0, 1, 2), shift=0.0, speakers=10):
    rng = np.random.default_rng(seed)
    y = np.resize(classes, 18 * speakers)
    frame = pd.DataFrame(CENTRES[y] + shift + rng.normal(size=(len(y), 10))).add_prefix("f")
    rows = np.arange(len(y))
    return frame.assign(
        id=[f"{prefix}{n}" for n in rows], label=NAMES[y], group=[f"{prefix}{n // 18}" for n in rows]
    )


@pytest.fixture
def saved(tmp_path):
    def save(frame, name):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        return tmp_path / f"{name}.csv"

    return save


def predicted(run):
    return pd.read_csv(run / "predictions.csv").drop(columns="label", errors="ignore")


def scrambled(frame, which, names=(*NAMES, "other")):
    shares = [0.6] + [0.4 / (len(names) - 1)] * (len(names) - 1)
    labels = np.random.default_rng(1).choice(names, len(frame), p=shares)
    return frame.assign(label=frame["label"].mask(which, labels))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_scrambling_the_labels_of_a_given_pool_and_test_changes_no_prediction(saved, tmp_path, preset):
    source, target = saved(table("a", 0), "source"), table("b", 1, shift=1.5)
    for name, frame in (("true", target), ("scrambled", scrambled(target, target.index >= 0))):
        path = saved(frame, name)
        spel(source, unlabelled=path, test=path, members=["linear"], preset=preset, out=tmp_path / name)
    pd.testing.assert_frame_equal(predicted(tmp_path / "true"), predicted(tmp_path / "scrambled"))


@pytest.mark.parametrize("seed", range(6))
def test_a_class_that_few_speakers_have_is_both_trained_and_tested(saved, seed):
    frame = table("a", 0, classes=[0] * 18 * 17 + [1] * 18 * 2 + [2] * 18, speakers=20)
    result = spel(saved(frame, "clinic"), members=["linear"], steps=0, seed=seed)
    assert result["classes"] == ["anger", "calm", "joy"]
    assert np.sum(result["confusion"], axis=1).tolist() == [36, 18, 0]


def test_a_pool_that_is_the_test_in_another_order_is_halved(saved):
    target = table("b", 1)
    pool = saved(target[::-1].drop(columns="label"), "pool")
    result = spel(
        saved(table("a", 0), "source"), unlabelled=pool, test=saved(target, "test"), members="linear"
    )
    assert (result["parts"]["pool"]["rows"], result["parts"]["test"]["rows"]) == (90, 90)


def test_testing_on_the_training_data_is_refused(saved):
    source = saved(table("a", 0), "source")
    with pytest.raises(EvofsError, match="in the test part too"):
        spel(source, test=source, members="linear")


def test_scrambling_labels_changes_nothing_when_pool_and_test_are_cut_from_one_corpus(saved, tmp_path):
    frame = table("a", 0)
    spel(saved(frame, "true"), members=["linear"], out=tmp_path / "true")
    pool, test = (
        set(pd.read_csv(tmp_path / "true" / name)["group"])
        for name in ("pseudo_labels.csv", "predictions.csv")
    )
    assert (len(pool), len(test), pool & test) == (2, 2, set())
    # A class that only these parts had would have the split drawn again.
    spel(
        saved(scrambled(frame, frame["group"].isin(pool | test), NAMES[:3]), "other"),
        members=["linear"],
        out=tmp_path / "other",
    )
    pd.testing.assert_frame_equal(predicted(tmp_path / "true"), predicted(tmp_path / "other"))


def test_the_command_reports_every_stage_and_saves_a_model(saved, tmp_path):
    target = table("b", 1, classes=(0, 1, 3), shift=1.5)
    target = saved(target.assign(label=target["label"].str.upper()).iloc[:, ::-1], "target")
    run = tmp_path / "run"
    words = ["spel", saved(table("a", 0), "source"), "--unlabelled", target, "--test", target, "--out", run]
    done = CliRunner().invoke(app, [*map(str, words), "--json", "--jobs", "1"], catch_exceptions=False)
    result = json.loads(done.stdout)
    assert result["after"]["uar"] > result["before"]["uar"]
    assert result["rescaled"]["uar"] > result["before"]["uar"]
    assert [member["name"] for member in result["members"]] == ["mcgp", "linear"]
    assert (result["parts"]["pool"]["groups"], result["parts"]["test"]["groups"]) == (5, 5)
    assert "Only the test part has FEAR: 30 rows" in " ".join(result["notes"])
    assert "Only the training part has joy" in " ".join(result["notes"])
    gain = result["after"]["accuracy"] - result["before"]["accuracy"]
    assert result["mcnemar"]["fixed"] - result["mcnemar"]["broken"] == round(60 * gain)

    labels = pd.read_csv(run / "pseudo_labels.csv")
    for step in result["steps"]:
        counts = labels[labels["step"] == step["step"]]["pseudo_label"].value_counts().to_dict()
        assert counts == {name: count for name, count in step["pseudo_labels"].items() if count}
    held_out = pd.read_csv(run / "predictions.csv").set_index("id")
    again = predict(run, Source(target)).table.set_index("id").loc[held_out.index]
    np.testing.assert_allclose(again["p_anger"], held_out["p_anger"], atol=1e-6)
    assert (run / "report.html").exists()


def test_rows_without_labels_are_the_pool_and_an_unlabelled_test_has_no_score(saved, tmp_path):
    source = pd.concat([table("a", 0), table("b", 1, speakers=2).assign(label=None)])
    test = saved(table("c", 2, speakers=1).drop(columns="label"), "test")
    result = spel(saved(source, "source"), test=test, members=["linear"], out=tmp_path / "run")
    assert result["parts"]["pool"]["rows"] == 36
    assert (result["before"], result["after"], result["mcnemar"]) == (None, None, None)
    assert len(predicted(tmp_path / "run")) == 18


def test_test_clips_leave_the_pool_unless_transduction_is_asked_for(saved):
    source, target = saved(table("a", 0), "source"), table("b", 1)
    parts = {"unlabelled": saved(target, "pool"), "test": saved(target[:36], "test"), "members": ["linear"]}
    assert spel(source, **parts)["parts"]["pool"]["rows"] == 144
    result = spel(source, **parts, transductive=True)
    assert result["parts"]["pool"]["rows"] == 180
    assert "transductive" in result["protocol"]


def test_the_user_can_state_the_pools_classes(saved, tmp_path):
    (tmp_path / "shares.json").write_text('{"anger": 0.75, "calm": 0.25, "joy": 0}')
    pool = saved(table("b", 1, classes=(0, 0, 0, 1), shift=1.5), "pool")
    result = spel(
        saved(table("a", 0), "source"), unlabelled=pool, members=["linear"], prior=tmp_path / "shares.json"
    )
    assert result["steps"][0]["pseudo_labels"] == {"anger": 21, "calm": 7, "joy": 0}


def test_a_resume_refuses_an_edited_file_of_shares(saved, tmp_path):
    source, shares = saved(table("a", 0), "source"), tmp_path / "shares.json"
    shares.write_text('{"anger": 0.5, "calm": 0.25, "joy": 0.25}')
    spel(source, members=["linear"], prior=shares, out=tmp_path / "run")
    shares.write_text('{"anger": 0.25, "calm": 0.5, "joy": 0.25}')
    with pytest.raises(EvofsError, match="prior_digest"):
        spel(source, members=["linear"], prior=shares, out=tmp_path / "run", resume=True)


def test_the_split_by_clip_is_70_15_15_with_half_the_validation_part_as_pool(saved):
    result = spel(saved(table("a", 0, speakers=20), "source"), members=["linear"], split="clip", steps=0)
    assert [part["rows"] for part in result["parts"].values()] == [252, 27, 27, 54]
    assert "also in the train part" in result["protocol"]


def test_scaling_that_a_selection_brings_is_named(saved, tmp_path):
    source = saved(table("a", 0, speakers=6), "earlier")
    select(source, max_features=3, folds=2, normalise="speaker", out=tmp_path / "select")
    assert "scaled per speaker" in spel(source, selection=tmp_path / "select", steps=0)["protocol"]


def test_a_selection_is_reused_only_if_it_saw_nothing_held_out(saved, tmp_path):
    earlier = saved(table("a", 0, speakers=6), "earlier")
    chosen = select(earlier, max_features=3, folds=2, out=tmp_path / "select")["selected"]
    fresh = spel(saved(table("b", 1), "new"), selection=tmp_path / "select", steps=1)
    assert f"The networks and {len(chosen)} features" in " ".join(fresh["notes"])
    assert [member["name"] for member in fresh["members"]] == ["selection", "linear"]
    assert fresh["members"][0]["before"]["uar"] > 0.6
    assert "redone on the training part" in " ".join(
        spel(earlier, selection=tmp_path / "select", steps=1)["notes"]
    )


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (table("a", 0, speakers=3), {}, "--split clip"),
        (table("a", 0), {"members": ["liner"]}, "Did you mean 'linear'"),
        (table("a", 0), {"members": ["cnn"]}, "needs audio"),
        (table("a", 0), {"fully_annotated": True}, "annotations"),
        (table("a", 0), {"prior": "even", "steps": 0}, "--steps 0"),
        (table("a", 0, classes=(0,)), {}, "only one class"),
        (table("a", 0).assign(label=np.arange(180) / 7), {}, "--label"),
    ],
)
def test_mistakes_are_named(saved, frame, settings, message):
    with pytest.raises(EvofsError, match=message):
        spel(saved(frame, "source"), **settings)
