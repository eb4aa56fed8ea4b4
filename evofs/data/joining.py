"""Labels, groups, folds and splits from a second file."""

from dataclasses import replace
from os.path import commonpath, sep
from pathlib import Path

import pandas as pd

from evofs.core.errors import EvofsError, unknown
from evofs.core.wording import counted, listed
from evofs.data.cells import as_text
from evofs.data.dataset import Dataset
from evofs.data.files import Names
from evofs.data.formats import read_table
from evofs.data.labelling import FACTS, described, table_roles
from evofs.data.roles import USUAL_NAMES, plain
from evofs.data.source import Source


def with_labels_file(dataset: Dataset, frame: pd.DataFrame, source: Source) -> tuple[Dataset, str]:
    """Join by a column that names the rows in both, never by position. `frame` is the first table.

    The name of that column is returned too, since it is no feature.
    """
    path = Path(str(source.labels))
    table = read_table(path, source)
    roles = table_roles(table, source)
    other = described(table, roles, source)
    if not other.rows.columns.isin(FACTS).any():
        raise unknown(f"column in {path} called", source.label or "label", table.frame.columns)
    if other.rows.empty:
        raise EvofsError(f"{path} has no rows, so no labels.")
    columns = _key_columns(dataset.rows, other.rows, frame, table.frame, path)
    own, theirs = _join_keys(*columns, dataset.rows, other.rows, path)
    facts, notes = _distinct(other.rows.filter(FACTS).set_axis(theirs), path)
    if not own.isin(facts.index).any():
        raise EvofsError(
            f"No key in {path} fits a row. It has {listed(theirs, 3)}; the rows have {listed(own, 3)}."
        )
    notes += _mismatches(own, theirs, path, segmented="start" in dataset.rows)
    rows = dataset.rows.assign(**facts.reindex(own).reset_index(drop=True))
    return replace(dataset, rows=rows).noting(*other.notes, *notes), str(columns[0].name)


def _join_keys(
    own: pd.Series, theirs: pd.Series, rows: pd.DataFrame, others: pd.DataFrame, path: Path
) -> tuple[pd.Index, pd.Index]:
    if theirs.isna().any():
        raise EvofsError(f"Row {theirs.isna().argmax() + 1} of {path} has no key to join on.")
    known = Names(theirs)
    # Another machine's path agrees with ours only below the folder that was copied.
    absolute = [Path(name).parent for name in own.dropna() if Path(name).is_absolute()]
    shared = len(commonpath(absolute)) if absolute and len(absolute) == len(own) else 0
    fits = {name: known.find(name) or known.find(name[shared:].lstrip(sep)) for name in own.dropna().unique()}
    if unclear := [name for name, found in fits.items() if len(found) > 1]:
        raise EvofsError(f"{unclear[0]!r} fits several keys in {path}: {listed(fits[unclear[0]])}.")
    own = own.map(lambda name: next(iter(fits.get(name, [])), name or "(empty)"))
    if "start" in rows and "start" in others:
        own, theirs = (
            key + each["start"].map(" at {:.3f} s".format) for key, each in ((own, rows), (theirs, others))
        )
    return pd.Index(own, dtype=object), pd.Index(theirs, dtype=object)


def _key_columns(
    rows: pd.DataFrame, others: pd.DataFrame, frame: pd.DataFrame, other_frame: pd.DataFrame, path: Path
) -> tuple[pd.Series, pd.Series]:
    for own, theirs in (("file", "file"), ("id", "id"), ("file", "id"), ("id", "file")):
        if own in rows and theirs in others:
            return rows[own], others[theirs]
    by_name = {plain(name): name for name in frame.columns if plain(name) not in USUAL_NAMES["label"]}
    for name in other_frame.columns:
        if plain(name) in by_name and not name.startswith("Unnamed: "):
            key = by_name[plain(name)]
            return as_text(frame[key]).rename(key), as_text(other_frame[name])
    if "group" in rows and "group" in others:
        return rows["group"], others["group"]
    raise EvofsError(f"{path} shares no column with the rows to join on. Give both a `file` or `id` column.")


def _mismatches(own: pd.Index, theirs: pd.Index, path: Path, segmented: bool) -> list[str]:
    unmatched = {"not in": own.difference(theirs), "only in": theirs.difference(own)}
    notes = [
        f"Found {counted(len(keys), 'key')} {where} {path.name}: {listed(keys, 3)}."
        for where, keys in unmatched.items()
        if len(keys)
    ]
    if len(repeated := own[own.duplicated()].unique()) and not segmented:
        notes.append(f"Several rows share {counted(len(repeated), 'key')}: {listed(repeated, 3)}.")
    return notes


def _distinct(facts: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[str]]:
    repeated = facts.index[facts.index.duplicated()].unique()
    facts = facts[~facts.reset_index().duplicated().to_numpy()]
    if len(clashing := facts.index[facts.index.duplicated()].unique()):
        raise EvofsError(f"{path} says different things about {listed(clashing)}. Keep one row for each.")
    notes = [f"{path.name} repeats {counted(len(repeated), 'key')}: {listed(repeated, 3)}."]
    return facts, notes if len(repeated) else []
