"""Raven selection tables, Audacity labels and Praat TextGrids, as labelled segments."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError, unknown
from evofs.core.wording import counted, listed
from evofs.data import audacity
from evofs.data.cells import as_names, as_seconds, as_text
from evofs.data.dataset import Dataset
from evofs.data.files import Recordings, is_audio
from evofs.data.formats import parsing, read_table
from evofs.data.roles import USUAL_NAMES, column_named
from evofs.data.source import Source
from evofs.data.text import decoded, read_text

_LABEL_NAMES = ("annotation", *USUAL_NAMES["label"], "commonname", "speciescode", "tags")
_RAVEN_OWN = re.compile(r"(?i)selection$|view$|channel$|(begin|end) |unnamed: |.*\(.*\)$")
_NAME_TAIL = re.compile(r"(?i)\.[^.]*$|[_ -](labels?|annotations?|selections)$")
_COLUMNS = ["file", "start", "end", "label"]


def annotation_kind(path: Path) -> str | None:
    """Tell by the first lines."""
    if not path.is_file() or is_audio(path) or path.suffix.lower() in (".parquet", ".xlsx"):
        return None
    with path.open("rb") as file:
        head = decoded(file.read(2048))
    if "ooTextFile" in head and "TextGrid" in head:
        return "textgrid"
    if re.search(r"(?i)begin[\W_]time[\W_]{1,3}s(?![a-z])", head):
        return "raven"
    if "\0" in head or "@relation" in head.lower():
        return None
    return "audacity" if audacity.holds_labels(head) else None


def annotation_files(files: list[Path], recordings: list[Path]) -> list[Path]:
    """The annotations among a folder's files. A CSV file or an empty one must be named as a recording is."""
    by_stem = _by_stem(recordings)
    texts = [path for path in files if path.suffix.lower() in (".txt", ".textgrid")]
    tables = [path for path in files if path.suffix.lower() in (".csv", ".tsv") and _namesakes(path, by_stem)]
    found = list(filter(annotation_kind, texts + tables))
    # Audacity saves a track with no labels as an empty file.
    empty = [path for path in texts if _namesakes(path, by_stem) and path.stat().st_size == 0]
    return found + empty if found else []


def look_annotated(files: list[Path], recordings: list[Path]) -> bool:
    """Judge by a few files, since a corpus may have thousands of transcripts."""
    by_stem = _by_stem(recordings)
    namesakes = (path for path in files if not is_audio(path) and _namesakes(path, by_stem))
    return any(map(annotation_kind, islice(namesakes, 20)))


def read_annotations(paths: list[Path], folder: Path, recordings: list[Path], source: Source) -> Dataset:
    """Each annotation belongs to the recording that it names, or else to the one that shares its name."""
    located, by_stem = Recordings(folder), _by_stem(recordings)
    parts, empty = [], []
    for path in paths:
        segments = _READERS[annotation_kind(path) or "audacity"](path, source)
        own = _recording_of(path, folder, by_stem)
        parts.append(
            segments.assign(file=[located.locate(name) if name else own for name in segments["file"]])
        )
        empty += [own] if segments.empty else []
    rows = pd.concat(parts, ignore_index=True).drop_duplicates(ignore_index=True)
    rows = rows.assign(label=as_names(rows["label"]), present=True).astype({"start": float, "end": float})
    points = (rows["end"] <= rows["start"]).to_numpy()
    notes = [f"Left out {counted(points.sum(), 'mark')} of no length."] if points.any() else []
    return Dataset(with_unmarked(rows[~points], [*map(str, recordings)], empty), notes=notes)


def read_annotation(path: Path, folder: Path, recordings: list[Path], source: Source) -> Dataset:
    """One annotation alone, without the folder's other recordings."""
    if annotation_kind(path) == "audacity" and not _namesakes(path, _by_stem(recordings)):
        raise EvofsError(
            f"{path} reads as Audacity labels, but {folder} has no recording of that name: give its folder "
            "with --root. If it is a table with no header, add a first row that names the columns."
        )
    dataset = read_annotations([path], folder, recordings, source)
    return dataset.take(dataset.rows["start"].notna() | ~dataset.rows["present"])


def with_unmarked(rows: pd.DataFrame, recordings: list[str], empty: list[str]) -> pd.DataFrame:
    """Add a row for each recording without segments. `empty` are those known to hold nothing."""
    marked, silent = set(rows["file"]), set(empty)
    files = [file for file in dict.fromkeys([*recordings, *empty]) if file not in marked]
    unmarked = pd.DataFrame({"file": files, "present": [file not in silent for file in files]})
    return pd.concat([rows, unmarked] if files else [rows], ignore_index=True).astype({"present": bool})


