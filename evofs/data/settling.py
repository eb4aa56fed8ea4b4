"""The last step of every reader: labels that are classes, and groups and splits that cover every row."""

from dataclasses import replace

import pandas as pd

from evofs.core.errors import EvofsError, unknown
from evofs.core.wording import counted, listed
from evofs.data.dataset import Dataset
from evofs.data.labelling import check_labels
from evofs.data.roles import is_bookkeeping
from evofs.data.source import Source


def settled(dataset: Dataset, source: Source, labelled: bool, frame: pd.DataFrame | None = None) -> Dataset:
    """`frame` is the source's table, if it has one, whose columns a message can suggest."""
    if not len(dataset.rows):
        raise EvofsError(f"{source} has no rows, so no labels and no features.")
    for role in ("label", "group"):
        if (name := getattr(source, role)) and role not in dataset.rows:
            if labelled and frame is not None:
                raise unknown("column", name, frame.columns)
            if labelled:
                raise EvofsError(f"{source} has no {role} {name!r}. Take it from names with --pattern.")
            dataset = dataset.noting(f"{source} has no column {name!r}, so its rows have no {role}.")
    dataset = _only_labelled(dataset, source, frame) if labelled else dataset
    return _complete(_with_recordings_as_groups(dataset), source, labelled)


def _only_labelled(dataset: Dataset, source: Source, frame: pd.DataFrame | None) -> Dataset:
    if "present" in dataset.rows and dataset.rows["label"].isna().all():
        raise EvofsError(f"{source} has no labels: nothing is marked, or the marks have no text.")
    if "label" not in dataset.rows or dataset.rows["label"].isna().all():
        if source.labels:
            raise EvofsError(f"{source.labels} has no labels for {source}. Name their column with --label.")
        cure = (
            "Give each class a subfolder, put annotations beside the recordings"
            if frame is None
            else f"Name their column with --label{_hint(frame)}"
        )
        raise EvofsError(
            f"{source} has no labels. {cure}, give a file of labels with --labels, "
            "or take them from file names with --pattern."
        )
    known = dataset.rows["label"].notna()
    check_labels(dataset.rows["label"][known], source, detection="present" in dataset.rows)
    if known.all():
        return dataset
    return dataset.take(known).noting(f"Left out {counted((~known).sum(), 'row')} with no label.")


def _hint(frame: pd.DataFrame) -> str:
    """The columns at either edge that hold a few values, each more than once; the fewest first."""
    edges = frame[frame.columns[:10].union(frame.columns[-10:], sort=False)].astype(str).nunique()
    few = edges[edges.between(2, min(20, len(frame) / 2))].sort_values(kind="stable").index
    likely = [name for name in few if not is_bookkeeping(name)]
    return f" (perhaps {listed(map(repr, likely[:3]))})" if likely else ""


def _with_recordings_as_groups(dataset: Dataset) -> Dataset:
    rows = dataset.rows
    if "start" not in rows or ("group" in rows and rows["group"].notna().any()):
        return dataset
    if "present" not in rows and not rows["file"].duplicated().any():
        return dataset
    grouped = replace(dataset, rows=rows.assign(group=rows["file"]))
    return grouped.noting("No group was given, so the segments of each recording are a group.")


def _complete(dataset: Dataset, source: Source, labelled: bool) -> Dataset:
    """Drop what says nothing, and refuse a row that no side of a split could safely take."""
    texts = dataset.rows.columns.intersection(["file", "id", "label", "group", "fold", "split"])
    rows = dataset.rows.astype(dict.fromkeys(texts, "str")).mask(dataset.rows.isna())
    for role in rows.columns.intersection(["group", "fold", "split"]):
        gaps = rows[role].isna()
        if gaps.all() or (labelled and role != "group" and rows[role].nunique() == 1 and not gaps.any()):
            rows = rows.drop(columns=role)
        elif labelled and gaps.any():
            raise EvofsError(
                f"{source} has {counted(gaps.sum(), 'labelled row')} with no {role}, the first being number "
                f"{gaps.argmax() + 1}. Fill in the {role} of every row."
            )
    return replace(dataset, rows=rows)
