"""The clips or rows of a `spel` run, read before it is known which features they need."""

from dataclasses import replace
from pathlib import Path

from evofs.acoustics.extraction import extract_features
from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.data.read import read_source
from evofs.data.source import CORPORA, Source
from evofs.workflows.spel.parts import is_labelled
from evofs.workflows.spel.windows import recordings

Given = Source | Path | str


def as_source(given: Given, like: Source | None = None) -> Source:
    """A bare name is a known corpus, unless a file has it. A path is read with the options of `like`."""
    if isinstance(given, Source):
        return given
    if str(given) in CORPORA and not Path(given).exists():
        return like if like and like.db == str(given) else Source(db=str(given))
    if like is None or like.db:
        return Source(str(given))
    return replace(like, path=str(given), labels=None)


def read_rows(
    source: Source, runner: Runner, task: str | None, audio: bool, columns: list[str] | None = None
) -> Dataset:
    """Every usable row, labelled or not. Audio is checked and given its digest, but no features yet."""
    dataset = read_source(source, labelled=False, audio=audio, columns=columns)
    if dataset.features is not None:
        return replace(dataset, rows=dataset.rows.drop(columns="present", errors="ignore"))
    if "present" not in dataset.rows or task == "classification":
        return extract_features(_as_clips(dataset), [], runner)
    # A silent segment is a fair negative, so here it is the recording that must be usable.
    whole = extract_features(Dataset(recordings(dataset.rows)), [], runner)
    rows = dataset.rows.merge(whole.rows[["file", "digest"]], on="file")
    return Dataset(rows, None, [*dataset.notes, *whole.notes], [*dataset.skipped, *whole.skipped])


def _as_clips(dataset: Dataset) -> Dataset:
    if "present" not in dataset.rows:
        return dataset
    kept = dataset.take(dataset.rows["present"])
    return replace(kept, rows=kept.rows.drop(columns="present"))


def read_like(training: Dataset, source: Source, runner: Runner) -> Dataset:
    """Read a pool or test source into the form that the training data has."""
    task = "detection" if "present" in training.rows else "classification"
    columns = None if training.features is None else list(training.features.columns)
    dataset = read_rows(source, runner, task, columns is None, columns)
    if (columns is None) != (dataset.features is None):
        kinds = ("audio", "a table") if columns is None else ("a table", "audio")
        raise EvofsError(
            f"The training data is {kinds[0]} but {source} is {kinds[1]}. They must be of one kind."
        )
    return dataset


def check_labelled(source: Source, dataset: Dataset) -> None:
    if not is_labelled(dataset.rows).any():
        read_source(source)  # The reader knows best why it found no labels.
        raise EvofsError(f"{source} has no labelled rows to train on.")
