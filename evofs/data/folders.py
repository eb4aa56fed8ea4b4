"""Recordings whose folders and names say what they are."""

import re
import shlex
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.wording import listed
from evofs.data.cells import SPLIT_NAMES, as_names
from evofs.data.dataset import Dataset
from evofs.data.roles import PEOPLE
from evofs.data.source import Source

# ESC-10 and ESC-50: the official fold, the field recording, the take and, in ESC-50, the class.
_ESC_NAME = re.compile(r"(?P<fold>[1-5])-(?P<group>\d+)-[A-Z](?:-(?P<label>\d+))?")
_FOLD_FOLDER = re.compile(r"fold[ _-]?\d+", re.IGNORECASE)
_SPEAKER_FOLDER = re.compile(rf"({'|'.join(PEOPLE)})[ _-]?\d+", re.IGNORECASE)


def read_folder(folder: Path, files: list[Path]) -> Dataset:
    """Levels named as splits, folds or speakers are those. The first other level that varies is the class."""
    if not files:
        raise EvofsError(f"There is no audio in {folder}.")
    facts: dict[str, pd.Series] = {}
    for role, names in _levels(folder, files):
        if role == "split":
            names = names.map(lambda name: SPLIT_NAMES[name.casefold()], na_action="ignore")
        # Below the classes, a stray subfolder says nothing.
        if role and ("label" not in facts or names.notna().all()):
            facts.setdefault(role, names)
    return _with_esc_names(
        Dataset(pd.DataFrame({"file": list(map(str, files)), **facts}, dtype=object)), files
    )


def vouched_for(dataset: Dataset, folder: Path, source: Source, labelled: bool, annotated: bool) -> Dataset:
    """Say what the subfolders were taken for, and never guess which of two things holds the classes."""
    levels = _levels(folder, list(map(Path, dataset.rows["file"])))
    classes, groups = ([names for role, names in levels if role == each] for each in ("label", "group"))
    if "label" in dataset.rows and (doubt := _doubt(classes, folder, source, annotated)):
        if labelled:
            raise EvofsError(doubt)
        return replace(dataset, rows=dataset.rows.drop(columns="label")).noting(f"Read no labels. {doubt}")
    if labelled and groups and "label" not in dataset.rows:
        raise EvofsError(
            f"{folder} has no labels: its subfolders {_few(groups[0])} are taken for speakers. Give labels "
            "with --labels or --pattern. If the speakers are the classes, add --pattern '(?P<label>[^/]+)/'."
        )
    taken = [
        f"{_few(names[0])} as {noun}" for noun, names in (("classes", classes), ("groups", groups)) if names
    ]
    return dataset.noting(f"Took the subfolders {', and '.join(taken)}.") if labelled and taken else dataset


def _doubt(classes: list[pd.Series], folder: Path, source: Source, annotated: bool) -> str | None:
    if classes and annotated:
        return (
            f"In {folder}, either the subfolders {_few(classes[0])} or the annotations could be the classes. "
            f"For the annotations, add --labels {shlex.quote(str(source.path))}. "
            "For the subfolders, add --pattern '(?P<label>[^/]+)/[^/]+$'."
        )
    if len(classes) > 1 and not source.pattern and classes[0].groupby(classes[1]).nunique().max() > 1:
        return (
            f"In {folder}, either {_few(classes[0])} or {_few(classes[1])} could be the classes. For "
            "SPEAKER/CLASS/clip.wav, add --pattern '(?P<group>[^/]+)/(?P<label>[^/]+)/[^/]+$'. "
            "For CLASS/SPEAKER/clip.wav, swap its two names."
        )
    return None


def _few(names: pd.Series) -> str:
    return f"({listed(names.dropna().unique(), 3)})"


def _levels(folder: Path, files: list[Path]) -> list[tuple[str | None, pd.Series]]:
    """Each level of subfolders from the top: what it can stand for, and its name for each file."""
    levels = zip_longest(*(path.relative_to(folder).parts[:-1] for path in files))
    return [(_role(names), names) for names in (as_names(pd.Series(level, dtype=object)) for level in levels)]


def _role(names: pd.Series) -> str | None:
    distinct = names.dropna().unique()
    if all(name.casefold() in SPLIT_NAMES for name in distinct):
        return "split"
    for role, form in (("fold", _FOLD_FOLDER), ("group", _SPEAKER_FOLDER)):
        if all(map(form.fullmatch, distinct)):
            return role
    return "label" if len(distinct) > 1 else None


def _with_esc_names(dataset: Dataset, files: list[Path]) -> Dataset:
    matches = [_ESC_NAME.fullmatch(path.stem) for path in files]
    if not all(matches):
        return dataset
    named = pd.DataFrame([match.groupdict() for match in matches if match], dtype=object).dropna(axis=1)
    rows = dataset.rows.join(named.drop(columns=dataset.rows.columns, errors="ignore"))
    return Dataset(
        rows, notes=["The names follow ESC's scheme, which gives the official folds and the groups."]
    )
