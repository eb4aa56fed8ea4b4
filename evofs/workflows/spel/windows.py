"""Long recordings as windows: around annotations to train on, and sliding to detect in."""

import numpy as np
import pandas as pd

from evofs.data.audio import audio_info
from evofs.spel.detection import window_starts

_RECORDING = ["file", "id", "group", "digest"]
DETECTED = 0.5


def recordings(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.filter(_RECORDING).drop_duplicates("file", ignore_index=True)


def sliding_windows(rows: pd.DataFrame, seconds: float) -> pd.DataFrame:
    """Windows over the whole of each recording that `rows` mention."""
    whole = recordings(rows).drop(columns="digest", errors="ignore")
    durations = np.array([audio_info(file)[1] for file in whole["file"]])
    starts = [window_starts(duration, seconds) for duration in durations]
    owner = np.repeat(whole.index, [len(each) for each in starts])
    start = np.concatenate([np.empty(0), *starts])
    end = np.minimum(start + seconds, durations[owner])
    return whole.loc[owner].assign(start=start, end=end).reset_index(drop=True)


def training_windows(
    rows: pd.DataFrame, classes: list[str], seconds: float, fully_annotated: bool, seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """A window centred on each annotation, and its classes as 1, 0 or NaN for unknown.

    Where unmarked time is known to be empty, up to as many sliding windows join them.
    """
    marked = rows[rows["label"].isin(classes)]
    windows = _centred(marked, seconds)
    complete = rows if fully_annotated else rows[rows["label"].isna()]
    if len(complete):
        spare = sliding_windows(complete, seconds)
        windows = pd.concat([windows, spare.sample(min(len(spare), max(len(windows), 1)), random_state=seed)])
    windows = windows.drop_duplicates(["file", "start"], ignore_index=True)
    targets = np.full((len(windows), len(classes)), np.nan)
    targets[windows["file"].isin(complete["file"])] = 0
    places = windows.groupby("file").indices
    for file, marks in marked.groupby("file"):
        targets[places[file]] = _marked(windows.iloc[places[file]], targets[places[file]], marks, classes)
    return windows, targets


def _centred(marks: pd.DataFrame, seconds: float) -> pd.DataFrame:
    durations = (
        marks["file"].map({file: audio_info(file)[1] for file in marks["file"].unique()}).astype(float)
    )
    middle = (marks["start"].fillna(0) + marks["end"].fillna(durations)) / 2
    start = np.minimum(middle - seconds / 2, durations - seconds).clip(lower=0)
    return marks.filter(["file", "id", "group"]).assign(
        start=start, end=np.minimum(start + seconds, durations)
    )


def _marked(
    windows: pd.DataFrame, targets: np.ndarray, marks: pd.DataFrame, classes: list[str]
) -> np.ndarray:
    """A mark counts where half of it, or of the window, is shared. A mere glimpse of a call is unknown."""
    opens, closes = windows["start"].to_numpy()[:, None], windows["end"].to_numpy()[:, None]
    starts, ends = marks["start"].fillna(0).to_numpy(), marks["end"].fillna(np.inf).to_numpy()
    overlap = np.minimum(closes, ends) - np.maximum(opens, starts)
    counts = overlap >= np.minimum(ends - starts, closes - opens) / 2
    present, of_class = (
        marks["present"].to_numpy(bool),
        marks["label"].to_numpy()[:, None] == np.array(classes, object),
    )
    targets[(counts & ~present) @ of_class] = 0
    targets[((overlap > 0) & present) @ of_class] = np.nan
    targets[(counts & present) @ of_class] = 1
    return targets


def recording_maxima(windows: pd.DataFrame, probabilities: np.ndarray) -> np.ndarray:
    """Each class's highest probability in each recording, in the order of `recordings`."""
    return pd.DataFrame(probabilities).groupby(windows["file"].to_numpy(), sort=False).max().to_numpy()


def raven_table(
    windows: pd.DataFrame, probabilities: np.ndarray, classes: list[str], top_hertz: float
) -> pd.DataFrame:
    """One selection for each run of overlapping windows that detect a class.

    Raven opens several files as one sequence, so times run on through the recordings in their order.
    """
    rows, codes = np.nonzero(probabilities >= DETECTED)
    hits = windows.iloc[rows][["file", "start", "end"]].assign(code=codes, score=probabilities[rows, codes])
    hits = hits.reset_index(drop=True)
    fresh = ~(hits["start"] < hits.groupby(["file", "code"])["end"].shift())
    hits["run"] = fresh.groupby([hits["file"], hits["code"]]).cumsum()
    runs = hits.groupby(["file", "code", "run"], sort=False, as_index=False).agg(
        {"start": "min", "end": "max", "score": "max"}
    )
    lengths = windows.groupby("file", sort=False)["end"].max()
    earlier = runs["file"].map(lengths.cumsum() - lengths).astype(float)
    return pd.DataFrame(
        {
            "Selection": runs.index + 1,
            "View": "Spectrogram 1",
            "Channel": 1,
            "Begin Time (s)": (earlier + runs["start"]).round(4),
            "End Time (s)": (earlier + runs["end"]).round(4),
            "Low Freq (Hz)": 0.0,
            "High Freq (Hz)": top_hertz,
            "Begin Path": runs["file"],
            "File Offset (s)": runs["start"].round(4),
            "Annotation": np.array(classes, object)[runs["code"]],
            "Score": runs["score"].round(4),
        }
    )
