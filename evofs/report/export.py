"""A table as CSV, Markdown and LaTeX."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import Template

import pandas as pd

from evofs.core.spreadsheet import write_table
from evofs.core.text import printable
from evofs.report.table import Cell, Column, Table

# The colon, the at sign and the dot of www. would turn an address into a link.
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$:@]|(?<=www)\.", re.IGNORECASE)
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # these would be options of the \\ before them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
    }
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$", "–": "--"}
)
_LATEX_PAGE_ROWS = 45
_LATEX_COLUMN_LETTERS = 50
_LATEX_FLOAT = Template(r"""% \usepackage{booktabs}
\begin{$kind}
\centering\footnotesize\setlength{\tabcolsep}{3pt}
\caption{$caption}
\begin{tabular}{$alignment}
\toprule
$header
\midrule
$rows
\bottomrule
\end{tabular}
\end{$kind}
""")
_LATEX_LONGTABLE = Template(r"""% \usepackage{booktabs,longtable}
{\footnotesize\setlength{\tabcolsep}{3pt}
\begin{longtable}{$alignment}
\caption{$caption} \\
\toprule $header \midrule \endfirsthead
\toprule $header \midrule \endhead
$rows
\bottomrule
\end{longtable}}
""")


def write_formats(table: Table, folder: Path) -> dict[str, Path]:
    """Write the table in each format, and return the files by the formats' names."""
    stem = folder / table.name
    write_table(frame(table), stem.with_suffix(".csv"))
    stem.with_suffix(".md").write_text(markdown(table), encoding="utf-8")
    stem.with_suffix(".tex").write_text(latex(table), encoding="utf-8")
    return {
        "CSV": stem.with_suffix(".csv"),
        "Markdown": stem.with_suffix(".md"),
        "LaTeX": stem.with_suffix(".tex"),
    }


def frame(table: Table) -> pd.DataFrame:
    """The result's own values: fractions, unrounded, and the names that the command line takes."""
    return pd.concat(
        [each for column in (*table.columns, *table.details) for each in _series(column)], axis=1
    )


def _series(column: Column) -> Iterator[pd.Series]:
    if any(isinstance(value, list | tuple) for value in column.values):
        for place, end in enumerate(("low", "high")):
            yield pd.Series([value and value[place] for value in column.values], name=f"{column.title} {end}")
    else:
        values = [printable(value) if isinstance(value, str) else value for value in column.values]
        yield pd.Series(values, name=printable(column.title), dtype=object)


def markdown(table: Table) -> str:
    cells = table.cells()
    header, *rows = (
        [f"**{cell.text}**" if cell.strong else _markdown(cell.text) for cell in row] for row in cells
    )
    rule = ["---:" if cell.numeric else "---" for cell in cells[0]]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    return f"**{_markdown(table.title)}.** {_markdown(table.caption)}\n\n{lines}"


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", printable(text))


def latex(table: Table) -> str:
    """A float for booktabs, or a longtable where one page would not hold it."""
    cells = table.cells()
    header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in cells)
    longest = sum(max(len(cell.text) for cell in column) for column in zip(*cells, strict=True))
    template = _LATEX_LONGTABLE if len(rows) > _LATEX_PAGE_ROWS else _LATEX_FLOAT
    return template.substitute(
        kind="table*" if longest > _LATEX_COLUMN_LETTERS else "table",
        caption=_latex(f"{table.title}. {table.caption}"),
        alignment="".join("r" if cell.numeric else "l" for cell in cells[0]),
        header=header,
        rows="\n".join(rows),
    )


def _latex_cell(cell: Cell) -> str:
    return rf"\textbf{{{_latex(cell.text)}}}" if cell.strong else _latex(cell.text)


def _latex(text: str) -> str:
    # Two hyphens would join into a dash.
    return re.sub("(?<=-)(?=-)", "\0", printable(text)).translate(_LATEX_SIGNS).replace("\0", "{}")
