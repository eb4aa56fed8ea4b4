import shutil

import numpy as np
import pandas as pd
import pytest

from evofs import EvofsError
from evofs.core.cache import cache_folder
from evofs.data.dataset import Dataset
from evofs.data.source import Source
from evofs.nets import architectures, classifier, store
from evofs.workflows.model import load_model
from evofs.workflows.predict import predict
from evofs.workflows.spel import spel
from evofs.workflows.spel import views as spel_views
from evofs.workflows.spel.windows import raven_table, training_windows

CLASSES = ["low", "mid", "top"]


def test_evolved_and_deep_members_run_on_a_folder_and_predict_from_files(write_tones, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    monkeypatch.setattr(spel_views, "_BATCH_SAMPLES", 20_000)
    abandoned = cache_folder() / "spectrograms" / "killed"
    abandoned.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for number in range(45):
        name = CLASSES[number % 3]
        write_tones(tmp_path / "clips" / name / f"{number}.wav", rng.uniform(0.3, 0.5), [(0, 1, name)], rng)
    (tmp_path / "clips" / "low" / "broken.wav").write_text("not audio")
    result = spel(
        tmp_path / "clips", members=["mcgp:egemaps", "cnn"], epochs=20, steps=1, out=tmp_path / "run"
    )
    assert [member["before"]["accuracy"] for member in result["members"]] == [1, 1]
    assert [clip["file"].endswith("broken.wav") for clip in result["skipped"]] == [True]
    held_out = pd.read_csv(tmp_path / "run" / "predictions.csv").set_index("file")
    again = predict(tmp_path / "run", Source(tmp_path / "clips")).table.set_index("file").loc[held_out.index]
    np.testing.assert_allclose(again["p_low"], held_out["p_low"], atol=1e-5)
    assert not list(abandoned.parent.iterdir())


def test_predicting_computes_no_feature_set_that_the_members_leave_unread(write_tones, tmp_path, monkeypatch):
    computed = []

    def extract(dataset, recipes, runner, device):
        """Only eGeMAPS tells the classes apart."""
        computed.append([recipe.name for recipe in recipes])
        low = dataset.rows["file"].str.contains("/low/") + np.linspace(0, 0.1, len(dataset.rows))
        sets = {
            "egemaps": {"loudness_sma3_amean": low},
            "whisper-tiny": {"whisper-tiny.layer0_mean_0": 0 * low},
        }
        return Dataset(dataset.rows, pd.concat([pd.DataFrame(sets[name]) for name in computed[-1]], axis=1))

    monkeypatch.setattr(spel_views, "extract_features", extract)
    rng = np.random.default_rng(0)
    for number in range(40):
        write_tones(tmp_path / "clips" / CLASSES[number % 2] / f"{number}.wav", 0.2, [], rng)
    spel(tmp_path / "clips", members=["mcgp:egemaps+whisper-tiny"], steps=0, out=tmp_path / "run")
    table = predict(tmp_path / "run", Source(tmp_path / "clips")).table
    assert (computed[0], computed[-1]) == (["egemaps", "whisper-tiny"], ["egemaps"])
    assert (table["prediction"] == "low").tolist() == table["file"].str.contains("low/").tolist()


@pytest.fixture(scope="module")
def soundscapes(write_tones, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("soundscapes"), np.random.default_rng(0)
    for number in range(20):
        first, second = rng.permutation(CLASSES)[:2]
        events = [(0.5, 0.9, first), (3.9, 4.3, second)]
        write_tones(folder / f"r{number}.wav", 4.3, events, rng)
        pd.DataFrame(events).to_csv(folder / f"r{number}.txt", sep="\t", header=False, index=False)
    return folder


def test_detection_finds_calls_up_to_the_very_end(soundscapes, write_tones, tmp_path):
    run = tmp_path / "run"
    result = spel(soundscapes, members=["cnn"], window=0.6, fully_annotated=True, epochs=25, steps=1, out=run)
    assert (result["task"], result["after"]["wlrap"]) == ("detection", 1)
    write_tones(tmp_path / "new.wav", 5, [(1, 1.4, "top"), (4.6, 5, "low")], np.random.default_rng(1))
    made = predict(run, Source(tmp_path / "new.wav"), detections=tmp_path / "found.txt")
    assert (made.table[["p_low", "p_mid", "p_top"]].iloc[0] > 0.5).tolist() == [True, False, True]
    assert made.table["prediction"].tolist() == ["low; top"]
    found = pd.read_csv(tmp_path / "found.txt", sep="\t")
    assert found["Annotation"].tolist() == ["top", "low"]
    np.testing.assert_allclose(found[["Begin Time (s)", "End Time (s)"]], [[1, 1.4], [4.6, 5]], atol=0.6)


def test_unmarked_time_is_not_taken_for_absence(soundscapes):
    with pytest.raises(EvofsError, match="--fully-annotated"):
        spel(soundscapes, window=0.6)


def test_training_windows_are_centred_and_know_only_what_is_marked(soundscapes):
    marks = [
        (0.0, 0.2, "low", True),
        (2.0, 2.4, "mid", True),
        (2.1, 2.3, "top", False),
        (2.6, 3.0, "low", True),
    ]
    rows = pd.DataFrame(marks, columns=["start", "end", "label", "present"]).assign(
        file=str(soundscapes / "r0.wav")
    )
    windows, targets = training_windows(rows, CLASSES, 1, fully_annotated=False, seed=0)
    np.testing.assert_allclose(windows["start"], [0, 1.7, 2.3])
    np.testing.assert_array_equal(targets, [[1, np.nan, np.nan], [np.nan, 1, 0], [1, np.nan, np.nan]])
    complete = training_windows(rows, CLASSES, 1, fully_annotated=True, seed=0)[1]
    np.testing.assert_array_equal(complete[:3], [[1, 0, 0], [np.nan, 1, 0], [1, np.nan, 0]])


def test_overlapping_windows_merge_into_one_selection():
    windows = pd.DataFrame({"file": list("aaaaab"), "start": [0, 1, 2, 3, 4, 0], "end": [2, 3, 4, 5, 6, 2]})
    table = raven_table(windows, np.array([[0.6, 0.9, 0.1, 0.1, 0.7, 0.8]]).T, ["frog"], 4000)
    columns = ["Begin Time (s)", "End Time (s)", "File Offset (s)", "Score"]
    assert table[columns].to_numpy().tolist() == [[0, 3, 0, 0.9], [4, 6, 4, 0.7], [6, 8, 0, 0.8]]
    assert raven_table(windows, np.zeros((6, 1)), ["frog"], 4000).empty


@pytest.fixture
def asked_for(monkeypatch):
    """The paper's nets take minutes at full size, so a linear layer stands in, and the requests are kept."""
    import torch

    requests = set()

    def build(name, shape, outputs, activation, pretrained):
        architectures.check_architecture(name)
        requests.add((name, *shape, activation))
        pooled = [torch.nn.AdaptiveAvgPool2d((8, 1)), torch.nn.Flatten()]
        return torch.nn.Sequential(*pooled, torch.nn.Linear(8 * shape[0], outputs))

    monkeypatch.setattr(classifier, "build_net", build)
    return requests


def paper_run(db, root):
    result = spel(Source(db=db, root=root), preset="paper", epochs=1, steps=1, out=root / "run")
    model = load_model(root / "run").predictor
    [view] = model.views.values()
    return result, view.spectrogram().shape, model.ensemble.members_[0].learner.learning_rate


def test_the_crema_d_preset(write_tones, tmp_path, asked_for):
    rng = np.random.default_rng(0)
    for number in range(14):
        name = f"{1001 + number // 2}_DFA_{['ANG', 'SAD'][number % 2]}_XX.wav"
        write_tones(tmp_path / "AudioWAV" / name, 0.3, [(0, 1, CLASSES[number % 2])], rng)
    result, shape, rate = paper_run("crema-d", tmp_path)
    write_tones(extra := tmp_path / "elsewhere" / "clip.wav", 0.3, [], rng)
    assert (asked_for, shape, rate) == ({("resnet18", 1, 256, "ada")}, (1, 256, 512), 5e-4)
    assert (len(result["members"]), result["step_size"], result["published"]["after"]) == (5, 50, 0.6812)
    assert "split by clip" in result["protocol"]
    elsewhere = spel(
        Source(db="crema-d", root=tmp_path), test=extra, members=["cnn"], preset="paper", epochs=1, steps=0
    )
    assert elsewhere["published"] is None
    assert "split by group" in elsewhere["protocol"]


def test_the_msc_preset_scores_devel_and_submits_test(write_tones, tmp_path, asked_for):
    rng, lines = np.random.default_rng(0), []
    for part, count in (("train", 10), ("devel", 4), ("test", 3)):
        for number in range(count):
            write_tones(tmp_path / "wav" / f"{part}_{number}.wav", 1, [(0, 1, CLASSES[number % 2])], rng)
            lines.append((f"{part}_{number}.wav", "?" if part == "test" else ["clear", "mask"][number % 2]))
    (tmp_path / "lab").mkdir()
    pd.DataFrame(lines, columns=["file_name", "label"]).to_csv(tmp_path / "lab" / "labels.csv", index=False)
    result, _, rate = paper_run("msc", tmp_path)
    assert (asked_for, rate) == ({(f"resnet{depth}", 2, 513, None) for depth in (18, 34, 50, 101)}, 1e-4)
    assert [part["rows"] for part in result["parts"].values()] == [8, 1, 1, 4]
    submission = pd.read_csv(tmp_path / "run" / "submission.csv")
    assert submission["file_name"].tolist() == ["test_0.wav", "test_1.wav", "test_2.wav"]
    assert set(submission["prediction"]) <= {"clear", "mask"}


def test_the_rcsad_preset_submits_every_species(soundscapes, tmp_path, asked_for):
    for part, numbers in (("train", range(6)), ("test", range(6, 8))):
        (tmp_path / part).mkdir()
        for number in numbers:
            shutil.copy(soundscapes / f"r{number}.wav", tmp_path / part / f"r{number}.flac")
    for name, species in (("train_tp.csv", [0, 11] * 3), ("train_fp.csv", [11, 0] * 3)):
        marks = {"recording_id": [f"r{n}" for n in range(6)], "species_id": species, "songtype_id": 1}
        pd.DataFrame(marks | {"t_min": 1, "f_min": 0, "t_max": 2, "f_max": 900}).to_csv(
            tmp_path / name, index=False
        )
    result, shape, rate = paper_run("rcsad", tmp_path)
    assert (asked_for, shape, rate) == ({("resnest50d", 1, 256, None)}, (1, 256, 618), 1e-3)
    assert result["after"] is None
    submission = pd.read_csv(tmp_path / "run" / "submission.csv")
    assert list(submission) == ["recording_id", *(f"s{number}" for number in range(24))]
    assert submission["recording_id"].tolist() == ["r6", "r7"]
    assert (submission[["s0", "s11"]] > 0).all(axis=None)
