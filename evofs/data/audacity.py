"""Audacity's labels: a start, an end and a text on each line, also as a spreadsheet saves them again."""

import csv
import re

from evofs.core.errors import EvofsError
from evofs.data.roles import USUAL_NAMES, plain
from evofs.data.text import separator_of

_TIME = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
# Two features that were never named.
_PANDAS_HEADERS = [["0", "1", name] for name in USUAL_NAMES["label"]]

Row = list[str]


def holds_labels(text: str) -> bool:
    """Whether marks come first, or after nothing but titles and a header. A table names other columns."""
    rows = _rows(text)
    first = next((place for place, row in enumerate(rows) if _is_mark(row)), None)
    if first is None or len(rows[first]) > 3:
        return False
    names = [row for row in rows[:first] if len(row) >= len(rows[first]) and not _is_timed(row)]
    return all(map(_is_header, names)) and rows[first] not in _PANDAS_HEADERS


def read_labels(text: str, subject: object) -> list[tuple[float, float, str]]:
    marks = []
    for number, row in enumerate(_rows(text), start=1):
        if _is_mark(row):
            start, end = (float(time.replace(",", ".")) for time in row[:2])
            marks.append((start, end, " ".join(row[2:])))
        # A backslash starts the frequencies of the label above.
        elif (marks or _is_timed(row)) and row and row[0] != "\\" and not _is_header(row):
            raise EvofsError(f"Line {number} of {subject} is not an Audacity label: start, end and text.")
    return marks


def _rows(text: str) -> list[Row]:
    """Audacity quotes nothing, so a quote in one label must not swallow the lines below it."""
    separator = "\t" if re.search(r"\d\t-?\d", text) else separator_of(text)
    lines = (line.strip(" \x1a").rstrip(separator)[: csv.field_size_limit()] for line in text.split("\n"))
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def _is_mark(row: Row) -> bool:
    return len(row) > 1 and all(map(_TIME.fullmatch, row[:2]))


def _is_timed(row: Row) -> bool:
    """Whether a line is meant as a mark, though it may be a damaged one."""
    return len(row) == 3 and any(map(_TIME.fullmatch, row[:2]))


def _is_header(row: Row) -> bool:
    return len(row) == 3 and plain(row[0]) in USUAL_NAMES["start"] and plain(row[1]) in USUAL_NAMES["end"]
