"""Any source to a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from evofs.core.errors import EvofsError
from evofs.data.annotations import (
    annotation_files,
    annotation_kind,
    look_annotated,
    read_annotation,
    read_annotations,
)
from evofs.data.corpora import read_corpus
from evofs.data.dataset import Dataset
from evofs.data.files import audio_files, is_audio, visible_files
from evofs.data.folders import read_folder, vouched_for
from evofs.data.formats import read_table, table_of
from evofs.data.joining import with_labels_file
from evofs.data.labelling import pattern_roles, with_pattern
from evofs.data.roles import refuse_column_names
from evofs.data.settling import settled
from evofs.data.source import Source
from evofs.data.tabular import from_table


def read_source(
    source: Source, labelled: bool = True, audio: bool = False, columns: Sequence[str] | None = None
) -> Dataset:
    """Read a table's features, or list a source's audio without opening it.

    With `labelled`, rows without a label are left out and the rest must form classes. With `audio`, a table
    that names files is a manifest, whatever else it holds. With `columns`, a table gives exactly those.
    """
    if (source.path is None) == (source.db is None):
        raise EvofsError("Give either a table, manifest or folder, or a corpus with --db.")
    try:
        if source.db:
            return _label_audio(read_corpus(source), None, source, labelled)
        path = Path(str(source.path))
        if path.is_dir() or is_audio(path) or annotation_kind(path):
            return _read_audio_source(path.resolve(strict=True), source, labelled)
        return from_table(read_table(path, source), source, labelled, audio, columns)
    except OSError as error:
        raise EvofsError(f"{error.filename or source} cannot be read: {error.strerror or error}.") from error


def read_frame(frame: pd.DataFrame, label: str | None = None, group: str | None = None) -> Dataset:
    """Read a labelled table of features that is already in memory."""
    source = Source("The table", label=label, group=group)
    return from_table(table_of(frame, source), source, labelled=True, audio=False, columns=None)


def _label_audio(dataset: Dataset, folder: Path | None, source: Source, labelled: bool) -> Dataset:
    """Apply a source's pattern and second file to a list of recordings."""
    if source.pattern:
        paths = map(Path, dataset.rows["file"])
        names = [
            path.relative_to(folder) if folder and path.is_relative_to(folder) else path for path in paths
        ]
        dataset = with_pattern(dataset, list(map(str, names)), source)
    if source.labels and "present" not in dataset.rows:
        dataset = with_labels_file(dataset, pd.DataFrame(), source)[0]
    return settled(dataset, source, labelled)


def _read_audio_source(path: Path, source: Source, labelled: bool) -> Dataset:
    if path.is_file() and not is_audio(path):
        folder = Path(source.root).resolve(strict=True) if source.root else path.parent
        return _label_audio(
            read_annotation(path, folder, audio_files(folder), source), folder, source, labelled
        )
    folder, files = (path, visible_files(path)) if path.is_dir() else (path.parent, [path])
    recordings = list(filter(is_audio, files))
    dataset = read_folder(folder, recordings)
    if annotations := _annotations_for(dataset, files, recordings, source):
        facts = dataset.rows.drop(columns="label", errors="ignore")
        dataset = read_annotations(annotations, folder, recordings, source)
        dataset = replace(dataset, rows=dataset.rows.merge(facts, how="left", on="file"))
        return _label_audio(dataset, folder, source, labelled)
    if labelled:
        refuse_column_names(source)
    if not _names_labels(source):
        dataset = vouched_for(dataset, folder, source, labelled, look_annotated(files, recordings))
    return _label_audio(dataset, folder, source, labelled)


def _names_labels(source: Source) -> bool:
    """Whether the user says where the labels are."""
    return bool(source.labels) or "label" in pattern_roles(source)


def _annotations_for(
    dataset: Dataset, files: list[Path], recordings: list[Path], source: Source
) -> list[Path]:
    """Those that were given, or else those among the audio, if nothing else labels it."""
    if not source.labels:
        named = "label" in dataset.rows or _names_labels(source)
        return [] if named else annotation_files(files, recordings)
    labels = Path(source.labels).resolve(strict=True)
    if labels.is_file():
        return [labels] if annotation_kind(labels) else []
    if not (found := annotation_files(visible_files(labels), recordings)):
        raise EvofsError(f"{labels} holds no Raven, Audacity or TextGrid annotations.")
    return found
