"""Known corpora, read from the layouts in which they are published."""

import os
import re
from pathlib import Path

import pandas as pd

from evofs.core.errors import EvofsError, unknown
from evofs.core.wording import counted, listed
from evofs.data import berlin
from evofs.data.annotations import with_unmarked
from evofs.data.cells import SPLIT_NAMES, as_names, as_seconds, as_text
from evofs.data.dataset import Dataset
from evofs.data.files import Recordings, audio_files
from evofs.data.formats import read_table
from evofs.data.roles import column_named, refuse_column_names
from evofs.data.source import CORPORA, Source

_CREMA_D_NAME = re.compile(r"(?P<group>1\d{3})_[A-Z]{3}_(?P<label>ANG|DIS|FEA|HAP|NEU|SAD)_[A-Z]{1,2}")
_CREMA_D_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}


def corpus_name(source: Source) -> str:
    name = str(source.db).casefold()
    if name not in CORPORA:
        raise unknown("corpus", source.db, CORPORA)
    return name


def read_corpus(source: Source) -> Dataset:
    name = corpus_name(source)
    if name != "lego":
        refuse_column_names(source)
    readers = {"berlin": _berlin, "crema-d": _crema_d, "rcsad": _rcsad, "msc": _msc, "lego": _lego}
    return readers[name](_root(name, source.root), source)


def _root(name: str, given: str | None) -> Path:
    if given:
        if not Path(given).is_dir():
            raise EvofsError(f"--root {given} is not a folder.")
        return Path(given).resolve()
    data = os.environ.get("EVOFS_DATA")
    # Kaggle calls RCSAD by its publisher's initials.
    for folder in (name, "rfcx") if name == "rcsad" else (name,):
        if data and Path(data, folder).expanduser().is_dir():
            return Path(data, folder).expanduser().resolve()
    if name == "berlin":
        return berlin.download_berlin()
    raise EvofsError(
        f"Give the folder of {name} with --root, or set EVOFS_DATA to a folder that holds {name}/."
    )


def _berlin(root: Path, source: Source) -> Dataset:
    return _from_names(_first_folder(root, "wav"), berlin.NAME, berlin.EMOTIONS, "03a01Fa.wav")


def _crema_d(root: Path, source: Source) -> Dataset:
    folder = _first_folder(root, "AudioWAV", "audio", "AudioMP3")
    return _from_names(folder, _CREMA_D_NAME, _CREMA_D_EMOTIONS, "1001_DFA_ANG_XX.wav")


def _first_folder(root: Path, *names: str) -> Path:
    return next((root / name for name in names if (root / name).is_dir()), root)


def _from_names(folder: Path, scheme: re.Pattern, labels: dict[str, str], example: str) -> Dataset:
    matches = {path: scheme.fullmatch(path.stem) for path in audio_files(folder)}
    rows = [(str(path), labels[match["label"]], match["group"]) for path, match in matches.items() if match]
    if not rows:
        raise EvofsError(f"{folder} has no audio named like {example}. Give the corpus's folder with --root.")
    reason = f"not named like {example}"
    skipped = [{"file": str(path), "reason": reason} for path, match in matches.items() if not match]
    notes = [f"Skipped {counted(len(skipped), 'file')} {reason}."] if skipped else []
    return Dataset(pd.DataFrame(rows, columns=["file", "label", "group"]), None, notes, skipped)


def _rcsad(root: Path, source: Source) -> Dataset:
    train, test = audio_files(root / "train"), audio_files(root / "test")
    by_id = {path.stem: str(path) for path in train}
    marks = pd.concat([_rcsad_marks(root / "train_tp.csv", True), _rcsad_marks(root / "train_fp.csv", False)])
    found = marks["file"].isin(by_id)
    if not found.any() and not test:
        raise EvofsError(f"{root / 'train'} has none of the recordings that train_tp.csv lists.")
    absent = marks["file"][~found].unique()
    notes = [f"Left out {counted(len(absent), 'listed recording')} not in train/: {listed(absent, 3)}."]
    rows = marks[found].assign(file=lambda rows: rows["file"].map(by_id))
    rows = with_unmarked(rows, list(map(str, train + test)), [])
    rows["split"] = rows["file"].isin(set(map(str, test))).map({False: "train", True: "test"})
    return Dataset(rows, notes=notes if len(absent) else [])


def _rcsad_marks(path: Path, present: bool) -> pd.DataFrame:
    recording, species, start, end = _columns(path, "recording_id", "species_id", "t_min", "t_max")
    times = {"start": as_seconds(start, "."), "end": as_seconds(end, ".")}
    labels = as_text(species).map("s{}".format, na_action="ignore")
    return pd.DataFrame({"file": as_text(recording), **times, "label": labels, "present": present})


def _msc(root: Path, source: Source) -> Dataset:
    files, labels = _columns(root / "lab" / "labels.csv", "file_name", "label")
    names = as_text(files).fillna("")
    splits = names.map(lambda name: SPLIT_NAMES.get(name.partition("_")[0].casefold()))
    paths = names.map(Recordings(root).locate)
    return Dataset(pd.DataFrame({"file": paths, "label": as_names(labels), "split": splits}))


def _lego(root: Path, source: Source) -> Dataset:
    path = next(root.rglob("interactions.csv"), root / "interactions.csv")
    columns = _columns(path, "AudioFile", source.label or "EmotionalState", source.group or "CallID")
    files, labels, calls = (as_text(column.mask(column.isin(["null", "NA"]))) for column in columns)
    rows = pd.DataFrame({"file": files, "label": as_names(labels), "group": calls})
    spoken = Dataset(rows).take(files.notna())
    spoken.rows["file"] = spoken.rows["file"].map(Recordings(root).locate)
    silent = files.isna().sum()
    return spoken.noting(f"Left out {counted(silent, 'exchange')} with no audio file.") if silent else spoken


def _columns(path: Path, *names: str) -> list[pd.Series]:
    if not path.is_file():
        raise EvofsError(f"There is no {path}. Give the corpus's folder with --root.")
    frame = read_table(path, Source(label=names[1])).frame
    found = [column_named(name, list(frame.columns)) for name in names]
    if None in found:
        raise unknown(f"column in {path} called", names[found.index(None)], frame.columns)
    return [frame[name] for name in found]
