"""What an extracted Parquet table remembers: its recipes, and which audio each row came from."""

import json
from dataclasses import replace

import pandas as pd

from evofs.core.storage import State
from evofs.data.dataset import Dataset
from evofs.data.digests import content_digests

_KEY = "evofs"
_WRITTEN = ["file", "start", "end", "label", "group", "fold", "split"]


def as_frame(dataset: Dataset, recipes: list[State]) -> pd.DataFrame:
    assert dataset.features is not None
    frame = pd.concat([dataset.rows.filter(_WRITTEN), dataset.features], axis=1)
    audio = dict(zip(content_digests(dataset.features), dataset.rows["digest"], strict=True))
    # As text, because pandas deep-copies attributes for every column that it touches.
    frame.attrs = {_KEY: json.dumps({"recipes": recipes, "audio": audio})}
    return frame


def take_provenance(frame: pd.DataFrame) -> State:
    """Remove it from the frame, so that tables made from this one do not inherit it."""
    text, frame.attrs = frame.attrs.get(_KEY), {}
    return json.loads(text) if isinstance(text, str) else {}


def with_provenance(dataset: Dataset, provenance: State) -> Dataset:
    """Trust it only while every row is as extracted. Rescaled features no longer follow from the recipes."""
    audio = provenance.get("audio")
    if not isinstance(audio, dict) or dataset.features is None:
        return dataset
    digests = [audio.get(digest) for digest in content_digests(dataset.features)]
    if None in digests:
        return dataset
    return replace(dataset, rows=dataset.rows.assign(digest=digests), recipes=provenance.get("recipes", []))
