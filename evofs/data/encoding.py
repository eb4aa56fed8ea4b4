"""Columns to features: numbers stay, and names become indicators such as `colour=red`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.wording import counted, listed
from evofs.data.cells import NO_NUMBER, as_text, parse_numbers, spelling, tidy
from evofs.data.table import check_size

_MOST_LEVELS = 100


def encode(frame: pd.DataFrame, sign: str | None) -> tuple[pd.DataFrame, list[str]]:
    """Return the features, and the names of the columns that gave none."""
    numbers, nominal, set_aside = {}, {}, []
    for name in frame.columns[~_stored_as_numbers(frame)]:
        if _holds_numbers(frame[name], sign):
            numbers[name] = _numbers(frame[name], sign)
        elif levels := _levels(frame[name]):
            nominal[name] = levels
        else:
            set_aside.append(name)
    set_aside += _counters(frame)
    names = [
        f"{name}={level}" if name in nominal else name
        for name in frame.columns.drop(set_aside).tolist()
        for level in nominal.get(name, [""])
    ]
    check_size(len(frame), len(names), "The table, with its nominal columns encoded,")
    frame = pd.concat([frame.drop(columns=list(numbers)), pd.DataFrame(numbers, frame.index)], axis=1)
    return encode_as(frame, sign, list(dict.fromkeys(names))), set_aside


def encode_as(frame: pd.DataFrame, sign: str | None, names: Sequence[str]) -> pd.DataFrame:
    """Return exactly the named features, whichever levels these rows happen to hold."""
    offered = frame.columns.tolist()
    columns = {name.casefold(): name for name in offered} | {name: name for name in offered}
    origins = {name: _origin(name, columns) for name in names}
    if missing := [name for name, origin in origins.items() if origin is None]:
        raise EvofsError(f"The table lacks {counted(len(missing), 'column')}: {listed(missing, 20)}.")
    found = [origin for origin in origins.values() if origin]
    stored = set(frame.columns[_stored_as_numbers(frame)].tolist())
    direct = [place for place, (column, level) in enumerate(found) if level is None and column in stored]
    values = np.empty((len(frame), len(found)), order="F")
    values[:, direct] = frame[[found[place][0] for place in direct]].to_numpy(float, na_value=np.nan)
    spelt = {
        column: _spelt(frame[column]) for column in {column for column, level in found if level is not None}
    }
    for place in set(range(len(found))).difference(direct):
        column, level = found[place]
        values[:, place] = (
            _numbers(frame[column], sign) if level is None else _indicator(spelt[column], level)
        )
    values[np.isinf(values)] = np.nan
    return pd.DataFrame(values, columns=list(origins), copy=False)


def _stored_as_numbers(frame: pd.DataFrame) -> np.ndarray:
    return np.array([kind.kind in "biuf" for kind in frame.dtypes], bool)


def _holds_numbers(column: pd.Series, sign: str | None) -> bool:
    """Mostly numbers. A few words among many numbers are mistakes, which `_numbers` names."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    parsed = parse_numbers(column, sign)
    n_words = sum(value is None for value in parsed.values())
    n_numbers = sum(value is not None and not np.isnan(value) for value in parsed.values())
    whole = all(value is None or not value % 1 > 0 for value in parsed.values())
    return not n_words or (n_numbers > n_words and (n_numbers > 10 or not whole))


def _numbers(column: pd.Series, sign: str | None) -> np.ndarray:
    parsed = parse_numbers(column, sign)
    values = [parsed[tidy(cell)] for cell in column]
    if None in values:
        row = values.index(None)
        raise EvofsError(
            f"The column {column.name!r} should hold numbers, but row {column.index[row] + 1} has "
            f"{tidy(column.iloc[row])!r:.60}. Correct or empty that cell, or --ignore the column."
        )
    return np.array(values, float)


def _spelt(column: pd.Series) -> pd.Series:
    gaps = NO_NUMBER - {"none"}
    texts = [text and spelling(text) for text in as_text(column)]
    return pd.Series([None if text in gaps else text for text in texts], dtype=object)


def _levels(column: pd.Series) -> list[str]:
    """Nothing for dates, ids, free text and constants. One indicator is enough for two levels."""
    texts = _spelt(column).dropna()
    levels = sorted(set(texts))
    too_many = len(levels) > min(_MOST_LEVELS, max(len(texts) / 2, 5))
    if (
        too_many
        or len(levels) < 2
        or column.dtype.kind in "mM"
        or texts.str.match(r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b").all()
    ):
        return []
    return levels[1:] if len(levels) == 2 else levels


def _indicator(texts: pd.Series, level: str) -> np.ndarray:
    return np.where(texts.isna(), np.nan, texts == level)


def _counters(frame: pd.DataFrame) -> list[str]:
    """A first column of rising whole numbers gives the label away in a sorted table, whatever its name."""
    first = frame.iloc[:, :1]
    if len(frame) < 10 or not _stored_as_numbers(first).any():
        return []
    values = first.to_numpy(float, na_value=np.nan).ravel()
    return [frame.columns[0]] if (values == values.round()).all() and (np.diff(values) > 0).all() else []


def _origin(name: str, columns: dict[str, str]) -> tuple[str, str | None] | None:
    """Return the column that a feature comes from, and the level if it is an indicator."""
    if name in columns:
        return columns[name], None
    cuts = [(name[:place], name[place + 1 :]) for place, sign in enumerate(name) if sign == "="]
    for column, level in [(name, None), *cuts]:
        if found := columns.get(column) or columns.get(column.casefold()):
            return found, level
    return None