def _by_stem(recordings: list[Path]) -> dict[str, list[Path]]:
    by_stem = defaultdict(list)
    for recording in recordings:
        by_stem[recording.stem.casefold()].append(recording)
    return by_stem


def _namesakes(path: Path, by_stem: dict[str, list[Path]]) -> list[Path]:
    """`a.Table.1.selections.txt` is named as `a.wav` is."""
    stem = path.stem
    while stem.casefold() not in by_stem and (tail := _NAME_TAIL.search(stem)):
        stem = stem[: tail.start()]
    return by_stem.get(stem.casefold(), [])


def _recording_of(path: Path, folder: Path, by_stem: dict[str, list[Path]]) -> str:
    """Between namesakes, the same folder decides, and then the same folder name."""
    found = _namesakes(path, by_stem)
    for nearer in ([each for each in found if each.parent == path.parent], found):
        if len(nearer) == 1:
            return str(nearer[0])
    if len(alike := [each for each in found if each.parent.name == path.parent.name]) == 1:
        return str(alike[0])
    if found:
        raise EvofsError(f"{path} could belong to {listed(found, 3)}. Keep it beside its one recording.")
    return str(folder / f"{re.sub(r'(?i)[.]table[.].*', '', path.stem)}.wav")


def _read_raven(path: Path, source: Source) -> pd.DataFrame:
    table = read_table(path, replace(source, label=source.label or "annotation"))
    frame, names = table.frame, list(table.frame.columns)

    def seconds(name: str) -> pd.Series:
        if not (column := column_named(name, names)):
            raise unknown(f"column in {path} called", name, names)
        # Raven never groups thousands, so 1.125 and 1,125 are the same time.
        commas = any("," in cell for cell in frame[column] if isinstance(cell, str))
        return as_seconds(frame[column], table.decimal or ("," if commas else "."))

    start, end = seconds("Begin Time (s)"), seconds("End Time (s)")
    if (gaps := ~np.isfinite(start + end)).any():
        raise EvofsError(f"Selection {gaps.argmax() + 1} of {path} lacks a time.")
    file = column_named("Begin Path", names) or column_named("Begin File", names)
    files = as_text(frame[file]) if file else pd.Series(None, frame.index, object)
    # Begin Time runs on through a sequence of files.
    if file and (files.nunique() > 1 or column_named("File Offset (s)", names)):
        offset = seconds("File Offset (s)")
        start, end = offset, offset + end - start
    labels = frame[_raven_label(path, names, source)] if len(frame) else []
    return pd.DataFrame({"file": files.fillna(""), "start": start, "end": end, "label": labels})


def _raven_label(path: Path, names: list[str], source: Source) -> str:
    added = [name for name in names if not _RAVEN_OWN.match(name)]
    if not added:
        raise EvofsError(f"{path} has no labels. In Raven, add an annotation column.")
    return _choose(added, source, f"column in {path}")


def _choose(names: list[str], source: Source, kind: str) -> str:
    for wanted in [source.label] if source.label else _LABEL_NAMES:
        if found := column_named(wanted, names):
            return found
    if source.label:
        raise unknown(f"{kind} called", source.label, names)
    if len(names) != 1:
        raise EvofsError(f"Say with --label which {kind} holds the labels: {listed(names, 12)}.")
    return names[0]


def _read_audacity(path: Path, source: Source) -> pd.DataFrame:
    marks = audacity.read_labels(read_text(path), path)
    return pd.DataFrame([("", *mark) for mark in marks], columns=_COLUMNS)


def _read_textgrid(path: Path, source: Source) -> pd.DataFrame:
    from praatio import textgrid

    # praatio takes only a path, and knows fewer encodings than Praat writes.
    with parsing(path, "a TextGrid"), TemporaryDirectory() as scratch:
        Path(scratch, "grid").write_text(read_text(path), encoding="utf-8")
        grid = textgrid.openTextgrid(f"{scratch}/grid", False, "silence", duplicateNamesMode="rename")
    tiers = {tier.name: tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)}
    if not tiers:
        raise EvofsError(f"{path} has no labels: it has no interval tier.")
    entries = tiers[_choose(list(tiers), source, f"tier in {path}")].entries
    return pd.DataFrame([("", *entry) for entry in entries], columns=_COLUMNS)


_READERS = {"raven": _read_raven, "audacity": _read_audacity, "textgrid": _read_textgrid}
