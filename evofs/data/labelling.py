"""What each row is: from its own columns, from its file's name, or from a second file."""

import re
from dataclasses import replace
from os.path import commonpath, sep
from pathlib import Path, PureWindowsPath

import pandas as pd

from evofs.core import limits
from evofs.core.errors import EvofsError, unknown
from evofs.core.wording import counted, listed
from evofs.data.cells import as_names, as_seconds, as_splits, as_text, number
from evofs.data.dataset import Dataset
from evofs.data.files import Names
from evofs.data.formats import read_table
from evofs.data.roles import USUAL_NAMES, find_roles, plain
from evofs.data.source import Source
from evofs.data.table import Table

_FACTS = ("label", "group", "fold", "split")


def table_roles(table: Table, source: Source) -> dict[str, str]:
    roles = find_roles(list(table.frame.columns), source)
    if table.target and not source.label and table.target not in roles.values():
        roles.setdefault("label", table.target)
    if "split" in roles and "fold" not in roles and _are_numbered(table.frame[roles["split"]]):
        roles["fold"] = roles.pop("split")
    return roles


def described(table: Table, roles: dict[str, str], source: Source) -> Dataset:
    """Return the rows that these columns describe, saying which columns were taken unasked."""
    rows = pd.DataFrame(index=table.frame.index)
    for role in filter(roles.__contains__, USUAL_NAMES):
        column = table.frame[roles[role]]
        if role in ("start", "end"):
            rows[role] = as_seconds(column, table.decimal)
        else:
            rows[role] = {"split": as_splits, "file": as_text, "id": as_text}.get(role, as_names)(column)
    if "duration" in roles:
        rows["end"] = rows["start"].fillna(0) + as_seconds(table.frame[roles["duration"]], table.decimal)
    guessed = [role for role in ("label", "group") if role in roles and not getattr(source, role)]
    notes = [
        f"Used the column {roles[role]!r} as the {role}." for role in guessed if plain(roles[role]) != role
    ]
    if "label" in roles and (
        merged := set(as_text(table.frame[roles["label"]]).dropna()) - set(rows["label"])
    ):
        notes.append(f"Read {listed(map(repr, sorted(merged)))} as another spelling of a label, or as none.")
    return Dataset(rows, notes=[*table.notes, *notes])


def pattern_roles(source: Source) -> dict[str, str]:
    """Map each role to the pattern's group that fills it."""
    try:
        return find_roles(list(re.compile(source.pattern or "").groupindex), source)
    except re.error as error:
        raise EvofsError(f"--pattern is not a regular expression: {error}.") from error


def with_pattern(dataset: Dataset, names: list[str], source: Source) -> Dataset:
    """A pattern with a slash sees a name's folders too."""
    roles, pattern = pattern_roles(source), re.compile(source.pattern or "")
    if not roles.keys() & _FACTS:
        raise EvofsError("--pattern needs a group named label, group, fold or split, as in (?P<group>[^_]+)_")
    paths = map(PureWindowsPath, names)
    seen = [path.as_posix() if "/" in pattern.pattern else path.name for path in paths]
    if unfit := [name for name in seen if not pattern.search(name)]:
        raise EvofsError(f"--pattern does not fit {counted(len(unfit), 'name')}: {listed(unfit, 3)}.")
    captured = pd.DataFrame([match.groupdict() for match in map(pattern.search, seen) if match], dtype=object)
    facts = described(Table(captured), roles, source).rows.filter(_FACTS)
    return replace(dataset, rows=dataset.rows.assign(**facts))


def with_labels_file(dataset: Dataset, frame: pd.DataFrame, source: Source) -> tuple[Dataset, str]:
    """Join by a column that names the rows in both, never by position. `frame` is the first table.

    The name of that column is returned too, since it is no feature.
    """
    path = Path(str(source.labels))
    table = read_table(path, source)
    roles = table_roles(table, source)
    other = described(table, roles, source)
    if not other.rows.columns.isin(_FACTS).any():
        raise unknown(f"column in {path} called", source.label or "label", table.frame.columns)
    if other.rows.empty:
        raise EvofsError(f"{path} has no rows, so no labels.")
    columns = _key_columns(dataset.rows, other.rows, frame, table.frame, path)
    own, theirs = _join_keys(*columns, dataset.rows, other.rows, path)
    facts, notes = _distinct(other.rows.filter(_FACTS).set_axis(theirs), path)
    if not own.isin(facts.index).any():
        raise EvofsError(
            f"No key in {path} fits a row. It has {listed(theirs, 3)}; the rows have {listed(own, 3)}."
        )
    notes += _mismatches(own, theirs, path, segmented="start" in dataset.rows)
    rows = dataset.rows.assign(**facts.reindex(own).reset_index(drop=True))
    return replace(dataset, rows=rows).noting(*other.notes, *notes), str(columns[0].name)


def check_labels(labels: pd.Series, subject: object, detection: bool) -> None:
    """Refuse labels that are not classes, before any work is spent on features."""
    classes = labels.unique()
    values = [number(text, ".") for text in classes[: limits.CLASSES.most]]
    if len(classes) > 10 and None not in values and any(value and value % 1 > 0 for value in values):
        raise EvofsError(
            f"The label of {subject} is continuous ({listed(classes, 3)}), and evofs tells classes apart. "
            "Bin the values, or name another column with --label."
        )
    limits.CLASSES.check(len(classes), f"The label of {subject}")
    if detection:
        return
    if len(classes) > max(10, len(labels) / 2):
        raise EvofsError(
            f"The label of {subject} has {len(classes):,} values in {len(labels):,} rows, "
            "so it looks like an id or a measurement. Name the column of classes with --label."
        )
    if len(classes) == 1:
        raise EvofsError(
            f"{subject} has only one class, {classes[0]!r}. Add another, or name another column with --label."
        )


def _are_numbered(splits: pd.Series) -> bool:
    return all(re.search(r"\d$", name) for name in as_text(splits).dropna())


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
