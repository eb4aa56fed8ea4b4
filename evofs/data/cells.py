"""Single values as people and programs write them: numbers, times, names and labels."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.spreadsheet import unescape

# `NA`, `None` and `null` are absent, since each can be a class or a speaker.
NO_NAME = frozenset({"", "?", "nan", "<na>", "#n/a", "\\n"})
NO_NUMBER = NO_NAME | {"na", "n/a", "n.a.", "none", "null", "nat", "-", "--", "–", "—", ".", "-nan"}
NO_NUMBER |= {"--undefined--", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "missing"}

_DECIMAL_COMMA = re.compile(r"[+-]?(\d*|\d{1,3}(\.\d{3})+),\d+(e[+-]?\d+)?")
_DECIMAL_POINT = re.compile(r"[+-]?(\d*|\d{1,3}(,\d{2,3})+)\.\d+(e[+-]?\d+)?")
_GROUPED = {sign: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{sign}]\d{{3}})+") for sign in ".,"}
_DRESSING = re.compile(r"^'|[$€£¥%]|(?<=\d)[\s'’](?=\d{3}(?!\d))")
_SPLITS = {
    "train": ("train", "training", "trn", "tr"),
    "validation": ("validation", "valid", "val", "dev", "devel", "development"),
    "test": ("test", "testing", "tst", "te", "eval", "evaluation"),
}
SPLIT_NAMES = {spelling: split for split, spellings in _SPLITS.items() for spelling in spellings}


def tidy(cell: object) -> str:
    if cell is None or cell is pd.NA:
        return ""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return unescape(normalize("NFC", text).replace("\xa0", " ").strip(" \t\r\n\u200b\ufeff"))


def as_text(column: pd.Series) -> pd.Series:
    """Ids stay as written, so `04` is not 4, but lose openSMILE's quotes and the `.0` of a float."""
    cells = list(map(tidy, column.to_numpy(object)))
    bare = {cell: re.sub(r"^(-?\d+)[.,]0+$|^'(.*)'$", r"\1\2", cell) for cell in set(cells)}
    texts = {cell: text for cell, text in bare.items() if text.casefold() not in NO_NAME}
    return pd.Series(list(map(texts.get, cells)), column.index, object)


def spelling(text: str) -> str:
    """What is left of a name without its letter case, its letters' width and a closing full stop."""
    return normalize("NFKC", text).casefold().removesuffix(".") or text


def as_names(column: pd.Series) -> pd.Series:
    """Names with the same `spelling` become the commonest of them."""
    texts = as_text(column)
    counts = Counter(texts.dropna())
    usual = {spelling(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}
    # Among numbers, `NA` is a gap.
    named = [text for text in usual if text not in NO_NUMBER]
    if len(named) > 1 and all(number(text, ".") is not None for text in named):
        usual = {text: usual[text] for text in named}
    names = {text: usual.get(spelling(text)) for text in counts}
    return pd.Series(list(map(names.get, texts)), column.index, object)


def decimal_sign(cells: Iterable[str]) -> str | None:
    """Return the decimal sign that these cells prove, or None. `1,234` and `1.234` prove nothing."""
    votes: Counter[str] = Counter()
    for text in map(_bare, cells):
        for sign, other, form in ((",", ".", _DECIMAL_COMMA), (".", ",", _DECIMAL_POINT)):
            if _GROUPED[sign].fullmatch(text):
                votes[other] += text.count(sign) > 1
            elif form.fullmatch(text):
                votes[sign] += 1
    return max(votes, key=votes.__getitem__) if votes.total() else None


def number(cell: str, sign: str | None) -> float | None:
    """Return NaN for a gap, and None for text that is not a number."""
    text = _bare(cell)
    if text in NO_NUMBER:
        return np.nan
    if text in ("true", "false"):
        return float(text == "true")
    if sign is None and _GROUPED[","].fullmatch(text):
        raise EvofsError(f"{cell!r} could have a decimal comma or a thousands separator")
    grouping = "." if sign == "," else ","
    if _GROUPED[grouping].fullmatch(text):
        text = text.replace(grouping, "")
    elif _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(".", "").replace(",", ".")
    elif _DECIMAL_POINT.fullmatch(text):
        text = text.replace(",", "")
    try:
        return None if "_" in text else float(text) / (100 if "%" in cell else 1)
    except ValueError:
        return None


def parse_numbers(column: pd.Series, sign: str | None) -> dict[str, float | None]:
    """Return `number` for each distinct cell. The column's own decimal sign overrules the table's."""
    texts = list(dict.fromkeys(map(tidy, column)))
    sign = decimal_sign(texts) or sign
    try:
        return {text: number(text, sign) for text in texts}
    except EvofsError as error:
        raise EvofsError(
            f"In the column {column.name!r}, {error}. Save it with decimal points and plain thousands."
        ) from None


def as_seconds(column: pd.Series, sign: str | None) -> pd.Series:
    """Read seconds, `1:02.5`, `0:01:02.5` and pandas' `0 days 00:01:02.5`."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if column.dtype.kind in "iuf":
        return column.astype(float)
    numbers = parse_numbers(column, sign)
    # A gap means the recording's edge, which a spreadsheet's #VALUE! does not.
    seconds = {
        text: _clock(text, column.name) if value is None or text.startswith("#") else value
        for text, value in numbers.items()
    }
    return pd.Series([seconds[tidy(cell)] for cell in column], column.index, float)


def as_splits(column: pd.Series) -> pd.Series:
    names = as_text(column)
    if strange := [name for name in names.dropna() if spelling(name) not in SPLIT_NAMES]:
        raise EvofsError(
            f"The split {strange[0]!r} is not train, validation or test. "
            "For folds, call the column `fold`. Otherwise --ignore it."
        )
    return pd.Series([name and SPLIT_NAMES[spelling(name)] for name in names], column.index, object)


def _clock(text: str, column: object) -> float:
    clock = text.replace(",", ".")
    if re.fullmatch(r"(\d+:){1,2}\d+(\.\d+)?", clock):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))
    try:
        return pd.Timedelta(clock) / pd.Timedelta(seconds=1)
    except (ValueError, OverflowError):
        raise EvofsError(f"{text!r} in the column {column!r} is not a time. Give seconds.") from None


def _bare(cell: str) -> str:
    text = _DRESSING.sub("", normalize("NFKC", cell).strip().casefold().replace("−", "-")).strip()
    # Accountants' negative numbers.
    return re.sub(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", text)
