import csv
import io
import json
import os
import shutil
import subprocess
import sys
import wave

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from evofs.cli.app import app
from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner
from evofs.data.read import read_source
from evofs.data.source import Source
from evofs.workflows.model import load_model
from evofs.workflows.predict import predict
from evofs.workflows.select import select

CLASSES = ["-1", "<b>x</b>", "=1+1"]


def examples(seed):
    """`=level` and `colour` give the class away, and the other columns are noise."""
    rng, codes = np.random.default_rng(seed), np.arange(72) % 3
    table = pd.DataFrame(rng.normal(size=(72, 4)), columns=["=level", "b", "c", "d"])
    table["=level"] += 12 * (codes == 0)
    table["colour"] = np.where(codes == 1, "red", "blue")
    return table.assign(label=np.array(CLASSES)[codes], group=[f"0{n // 12}" for n in range(72)])


def saved_as(table, path):
    table.to_csv(path, index=False)
    return Source(path)


def train(folder, **options):
    source = saved_as(examples(0), folder / "train.csv")
    select(
        source,
        keep=["=level", "colour=red"],
        max_features=3,
        ensemble=2,
        folds=2,
        out=folder / "run",
        **options,
    )
    (folder / "train.csv").unlink()
    return folder / "run"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("table"))


@pytest.fixture
def new(tmp_path):
    return saved_as(examples(1).drop(columns=["label", "group"]), tmp_path / "new.csv")


def test_new_rows_get_their_classes(run, new):
    table = predict(run, new).table
    assert list(table) == ["id", "prediction", *(f"p_{name}" for name in CLASSES)]
    assert list(table["prediction"]) == list(examples(1)["label"])
    assert list(table["id"]) == list(range(1, 73))
    np.testing.assert_allclose(table.filter(like="p_").sum(axis=1), 1)


def test_columns_are_matched_by_name(run, new, tmp_path):
    shuffled = pd.read_csv(new.path).iloc[:, ::-1].assign(extra=1.0, remark="text")
    made = predict(run, saved_as(shuffled, tmp_path / "shuffled.csv"))
    pd.testing.assert_frame_equal(made.table, predict(run, new).table)


def test_missing_columns_are_named(run, tmp_path):
    with pytest.raises(EvofsError, match="=level"):
        predict(run, saved_as(examples(1).drop(columns="=level"), tmp_path / "short.csv"))


@pytest.mark.parametrize("row", [0, 1])
def test_one_row_is_predicted_as_it_is_among_others(run, new, tmp_path, row):
    alone = predict(run, saved_as(pd.read_csv(new.path).iloc[[row]], tmp_path / "one.csv")).table
    np.testing.assert_allclose(alone.filter(like="p_"), predict(run, new).table.filter(like="p_").iloc[[row]])


def test_a_run_s_tables_hold_no_formula_and_read_back_unchanged(run):
    for name in ("selected.csv", "predictions.csv"):
        with (run / name).open(newline="", encoding="utf-8") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)
    reduced, original = read_source(Source(run / "selected.csv")), examples(0)
    assert reduced.rows[["label", "group"]].to_dict("list") == original[["label", "group"]].to_dict("list")
    np.testing.assert_allclose(reduced.features["=level"], original["=level"], rtol=1e-6)
    assert list(predict(run, Source(run / "selected.csv")).table["prediction"]) == list(original["label"])


def test_a_model_that_scales_speakers_ignores_their_offsets_and_needs_several_clips(tmp_path):
    run, table = train(tmp_path, normalise="speaker"), examples(1)
    table["=level"] += 100 * table["group"].astype(int)
    made = predict(run, saved_as(table, tmp_path / "shifted.csv"))
    assert list(made.table["prediction"]) == list(table["label"])
    with pytest.raises(EvofsError, match="at least 3 clips of each speaker, but speaker '01' has 1"):
        predict(run, saved_as(table[:13], tmp_path / "few.csv"))
    with pytest.raises(EvofsError, match="needs every clip's speaker"):
        predict(run, saved_as(table.drop(columns="group"), tmp_path / "anonymous.csv"))


