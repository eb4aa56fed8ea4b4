"""The last step of every reader: labels that are classes, and groups and splits that cover every row."""

from collections.abc import Sequence
from dataclasses import replace

from evofs.core.errors import EvofsError, unknown
from evofs.core.wording import counted
from evofs.data.dataset import Dataset
from evofs.data.labelling import check_labels
from evofs.data.source import Source


def settled(dataset: Dataset, source: Source, labelled: bool, offered: Sequence[str] = ()) -> Dataset:
    """`offered` are the columns that a misspelt name may have meant."""
    if not len(dataset.rows):
        raise EvofsError(f"{source} has no rows, so no labels and no features.")
    for role in ("label", "group"):
        if (name := getattr(source, role)) and role not in dataset.rows:
            if labelled and offered:
                raise unknown("column", name, offered)
            if labelled:
                raise EvofsError(f"{source} has no {role} {name!r}. Take it from names with --pattern.")
            dataset = dataset.noting(f"{source} has no column {name!r}, so its rows have no {role}.")
    dataset = _only_labelled(dataset, source, bool(offered)) if labelled else dataset
    return _complete(_with_recordings_as_groups(dataset), source, labelled)


def _only_labelled(dataset: Dataset, source: Source, has_columns: bool) -> Dataset:
    if "present" in dataset.rows and dataset.rows["label"].isna().all():
        raise EvofsError(f"{source} has no labels: nothing is marked, or the marks have no text.")
    if "label" not in dataset.rows or dataset.rows["label"].isna().all():
        cure = "Name their column with --label" if has_columns else "Give each class a subfolder"
        raise EvofsError(
            f"{source} has no labels. {cure}, give a file of labels with --labels, "
            "or take them from file names with --pattern."
        )
    known = dataset.rows["label"].notna()
    check_labels(dataset.rows["label"][known], source, detection="present" in dataset.rows)
    if known.all():
        return dataset
    return dataset.take(known).noting(f"Left out {counted((~known).sum(), 'row')} with no label.")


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
