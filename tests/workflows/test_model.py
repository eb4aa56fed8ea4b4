import json
import os
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evofs import MCGPEnsembleClassifier
from evofs.core.errors import EvofsError
from evofs.core.limits import MODEL_BYTES
from evofs.core.storage import read_state, write_state
from evofs.data.source import Source
from evofs.selection.ensemble import Ensemble
from evofs.workflows.model import Model, load_model, save_model
from evofs.workflows.predict import predict
from evofs.workflows.select_model import SelectModel
from evofs.workflows.views import FeatureView

ROWS = pd.DataFrame(
    {"file": ["a.wav", "b.wav"], "start": [0.5, np.nan], "group": ["04", None], "label": ["x", "y"]}
)


def fitted(seed=0, n_classes=3, names=("a", "b", "c", "d"), **options):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(60, len(names))), columns=list(names))
    y = pd.qcut(X.iloc[:, 0] * X.iloc[:, 1], n_classes, labels=False)
    X = X.mask(rng.random(X.shape) < 0.05)
    ensemble = MCGPEnsembleClassifier(generations=2, population_size=8, random_state=seed, **options).fit(
        X, y
    )
    view = FeatureView(list(ensemble.get_feature_names_out()))
    saved = Ensemble.from_state(ensemble.reduced().to_state())
    return X, ensemble, Model(SelectModel(saved, list("wxyz"[:n_classes]), view), ROWS)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    save_model(fitted()[2], path)
    return path


@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_classes=st.integers(2, 4),
    names=st.lists(st.text(), min_size=2, max_size=6, unique=True),
    n_members=st.integers(1, 4),
    combine=st.sampled_from(["weighted", "mean", "vote"]),
)
def test_saving_and_loading_changes_no_prediction(saved, seed, n_classes, names, n_members, combine):
    X, ensemble, model = fitted(seed, n_classes, names, n_members=n_members, combine=combine)
    save_model(model, saved.with_name("again"))
    loaded = load_model(saved.with_name("again")).predictor
    assert (loaded.view, loaded.classes) == (
        FeatureView(model.predictor.view.columns, []),
        model.predictor.classes,
    )
    np.testing.assert_array_equal(
        loaded.ensemble.probabilities(X[loaded.view.columns].to_numpy()), ensemble.predict_proba(X)
    )


def test_a_model_records_its_clips_and_speakers(saved):
    pd.testing.assert_frame_equal(load_model(saved.parent).fitted_on, ROWS.drop(columns="label"))


@given(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=40), st.booleans())
def test_a_cut_or_overwritten_file_is_refused(saved, share, junk, cut):
    whole = saved.read_bytes()
    at = int(share * len(whole))
    junk = bytes(byte | 0x80 for byte in junk)
    broken = whole[:at] if cut else whole[:at] + junk + whole[at + len(junk) :]
    if broken != whole:
        saved.with_name("broken").write_bytes(broken)
        with pytest.raises(EvofsError, match="broken is damaged"):
            load_model(saved.with_name("broken"))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda state: state.update(format=2), "has format 2, and this evofs reads up to 1. Upgrade"),
        (lambda state: state.pop("format"), "states no format"),
        (lambda state: state.update(kind="os.system"), "is damaged"),
        (lambda state: state.update(predictor=[]), "is damaged"),
        (lambda state: state["predictor"].pop("view"), "is damaged"),
        (lambda state: state["predictor"].update(ensemble={}), "is damaged"),
    ],
)
def test_a_whole_file_with_the_wrong_content_is_refused(saved, tmp_path, edit, cause):
    state = read_state(saved)
    edit(state)
    write_state(tmp_path / "edited", state)
    with pytest.raises(EvofsError, match=cause):
        load_model(tmp_path / "edited")


def test_a_pickle_is_never_run(tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "model.safetensors").write_bytes(pickle.dumps(Touching()))
    with pytest.raises(EvofsError, match="evofs did not write it"):
        load_model(tmp_path)
    assert not (tmp_path / "touched").exists()


def test_an_oversized_file_is_refused_unread(tmp_path):
    sparse = tmp_path / "model.safetensors"
    sparse.touch()
    os.truncate(sparse, MODEL_BYTES.most + 1)
    with pytest.raises(EvofsError, match="the limit is"):
        load_model(tmp_path)
    sparse.unlink()


def test_a_missing_model_is_explained(tmp_path):
    with pytest.raises(EvofsError, match="There is no run folder or model file"):
        load_model(tmp_path / "nowhere")
    with pytest.raises(EvofsError, match="Only a finished run of select or spel has a model"):
        load_model(tmp_path)


def test_a_cnn_of_format_1_still_answers_as_it_did():
    folder = Path(__file__).parent / "format_1"
    record = json.loads((folder / "cnn.json").read_text())
    answers = runpy.run_path(str(folder / "cnn.py"))["answers"]
    np.testing.assert_allclose(answers(record), record["answers"], atol=1e-3)


@pytest.mark.parametrize("kind", ["select", "spel"])
def test_a_model_of_format_1_still_predicts_what_it_did(kind):
    folder = Path(__file__).parent / "format_1"
    table = predict(folder / f"{kind}.safetensors", Source(folder / "new.csv")).table
    then = pd.read_csv(folder / f"{kind}.csv")
    assert list(table["prediction"]) == list(then["prediction"])
    pd.testing.assert_frame_equal(
        table.filter(like="p_"), then.filter(like="p_"), atol=1e-4, check_dtype=False
    )
