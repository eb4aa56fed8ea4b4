"""CSV and its relatives: the separator, the header's line and the decimal sign come from the first lines."""

import csv
import re
import warnings
from collections import Counter
from io import BytesIO, TextIOWrapper
from itertools import chain, islice
from typing import Any

import pandas as pd

from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.data.cells import decimal_sign, number, tidy
from evofs.data.roles import is_bookkeeping, may_have_role
from evofs.data.source import Source
from evofs.data.table import Table, check_size, refuse_frames, unique_names

# A comma is also a decimal sign and a space is also part of names, so they lose ties.
_SEPARATORS = "\t;|, "
_FIRST_LINES = 60
_FIRST_BYTES = 1 << 21

# The commonest, so that pandas reads such columns itself. `cells.number` knows the rest.
_GAPS = ["", "?", "NA", "NaN", "nan", "N/A", "#N/A", "null", "NULL"]

_BLANK = ("", "nan", "\x1a")

Rows = list[list[str]]


def read_delimited(data: bytes, source: Source, subject: object) -> Table:
    """Read UTF-8 text. Columns that may hold ids or labels stay text."""
    lines = _first_lines(data)
    separator = _separator(lines)
    rows, ends = _split(lines, separator)
    if not any(map(_filled, rows)):
        raise EvofsError(f"{subject} is empty.")
    header = _header_row(rows, source)
    body = [row for row in rows[header + 1 :] if _filled(row)]
    names = _names(rows[header], body, subject)
    check_size(max(data.count(b"\n"), data.count(b"\r")), len(names), subject)
    refuse_frames(
        pd.DataFrame([row[: len(names)] for row in body if len(row) >= len(names)], None, names), subject
    )
    sign = decimal_sign(chain.from_iterable(row[:: len(row) // 100 + 1] for row in body))
    stream = BytesIO(data)
    stream.seek(len("".join(lines[: ends[header]]).encode()))
    text_columns = [name for name in names if may_have_role(name, source)]
    frame = _parse(stream, separator, names, text_columns, sign, f"{subject}, below its header,")
    return Table(_without_filler(frame, text_columns), sign)


def _first_lines(data: bytes) -> list[str]:
    lines, size = [], 0
    for line in islice(TextIOWrapper(BytesIO(data), "utf-8", newline=""), 20 * _FIRST_LINES):
        lines.append(line)
        size += len(line)
        if len(lines) >= _FIRST_LINES and sum(map(bool, map(str.strip, lines))) >= _FIRST_LINES:
            break
        if size > _FIRST_BYTES and len(lines) > 12:
            break
    limits.COLUMNS.check(
        max((line.count(sign) for line in lines[:1] for sign in "\t;,"), default=0), "The table"
    )
    return lines


def _split(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """Return the rows, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # A wrong separator can make a whole line one overlong cell.
        return [], []
    return rows, ends


def _separator(lines: list[str]) -> str:
    """The first separator that cuts most lines alike, or else the one that cuts most of them at all."""
    fits = {}
    for separator in _SEPARATORS:
        widths = [len(row) for row in _split(lines, separator)[0] if _filled(row)]
        cut = Counter(width for width in widths if width > 1)
        if cut and separator != " " and max(cut.values()) >= max(2, 0.8 * len(widths)):
            return separator
        fits[separator] = cut.total()
    spaced = fits.pop(" ")
    if any(fits.values()):
        return max(fits, key=fits.__getitem__)
    # A single column of paths may have spaces too.
    return " " if spaced == sum(map(bool, map(str.strip, lines))) else ","


def _filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _header_row(rows: Rows, source: Source) -> int:
    """Titles and notes fill fewer cells than a header. Between wide rows, a known column name decides."""
    counts = sorted(filter(None, map(_filled, rows)))
    width = counts[len(counts) * 3 // 4]
    wide = [place for place, row in enumerate(rows) if _filled(row) > width / 2]
    for place in wide[:8]:
        if any(may_have_role(cell, source) for cell in map(tidy, rows[place]) if not cell.endswith(":")):
            return place
        if sum(map(_is_number, rows[place][:100])) > 1:
            break
    return next(place for place in wide if _filled(rows[place]) >= width - 1)


def _is_number(cell: str) -> bool:
    return bool(re.search(r"\d", cell)) and number(cell, ".") is not None


def _names(header: list[str], body: Rows, subject: object) -> list[str]:
    numbers = [cell.strip() for cell in header[:100] if _is_number(cell)]
    named = any(is_bookkeeping(tidy(cell)) for cell in header if tidy(cell))
    if not named and len(numbers) > min(len(header), 100) / 2 and numbers[:2] != ["0", "1"]:
        raise EvofsError(f"{subject} has no header. Add a first row that names the columns.")
    header = [re.sub(r"^#\s+", "", header[0]), *header[1:]]
    # R leaves out the name of its first column.
    if body and all(len(row) == len(header) + 1 for row in body) and any(row[-1].strip() for row in body):
        header = ["", *header]
    spare = max((len(row) - len(header) for row in body if not _filled(row[len(header) :])), default=0)
    return unique_names([*header, *[""] * spare])


def _parse(
    stream: BytesIO, separator: str, names: list[str], text_columns: list[str], sign: str | None, subject: str
) -> pd.DataFrame:
    options: dict[str, Any] = {"sep": separator, "decimal": sign or ".", "skipinitialspace": True}
    options |= {"names": names, "index_col": False, "dtype": dict.fromkeys(text_columns, object)}
    gaps: dict[str, list[str]] = dict.fromkeys(names, _GAPS) | {name: [] for name in text_columns}
    try:
        with warnings.catch_warnings():
            # pandas only warns when it cuts off cells that have no column.
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(stream, keep_default_na=False, na_values=gaps, **options)
    except (ValueError, OverflowError, pd.errors.ParserWarning) as error:
        cause = str(error).rpartition("C error: ")[2].strip()
        raise EvofsError(
            f"{subject} has a row that does not fit the {len(names)} columns ({cause}). "
            "Look for a stray quote, or a separator in a cell that is not quoted."
        ) from error


def _without_filler(frame: pd.DataFrame, text_columns: list[str]) -> pd.DataFrame:
    """Drop empty rows, empty unnamed columns, and headers that joining files has repeated."""
    # The first columns clear nearly every row, which spares a wide table the rest.
    first = frame.iloc[:, :4].map(tidy)
    repeated = (first == first.columns).sum(axis=1) >= min(2, frame.shape[1])
    blank = first.isin(_BLANK).all(axis=1)
    if blank.any():
        blank[blank] = [all(tidy(cell) in _BLANK for cell in row) for row in frame[blank].to_numpy(object)]
    frame = frame[~(blank | repeated)] if (blank | repeated).any() else frame
    unused = [
        name for name in text_columns if name.startswith("Unnamed: ") and not any(frame[name].map(tidy))
    ]
    return frame.drop(columns=unused).reset_index(drop=True)
