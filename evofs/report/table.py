"""A table as data and wording, before it is any one format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from evofs.core.text import printable
from evofs.report.wording import METRICS, interval, percent


class Cell(NamedTuple):
    text: str
    numeric: bool
    strong: bool = False


@dataclass(frozen=True)
class Column:
    title: str
    values: Sequence[Any]
    show: Callable[[Any], str] = str
    mark_best: bool = False

    @property
    def numeric(self) -> bool:
        return not any(isinstance(value, str | bool) for value in self.values)

    def cells(self) -> list[Cell]:
        """The heading, then a cell for each value."""
        numeric = self.numeric
        texts = ["–" if value is None else printable(self.show(value)) for value in self.values]
        known = [value for value in self.values if value is not None]
        best = self.show(max(known)) if self.mark_best and len(known) > 1 else None
        return [Cell(printable(self.title), numeric), *(Cell(text, numeric, text == best) for text in texts)]


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files. `details` are columns too bulky for any format but CSV."""

    name: str
    title: str
    caption: str
    columns: Sequence[Column]
    details: Sequence[Column] = ()

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def cells(self) -> list[tuple[Cell, ...]]:
        """The header, then the rows."""
        return list(zip(*(column.cells() for column in self.columns), strict=True))

    def with_rows(self, rows: Sequence[int]) -> "Table":
        columns = [replace(column, values=[column.values[row] for row in rows]) for column in self.columns]
        return replace(self, columns=columns, details=())

    def with_columns(self, titles: Iterable[str]) -> "Table":
        wanted = set(titles)
        return replace(self, columns=[column for column in self.columns if column.title in wanted])


def column(
    title: str,
    records: Iterable[Mapping[str, Any] | None],
    key: str,
    show: Callable[[Any], str] = str,
    mark_best: bool = False,
) -> Column:
    return Column(title, [(record or {}).get(key) for record in records], show, mark_best)


def score_columns(records: Sequence[Mapping[str, Any]], metric: str) -> list[Column]:
    """A metric and its interval."""
    return [
        column(METRICS[metric], records, metric, percent, mark_best=True),
        column(f"{METRICS[metric]} interval", records, f"{metric}_interval", interval),
    ]


def tick(chosen: bool) -> str:
    return "yes" if chosen else ""
