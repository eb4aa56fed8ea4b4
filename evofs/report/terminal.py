"""A result as a few tables in the terminal. The finding comes last, where it stays on the screen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from evofs.core.text import printable
from evofs.core.wording import counted
from evofs.report import selection_tables, spel_tables
from evofs.report.finding import finding, headline_name, protocol
from evofs.report.table import Column, Table, column
from evofs.report.wording import Result, method_name

_MOST_ROWS = 12
_GAP = 2
_COLOURS = {"better": "bold green", "worse": "bold red"}


def show(result: Result, console: Console) -> None:
    """Print the result of select, compare or spel, with its notes and skipped files."""
    tables = {"select": _select_tables, "compare": _compare_tables, "spel": _spel_tables}[result["command"]]
    for table in filter(len, tables(result)):
        _print_table(table, console)
    _print_remarks(result, console)
    found = finding(result)
    _print(f"Protocol: {protocol(result)}", console, "dim")
    console.line()
    _print(found.claim, console, _COLOURS.get(found.verdict, "bold"))
    _print(found.evidence, console)


def _select_tables(result: Result) -> Iterator[Table]:
    yield _features(result, len(result["selected"]))
    yield _front(result)
    wanted = ["Method", "Classifier", "Features", "UAR", "UAR interval", "Accuracy"]
    scores = selection_tables.scores(result).with_columns(wanted)
    yield replace(scores, caption=f"{scores.caption} The saved model is {headline_name(result)}.")


def _compare_tables(result: Result) -> Iterator[Table]:
    if result["chosen"]:
        yield _features(result, _MOST_ROWS)
    yield selection_tables.score_grid(result, "accuracy")
    yield selection_tables.score_grid(result, "uar")
    wanted = ["Method", "Features", "UAR", "UAR interval", "Stability", "Seconds"]
    yield selection_tables.methods(result).with_columns(wanted)


def _spel_tables(result: Result) -> Iterator[Table]:
    yield spel_tables.parts(result)
    yield spel_tables.steps(result)
    yield spel_tables.members(result)
    if spel_tables.is_scored(result):
        yield spel_tables.scores(result)


def _features(result: Result, most: int) -> Table:
    ranked = selection_tables.ranked_features(result)
    rows, folds = ranked[:most], result["design"]["folds"] * result["design"]["repeats"]
    columns = [
        column("Feature", rows, "feature"),
        column("Folds", rows, "share", lambda share: f"{round(share * folds)}/{folds}"),
        Column("", ["■" * round(10 * row["share"]) for row in rows]),
    ]
    chooser = method_name(str(selection_tables.choosing_method(result)))
    title = (
        f"Selected: {most:,} of {result['features']:,} features"
        if "selected" in result
        else "Most chosen features"
    )
    others = f" The folds also chose {counted(len(ranked) - most, 'other')}." if len(ranked) > most else ""
    return Table("features", title, f"How many folds of {chooser} chose each.{others}", columns)


def _front(result: Result) -> Table:
    table = selection_tables.front(result)
    if len(table) <= _MOST_ROWS:
        return table
    spread = {round(step * (len(table) - 1) / (_MOST_ROWS - 2)) for step in range(_MOST_ROWS - 1)}
    rows = sorted(spread | {row for row, chosen in enumerate(table.columns[-1].values) if chosen})
    return replace(table.with_rows(rows), title=f"{table.title}: {len(rows)} of {len(table)} networks")


def _print_table(table: Table, console: Console) -> None:
    _print(table.title, console, "bold")
    for columns in _fitting(table.columns, console.width):
        header, *rows = replace(table, columns=columns).cells()
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, _GAP - 1, 0, 0), pad_edge=False)
        for each, cell in zip(columns, header, strict=True):
            if cell.numeric:
                grid.add_column(Text(cell.text), justify="right", width=_width(each), overflow="fold")
            else:
                grid.add_column(Text(cell.text), overflow="fold")
        for row in rows:
            grid.add_row(*(Text(cell.text, "bold" if cell.strong else "") for cell in row))
        console.print(grid)
    _print(table.caption, console, "dim")
    console.line()


def _width(each: Column) -> int:
    """The least room in which no cell wraps, and no word of the heading."""
    heading, *cells = each.cells()
    return max(map(cell_len, [*heading.text.split(), *(cell.text for cell in cells)]))


def _fitting(columns: Sequence[Column], width: int) -> Iterator[list[Column]]:
    """Split a table that is too wide for its numbers, repeating the first column. Text can wrap."""

    def room(each: Column) -> int:
        return min(_width(each), width // 4) + _GAP

    part = [columns[0]]
    for each in columns[1:]:
        if len(part) > 1 and each.numeric and sum(map(room, [*part, each])) - _GAP > width:
            yield part
            part = [columns[0]]
        part.append(each)
    yield part


def _print_remarks(result: Result, console: Console) -> None:
    skipped = result["skipped"]
    remarks = [f"Note: {note}" for note in result["notes"]]
    remarks += [f"Skipped {each['file']}: {each['reason']}" for each in skipped[:_MOST_ROWS]]
    if len(skipped) > _MOST_ROWS:
        remarks.append(f"Skipped {len(skipped):,} files in all; --json lists them.")
    for remark in remarks:
        _print(remark, console, "yellow")
    if remarks:
        console.line()


def _print(text: str, console: Console, style: str = "") -> None:
    if text:
        console.print(Text(printable(text), style))
