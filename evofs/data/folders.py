"""Recordings whose folders and names say what they are."""

import re
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from evofs.core.errors import EvofsError
from evofs.data.cells import SPLIT_NAMES, as_names
from evofs.data.dataset import Dataset

# ESC-10 and ESC-50: the official fold, the field recording, the take and, in ESC-50, the class.
_ESC_NAME = re.compile(r"(?P<fold>[1-5])-(?P<group>\d+)-[A-Z](?:-(?P<label>\d+))?")
_FOLD_FOLDER = re.compile(r"fold[ _-]?\d+", re.IGNORECASE)


def read_folder(folder: Path, files: list[Path]) -> Dataset:
    """The first level of subfolders gives the split or fold if it is named so, and the next the class."""
    if not files:
        raise EvofsError(f"There is no audio in {folder}.")
    rows = pd.DataFrame({"file": list(map(str, files))}, dtype=object)
    for level in zip_longest(*(path.relative_to(folder).parts[:-1] for path in files)):
        names = as_names(pd.Series(level, dtype=object))
        distinct = names.dropna().unique()
        if "split" not in rows and all(name.casefold() in SPLIT_NAMES for name in distinct):
            rows["split"] = names.map(lambda name: name and SPLIT_NAMES[name.casefold()])
        elif all(map(_FOLD_FOLDER.fullmatch, distinct)):
            rows["fold"] = names
        elif len(distinct) > 1:
            rows["label"] = names
            break
    return _with_esc_names(Dataset(rows), files)


def _with_esc_names(dataset: Dataset, files: list[Path]) -> Dataset:
    matches = [_ESC_NAME.fullmatch(path.stem) for path in files]
    if not all(matches):
        return dataset
    named = pd.DataFrame([match.groupdict() for match in matches if match], dtype=object).dropna(axis=1)
    rows = dataset.rows.join(named.drop(columns=dataset.rows.columns, errors="ignore"))
    return Dataset(
        rows, notes=["The names follow ESC's scheme, which gives the official folds and the groups."]
    )
