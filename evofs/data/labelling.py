"""What each row is: from its own columns or from its file's name."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath

import pandas as pd

from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.core.wording import counted, listed
from evofs.data.cells import as_names, as_seconds, as_splits, as_text, number
from evofs.data.dataset import Dataset
from evofs.data.roles import USUAL_NAMES, find_roles, plain
from evofs.data.source import Source
from evofs.data.table import Table

FACTS = ("label", "group", "fold", "split")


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
    if not roles.keys() & FACTS:
        raise EvofsError("--pattern needs a group named label, group, fold or split, as in (?P<group>[^_]+)_")
    paths = map(PureWindowsPath, names)
    seen = [path.as_posix() if "/" in pattern.pattern else path.name for path in paths]
    if unfit := [name for name in seen if not pattern.search(name)]:
        raise EvofsError(f"--pattern does not fit {counted(len(unfit), 'name')}: {listed(unfit, 3)}.")
    captured = pd.DataFrame([match.groupdict() for match in map(pattern.search, seen) if match], dtype=object)
    facts = described(Table(captured), roles, source).rows.filter(FACTS)
    return replace(dataset, rows=dataset.rows.assign(**facts))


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