def test_a_file_is_not_overwritten_unasked(run, new):
    with pytest.raises(EvofsError, match="already exists"):
        predict(run, new, out=new.path)


def test_a_classifier_has_no_detections(run, new, tmp_path):
    with pytest.raises(EvofsError, match="no detections"):
        predict(run, new, detections=tmp_path / "raven.txt")


def test_the_command_prints_csv_or_json(run, new):
    words, labels = ["predict", str(run), new.path], list(examples(1)["label"])
    printed = pd.read_csv(io.StringIO(CliRunner().invoke(app, words).stdout))
    assert list(printed["prediction"].str.lstrip("'")) == labels
    result = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert (result["rows"], [each["prediction"] for each in result["predictions"]]) == (72, labels)


def write_tone(path, pitch, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(
            (9000 * np.sin(2 * np.pi * pitch * np.arange(rate // 4) / rate)).astype("<i2").tobytes()
        )


@pytest.fixture(scope="module")
def audio_model(tmp_path_factory):
    """A model file alone: the audio, the recipe file and the run folder that made it are gone."""
    pytest.importorskip("parselmouth")
    pytest.importorskip("opensmile")
    folder = tmp_path_factory.mktemp("audio")
    for n in range(8):
        write_tone(folder / f"work/clips/low/{n}.wav", 110 + 3 * n)
        write_tone(folder / f"work/clips/high/{n}.wav", 300 + 3 * n)
    (folder / "work/own.toml").write_text('kind = "praat"\nrate = 12000\ncolumns = ["pitch*"]\n')
    features = f"{folder / 'work/own.toml'}+egemaps"
    source = Source(folder / "work/clips")
    select(source, features=features, keep=["pitch_mean"], max_features=1, folds=2, out=folder / "work/run")
    shutil.move(folder / "work/run/model.safetensors", folder)
    shutil.rmtree(folder / "work")
    return folder / "model.safetensors"


def test_a_fresh_process_elsewhere_labels_audio_from_the_model_file_alone(audio_model, tmp_path):
    write_tone(tmp_path / "new/a.wav", 310, rate=44100)
    write_tone(tmp_path / "new/b.wav", 120, rate=8000)
    (tmp_path / "new/c.wav").write_text("not audio")
    shutil.copy(audio_model, tmp_path / "copied")
    done = subprocess.run(
        [sys.executable, "-m", "evofs", "predict", "copied", "new", "--out", "p.csv", "--json", "--jobs=1"],
        cwd=tmp_path,
        env=os.environ | {"EVOFS_CACHE": str(tmp_path / "cache")},
        capture_output=True,
        check=True,
    )
    assert [clip["file"][-5:] for clip in json.loads(done.stdout)["skipped"]] == ["c.wav"]
    table = pd.read_csv(tmp_path / "p.csv")
    assert (list(table["file"].str[-5:]), list(table["prediction"])) == (["a.wav", "b.wav"], ["high", "low"])


def test_only_the_feature_set_that_the_model_uses_is_computed(audio_model, tmp_path):
    stages = set()
    write_tone(tmp_path / "a.wav", 201)
    predict(
        audio_model, Source(tmp_path / "a.wav"), runner=Runner(progress=lambda stage, *_: stages.add(stage))
    )
    assert any("own" in stage for stage in stages) and not any("egemaps" in stage for stage in stages)
    assert load_model(audio_model).predictor.view.recipes[0].rate == 12000


def test_predicting_loads_no_library_that_only_training_needs(run, new):
    code = "import sys; from evofs.workflows.predict import *; predict(sys.argv[1], Source(sys.argv[2])); "
    code += "print(*{'sklearn', 'numba', 'pymoo', 'torch', 'matplotlib'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code, run, new.path]).strip()


def test_a_model_of_a_table_cannot_label_audio(run, tmp_path):
    write_tone(tmp_path / "a.wav", 200)
    with pytest.raises(EvofsError, match="fitted on a table"):
        predict(run, Source(tmp_path / "a.wav"))
