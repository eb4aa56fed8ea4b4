"""Tables written so that a spreadsheet shows their text and runs none of it."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.storage import atomically
from evofs.core.text import printable

# Apostrophes already in front are matched too, so that escaping can be undone exactly.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?", re.ASCII)
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_ENDINGS = (*_SEPARATORS, ".parquet")


def escape(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unescape(cell: Any) -> Any:
    """Undo `escape`."""
    escaped = isinstance(cell, str) and cell.startswith("'") and escape(cell[1:]) == cell
    return cell[1:] if escaped else cell


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a table's name before any work is spent on the table."""
    if path.is_dir():
        raise EvofsError(f"{path} is a folder. Name a file, such as {path / 'table.csv'}.")
    if path.suffix.lower() not in _ENDINGS:
        raise EvofsError(
            f"The name {path} does not say which format to write. End it in one of {', '.join(_ENDINGS)}."
        )
    if path.exists() and not overwrite:
        raise EvofsError(f"{path} already exists. Choose another name, or add --overwrite.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write the columns, not the index, as CSV, tab-separated text or Parquet, by the name's ending."""
    check_destination(path, overwrite=True)
    with atomically(path) as scratch:
        if separator := _SEPARATORS.get(path.suffix.lower()):
            # Cells are quoted only for the line ending's own characters, so it has to hold both.
            _escaped(table).to_csv(scratch, sep=separator, index=False, lineterminator="\r\n")
        else:
            table.to_parquet(scratch, index=False)


def print_table(table: pd.DataFrame) -> None:
    """Print CSV that is as safe on a terminal as in the file that it may be sent to."""
    shown = table.rename(columns=printable).map(
        lambda cell: printable(cell) if isinstance(cell, str) else cell
    )
    print(_escaped(shown).to_csv(index=False, lineterminator="\n"), end="")


def _escaped(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.rename(columns=escape)
    for place, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(place, table.iloc[:, place].astype(object).map(escape))
    return safe
