"""CSV and its relatives: the first lines show the header and the decimal sign, and pandas reads the rest."""

import csv
import re
import warnings
from io import BytesIO
from itertools import chain, islice
from typing import Any

import pandas as pd

from evofs.core.errors import EvofsError
from evofs.data.cells import decimal_sign, number, tidy
from evofs.data.roles import is_bookkeeping, may_have_role
from evofs.data.source import Source
from evofs.data.table import Table, check_size, refuse_frames, unique_names
from evofs.data.text import separator_of

_FIRST_ROWS = 60
_FIRST_CELLS = 100
# The commonest, so that pandas reads such columns itself. `cells.number` knows the rest.
_GAPS = ["", "?", "NA", "NaN", "nan", "N/A", "#N/A", "null", "NULL"]
_BLANK = ("", "nan", "\x1a")

Rows = list[list[str]]


def read_delimited(text: str, source: Source, subject: object, separator: str | None = None) -> Table:
    """Columns that may hold ids or labels stay text."""
    separator = separator or separator_of(text)
    try:
        places, rows = _first_rows(text, separator, subject)
        header = _header_row(rows, source)
        body = rows[header + 1 :]
        check_size(text.count("\n"), len(rows[header]), subject)
        names = _names(rows[header], body, subject)
        sign = decimal_sign(chain.from_iterable(map(_some_cells, body)))
        text_columns = [name for name in names if may_have_role(name, source)]
        layout = {"sep": separator, "skiprows": places[header] + 1, "decimal": sign or "."}
        frame = _without_filler(_parse(text, names, text_columns, layout, subject), text_columns)
    except csv.Error as error:
        raise EvofsError(f"{subject} is not a table ({error}). Look for a stray quote.") from error
    refuse_frames(frame, subject)
    return Table(frame, sign)


def _first_rows(text: str, separator: str, subject: object) -> tuple[list[int], Rows]:
    """Return the first rows that are not empty, and the place of each."""
    lines = (line[0] for line in re.finditer(".*\n|.+", text))
    rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    filled = dict(islice((each for each in rows if any(map(str.strip, each[1]))), _FIRST_ROWS))
    if not filled:
        raise EvofsError(f"{subject} is empty.")
    return list(filled), list(filled.values())


def _some_cells(row: list[str]) -> list[str]:
    cells = list(filter(None, row))
    return cells[:: len(cells) // _FIRST_CELLS + 1]


def _header_row(rows: Rows, source: Source) -> int:
    """Titles and notes fill fewer cells than a header. Between wide rows, a known column name decides."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    width = sorted(filled)[len(filled) * 3 // 4]
    wide = [place for place, count in enumerate(filled) if count > width / 2]
    for place in wide[:8]:
        if any(may_have_role(cell, source) for cell in map(tidy, rows[place]) if not cell.endswith(":")):
            return place
        if len(_numbers(rows[place])) > 1:
            break
    return next(place for place in wide if filled[place] >= width - 1)


def _numbers(row: list[str]) -> list[str]:
    cells = map(str.strip, row[:_FIRST_CELLS])
    return [cell for cell in cells if re.search(r"\d", cell) and number(cell, ".") is not None]


def _names(header: list[str], body: Rows, subject: object) -> list[str]:
    numbers = _numbers(header)
    measured = len(numbers) > min(len(header), _FIRST_CELLS) / 2 and numbers[:2] != ["0", "1"]
    if measured and not any(is_bookkeeping(tidy(cell)) for cell in header):
        raise EvofsError(f"{subject} has no header. Add a first row that names the columns.")
    header = [re.sub(r"^#\s+", "", header[0]), *header[1:]]
    # R leaves out the name of its first column.
    if body and all(len(row) == len(header) + 1 for row in body) and any(row[-1].strip() for row in body):
        header = ["", *header]
    trailing = [row[len(header) :] for row in body]
    spare = max((len(cells) for cells in trailing if not "".join(cells).strip()), default=0)
    return unique_names([*header, *[""] * spare])


def _parse(
    text: str, names: list[str], text_columns: list[str], layout: dict[str, Any], subject: object
) -> pd.DataFrame:
    options = {"names": names, "index_col": False, "skipinitialspace": True, **layout}
    gaps: dict[str, list[str]] = dict.fromkeys(names, _GAPS) | {name: [] for name in text_columns}
    # Given `dtype` in place of converters, pandas would make a Series of every column, which is slow.
    options |= {"converters": dict.fromkeys(text_columns, str), "keep_default_na": False, "na_values": gaps}
    try:
        # pandas only warns when it cuts off cells that have no column.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            # Read in parts, one column could mix numbers with text. The copy joins the columns' memory.
            return pd.read_csv(BytesIO(text.encode()), low_memory=False, **options).copy()
    except (ValueError, OverflowError, pd.errors.ParserWarning) as error:
        cause = str(error).rpartition("C error: ")[2].strip()
        raise EvofsError(
            f"{subject} has a row that does not fit the {len(names)} columns ({cause}). "
            "Look for a stray quote, or a separator in a cell that is not quoted."
        ) from error


def _without_numbers(column: pd.Series) -> pd.Series:
    """The cells as text, but None for parsed numbers, which are slow to spell and are never filler."""
    return column.isna().map({True: "", False: None}) if column.dtype.kind in "iuf" else column.map(tidy)


def _without_filler(frame: pd.DataFrame, text_columns: list[str]) -> pd.DataFrame:
    """Drop empty rows, empty unnamed columns, and headers that joining files has repeated."""
    # The first columns clear nearly every row, which spares a wide table the rest.
    first = pd.DataFrame({name: _without_numbers(frame[name]) for name in frame.columns[:4]})
    repeated = (first == first.columns).sum(axis=1) >= min(2, frame.shape[1])
    blank = first.isin(_BLANK).all(axis=1)
    if blank.any():
        blank[blank] = [all(tidy(cell) in _BLANK for cell in row) for row in frame[blank].to_numpy(object)]
    frame = frame[~(blank | repeated)] if (blank | repeated).any() else frame
    unused = [
        name for name in text_columns if name.startswith("Unnamed: ") and not any(frame[name].map(tidy))
    ]
    return frame.drop(columns=unused).reset_index(drop=True)
