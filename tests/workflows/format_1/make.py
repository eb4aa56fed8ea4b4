"""Write the models of format 1 that every later evofs must open, and what they predicted.

    python tests/workflows/format_1/make.py

Once the format is released these files must stay as they are. A new format gets a new folder.
"""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cnn import CHIRPS, answers

from evofs import SpectrogramClassifier
from evofs.acoustics.recipes import load_recipes
from evofs.data.source import Source
from evofs.nets.spectrogram import Spectrogram
from evofs.workflows.model import load_model, save_model
from evofs.workflows.predict import predict
from evofs.workflows.select import select
from evofs.workflows.spel import spel
from evofs.workflows.spel.views import ImageView, save_view

HERE = Path(__file__).parent


def examples(n_rows, seed):
    """The class depends on a product, so that the networks need hidden layers."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(3), columns=list("abcd"))
    label = np.where(table["c"] > 0.6, "loud", np.where(table["a"] * table["b"] > 0, "same", "opposite"))
    return table.mask(rng.random(table.shape) < 0.03).assign(label=label, group=np.arange(n_rows) // 12)


def with_recipes(model):
    """A table has none, and their saved form is part of the format."""
    view = replace(model.predictor.view, recipes=load_recipes("praat45+egemaps@44100"))
    return replace(model, predictor=replace(model.predictor, view=view))


def cnn_record():
    spectrogram = Spectrogram.compact(8000, 0.5)
    net = SpectrogramClassifier(epochs=1, random_state=0).fit(spectrogram(CHIRPS), ["low", "top"]).to_state()
    shapes = {name: value.shape for name, value in net.pop("weights").items()}
    record = {"view": save_view(ImageView.of(spectrogram)), "net": net, "shapes": shapes}
    return record | {"answers": answers(record).tolist()}


(HERE / "cnn.json").write_text(json.dumps(cnn_record()) + "\n")
with TemporaryDirectory() as name:
    scratch = Path(name)
    examples(144, seed=0).to_csv(scratch / "train.csv", index=False)
    examples(12, seed=1).to_csv(HERE / "new.csv", index=False)
    select(Source(scratch / "train.csv"), normalise="speaker", ensemble=3, folds=2, out=scratch / "select")
    spel(
        Source(scratch / "train.csv", ignore=["a", "b"]),
        members=["mcgp", "linear"],
        steps=1,
        out=scratch / "spel",
    )
    models = {"select": with_recipes(load_model(scratch / "select")), "spel": load_model(scratch / "spel")}
    for kind, model in models.items():
        save_model(replace(model, fitted_on=model.fitted_on.head(3)), HERE / f"{kind}.safetensors")
        predict(
            HERE / f"{kind}.safetensors", Source(HERE / "new.csv"), out=HERE / f"{kind}.csv", overwrite=True
        )
