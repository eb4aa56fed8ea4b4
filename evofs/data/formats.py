"""Any table file to a `Table`. The content decides the format, because endings mislead."""

import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import arff
import pandas as pd

from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.data.delimited import read_delimited
from evofs.data.provenance import take_provenance
from evofs.data.roles import may_have_role
from evofs.data.source import Source
from evofs.data.table import Table, check_size, refuse_frames, unique_names
from evofs.data.text import read_text

_ARFF = re.compile(r"(?:\s|%.*+)*+@relation", re.IGNORECASE)


def read_table(path: Path, source: Source) -> Table:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _read_parquet(path)
    if magic == b"PK\3\4":
        return _read_workbook(path, source)
    if magic == b"\xd0\xcf\x11\xe0":
        raise EvofsError(f"{path} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    text = read_text(path)
    return _read_arff(text, path) if _ARFF.match(text) else read_delimited(text, source, path)


def table_of(frame: pd.DataFrame, subject: object) -> Table:
    """A named index, such as openSMILE's file, start and end, becomes columns."""
    check_size(len(frame), len(frame.columns), subject)
    frame = frame.copy(deep=False)
    provenance = take_provenance(frame)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    flat = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    flat = flat.set_axis(unique_names(flat.columns), axis=1)
    refuse_frames(flat, subject)
    return Table(flat, provenance=provenance)


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """A parser meets a damaged file with whatever error its insides happen to raise."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except EvofsError:
        raise
    except Exception as error:
        raise EvofsError(f"{path} is damaged, or is not {kind} ({error!r:.200}).") from error


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parsing(path, "Parquet"):
        metadata = parquet.read_metadata(path)
        check_size(metadata.num_rows, metadata.num_columns, path)
        return table_of(pd.read_parquet(path), path)


def _read_arff(text: str, path: Path) -> Table:
    text = "\n".join(line.strip() for line in text.split("\n"))
    header, *body = re.split(r"(?im)^@data", text, maxsplit=1)
    check_size("".join(body).count("\n"), header.lower().count("@attribute"), path)
    # openSMILE gives a class that it was not told the type `unknown`. liac-arff lacks that, and dates.
    untold = re.findall(r"(?im)^@attribute\s+(\S+)\s+unknown$", header)
    header = re.sub(r"(?im)^(@attribute\s+('.*?'|\S+)\s+)(unknown|date\b.*)$", r"\1string", header)
    header = re.sub(r"(?im)^(@attribute\s+('.*?'|\S+)\s+)integer$", r"\1numeric", header.replace("\t", " "))
    try:
        with parsing(path, "ARFF"):
            content = arff.loads("@data".join([header, *body]))
    except EvofsError as error:
        if isinstance(error.__cause__, arff.ArffException):
            raise EvofsError(f"{path} is not valid ARFF: {_arff_cause(error.__cause__)}") from error
        raise
    names, kinds = zip(*content["attributes"], strict=True) if content["attributes"] else ((), ())
    frame = pd.DataFrame(content["data"], columns=list(names))
    for name, kind in zip(names, kinds, strict=True):
        if isinstance(kind, list):
            frame[name] = frame[name].astype("category")
        elif name in untold:
            frame[name] = frame[name].mask(frame[name].isin(["unassigned", "unknown"]))
    table = table_of(frame, path)
    return replace(table, target=table.frame.columns[-1] if kinds and isinstance(kinds[-1], list) else None)


def _arff_cause(error: Any) -> str:
    return f"{re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', type(error).__name__).lower()} at line {error.line}."


def _read_workbook(path: Path, source: Source) -> Table:
    """Read the first visible sheet that has a known column name, or else the fullest."""
    from openpyxl import load_workbook

    with parsing(path, "an xlsx workbook"), ZipFile(path) as zipped, path.open("rb") as file:
        limits.ARCHIVE_BYTES.check(sum(each.file_size for each in zipped.infolist()), f"{path}, unpacked,")
        with closing(load_workbook(file, read_only=True, data_only=True)) as book:
            sheets = {
                each.title: _cells(each, path) for each in book.worksheets if each.sheet_state == "visible"
            }
        filled = [title for title, rows in sheets.items() if rows]
        known = [title for title in filled if _has_known_name(sheets[title], source)]
        title = known[0] if known else max(sheets, key=lambda title: sum(map(len, sheets[title])))
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(sheets[title])
    table = read_delimited(text.getvalue(), source, path, separator=",")
    notes = [f"Read the sheet {title!r}, one of {len(filled)}."] if len(filled) > 1 else []
    return replace(table, notes=notes)


def _cells(sheet: Any, path: Path) -> list[tuple]:
    # Programs other than Excel often state a wrong size.
    sheet.reset_dimensions()
    rows, width = [], 0
    for row in sheet.iter_rows(values_only=True):
        if used := max((place + 1 for place, cell in enumerate(row) if cell is not None), default=0):
            rows.append(row[:used])
            width = max(width, used)
            check_size(len(rows), width, path)
    return [(*row, *[None] * (width - len(row))) for row in rows]


def _has_known_name(rows: list[tuple], source: Source) -> bool:
    names = [
        cell for row in rows[:10] if len(row) > 1 for cell in row if isinstance(cell, str) and cell.strip()
    ]
    return any(may_have_role(name, source) for name in names)
