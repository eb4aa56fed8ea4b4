"""A table as a dataset: of features, or of the audio that it lists."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.wording import listed
from evofs.data.cells import as_text, parse_numbers
from evofs.data.dataset import Dataset
from evofs.data.digests import row_digests
from evofs.data.encoding import encode, encode_as
from evofs.data.files import Recordings, is_audio
from evofs.data.giveaways import label_copies
from evofs.data.joining import with_labels_file
from evofs.data.labelling import described, table_roles, with_pattern
from evofs.data.provenance import with_provenance
from evofs.data.remarks import remarks
from evofs.data.roles import ignored_columns, is_bookkeeping
from evofs.data.settling import settled
from evofs.data.source import Source
from evofs.data.table import Table

# Numbers that manifests carry beside their audio.
_METADATA = re.compile(
    r"(?i)(?<![a-z])(duration|length|seconds|age|valence|arousal|dominance|activation|confidence|agreement"
    r"|rating|score|weight|snr|lat|lon|latitude|longitude|f_?min|f_?max|(low|high).?(freq|f|hz))(?![a-z])"
)
_MOST_METADATA = 12


def from_table(
    table: Table, source: Source, labelled: bool, audio: bool, columns: Sequence[str] | None
) -> Dataset:
    roles = _roles(table, source)
    dataset, key = _labelled(described(table, roles, source), table, source)
    others = table.frame.drop(columns=list(roles.values()))
    unwanted = {key, *ignored_columns(list(table.frame.columns), source)}
    aside = [name for name in others.columns.tolist() if name in unwanted or is_bookkeeping(name)]
    candidates = others.drop(columns=aside)
    if _lists_audio(dataset, candidates, table, audio, columns):
        dataset = settled(_manifest(dataset, source), source, labelled, table.frame)
        return dataset.noting(*_set_aside(list(others.columns)))
    dataset = replace(dataset, rows=dataset.rows.assign(place=np.arange(len(others))))
    dataset = settled(dataset, source, labelled, table.frame)
    places = dataset.rows.pop("place").to_numpy(int)
    table, candidates = replace(table, frame=table.frame.iloc[places]), candidates.iloc[places]
    if columns is not None:
        wanted = encode_as(table.frame, table.decimal, columns)
        return _with_features(dataset, wanted, _whole_rows(candidates, wanted, table), table, roles)
    features, unusable = encode(candidates, table.decimal)
    copies, notes = label_copies(features, candidates.columns, dataset.rows, roles.get("label", "label"))
    if features.shape[1] == len(copies):
        raise EvofsError(f"{source} has no features, and no column of audio files called `file`.")
    named = [roles[role] for role in ("id", "fold", "split") if role in roles]
    notes += _readings(dataset, candidates.columns.drop(unusable), features)
    dataset = dataset.noting(*_set_aside(named + aside + unusable + copies), *notes)
    return _with_features(dataset, features.drop(columns=copies), features, table, roles)


def _roles(table: Table, source: Source) -> dict[str, str]:
    """A column of audio files gives itself away by its endings, whatever its name."""
    roles = table_roles(table, source)
    if "file" in roles:
        return roles
    head = table.frame.head(3).drop(columns=list(roles.values())).select_dtypes(exclude="number")
    for name in head.columns[:20]:
        if len(head) and all(is_audio(text or "") for text in as_text(head[name])):
            renamed = table_roles(
                replace(table, frame=table.frame.head(0).rename(columns={name: "file"})), source
            )
            return renamed | {"file": name}
    return roles


def _labelled(dataset: Dataset, table: Table, source: Source) -> tuple[Dataset, str | None]:
    """Return the name of the column that a second file was joined on, too."""
    if source.pattern:
        names = dataset.rows.filter(["file", "id"])
        if not names.shape[1]:
            raise EvofsError(f"--pattern reads names, and {source} has no `file`, `name` or `id` column.")
        dataset = with_pattern(dataset, list(names.iloc[:, 0].fillna("")), source)
    return with_labels_file(dataset, table.frame, source) if source.labels else (dataset, None)


def _lists_audio(
    dataset: Dataset, candidates: pd.DataFrame, table: Table, audio: bool, columns: Sequence[str] | None
) -> bool:
    """An extracted table names its files too, so the other columns decide, unless audio was asked for."""
    if "file" not in dataset.rows:
        return False
    if columns is not None:
        return audio and not set(columns) <= set(table.frame.columns)
    if audio or not candidates.shape[1]:
        return True
    if candidates.shape[1] > _MOST_METADATA or not dataset.rows["file"].dropna().head(20).map(is_audio).any():
        return False
    unknown = [name for name in candidates.columns if not _METADATA.search(name)]
    values = (value for name in unknown for value in parse_numbers(candidates[name], ".").values())
    return not any(value and value % 1 > 0 for value in values)


def _manifest(dataset: Dataset, source: Source) -> Dataset:
    rows = dataset.rows
    if (gaps := rows["file"].isna()).any():
        raise EvofsError(f"Row {gaps.argmax() + 1} of {source} names no file.")
    times = rows.reindex(columns=["start", "end"]).astype(float)
    if (wrong := (times["end"] <= times["start"].fillna(0)) | (times["start"] < 0)).any():
        start, end = times[wrong].iloc[0]
        raise EvofsError(f"{source} has a segment from {start:g} to {end:g} s. It needs 0 ≤ start < end.")
    recordings = Recordings(Path(source.root) if source.root else Path(str(source.path)).parent)
    paths = {name: recordings.locate(name) for name in rows["file"].unique()}
    return replace(dataset, rows=rows.assign(file=rows["file"].map(paths)))


def _whole_rows(candidates: pd.DataFrame, wanted: pd.DataFrame, table: Table) -> pd.DataFrame:
    """A row keeps the digest that it had in training. A fault in an unwanted column is no error."""
    with suppress(EvofsError):
        return encode(candidates, table.decimal)[0]
    return wanted


def _with_features(
    dataset: Dataset, features: pd.DataFrame, whole: pd.DataFrame, table: Table, roles: dict[str, str]
) -> Dataset:
    rows = dataset.rows.assign(**_ids(table.frame, roles, features), digest=row_digests(whole))
    dataset = with_provenance(replace(dataset, rows=rows, features=whole), table.provenance)
    dataset = replace(dataset, features=features)
    return dataset.noting(*remarks(dataset))


def _ids(frame: pd.DataFrame, roles: dict[str, str], features: pd.DataFrame) -> dict[str, pd.Series]:
    """A first column of distinct names, such as `Sample`, identifies each row in what evofs writes."""
    first = frame.iloc[:, 0]
    if roles.keys() & {"file", "id"} or first.name in roles.values() or first.dtype.kind != "O":
        return {}
    names = as_text(first).reset_index(drop=True)
    measured = any(name.partition("=")[0] == first.name for name in features.columns.tolist())
    return {} if measured or names.hasnans or not names.is_unique else {"id": names.astype("str")}


def _readings(dataset: Dataset, used: pd.Index, features: pd.DataFrame) -> list[str]:
    """What was decided unasked about the columns that stay."""
    notes = []
    if len(nominal := used.difference(features.columns, sort=False)):
        notes.append(
            f"Encoded the levels of {listed(nominal, 12)} as features. --ignore leaves a column out."
        )
    if "file" in dataset.rows and len(used) <= _MOST_METADATA:
        notes.append(f"The features are {listed(used)}. To measure the listed audio instead, add --features.")
    return notes


def _set_aside(names: list[str]) -> list[str]:
    return [f"Set aside, as not features: {listed(names, 12)}."] if names else []
